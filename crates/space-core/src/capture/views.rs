//! Views as captures in each access mode, and the construction of their handles on the host.

use std::marker::PhantomData;
use std::ptr::NonNull;

use granum_ir::trace::{Parameters, Traced};
use granum_ir::{
    Aliasing, AtomicAdd, Mode, Plain, ScalarType, Variant, ViewParameter, for_each_dimension,
};

use super::{Arguments, Capture, RunsOn};
use crate::array::Element;
use crate::handle::{AtomicMode, HandleKind, ReadMode, ScatterMode, SharedMode, Site, Window};
use crate::launch::{Coverage, Cursor, ViewArgument};
use crate::record::Part;
use crate::space::{AccessibleFrom, MemorySpace};
use crate::view::{ConstOffsetView, ConstView, OffsetView, View};

/// A borrowed View that kernels capture in shared mode; see [`View::shared`].
#[derive(Debug)]
pub struct SharedView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A borrowed View that kernels capture in atomic mode; see [`View::atomic`].
#[derive(Debug)]
pub struct AtomicView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A borrowed View that kernels capture in scatter mode; see [`View::scatter`].
#[derive(Debug)]
pub struct ScatterView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A View that a kernel captures directly. `K` is the kind of its handle, `C` says whether the body
/// uses it at the item's index, and `O` is its [`Origins`].
pub struct CapturedView<'v, T, const R: usize, M, K, C, O = ()>(
    pub(super) &'v ConstView<T, R, M>,
    pub(super) O,
    pub(super) PhantomData<fn() -> (K, C)>,
);

impl<T, const R: usize, M, K, C, O: Copy> Clone for CapturedView<'_, T, R, M, K, C, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const R: usize, M, K, C, O: Copy> Copy for CapturedView<'_, T, R, M, K, C, O> {}

/// The first index of each dimension of a captured View, or `()` if all indices start at zero. Only
/// this crate can name the trait.
pub trait Origins<const R: usize>: Copy + Sync {
    /// Whether the View is an offset View.
    const OFFSET: bool;

    /// Returns the first index of each dimension, or an empty slice for `()`.
    fn as_slice(&self) -> &[isize];
}

impl<const R: usize> Origins<R> for () {
    const OFFSET: bool = false;

    fn as_slice(&self) -> &[isize] {
        &[]
    }
}

impl<const R: usize> Origins<R> for [isize; R] {
    const OFFSET: bool = true;

    fn as_slice(&self) -> &[isize] {
        self
    }
}

/// Implements `Capture` and `RunsOn` for a View with origins `$origins` and handles of kind `$kind`.
macro_rules! captures {
    ($([$($generics:tt)*] $ty:ty: $kind:ty, $origins:ty, |$this:ident, $coverage:ident| $view:expr, $values:expr, $use:expr;)*) => {$(
        // SAFETY: all three methods visit exactly one View, with the same element type, rank and
        // kind of handle.
        unsafe impl<T: Element + Plain, const R: usize, M: MemorySpace, $($generics)*> Capture for $ty {
            type InKernel<'k> = <$kind as HandleKind>::Handle<'k, T, R>;
            const WRITES: bool = !matches!(<$kind>::MODE, Mode::Read);
            const SHARES: bool = !matches!(<$kind>::MODE, Mode::Read | Mode::Own);

            #[inline]
            #[allow(unused_variables)]
            fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, $coverage: Coverage) {
                let $this = self;
                arguments.put_view::<T, $kind>($view.part(), Origins::<R>::as_slice($values), $use, None);
            }

            #[inline(always)]
            #[allow(unused_variables)]
            fn in_kernel<'k>(cursor: &mut Cursor<'k>, $coverage: Coverage) -> Self::InKernel<'k> {
                <$kind>::handle(cursor.take_window(<$kind>::MODE, <$origins as Origins<R>>::OFFSET, $use))
            }

            fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
                declare::<T, R, $kind>(parameters, <$origins as Origins<R>>::OFFSET)
            }
        }

        // SAFETY: the capture contains one View, and the bound on `M` shows that `E` can access its
        // memory space.
        unsafe impl<E, T: Element, const R: usize, M: MemorySpace<Base: AccessibleFrom<E>>, $($generics)*> RunsOn<E> for $ty {}
    )*};
}

