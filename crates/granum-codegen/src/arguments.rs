//! Packs the arguments of a launch on the host, in the layout that `layout` defines.

use granum_ir::{Traversal, ViewId};
use smallvec::SmallVec;

use crate::Geometry;
use crate::layout::{
    Constant, Header, ItemLayout, ItemValues, Name, RangeValues, Type, ViewLayout, ViewValues,
    Visitor,
};

/// The number of words that [`Arguments`] holds without allocating.
const INLINE_WORDS: usize = 128;

/// The bytes of the C++ structure `Arguments` for one launch.
///
/// Call [`push_captures`](Self::push_captures) and then [`push_items`](Self::push_items). The two
/// steps are separate because the size of the captures decides which kernel is compiled, and that
/// kernel's schedule decides the item fields. The header may be set at any time.
#[derive(Clone, Debug)]
pub struct Arguments(SmallVec<[u64; INLINE_WORDS]>);

impl Arguments {
    /// Returns arguments that consist of a zeroed header.
    #[inline]
    pub fn new() -> Self {
        let mut arguments = Self(SmallVec::new());
        arguments.0.extend_from_slice(&[0; Header::WORDS]);
        arguments
    }

    /// Returns arguments with a zeroed header, followed by the [`body`](Self::body) of other arguments.
    #[inline]
    pub fn with_body(body: &[u64]) -> Self {
        let mut arguments = Self::new();
        arguments.0.extend_from_slice(body);
        arguments
    }

    /// Overwrites the header.
    #[inline]
    pub fn set_header(&mut self, header: &Header) {
        self.0[..Header::WORDS].copy_from_slice(&header.to_words());
    }

    /// Appends the captured scalars, and then the fields of each captured View.
    #[inline]
    pub fn push_captures<'a>(
        &mut self,
        scalars: &[u64],
        views: impl Iterator<Item = ViewValues<'a>>,
    ) {
        scalars.iter().for_each(|scalar| self.0.push(*scalar));
        for (position, values) in views.enumerate() {
            let packer = &mut Packer { arguments: self, values: &values };
            ViewLayout::of(&values).visit(ViewId(position), packer);
        }
    }

    /// Appends the fields from which a thread computes the indices of its items, and returns the
    /// launch's [`Header::count`]. `narrow` is the flag of the kernel's variant.
    #[inline]
    pub fn push_items(
        &mut self,
        range: RangeValues<'_>,
        geometry: &Geometry,
        narrow: bool,
    ) -> usize {
        let values = &ItemValues::new(range, geometry, narrow);
        ItemLayout::of(geometry).visit(&mut Packer { arguments: self, values });
        values.count()
    }

    /// Returns an upper bound on the size in bytes that the arguments will have once the item fields
    /// of the kernel's first schedule are appended. `traversal` is that of the kernel's variant.
    #[inline]
    pub fn bytes_with_first_schedule(&self, traversal: Traversal) -> usize {
        self.bytes_with(ItemLayout::largest_first(traversal))
    }

    /// Returns the same bound for any schedule that the tuner may try.
    pub fn bytes_with_any_schedule(&self, traversal: Traversal) -> usize {
        self.bytes_with(ItemLayout::largest(traversal))
    }

    #[inline(always)]
    fn bytes_with(&self, items: ItemLayout) -> usize {
        (self.0.len() + items.words()) * size_of::<u64>()
    }

    /// Returns the whole structure.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Returns the words after the header.
    pub fn body(&self) -> &[u64] {
        &self.0[Header::WORDS..]
    }
}

impl Default for Arguments {
    fn default() -> Self {
        Self::new()
    }
}

/// Appends the value of each field that it visits.
struct Packer<'a, V> {
    arguments: &'a mut Arguments,
    values: &'a V,
}

impl<V> Visitor<V> for Packer<'_, V> {
    #[inline(always)]
    fn field(&mut self, _: Type, _: Name, _: Constant, value: impl FnOnce(&V) -> u64) {
        self.arguments.0.push(value(self.values));
    }
}

/// How a kernel receives its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// The arguments are the kernel's parameter.
    Parameters,
    /// The arguments are in the array [`CONSTANTS`]. The parameter is two unused 64-bit words.
    Constant,
    /// The arguments are in device memory. The parameter holds their address and a second, unused
    /// word, so that every ABI passes it like any other structure.
    Global,
}

/// The name of the array in constant memory from which a kernel reads arguments that do not travel
/// as its parameter.
pub const CONSTANTS: &str = "granum_constants";
