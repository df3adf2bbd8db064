//! Passes captures to a native body by reference, so that no work item copies an array.
//!
//! The compiler keeps a variable in registers only if no part of it is indexed at run time. A loop
//! therefore builds its captures twice, in two variables. Captures that contain arrays are borrowed
//! from one variable, which stays in memory. All other captures are borrowed from the other
//! variable, which can live in registers.

use std::marker::PhantomData;
use std::ops::Deref;

use granum_ir::Plain;

use super::select::Held;
use super::views::CapturedView;
use super::{Capture, CapturedValue};

/// All the captures of a kernel, as nested pairs with one leaf for each captured name.
pub trait Captures: Capture {
    /// The same nested pairs, with a [`Lent`] for each leaf.
    type Lent<'k>: Copy;

    /// Borrows each leaf from one of two equal values, and writes the references to `lent`.
    ///
    /// The result is written through a pointer, because a returned pair would hide the references
    /// from the compiler pass that moves variables into registers.
    ///
    /// # Safety
    ///
    /// `lent` must be valid for a write. The value written there must be used only while both
    /// `in_registers` and `in_memory` are borrowed.
    unsafe fn lend<'k>(
        in_registers: &Self::InKernel<'k>,
        in_memory: &Self::InKernel<'k>,
        lent: *mut Self::Lent<'k>,
    );
}

/// A reference that a body receives for one call.
///
/// Unlike `&'k T`, this type needs no bound `T: 'k`. A body must accept every `'k`, so it could
/// meet that bound only if none of its captures contained a borrow.
///
/// The field is a raw pointer. With a `NonNull`, LLVM would compare the variable's address with
/// null, and would then keep the variable in memory until after its first loop optimisations.
#[derive(Debug)]
pub struct Lent<'k, T>(*const T, PhantomData<&'k ()>);

impl<T> Lent<'_, T> {
    /// Wraps a reference and erases its lifetime.
    ///
    /// # Safety
    ///
    /// The result must be used only while `value` is borrowed.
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
        // SAFETY: the pointer came from a reference, and the caller of `new` guarantees that the
        // value is still borrowed.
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
        // SAFETY: the caller guarantees that `lent` is valid for a write, so both of its fields
        // are. The caller also guarantees that both pairs, and so their halves, stay borrowed.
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
                // SAFETY: the caller guarantees that `lent` is valid for a write, and that the
                // result is used only while both values, one of which is `value`, are borrowed.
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
