//! The two methods through which `kernel!` captures a name, for each kind of capture.
//!
//! The macro calls `capture_for_writing` if the body assigns through the name, and otherwise
//! `capture_for_kernel`. The type argument `K` says where the body reads a View ([`Reach`]), and
//! `C` says whether it uses the View at the item's index ([`ItemUse`]). A *holder* is any type that
//! implements [`Capture`].

use std::marker::PhantomData;

use granum_ir::Plain;
use granum_ir::trace::{Parameters, Traced};

use super::views::{CapturedView, Origins};
use super::{Arguments, AtomicView, Capture, RunsOn, ScatterView, Scratch, SharedView};
use crate::array::Element;
use crate::handle::{HandleKind, OwnMode, ReadAtItemMode, ReadMode};
use crate::launch::{Coverage, Cursor};
use crate::space::MemorySpace;
use crate::view::{ConstOffsetView, ConstView, OffsetView, View};

/// Captures a plain value by copy.
pub trait CaptureValue: Plain {
    /// Copies the value.
    fn capture_for_kernel<K, C>(&self) -> CapturedValue<Self> {
        CapturedValue(*self)
    }

    /// Borrows the value. The borrow of a constant lasts for the whole program.
    #[inline(always)]
    fn borrow_for_kernel(&self) -> &Self {
        self
    }
}

impl<T: Plain> CaptureValue for T {}

/// A captured value.
#[derive(Clone, Copy, Debug)]
pub struct CapturedValue<T>(pub(crate) T);

// SAFETY: all three methods visit the scalars of one `T`.
unsafe impl<T: Plain> Capture for CapturedValue<T> {
    type InKernel<'k> = T;
    const WRITES: bool = false;
    const HAS_ARRAYS: bool = T::SCALARS > 1;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        arguments.put_value(&self.0);
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        cursor.take_value()
    }

    fn trace(parameters: &mut Parameters) -> Traced<T> {
        parameters.value()
    }
}

// SAFETY: a captured value is `Plain`, so it contains no View.
unsafe impl<E, T> RunsOn<E> for CapturedValue<T> {}

/// Captures a holder of Views, in the access modes that the holder's type specifies.
pub trait CaptureHolder: Capture + Sized {
    /// Borrows the holder.
    fn capture_for_kernel<K, C>(&self) -> Held<'_, Self, C> {
        Held(self, PhantomData)
    }

    /// Does nothing, because a holder of Views is never a constant.
    fn borrow_for_kernel(&self) {}
}

impl<H: Capture> CaptureHolder for H {}

/// Captures a holder of Views through which the body assigns.
pub trait CaptureWriter: Capture + Sized {
    /// Borrows the holder.
    fn capture_for_writing<C>(&self) -> Held<'_, Self, C> {
        Held(self, PhantomData)
    }
}

impl<T: Element + Plain, const R: usize, M: MemorySpace, O: Origins<R>> CaptureWriter
    for SharedView<'_, T, R, M, O>
{
}
impl<T: Element + Plain, const R: usize, M: MemorySpace, O: Origins<R>> CaptureWriter
    for AtomicView<'_, T, R, M, O>
{
}
impl<T: Element + Plain, const R: usize, M: MemorySpace, O: Origins<R>> CaptureWriter
    for ScatterView<'_, T, R, M, O>
{
}
impl<T: Element + Plain, const R: usize, K: HandleKind> CaptureWriter for Scratch<T, R, K> {}
impl<H: CaptureWriter, const N: usize> CaptureWriter for [H; N] {}

/// A borrowed holder of Views. `C` says whether the body uses it at the item's index.
pub struct Held<'v, H, C>(&'v H, PhantomData<fn() -> C>);

impl<H, C> Clone for Held<'_, H, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H, C> Copy for Held<'_, H, C> {}