captures! {
    [K: HandleKind, C: super::select::ItemUse, O: Origins<R>] CapturedView<'_, T, R, M, K, C, O>: K, O, |this, coverage| this.0, &this.1, C::COVERAGE;
    [] ConstView<T, R, M>: ReadMode, (), |this, coverage| this, &(), coverage;
    [] View<T, R, M>: ReadMode, (), |this, coverage| this, &(), coverage;
    [] ConstOffsetView<T, R, M>: ReadMode, [isize; R], |this, coverage| this.view, &this.origins, coverage;
    [] OffsetView<T, R, M>: ReadMode, [isize; R], |this, coverage| this.view, &this.origins, coverage;
    [O: Origins<R>] SharedView<'_, T, R, M, O>: SharedMode, O, |this, coverage| this.0, &this.1, coverage;
    [O: Origins<R>] AtomicView<'_, T, R, M, O>: AtomicMode, O, |this, coverage| this.0, &this.1, coverage;
    [O: Origins<R>] ScatterView<'_, T, R, M, O>: ScatterMode, O, |this, coverage| this.0, &this.1, Coverage::Never;
}

impl<T: Element, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Borrows the View in shared mode, in which a work item may read and write any element. Use
    /// this mode when items write at computed indices, as in a permutation.
    ///
    /// Items may race on an element without undefined behaviour. Each scalar of the element then
    /// has one of the values that were written to it.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let x = exec.view_from_slice("x", &[1, 2, 3])?;
    /// let mut reversed = exec.new_view("reversed", 3)?;
    /// let out = reversed.shared();
    /// exec.parallel_for("reverse", 0..3, kernel!(|i| out[2 - i] = x[i]))?;
    /// assert_eq!(reversed.to_vec()?, [3, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shared(&mut self) -> SharedView<'_, T, R, M>
    where
        T: Plain,
    {
        SharedView(self, ())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Borrows the View in shared mode, as [`View::shared`] does.
    pub fn shared(&mut self) -> SharedView<'_, T, R, M, [isize; R]>
    where
        T: Plain,
    {
        SharedView(&self.view, self.origins)
    }
}

impl<T: AtomicAdd, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Borrows the View in atomic mode, in which a work item may read and atomically update any
    /// element. Inside the kernel, the View has the methods of [`Atomic`](crate::Atomic).
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut largest = exec.new_view::<u32, 0>("largest", [])?;
    /// let cell = largest.atomic();
    /// exec.parallel_for("max", 0..10u32, kernel!(|i| { cell.fetch_max([], i); }))?;
    /// assert_eq!(largest.value()?, 9);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn atomic(&mut self) -> AtomicView<'_, T, R, M> {
        AtomicView(self, ())
    }

    /// Borrows the View in scatter mode, in which a work item may only [add](crate::Scatter::add)
    /// to elements, at any index. Use this mode for histograms and finite-element assembly.
    ///
    /// If many additions fall on few elements, each host thread or each work-group of a device adds
    /// into a private copy of the View. Otherwise the additions are atomic. The View contains the
    /// sums when the kernel has finished, so there is no step like Kokkos's `contribute`.
    ///
    /// ```
    /// # use space_core::*;
    /// # let exec = Threads::new()?;
    /// let mut histogram = exec.new_view::<u32, 1>("histogram", 3)?;
    /// let bins = histogram.scatter();
    /// exec.parallel_for("count", 0..10usize, kernel!(|i| bins.add(i % 3, 1)))?;
    /// assert_eq!(histogram.to_vec()?, [4, 3, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scatter(&mut self) -> ScatterView<'_, T, R, M> {
        ScatterView(self, ())
    }
}

impl<T: AtomicAdd, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// Borrows the View in atomic mode, as [`View::atomic`] does.
    pub fn atomic(&mut self) -> AtomicView<'_, T, R, M, [isize; R]> {
        AtomicView(&self.view, self.origins)
    }

    /// Borrows the View in scatter mode, as [`View::scatter`] does.
    pub fn scatter(&mut self) -> ScatterView<'_, T, R, M, [isize; R]> {
        ScatterView(&self.view, self.origins)
    }
}

