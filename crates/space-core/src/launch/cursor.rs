//! Reads the arguments of a launch on the host, in the order in which the kernel captured them.

use std::ptr::NonNull;

use granum_ir::{Plain, Variant};

use super::argument::ViewArgument;

/// The most Views in own mode that the host's loop declares to the compiler as overlapping nothing.
/// For any further Views, the compiler tests for overlap at run time or optimises less.
pub(crate) const EXCLUSIVE: usize = 8;

/// Reads the arguments of a checked launch in order, for one worker's chunk of its items on the
/// host. The launch holds their Views for `'k`.
#[derive(Clone, Debug)]
pub struct Cursor<'k> {
    pub(crate) scalars: &'k [u64],
    pub(crate) views: &'k [ViewArgument<'k>],
    pub(crate) variant: &'k Variant,
    /// The position of the next View.
    pub(crate) slot: usize,
    /// Whether this is the fast version of the host's loop, in which the field is a constant. If it
    /// is set, every last stride is 1, a View races only if its mode says so, and every item lies
    /// within each View that the body accesses at the item's index.
    pub(crate) fast: bool,
    /// Whether a View in read mode may race with a write through another View. This is also a
    /// constant in each version of the loop.
    pub(crate) may_race: bool,
    /// The pointers to use for the next Views in own mode; see `loops/versions.rs`.
    pub(crate) exclusive: [Option<NonNull<u8>>; EXCLUSIVE],
    /// The chunk's own memory for scratch and private copies.
    pub(crate) local: *mut u8,
    /// The number of the chunk.
    pub(crate) share: usize,
    /// Whether the chunk is the launch's only one.
    pub(crate) alone: bool,
}

impl Cursor<'_> {
    /// Reads the next captured value.
    #[inline(always)]
    pub(crate) fn take_value<T: Plain>(&mut self) -> T {
        let (words, rest) = self.scalars.split_at(T::SCALARS);
        self.scalars = rest;
        let mut taken = 0;
        T::from_words(&mut {
            #[inline(always)]
            || {
                taken += 1;
                words[taken - 1]
            }
        })
    }
}
