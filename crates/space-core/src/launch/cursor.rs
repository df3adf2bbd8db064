//! Reads the arguments of a launch on the host, in the order in which the kernel captured them.

use std::ptr::NonNull;

use granum_ir::{Plain, Variant};

use super::argument::ViewArgument;

/// How many Views in own mode are known to the compiler to overlap nothing. It tests any others at
/// run time, or does without.
pub(crate) const EXCLUSIVE: usize = 8;

/// Goes through the arguments of a checked launch, for one share of its items on the host. The
/// launch holds their Views for `'k`.
#[derive(Clone, Debug)]
pub struct Cursor<'k> {
    pub(crate) scalars: &'k [u64],
    pub(crate) views: &'k [ViewArgument<'k>],
    pub(crate) variant: &'k Variant,
    /// The position of the next View.
    pub(crate) slot: usize,
    /// A constant in each version of the loop. If set, last strides are one, no View is racing
    /// that its mode does not say is, and every item lies within each View that is ever used at it.
    pub(crate) fast: bool,
    /// Also a constant. Unless it is set, no View that is only read is racing.
    pub(crate) may_race: bool,
    /// The pointers to use for the next Views in own mode; see `host/versions.rs`.
    pub(crate) exclusive: [Option<NonNull<u8>>; EXCLUSIVE],
    /// The share's own memory, its number, and whether it is the only one.
    pub(crate) local: *mut u8,
    pub(crate) share: usize,
    pub(crate) alone: bool,
}

impl Cursor<'_> {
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
