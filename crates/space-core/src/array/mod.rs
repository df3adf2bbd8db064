//! The geometry of arrays: element types, layouts, and the bytes that an array covers.

mod elements;
pub(crate) mod footprint;
mod mapping;
mod use_map;

pub(crate) use self::elements::Elements;
pub(crate) use self::footprint::Footprint;
pub use self::mapping::{Extents, Layout};
pub(crate) use self::mapping::{Mapping, packed_strides};
pub(crate) use self::use_map::UseMap;

/// What a View can hold: plain data, for which any bytes are a value.
///
/// Derive [`bytemuck::Pod`] to make a struct one. Its alignment may be at most 64 bytes.
#[diagnostic::on_unimplemented(
    message = "a View cannot hold a `{Self}`, because it is not `bytemuck::Pod`",
    label = "this needs plain data, for which any bytes are a value",
    note = "give a struct `#[repr(C)]` and derive `Pod` and `Zeroable`; store a `bool` or an enum as an integer"
)]
pub trait Element: bytemuck::Pod + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod + Send + Sync> Element for T {}
