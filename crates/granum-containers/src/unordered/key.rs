//! The keys of hash tables, and how a slot stores a key in *cells*, which are atomic integers.
//!
//! The cell values [`EMPTY`] and [`ERASED`] mark vacant slots, so the encoding of a key must avoid
//! them, although a key may have any value:
//!
//! - A key of up to 64 bits is stored unchanged in one cell. The two keys whose bits equal the
//!   markers are the exception. Each of them has a reserved slot at the start of the table, whose
//!   cell holds [`RESERVED`] when the key is present.
//! - A wider key is split into pieces of 63 bits, and each cell holds one piece plus [`RESERVED`].

use space_core::{AtomicNumber, Integer, Plain, device};

/// The value of an unused cell. A slot whose first cell has this value ends every search.
pub(super) const EMPTY: u64 = 0;
/// The value of the first cell of a tombstone, which is a vacant slot that searches continue past.
pub(super) const ERASED: u64 = 1;
/// The number of marker values, and so the number of reserved slots at the start of a table.
pub(super) const RESERVED: u64 = 2;

/// The bits of a wide key in each cell. One bit stays free, so that adding [`RESERVED`] cannot
/// overflow.
const PIECE_BITS: usize = 63;

/// A key of an [`UnorderedMap`](crate::UnorderedMap) or an [`UnorderedSet`](crate::UnorderedSet).
///
/// Integers, `bool`, and arrays and tuples of them are keys, and every value of these types is
/// allowed. To use your own type as a key, convert it to and from one of these types, its *parts*.
/// Two keys are equal if their parts are equal. The table also hashes the parts, so equality and
/// the hash cannot disagree.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// /// An edge, which is the same in both directions.
/// #[derive(Clone, Copy, Value)]
/// # #[granum(crate = space_core)]
/// struct Edge(u32, u32);
///
/// # #[device(crate = space_core)] /*
/// #[device]
/// # */
/// impl MapKey for Edge {
///     type Parts = [u32; 2];
///
///     fn to_parts(self) -> [u32; 2] {
///         [self.0.min(self.1), self.0.max(self.1)]
///     }
///
///     fn from_parts(parts: [u32; 2]) -> Self {
///         Edge(parts[0], parts[1])
///     }
/// }
///
/// let exec = Threads::new()?;
/// let mut edges = UnorderedSet::<Edge, _>::new(&exec, "edges", 9)?;
/// let inserter = edges.inserter();
/// exec.parallel_for("pairs", 0..9u32, kernel!(|i| { inserter.insert(Edge(i / 3, i % 3)); }))?;
/// assert_eq!(edges.len(&exec)?, 6);
/// # Ok::<(), Error>(())
/// ```
#[device(crate = space_core)]
pub trait MapKey: Plain {
    /// The form in which a table stores the key.
    type Parts: KeyParts;

    /// Returns the parts of the key. Equal keys must have equal parts, and different keys different
    /// parts.
    fn to_parts(self) -> Self::Parts;

    /// Returns a key that has these parts.
    fn from_parts(parts: Self::Parts) -> Self;
}

#[device(crate = space_core)]
impl<P: KeyParts> MapKey for P {
    type Parts = P;

    fn to_parts(self) -> P {
        self
    }

    fn from_parts(parts: P) -> P {
        parts
    }
}

/// A type that can be the parts of a [`MapKey`]: an integer, a `bool`, an array of such types, or a
/// tuple of two to four of them. Arrays and tuples may be nested. This trait is sealed.
#[device(crate = space_core)]
pub trait KeyParts: Plain + sealed::Sealed {
    #[doc(hidden)]
    type Cell: AtomicNumber + Integer;

    /// The number of bits in the value, with all its fields concatenated.
    #[doc(hidden)]
    const KEY_BITS: i32;

    /// The value whose bits are all zero.
    #[doc(hidden)]
    const BLANK_KEY: Self;

    /// The number of cells that store the value.
    #[doc(hidden)]
    const KEY_CELLS: usize =
        if Self::KEY_BITS <= 64 { 1 } else { (Self::KEY_BITS as usize).div_ceil(PIECE_BITS) };

    /// Returns the value's bits at the positions `start..start + 64`. `start` may be negative, and
    /// positions outside the value read as zero.
    #[doc(hidden)]
    fn key_bits(self, start: i32) -> u64;

