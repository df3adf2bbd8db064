//! Handles: the values that a kernel's body has in place of its captured Views. There is one handle
//! type for each access mode, and it offers only the accesses that the mode allows.
//!
//! This file defines the handle types. Their device methods have a native body and a *twin*, which
//! is the tracing version. The exact shape of the native code decides the speed of host kernels, so
//! measure after any change.
//!
//! - `window`: the pointer, extents and strides inside every handle, and the bounds checks.
//! - `indexing`: the meaning of `view[index]`, and the proof that an index is the item's own.
//! - `inside`: access to one field or array entry of an element.
//! - `fields`: the loads and stores themselves, which are atomic where items may race.
//! - `atomic`: the methods of atomic and scatter handles.
//! - `sequence`: iteration over a handle of rank 1.
//! - `site` and `miss`: the reporting of an out-of-bounds index.
//! - `unoptimised`: a faster path to an element for debug builds.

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

        #[doc = concat!("The [`HandleKind`] of [`", stringify!($name), "`].")]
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

        // SAFETY: the shape is opaque, so it claims nothing about the fields. The type is not
        // `Plain`, so no memory is read or written according to the shape.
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
            /// Returns the number of elements.
            pub fn len(self) -> usize {
                __bodies!(
                    self.0.len(),
                    (0..R).fold(trace::constant(1), |product, d| trace::primitive(trace::op::Mul, product, view::extent(self, R, trace::constant(d))))
                )
            }

            /// Returns whether the View has no elements.
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// Returns the extent of one dimension, or 1 if `dimension >= R`.
            pub fn extent(self, dimension: usize) -> usize {
                __bodies!(if dimension < R { self.0.extents[dimension] } else { 1 }, view::extent(self, R, dimension))
            }

            /// Returns the first index of one dimension, which is 0 except in an offset View.
            pub fn begin(self, dimension: usize) -> isize {
                __bodies!(if dimension < R { self.0.origins[dimension] } else { 0 }, view::begin(self, R, dimension))
            }

            /// Returns the index that follows the last index of one dimension.
            pub fn end(self, dimension: usize) -> isize {
                self.begin(dimension).wrapping_add(self.extent(dimension) as isize)
            }
        }
    )*};
}

handles! {
    /// A View in read mode, as it appears inside a kernel. Any element can be read.
    ///
    /// A [`#[device]`](crate::device) function takes a kernel's input Views as this type:
    ///
    /// ```
    /// # extern crate space_core as granum;
    /// # use granum::*;
    /// #[device]
    /// fn difference(x: Read<'_, f64, 1>, i: usize) -> f64 {
    ///     x[i + 1] - x[i]
    /// }
    ///
    /// # fn main() -> Result<()> {
    /// # let exec = Threads::new()?;
    /// let x = exec.view_from_slice("x", &[1.0, 4.0, 9.0])?;
    /// assert_eq!(exec.parallel_reduce("steepest", 0..2, Max, kernel!(|i| difference(x, i)))?, 5.0);
    /// # Ok(())
    /// # }
    /// ```
    Read, ReadMode: Read, only_at_item: false;
    /// A View in shared mode, as it appears inside a kernel. Any element can be read and written;
    /// see [`View::shared`](crate::View::shared).
    Shared, SharedMode: Shared, only_at_item: false;
    /// A View in atomic mode, as it appears inside a kernel. Any element can be read and atomically
    /// updated; see [`View::atomic`](crate::View::atomic).
    ///
    /// Every update has relaxed memory ordering. An element with several scalars, such as a complex
    /// number, is updated atomically scalar by scalar, and not as a whole.
    Atomic, AtomicMode: Atomic, only_at_item: false;
    /// A View in scatter mode, as it appears inside a kernel. Any element can be added to, but none
    /// can be read; see [`View::scatter`](crate::View::scatter).
    Scatter, ScatterMode: Scatter, only_at_item: false;
    /// The part of a View that belongs to one work item, which `y.own(i)` returns inside a kernel.
    /// Any element of the part can be read and written.
    ///
    /// The part is the row whose leading indices are the item's index. If the View has the same
    /// rank as the policy, the part has rank 0, and its only element is indexed as `[[]]`.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut y = exec.new_view::<usize, 2>("y", [2, 3])?;
    /// exec.parallel_for("rows", 0..2, kernel!(|i| {
    ///     let row = y.own(i);
    ///     for k in 0..row.len() {
    ///         row[k] = 10 * i + k;
    ///     }
    /// }))?;
    /// assert_eq!(y.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    Own, OwnPartMode: Own, only_at_item: true;
    /// A View that is read only at the item's index. The kernel may therefore write the same
    /// elements through another View in own mode.
    ReadAtItem, ReadAtItemMode: Read, only_at_item: true;
    /// A View that is read and written only at the item's index.
    OwnAtItem, OwnMode: Own, only_at_item: true;
}

