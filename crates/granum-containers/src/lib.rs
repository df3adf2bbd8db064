//! Containers that are built on Granum's Views: [`DualView`], [`AppendList`], [`Bitset`],
//! [`UnorderedMap`] and [`UnorderedSet`]. Programs use them through the `granum` crate.
//!
//! Inside a kernel, a captured container or handle `X` has the type `XInKernel`. The methods that a
//! kernel can call are documented on that type, for example [`UnorderedMapInKernel`].

#![forbid(unsafe_code)]

mod append_list;
mod bitset;
mod dual_view;
mod unordered;

pub use append_list::{AppendList, Appender, AppenderInKernel};
pub use bitset::{AtomicBitset, AtomicBitsetInKernel, Bitset, BitsetInKernel};
pub use dual_view::{DualView, Side, Traffic, Transfers};
pub use unordered::{
    Insertion, KeyParts, MapEditor, MapEditorInKernel, MapEraser, MapEraserInKernel, MapInserter,
    MapInserterInKernel, MapKey, MapUpdater, MapUpdaterInKernel, SetEraser, SetEraserInKernel,
    SetInserter, SetInserterInKernel, UnorderedMap, UnorderedMapInKernel, UnorderedSet,
    UnorderedSetInKernel,
};
