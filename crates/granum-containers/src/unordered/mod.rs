//! Hash tables that kernels search and change concurrently.
//!
//! A set is an open-addressing table of *slots* with linear probing. A map is a set with one value
//! for each slot. A slot stores its key in one or more atomic integers, called *cells*. The module
//! `key` encodes keys as cells, and `probing` has the lock-free algorithms that work on the cells.

mod key;
mod map;
mod map_handles;
mod probing;
mod set;
mod set_handles;
#[cfg(test)]
mod tests;

pub use self::key::{KeyParts, MapKey};
pub use self::map::{UnorderedMap, UnorderedMapInKernel};
pub use self::map_handles::{
    MapEditor, MapEditorInKernel, MapEraser, MapEraserInKernel, MapInserter, MapInserterInKernel,
    MapUpdater, MapUpdaterInKernel,
};
pub use self::probing::Insertion;
pub use self::set::{UnorderedSet, UnorderedSetInKernel};
pub use self::set_handles::{SetEraser, SetEraserInKernel, SetInserter, SetInserterInKernel};