    /// Returns the value with `bits` ORed into the positions `start..start + 64`.
    #[doc(hidden)]
    fn with_key_bits(self, start: i32, bits: u64) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

/// The type of the cells of a key.
pub(super) type Cell<K> = <<K as MapKey>::Parts as KeyParts>::Cell;

/// Shifts `bits` right if `count` is positive, and left if it is negative.
#[device(crate = space_core)]
fn shifted(bits: u64, count: i32) -> u64 {
    bits.unbounded_shr(count as u32) | bits.unbounded_shl(-count as u32)
}

macro_rules! integers {
    ($($($ty:ty),*: $cell:ty;)*) => {$($(
        impl sealed::Sealed for $ty {}

        #[device(crate = space_core)]
        impl KeyParts for $ty {
            type Cell = $cell;
            const KEY_BITS: i32 = <$ty>::BITS as i32;
            const BLANK_KEY: Self = 0;

            fn key_bits(self, start: i32) -> u64 {
                shifted(self as u64 & const { u64::MAX >> (64 - <$ty>::BITS) }, start)
            }

            fn with_key_bits(self, start: i32, bits: u64) -> Self {
                self | shifted(bits, -start) as $ty
            }
        }
    )*)*};
}

integers! {
    u8, i8, u16, i16, u32, i32: u32;
    u64, i64, usize, isize: u64;
}

impl sealed::Sealed for bool {}

#[device(crate = space_core)]
impl KeyParts for bool {
    type Cell = u32;
    const KEY_BITS: i32 = 1;
    const BLANK_KEY: Self = false;

    fn key_bits(self, start: i32) -> u64 {
        shifted(self as u64, start)
    }

    fn with_key_bits(self, start: i32, bits: u64) -> Self {
        self || shifted(bits, -start) & 1 == 1
    }
}

impl<P: KeyParts, const N: usize> sealed::Sealed for [P; N] {}

#[device(crate = space_core)]
impl<P: KeyParts, const N: usize> KeyParts for [P; N] {
    type Cell = u64;
    const KEY_BITS: i32 = N as i32 * P::KEY_BITS;
    const BLANK_KEY: Self = [P::BLANK_KEY; N];

    fn key_bits(self, start: i32) -> u64 {
        let mut bits = 0;
        for index in 0..N {
            bits |= self[index].key_bits(start - index as i32 * P::KEY_BITS);
        }
        bits
    }

    fn with_key_bits(self, start: i32, bits: u64) -> Self {
        let mut parts = self;
        for index in 0..N {
            parts[index] = self[index].with_key_bits(start - index as i32 * P::KEY_BITS, bits);
        }
        parts
    }
}

/// Implements [`KeyParts`] for tuples. The brackets after each field list the types of the earlier
/// fields, whose sizes add up to the field's bit offset.
macro_rules! tuples {
    ($($($part:ident $field:tt [$($before:ident)*]),*;)*) => {$(
        impl<$($part: KeyParts),*> sealed::Sealed for ($($part,)*) {}

        #[device(crate = space_core)]
        impl<$($part: KeyParts),*> KeyParts for ($($part,)*) {
            type Cell = u64;
            const KEY_BITS: i32 = 0 $(+ $part::KEY_BITS)*;
            const BLANK_KEY: Self = ($($part::BLANK_KEY,)*);

            fn key_bits(self, start: i32) -> u64 {
                $(self.$field.key_bits(start $(- $before::KEY_BITS)*))|*
            }

            fn with_key_bits(self, start: i32, bits: u64) -> Self {
                ($(self.$field.with_key_bits(start $(- $before::KEY_BITS)*, bits),)*)
            }
        }
    )*};
}

tuples! {
    A 0 [], B 1 [A];
    A 0 [], B 1 [A], C 2 [A B];
    A 0 [], B 1 [A], C 2 [A B], D 3 [A B C];
}

/// Returns the value of cell number `position` in a slot that holds the key `parts`.
#[device(crate = space_core)]
pub(super) fn encode<P: KeyParts>(parts: P, position: usize) -> u64 {
    if P::KEY_CELLS == 1 {
        return parts.key_bits(0).max(RESERVED);
    }
    (parts.key_bits((position * PIECE_BITS) as i32) & (u64::MAX >> 1)) + RESERVED
}

/// Returns the key in a slot, or `None` if the slot is vacant or only partly written.
/// `cell(position)` reads one cell of the slot.
#[device(crate = space_core)]
pub(super) fn decode<P: KeyParts>(slot: usize, cell: impl Fn(usize) -> u64) -> Option<P> {
    let mut parts = P::BLANK_KEY;
    for position in 0..P::KEY_CELLS {
        let held = cell(position);
        if held < RESERVED {
            return None;
        }
        let bits = if P::KEY_CELLS > 1 {
            held - RESERVED
        } else if (slot as u64) < RESERVED {
            slot as u64
        } else {
            held
        };
        parts = parts.with_key_bits((position * PIECE_BITS) as i32, bits);
    }
    Some(parts)
}
