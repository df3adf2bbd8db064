//! The one definition of `Arguments`, the structure through which a launch passes everything to
//! its kernel.
//!
//! The structure has four sections, in this order:
//!
//! 1. The [`Header`], which is the same for every kernel.
//! 2. The captured scalars, with one field for each scalar of a captured array.
//! 3. For each captured View, the fields of [`ViewLayout::visit`].
//! 4. The fields of [`ItemLayout::visit`], from which a thread computes the indices of its items.
//!
//! Every field after the header occupies one 64-bit word, and a narrower value is stored in the
//! word's low bytes.
//!
//! Each `visit` method describes a field in one call: its C++ type, its name, when it may become a
//! compile-time constant, and how its value is found. Three [`Visitor`]s consume that description.
//! One prints the declarations (`structures.rs`), one packs the values (`arguments.rs`), and one
//! counts the words. To add a field, add a call here, or a line to [`Header`].

mod header;
#[cfg(test)]
mod tests;

use granum_ir::{Traversal, ViewId};
use granum_passes::{Input, Number};

pub use self::header::Header;
use crate::{Geometry, Tiles};

/// Receives the fields of one section in order. `V` holds the values of that section for a launch.
///
/// Packing runs for every launch, so this trait is statically dispatched. After inlining, a visitor
/// pays nothing for the parts of the description that it ignores.
pub(crate) trait Visitor<V> {
    /// Receives one field. `value` computes the field's word.
    fn field(&mut self, ty: Type, name: Name, constant: Constant, value: impl FnOnce(&V) -> u64);
}

/// The C++ type of a field.
#[derive(Clone, Copy)]
pub(crate) enum Type {
    /// A pointer to the View's elements, or a byte offset if the View is scratch memory.
    Start,
    /// The kernel's `Offset` type, which has 32 or 64 bits.
    Offset,
    I64,
    U64,
}

/// The name of a field. The printer puts the View's name before that of a View's field.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    Plain(&'static str),
    /// A stem that is followed by the number of a dimension or a digit, as in `extent0`.
    Numbered(&'static str, usize),
}

/// When a specialised kernel has a field's value as a compile-time constant. The field's word
/// stays in the structure, so specialisation never changes the layout.
#[derive(Clone, Copy)]
pub(crate) enum Constant {
    Never,
    /// If the kernel is specialised for this number, which is the field's value.
    IfKnown(Number),
    /// If the kernel is specialised for both ends of every dimension of the range.
    IfRangeIsKnown,
}

/// The values that a launch passes for one captured View.
#[derive(Clone, Copy, Debug)]
pub struct ViewValues<'a> {
    /// The address of the first element. For scratch memory, this is the View's byte offset within
    /// the group's scratch of its level.
    pub start: usize,
    /// The extent of each dimension.
    pub extents: &'a [usize],
    /// The stride of each dimension, in elements.
    pub strides: &'a [usize],
    /// The first index of each dimension of an offset View. It is empty for any other View.
    pub origins: &'a [isize],
    /// The byte offset of the View's private copy within a group's memory, if groups have such copies.
    pub copy: Option<usize>,
}

/// The properties of a View that decide which fields it has.
#[derive(Clone, Copy)]
pub(crate) struct ViewLayout {
    pub(crate) rank: usize,
    pub(crate) has_origins: bool,
    pub(crate) has_copy: bool,
}

impl ViewLayout {
    /// The layout of the View that has these values.
    #[inline(always)]
    pub(crate) fn of(view: &ViewValues<'_>) -> Self {
        Self {
            rank: view.extents.len(),
            has_origins: !view.origins.is_empty(),
            has_copy: view.copy.is_some(),
        }
    }

    /// Describes the fields of the View `id`, in order.
    #[inline(always)]
    pub(crate) fn visit<'a>(self, id: ViewId, visitor: &mut impl Visitor<ViewValues<'a>>) {
        use {Constant::*, Name::*, Type::*};

        visitor.field(Start, Plain(""), Never, |view| view.start as u64);
        for d in 0..self.rank {
            let constant = IfKnown(Number::Input(Input::Extent(id, d)));
            visitor.field(Offset, Numbered("_extent", d), constant, |view| view.extents[d] as u64);
        }
        for d in 0..self.rank {
            let constant = IfKnown(Number::Stride(id, d));
            visitor.field(Offset, Numbered("_stride", d), constant, |view| view.strides[d] as u64);
        }
        if self.has_origins {
            for d in 0..self.rank {
                let constant = IfKnown(Number::Input(Input::Origin(id, d)));
                visitor.field(I64, Numbered("_origin", d), constant, |view| view.origins[d] as u64);
            }
        }
        if self.has_copy {
            visitor.field(U64, Plain("_copy"), Never, |view| view.copy.unwrap_or(0) as u64);
        }
    }
}

/// The range of a launch, as its policy defines it.
#[derive(Clone, Copy, Debug)]
pub struct RangeValues<'a> {
    /// The number of linear indices, including any that the policy's tiles put outside the range.
    pub count: usize,
    /// The first index of each dimension, sign-extended to 64 bits.
    pub firsts: &'a [u64; 6],
    /// The number of indices in each dimension.
    pub extents: &'a [usize; 6],
    /// The distance between consecutive indices of a range of rank 1.
    pub step: u64,
    /// The radix of each digit of a linear index. It is read only if the policy has tiles.
    pub radices: &'a [usize; 12],
}