impl<'a> Arguments<'a> {
    /// Adds a View whose handles are of kind `K`. If the View is a team's scratch, `scratch` is its level.
    #[inline]
    pub(super) fn put_view<T: Plain, K: HandleKind>(
        &mut self,
        part: Part<'a>,
        origins: &'a [isize],
        coverage: Coverage,
        scratch: Option<u8>,
    ) {
        self.parts.push(part);
        self.views.push(ViewArgument {
            elements: part.elements(),
            origins,
            mode: K::MODE,
            only_at_item: K::ONLY_AT_ITEM,
            coverage,
            scalar: first_scalar::<T>(),
            scratch,
            local: None,
        });
    }
}

/// Declares a View as a parameter of the kernel that is being traced, and returns its traced
/// handle.
pub(super) fn declare<T: Element + Plain, const R: usize, K: HandleKind>(
    parameters: &mut Parameters,
    offset: bool,
) -> Traced<K::Handle<'static, T, R>> {
    let scalar = first_scalar::<T>();
    let size = size_of::<T>();
    let alignment = align_of::<T>();
    parameters.view(
        ViewParameter {
            name: None,
            scalar,
            size,
            alignment,
            rank: R,
            mode: K::MODE,
            only_at_item: K::ONLY_AT_ITEM,
            offset,
        },
        T::shape(),
    )
}

#[inline]
fn first_scalar<T: Plain>() -> ScalarType {
    let mut first = None;
    T::each_field(0, &mut |_, ty| first = first.or(Some(ty)));
    first.unwrap_or(ScalarType::U8)
}

impl<'k> Cursor<'k> {
    /// Returns the window of the launch's next View.
    #[inline(always)]
    pub(super) fn take_window<T, const R: usize>(
        &mut self,
        mode: Mode,
        offset: bool,
        coverage: Coverage,
    ) -> Window<'k, T, R> {
        let slot = self.slot;
        self.slot += 1;
        let Shape { data, local, extents, mut strides, origins, racing } =
            Shape::<R>::of(self.views, self.variant, slot);
        let mut sites = const { [Site::NOWHERE; R] };
        for_each_dimension!(D < R => {
            sites[D] = Site::new(slot, D, offset);
            if self.fast && D + 1 == R {
                strides[D] = 1;
            }
        });
        let data = match (mode, local) {
            (Mode::Own, _) => self.take_exclusive().map_or(data, NonNull::as_ptr),
            (Mode::Read, _) | (_, None) => data,
            (_, Some(offset)) => self.local.wrapping_add(offset),
        };
        let racing = match mode {
            Mode::Shared | Mode::Atomic | Mode::Scatter => true,
            Mode::Own => false,
            Mode::Read => self.may_race && racing,
        };
        let contended = local.is_none() && !self.alone;
        Window {
            data: data.cast(),
            extents,
            strides,
            origins: if offset { origins } else { [0; R] },
            sites,
            covered: self.fast && !matches!(coverage, Coverage::Never),
            racing,
            plain: !racing && !offset,
            contended,
            launch: PhantomData,
        }
    }

    /// Pops the next `noalias` pointer. The queue is shifted, because a run-time index into it
    /// would force the whole cursor out of registers and into memory.
    #[inline(always)]
    fn take_exclusive(&mut self) -> Option<NonNull<u8>> {
        let [first, a, b, c, d, e, f, g] = self.exclusive;
        self.exclusive = [a, b, c, d, e, f, g, None];
        first
    }
}

/// The parts of a window that are known only at run time.
struct Shape<const R: usize> {
    data: *mut u8,
    local: Option<usize>,
    extents: [usize; R],
    strides: [usize; R],
    origins: [isize; R],
    racing: bool,
}

impl<const R: usize> Shape<R> {
    /// This function is not inlined, so that it is compiled once for each rank instead of once for
    /// every View of every loop.
    #[inline(never)]
    fn of(views: &[ViewArgument<'_>], variant: &Variant, slot: usize) -> Self {
        let view = &views[slot];
        Self {
            data: view.elements.data,
            local: view.local,
            extents: view.elements.extents.try_into().expect("the View has this rank"),
            strides: view.elements.strides.try_into().expect("the View has this rank"),
            origins: view.origins.try_into().unwrap_or([0; R]),
            racing: variant.views[slot].aliasing == Aliasing::Racing,
        }
    }
}
