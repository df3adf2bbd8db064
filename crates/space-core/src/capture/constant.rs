//! Distinguishes captured constants from captured variables, so that both bodies of a kernel can
//! fold the constants. The macro cannot distinguish them, because both are just names.
//!
//! The macro therefore also passes a closure that borrows the name. The closure is zero-sized only
//! if the name is not a variable, and in that case the closure's type alone is enough to obtain the
//! value.

use std::marker::PhantomData;

use granum_ir::Plain;
use granum_ir::trace::{self, Parameters, Traced};

use super::lend::Lent;
use super::{Arguments, Capture, CapturedValue, Captures, RunsOn};
use crate::launch::{Coverage, Cursor};

/// A captured value that may be a constant. `F` is the type of a closure that borrows the value.
#[derive(Clone, Copy, Debug)]
pub struct MaybeConstant<T, F>(CapturedValue<T>, PhantomData<F>);

impl<T: Plain> CapturedValue<T> {
    /// Marks the value as a constant if the closure `_again`, which borrows the same name, is
    /// zero-sized.
    pub fn unless_constant<'a, F: Fn() -> &'a T + Copy + Sync>(
        self,
        _again: F,
    ) -> MaybeConstant<T, F> {
        MaybeConstant(self, PhantomData)
    }
}

/// Provides `unless_constant` for captures that contain Views, which are never constants.
pub trait NeverConstant: Sized {
    /// Returns the capture unchanged.
    fn unless_constant<O>(self, _again: impl Fn() -> O) -> Self {
        self
    }
}

impl<C: Capture> NeverConstant for C {}

// SAFETY: if `F` is zero-sized, none of the three methods visits anything. Otherwise each visits
// the scalars of one `T`.
unsafe impl<'v, T: Plain, F: Fn() -> &'v T + Copy + Sync> Capture for MaybeConstant<T, F> {
    type InKernel<'k> = T;
    const WRITES: bool = false;
    const HAS_ARRAYS: bool = size_of::<F>() != 0 && CapturedValue::<T>::HAS_ARRAYS;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage) {
        if size_of::<F>() != 0 {
            self.0.describe(arguments, coverage);
        }
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        if size_of::<F>() == 0 { *closure::<F>()() } else { cursor.take_value() }
    }

    fn trace(parameters: &mut Parameters) -> Traced<T> {
        if size_of::<F>() == 0 { trace::constant(*closure::<F>()()) } else { parameters.value() }
    }
}

impl<'v, T: Plain, F: Fn() -> &'v T + Copy + Sync> Captures for MaybeConstant<T, F> {
    type Lent<'k> = Lent<'k, T>;

    #[inline(always)]
    unsafe fn lend<'k>(
        in_registers: &Self::InKernel<'k>,
        in_memory: &Self::InKernel<'k>,
        lent: *mut Self::Lent<'k>,
    ) {
        // SAFETY: the caller guarantees that `lent` is valid for a write. A zero-sized closure
        // captures nothing, so its result lives for the whole program. For a variable, the caller
        // guarantees that the result is used only while both values are borrowed.
        unsafe {
            if const { size_of::<F>() == 0 } {
                *lent = Lent::new(closure::<F>()());
            } else {
                CapturedValue::<T>::lend(in_registers, in_memory, lent);
            }
        }
    }
}

// SAFETY: a `Plain` value contains no View.
unsafe impl<E, T, F> RunsOn<E> for MaybeConstant<T, F> {}

/// Recreates a zero-sized closure from its type. `F` must be the type of a closure that was passed
/// to `kernel` or `unless_constant`.
#[inline(always)]
pub(crate) fn closure<F: Copy>() -> F {
    assert!(const { size_of::<F>() == 0 });
    // SAFETY: `F` is zero-sized, so a dangling, aligned pointer is valid for the read. Users cannot
    // name `Bodies` or `MaybeConstant`, which supply `F`, so a value of `F` was passed to their
    // constructor. `F` is `Copy`, and the result is a copy of that value.
    unsafe { *const { std::ptr::dangling::<F>() } }
}