/// The range of a launch, with the tiles that the kernel's schedule cuts it into.
pub(crate) struct ItemValues<'a> {
    range: RangeValues<'a>,
    tiles: Option<Tiles>,
}

impl<'a> ItemValues<'a> {
    /// `narrow` is the flag of the kernel's variant.
    #[inline(always)]
    pub(crate) fn new(range: RangeValues<'a>, geometry: &Geometry, narrow: bool) -> Self {
        let tiles = geometry.tiling().map(|it| it.cover(range.firsts, range.extents, narrow));
        Self { range, tiles }
    }

    /// The number of linear indices, which is the launch's [`Header::count`].
    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.tiles.as_ref().map_or(self.range.count, |tiles| tiles.count)
    }

    #[inline(always)]
    fn radix(&self, traversal: Traversal, digit: usize) -> usize {
        match &self.tiles {
            Some(tiles) => tiles.radices[digit],
            None if traversal.tiled => self.range.radices[digit],
            // The kernel may order the dimensions differently from the policy's radices.
            None => self.range.extents[usize::from(traversal.order[digit])],
        }
    }
}

/// The properties of a kernel that decide which fields locate its items.
///
/// A thread starts from a linear index and reads it as a mixed-radix number. Each digit is a position
/// along one dimension, and the digit's radix is the number of such positions. With tiles, a
/// dimension has two digits: the position within a tile, and the position of the tile.
#[derive(Clone, Copy)]
pub(crate) struct ItemLayout {
    traversal: Traversal,
    /// Whether the schedule, as opposed to the policy, cuts the range into tiles.
    has_tiling: bool,
}

impl ItemLayout {
    #[inline(always)]
    pub(crate) fn of(geometry: &Geometry) -> Self {
        Self { traversal: geometry.traversal, has_tiling: geometry.tiling().is_some() }
    }

    /// The largest layout that any schedule can give a variant with this traversal.
    #[inline(always)]
    pub(crate) fn largest(traversal: Traversal) -> Self {
        let traversal = Traversal { tiled: true, stepped: false, ..traversal };
        Self { traversal, has_tiling: true }
    }

    /// The largest layout that the cost model's first schedule can give a variant with this
    /// traversal. The cost model never tiles a range of rank 1.
    #[inline(always)]
    pub(crate) fn largest_first(traversal: Traversal) -> Self {
        match traversal.rank {
            1 => Self { traversal, has_tiling: false },
            _ => Self::largest(traversal),
        }
    }

    /// Describes the fields, in order.
    #[inline(always)]
    pub(crate) fn visit<'a>(self, visitor: &mut impl Visitor<ItemValues<'a>>) {
        use {Constant::*, Name::*, Type::*};

        let Self { traversal, has_tiling } = self;
        let rank = usize::from(traversal.rank);
        for d in 0..rank {
            let constant = IfKnown(Number::Input(Input::First(d)));
            visitor.field(U64, Numbered("first", d), constant, |items| items.range.firsts[d]);
        }
        // Only a range of rank 1 without tiles can have a step.
        if rank == 1 && !traversal.tiled {
            if traversal.stepped {
                visitor.field(U64, Plain("step"), Never, |items| items.range.step);
            }
            return;
        }
        for d in 0..rank {
            let extent = |items: &ItemValues<'_>| items.range.extents[d] as u64;
            visitor.field(Offset, Numbered("extent", d), IfRangeIsKnown, extent);
        }
        // A kernel is never specialised for the size of the policy's own tiles.
        let constant = if traversal.tiled && !has_tiling { Never } else { IfRangeIsKnown };
        let digits = if traversal.tiled { 2 * rank } else { rank };
        for digit in 0..digits {
            let radix = |items: &ItemValues<'_>| items.radix(traversal, digit);
            visitor.field(Offset, Numbered("radix", digit), constant, |items| radix(items) as u64);
            visitor.field(U64, Numbered("reciprocal", digit), constant, |items| {
                reciprocal(radix(items))
            });
        }
        if has_tiling {
            visitor.field(Offset, Plain("lead"), IfRangeIsKnown, |items| {
                items.tiles.as_ref().map_or(0, |tiles| tiles.lead as u64)
            });
            visitor.field(Offset, Plain("spacing"), IfRangeIsKnown, |items| {
                items.tiles.as_ref().map_or(0, |tiles| tiles.spacing as u64)
            });
        }
    }

    /// The number of words that the fields occupy.
    #[inline(always)]
    pub(crate) fn words(self) -> usize {
        let mut counter = Counter(0);
        self.visit(&mut counter);
        counter.0
    }
}

/// Counts fields.
struct Counter(usize);

impl<V> Visitor<V> for Counter {
    #[inline(always)]
    fn field(&mut self, _: Type, _: Name, _: Constant, _: impl FnOnce(&V) -> u64) {
        self.0 += 1;
    }
}

/// Returns a multiplier in the low 32 bits and a shift in the high 32 bits. For any `n` below 2^31,
/// `n * multiplier >> shift` equals `n / radix`. This is Granlund and Montgomery's division by an
/// invariant integer, which `granum_take_digit` performs on the device.
fn reciprocal(radix: usize) -> u64 {
    let narrow = radix.clamp(1, 1 << 31) as u64;
    let shift = 31 + narrow.next_power_of_two().ilog2();
    (1u64 << shift).div_ceil(narrow) | u64::from(shift) << 32
}
