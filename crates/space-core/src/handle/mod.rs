//! The modes: what a kernel's body holds in place of each View.

mod atomic;
mod fields;
mod indexing;
mod inside;
mod miss;
mod sequence;
mod site;
mod unoptimised;
mod window;

use granum_ir::__private::Handles;
use granum_ir::__private::fallback::{Settles, SettlesWithin};
use granum_ir::trace::{self, Indexable, view};
use granum_ir::{Access, Integer, Mode, Plain, Rank, Shape, Subscripts, Value, ViewIndex};
use granum_macros::device;

pub(crate) use self::fields::add as add_scalar;
pub use self::indexing::AtItem;
pub(crate) use self::indexing::Item;
use self::indexing::{ItemIndex, Without};
pub(crate) use self::miss::Miss;
pub(crate) use self::site::Site;
pub(crate) use self::window::Window;
use crate::array::Element;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident, $kind:ident: $mode:ident, only_at_item: $only:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[allow(unreachable_pub, reason = "only generated code has the handles that take the item's index")]
        pub struct $name<'k, T, const R: usize>(Window<'k, T, R>);

        #[doc = concat!("Selects [`", stringify!($name), "`].")]
        #[derive(Debug)]
        #[allow(dead_code, unreachable_pub, reason = "an item's own part is never captured")]
        pub enum $kind {}

        impl HandleKind for $kind {
            const MODE: Mode = Mode::$mode;
            const ONLY_AT_ITEM: bool = $only;
            type Handle<'k, T: Element + Plain, const R: usize> = $name<'k, T, R>;

            #[inline(always)]
            fn handle<T: Element + Plain, const R: usize>(window: Window<'_, T, R>) -> $name<'_, T, R> {
                $name(window)
            }
        }

        // SAFETY: it is not `Plain`, so nothing is read or written by its shape.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Element + Plain, const R: usize> Value for $name<'_, T, R> {
            fn shape() -> Shape {
                Shape::Opaque
            }

            fn witness() -> Self {
                Self(Window::detached())
            }
        }

        impl<T: Copy, const R: usize> Handles for $name<'_, T, R> {}

        #[diagnostic::do_not_recommend]
        impl<T, const R: usize> Indexable for $name<'_, T, R> {
            type Item = T;
            type Preference<Usize> = ();
        }

        #[doc(hidden)]
        impl<P, T: Settles<P>, const R: usize> SettlesWithin<P> for $name<'_, T, R> {}

        #[device(crate = crate)]
        impl<T: Element + Plain, const R: usize> $name<'_, T, R> {
            /// The number of elements.
            pub fn len(self) -> usize {
                __bodies!(
                    self.0.len(),
                    (0..R).fold(trace::constant(1), |product, d| trace::primitive(trace::op::Mul, product, view::extent(self, R, trace::constant(d))))
                )
            }

            /// Whether there are no elements.
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// The extent of one dimension, which is 1 beyond the rank.
            pub fn extent(self, dimension: usize) -> usize {
                __bodies!(if dimension < R { self.0.extents[dimension] } else { 1 }, view::extent(self, R, dimension))
            }

            /// The first index of one dimension, which is 0 but in an offset View.
            pub fn begin(self, dimension: usize) -> isize {
                __bodies!(if dimension < R { self.0.origins[dimension] } else { 0 }, view::begin(self, R, dimension))
            }

            /// The index after the last of one dimension.
            pub fn end(self, dimension: usize) -> isize {
                self.begin(dimension).wrapping_add(self.extent(dimension) as isize)
            }
        }
    )*};
}

handles! {
    /// A View in read mode: any element can be read. A kernel's inputs are passed to a
    /// [`#[device]`](crate::device) function as this.
    Read, ReadMode: Read, only_at_item: false;
    /// A View in shared mode: any element can be read and written; see
    /// [`View::shared`](crate::View::shared).
    Shared, SharedMode: Shared, only_at_item: false;
    /// A View in atomic mode: any element can be read and updated; see
    /// [`View::atomic`](crate::View::atomic).
    Atomic, AtomicMode: Atomic, only_at_item: false;
    /// A View in scatter mode: any element can be added to; see
    /// [`View::scatter`](crate::View::scatter).
    Scatter, ScatterMode: Scatter, only_at_item: false;
    /// The part of a View that belongs to one item, which `y.own(i)` gives: a row, or for a View
    /// of the policy's rank the one element `[[]]`. Any element of it can be read and written.
    Own, OwnPartMode: Own, only_at_item: true;
    /// A View that is read only at the item's index, and so may be one that the kernel writes.
    ReadAtItem, ReadAtItemMode: Read, only_at_item: true;
    /// A View that is read and written only at the item's index.
    OwnAtItem, OwnMode: Own, only_at_item: true;
}

