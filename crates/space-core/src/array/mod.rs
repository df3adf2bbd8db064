//! The geometry of arrays: element types, layouts, and the bytes that an array covers.
//!
//! - `mapping`: extents, strides and layouts, with their validation.
//! - `elements`: a type-erased description of an array in memory.
//! - `footprint`: the exact set of bytes that an array covers, and the overlap test.
//! - `use_map`: a map from footprints to values, which finds conflicting uses quickly.

mod elements;
pub(crate) mod footprint;
mod mapping;
mod use_map;

pub(crate) use self::elements::Elements;
pub(crate) use self::footprint::Footprint;
pub use self::mapping::{Extents, Layout};
pub(crate) use self::mapping::{Mapping, packed_strides};
pub(crate) use self::use_map::UseMap;

/// A type that a View can hold: plain old data, for which every bit pattern is a valid value.
///
/// To use a struct as an element, give it `#[repr(C)]` and derive [`bytemuck::Pod`] and
/// [`bytemuck::Zeroable`]. The alignment of an element may be at most 64 bytes.
#[diagnostic::on_unimplemented(
    message = "a View cannot hold a `{Self}`, because it is not `bytemuck::Pod`",
    label = "this needs plain data, for which any bytes are a value",
    note = "give a struct `#[repr(C)]` and derive `Pod` and `Zeroable`; store a `bool` or an enum as an integer"
)]
pub trait Element: bytemuck::Pod + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod + Send + Sync> Element for T {}
