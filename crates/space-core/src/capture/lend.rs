//! How a native body gets its captures: each by reference, so that no item copies an array.
//!
//! The compiler keeps a variable in registers only if no part of it is indexed at run time. So a
//! loop makes its captures twice. Those with arrays are lent from one variable, which stays in
//! memory, and all others from the other variable.

use std::marker::PhantomData;
use std::ops::Deref;

use granum_ir::Plain;

use super::select::Held;
use super::views::CapturedView;
use super::{Capture, CapturedValue};

/// The captures of a kernel: nested pairs, with one leaf for each name.
pub trait Captures: Capture {
    /// The same pairs, with a [`Lent`] for each leaf.
    type Lent<'k>: Copy;

    /// Lends each leaf from one of two equal values. It writes its result, since a pair that is
    /// returned would hide the references from the pass that moves variables into registers.
    ///
    /// # Safety
    ///
    /// `lent` is valid for a write, and what it gets is used only while both values are borrowed.
    unsafe fn lend<'k>(
        in_registers: &Self::InKernel<'k>,
        in_memory: &Self::InKernel<'k>,
        lent: *mut Self::Lent<'k>,
    );
}

/// A reference that a body gets for one call. Unlike `&'k T`, it needs no bound `T: 'k`, which
/// a body that takes every `'k` could meet only if nothing it captures were borrowed.
///
/// It holds a raw pointer. With a `NonNull`, LLVM would compare the variable's address with null,
/// and then keep that variable in memory until after its first loop optimisations.
#[derive(Debug)]
pub struct Lent<'k, T>(*const T, PhantomData<&'k ()>);

impl<T> Lent<'_, T> {
    /// # Safety
    ///
    /// The result is used only while `value` is borrowed.
    #[inline(always)]
    pub(super) unsafe fn new(value: &T) -> Self {
        Self(value, PhantomData)
    }
}

impl<T> Clone for Lent<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lent<'_, T> {}

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the value is still borrowed, as the caller of `new` has promised.
        unsafe { &*self.0 }
    }
}

impl Captures for () {
    type Lent<'k> = ();

    #[inline(always)]
    unsafe fn lend<'k>((): &Self::InKernel<'k>, (): &Self::InKernel<'k>, _: *mut Self::Lent<'k>) {}
}

impl<A: Captures, B: Captures> Captures for (A, B) {
    type Lent<'k> = (A::Lent<'k>, B::Lent<'k>);

    #[inline(always)]
    unsafe fn lend<'k>(
        in_registers: &Self::InKernel<'k>,
        in_memory: &Self::InKernel<'k>,
        lent: *mut Self::Lent<'k>,
    ) {
        // SAFETY: the caller's promise covers both halves.
        unsafe {
            A::lend(&in_registers.0, &in_memory.0, &raw mut (*lent).0);
            B::lend(&in_registers.1, &in_memory.1, &raw mut (*lent).1);
        }
    }
}

macro_rules! leaves {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Captures for $ty where Self: Capture {
            type Lent<'k> = Lent<'k, Self::InKernel<'k>>;

            #[inline(always)]
            unsafe fn lend<'k>(in_registers: &Self::InKernel<'k>, in_memory: &Self::InKernel<'k>, lent: *mut Self::Lent<'k>) {
                let value = if const { Self::HAS_ARRAYS } { in_memory } else { in_registers };
                // SAFETY: the caller's promise is passed on.
                unsafe { *lent = Lent::new(value) }
            }
        }
    )*};
}

leaves! {
    [T: Plain] CapturedValue<T>;
    [T, const R: usize, M, K, C, O] CapturedView<'_, T, R, M, K, C, O>;
    [H, C] Held<'_, H, C>;
    [C, const N: usize] [C; N];
}