/// The kind of handle that a captured View gets, and what that promises the launch. Only this
/// crate can name it.
pub trait HandleKind {
    /// What the handle may do.
    const MODE: Mode;
    /// Whether it takes only the item's index.
    const ONLY_AT_ITEM: bool;
    /// The handle.
    type Handle<'k, T: Element + Plain, const R: usize>: Value + Copy;

    /// Wraps a window.
    fn handle<T: Element + Plain, const R: usize>(
        window: Window<'_, T, R>,
    ) -> Self::Handle<'_, T, R>;
}

macro_rules! parts {
    ($($name:ident),*) => {$(
        #[device(crate = crate)]
        impl<'k, T: Element + Plain, const R: usize> $name<'k, T, R> {
            /// The elements whose first index is this one.
            pub fn row<const N: usize>(self, index: impl Integer) -> $name<'k, T, N>
            where
                Rank<R>: Without<1, Rest = Rank<N>>,
            {
                __bodies!($name(self.0.row(&index.position(), Access::Read)), view::row(self, index, Access::Read))
            }

            /// The elements that a tuple of indices, ranges `a..b` and `..` picks. Their indices start at zero.
            pub fn subview<const N: usize>(self, subscripts: impl Subscripts<R, Kept = Rank<N>>) -> $name<'k, T, N> {
                __bodies!($name(self.0.subview(subscripts.cuts())), view::subview(self, R, subscripts))
            }
        }
    )*};
}

parts!(Read, Shared, Atomic, Scatter, Own);

#[device(crate = crate)]
impl<T: Element + Plain, const R: usize> Read<'_, T, R> {
    /// Reads an element without checking the index.
    ///
    /// # Safety
    ///
    /// The index must lie within the View.
    pub unsafe fn get_unchecked(self, index: impl ViewIndex<R>) -> T {
        // SAFETY: the index is the caller's promise, and the launch says whether items race.
        unsafe {
            __bodies!(
                fields::read(self.0.unchecked(&index.position()), self.0.racing),
                view::unchecked::<_, _, T>(self, index).read()
            )
        }
    }
}

#[device(crate = crate)]
impl<T: Element + Plain, const R: usize> Shared<'_, T, R> {
    /// Writes an element without checking the index.
    ///
    /// # Safety
    ///
    /// The index must lie within the View.
    pub unsafe fn set_unchecked(self, index: impl ViewIndex<R>, value: T) {
        // SAFETY: the index is the caller's promise, and the launch says whether items race.
        unsafe {
            __bodies!(
                fields::write(self.0.unchecked(&index.position()), value, self.0.racing),
                trace::assign(value, view::unchecked(self, index))
            )
        }
    }
}

impl<'k, T: Element + Plain, const R: usize> OwnAtItem<'k, T, R> {
    /// The item's own part.
    #[inline(always)]
    #[track_caller]
    pub fn own<const N: usize, const REST: usize>(
        self,
        index: impl ItemIndex<N>,
    ) -> Own<'k, T, REST>
    where
        Rank<R>: Without<N, Rest = Rank<REST>>,
    {
        Own(self.0.row(&index.position(), Access::Write))
    }
}

// Here the index is not marked as the item's, and the tracer checks that it is.
#[device(crate = crate, __twins = OwnTwins)]
impl<'k, T: Element + Plain, const R: usize> OwnAtItem<'k, T, R> {
    fn own<const N: usize, const REST: usize>(self, index: impl ViewIndex<N>) -> Own<'k, T, REST>
    where
        Rank<R>: Without<N, Rest = Rank<REST>>,
    {
        __bodies!(view::row(self, index, Access::Write))
    }
}