// SAFETY: all three methods forward to the holder, and `describe` and `in_kernel` pass the same
// coverage.
unsafe impl<H: Capture, C: ItemUse> Capture for Held<'_, H, C> {
    type InKernel<'k> = H::InKernel<'k>;
    const WRITES: bool = H::WRITES;
    const SHARES: bool = H::SHARES;
    const HAS_ARRAYS: bool = H::HAS_ARRAYS;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        self.0.describe(arguments, C::COVERAGE);
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        H::in_kernel(cursor, C::COVERAGE)
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        H::trace(parameters)
    }
}

// SAFETY: the bound shows that `E` can access the holder's Views, and there are no others.
unsafe impl<E, H: RunsOn<E>, C> RunsOn<E> for Held<'_, H, C> {}

macro_rules! single_views {
    ($($constant:ident, $mutable:ident: $origins:ty, |$this:ident| $view:expr, $values:expr;)*) => {$(
        single_views!(@read $constant, $origins, |$this| $view, $values);
        single_views!(@read $mutable, $origins, |$this| $view, $values);

        #[doc(hidden)]
        impl<T: Element, const R: usize, M: MemorySpace> $mutable<T, R, M> {
            pub fn capture_for_writing<C>(&mut self) -> CapturedView<'_, T, R, M, OwnMode, C, $origins> {
                let $this = &*self;
                CapturedView($view, $values, PhantomData)
            }
        }
    )*};
    (@read $ty:ident, $origins:ty, |$this:ident| $view:expr, $values:expr) => {
        #[doc(hidden)]
        impl<T: Element, const R: usize, M: MemorySpace> $ty<T, R, M> {
            pub fn capture_for_kernel<K: Reach, C>(&self) -> CapturedView<'_, T, R, M, K::Kind, C, $origins> {
                let $this = self;
                CapturedView($view, $values, PhantomData)
            }
        }
    };
}

single_views! {
    ConstView, View: (), |this| this, ();
    ConstOffsetView, OffsetView: [isize; R], |this| &this.view, this.origins;
}

/// Captures an array of Views, each in own mode.
pub trait CaptureOwnArray<T, const R: usize, M, const N: usize> {
    /// Borrows each View of the array.
    fn capture_for_writing<C>(
        &mut self,
    ) -> [CapturedView<'_, T, R, M, OwnMode, SometimesAtItem>; N];
}

macro_rules! own_arrays {
    ($($element:ty),*) => {$(
        impl<T: Element, const R: usize, M: MemorySpace, const N: usize> CaptureOwnArray<T, R, M, N> for [$element; N] {
            fn capture_for_writing<C>(&mut self) -> [CapturedView<'_, T, R, M, OwnMode, SometimesAtItem>; N] {
                self.each_mut().map(|view| view.capture_for_writing())
            }
        }
    )*};
}

own_arrays!(View<T, R, M>, &mut View<T, R, M>);

/// The indices at which a body reads a View. Only this crate can name the trait.
pub trait Reach {
    /// The kind of handle that allows exactly those reads.
    type Kind: HandleKind;
}

/// Whether a body uses a View at the item's index. Only this crate can name the trait.
pub trait ItemUse {
    /// The same information as a value.
    const COVERAGE: Coverage;
}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident: $role:ident { $($member:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}
        impl $role for $name { $($member)* }
    )*};
}

markers! {
    /// The body may read any element.
    Anywhere: Reach { type Kind = ReadMode; }
    /// The body reads only at the item's index.
    OnlyAtItem: Reach { type Kind = ReadAtItemMode; }
    /// No item uses the View at the item's index.
    NeverAtItem: ItemUse { const COVERAGE: Coverage = Coverage::Never; }
    /// Some items may use the View at the item's index.
    SometimesAtItem: ItemUse { const COVERAGE: Coverage = Coverage::Sometimes; }
}

/// Every item uses the View at the item's index. The first such use is on the source line `LINE`.
#[derive(Debug)]
pub enum AlwaysAtItem<const LINE: u32> {}

impl<const LINE: u32> ItemUse for AlwaysAtItem<LINE> {
    const COVERAGE: Coverage = Coverage::Always(LINE);
}