/// The kind of handle that a captured View gets, and the guarantees that the launch's checks may
/// rely on. Only this crate can name the trait.
pub trait HandleKind {
    /// The access mode of the handle.
    const MODE: Mode;
    /// Whether the handle accepts only indices that start with the item's index.
    const ONLY_AT_ITEM: bool;
    /// The type of the handle.
    type Handle<'k, T: Element + Plain, const R: usize>: Value + Copy;

    /// Wraps a window in a handle of this kind.
    fn handle<T: Element + Plain, const R: usize>(
        window: Window<'_, T, R>,
    ) -> Self::Handle<'_, T, R>;
}

macro_rules! parts {
    ($($name:ident),*) => {$(
        #[device(crate = crate)]
        impl<'k, T: Element + Plain, const R: usize> $name<'k, T, R> {
            /// Returns the elements whose first index is `index`, as a handle with one dimension
            /// fewer.
            pub fn row<const N: usize>(self, index: impl Integer) -> $name<'k, T, N>
            where
                Rank<R>: Without<1, Rest = Rank<N>>,
            {
                __bodies!($name(self.0.row(&index.position(), Access::Read)), view::row(self, index, Access::Read))
            }

            /// Returns the subview that a tuple of indices, ranges `a..b` and full ranges `..`
            /// selects. The subview's indices start at zero.
            pub fn subview<const N: usize>(self, subscripts: impl Subscripts<R, Kept = Rank<N>>) -> $name<'k, T, N> {
                __bodies!($name(self.0.subview(subscripts.cuts())), view::subview(self, R, subscripts))
            }
        }
    )*};
}

parts!(Read, Shared, Atomic, Scatter, Own);

#[device(crate = crate)]
impl<T: Element + Plain, const R: usize> Read<'_, T, R> {
    /// Reads an element without a bounds check.
    ///
    /// # Safety
    ///
    /// Every component of the index must be within the View's bounds.
    pub unsafe fn get_unchecked(self, index: impl ViewIndex<R>) -> T {
        // SAFETY: the caller guarantees that the index is in bounds, so the pointer is to an
        // element of a held View. `racing` is set if another item may write that element.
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
    /// Writes an element without a bounds check.
    ///
    /// # Safety
    ///
    /// Every component of the index must be within the View's bounds.
    pub unsafe fn set_unchecked(self, index: impl ViewIndex<R>, value: T) {
        // SAFETY: the caller guarantees that the index is in bounds, so the pointer is to an
        // element of a held View. `racing` is set if another item may access that element.
        unsafe {
            __bodies!(
                fields::write(self.0.unchecked(&index.position()), value, self.0.racing),
                trace::assign(value, view::unchecked(self, index))
            )
        }
    }
}

impl<'k, T: Element + Plain, const R: usize> OwnAtItem<'k, T, R> {
    /// Returns the part of the View that belongs to the running item.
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

// The twin of `own`. In a tracing body the index's type does not prove that it is the item's index,
// so the tracer checks that.
#[device(crate = crate, __twins = OwnTwins)]
impl<'k, T: Element + Plain, const R: usize> OwnAtItem<'k, T, R> {
    fn own<const N: usize, const REST: usize>(self, index: impl ViewIndex<N>) -> Own<'k, T, REST>
    where
        Rank<R>: Without<N, Rest = Rank<REST>>,
    {
        __bodies!(view::row(self, index, Access::Write))
    }
}
