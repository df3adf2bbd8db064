//! Tells constants from variables, which are written alike, so that both bodies can fold them.
//!
//! The macro also borrows the name inside a closure. That has no bytes only if the name is no
//! variable, and then its type alone gives the value.

use std::marker::PhantomData;

use granum_ir::Plain;
use granum_ir::trace::{self, Parameters, Traced};

use super::lend::Lent;
use super::{Arguments, Capture, CapturedValue, Captures, RunsOn};
use crate::launch::{Coverage, Cursor};

/// A captured value, which `F` borrows.
#[derive(Clone, Copy, Debug)]
pub struct MaybeConstant<T, F>(CapturedValue<T>, PhantomData<F>);

impl<T: Plain> CapturedValue<T> {
    /// Makes it a constant, if `again` shows that it is one.
    pub fn unless_constant<'a, F: Fn() -> &'a T + Copy + Sync>(
        self,
        _again: F,
    ) -> MaybeConstant<T, F> {
        MaybeConstant(self, PhantomData)
    }
}

/// The same method for what holds Views, which no constant does.
pub trait NeverConstant: Sized {
    /// Leaves it as it is.
    fn unless_constant<O>(self, _again: impl Fn() -> O) -> Self {
        self
    }
}

impl<C: Capture> NeverConstant for C {}

// SAFETY: each method takes nothing if `F` has no bytes, and else is that of the value.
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
        // SAFETY: a closure without bytes borrows only what lasts for the whole program. For a
        // variable, the caller's promise is passed on.
        unsafe {
            if const { size_of::<F>() == 0 } {
                *lent = Lent::new(closure::<F>()());
            } else {
                CapturedValue::<T>::lend(in_registers, in_memory, lent);
            }
        }
    }
}

// SAFETY: it has no View.
unsafe impl<E, T, F> RunsOn<E> for MaybeConstant<T, F> {}

/// A closure that went into a kernel.
#[inline(always)]
pub(crate) fn closure<F: Copy>() -> F {
    assert!(const { size_of::<F>() == 0 });
    // SAFETY: it has no bytes. Nothing can name the types that keep it, so it is one that they
    // were made with, and this is a copy of that.
    unsafe { *const { std::ptr::dangling::<F>() } }
}
