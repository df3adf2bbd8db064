//! Views as captures, in each mode.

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

/// A View that kernels write in shared mode; see [`View::shared`].
#[derive(Debug)]
pub struct SharedView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A View that kernels update atomically; see [`View::atomic`].
#[derive(Debug)]
pub struct AtomicView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A View that kernels only add to; see [`View::scatter`].
#[derive(Debug)]
pub struct ScatterView<'a, T: Element, const R: usize, M: MemorySpace, O = ()>(
    pub(crate) &'a View<T, R, M>,
    pub(crate) O,
);

/// A captured View, whose handle is of kind `K` and whose use at the item's index is `C`.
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

/// The first indices of a captured View: `()` for zeros. Only this crate can name it.
pub trait Origins<const R: usize>: Copy + Sync {
    /// Whether there are any.
    const OFFSET: bool;

    /// One for each dimension, or none.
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
        // SAFETY: each method takes one View, of the same element, rank and kind.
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

        // SAFETY: kernels on `E` reach its space.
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
    /// Lets a kernel read and write any element, as a scatter or a permutation must.
    ///
    /// Items that touch the same element see, in each of its numbers, one of the values written.
    pub fn shared(&mut self) -> SharedView<'_, T, R, M>
    where
        T: Plain,
    {
        SharedView(self, ())
    }
}

impl<T: Element, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// As [`View::shared`].
    pub fn shared(&mut self) -> SharedView<'_, T, R, M, [isize; R]>
    where
        T: Plain,
    {
        SharedView(&self.view, self.origins)
    }
}

impl<T: AtomicAdd, const R: usize, M: MemorySpace> View<T, R, M> {
    /// Lets a kernel update any element atomically.
    pub fn atomic(&mut self) -> AtomicView<'_, T, R, M> {
        AtomicView(self, ())
    }

    /// Lets a kernel add to any element, as assembly or a histogram must, and nothing else.
    ///
    /// Where many additions meet in few elements, each host thread or each group of a device adds
    /// into a copy of its own. Elsewhere they are atomic. The View has the sums when the kernel is over.
    pub fn scatter(&mut self) -> ScatterView<'_, T, R, M> {
        ScatterView(self, ())
    }
}

impl<T: AtomicAdd, const R: usize, M: MemorySpace> OffsetView<T, R, M> {
    /// As [`View::atomic`].
    pub fn atomic(&mut self) -> AtomicView<'_, T, R, M, [isize; R]> {
        AtomicView(&self.view, self.origins)
    }

    /// As [`View::scatter`].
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

    /// It shifts the queue, where an index into it would keep the whole cursor in memory.
    #[inline(always)]
    fn take_exclusive(&mut self) -> Option<NonNull<u8>> {
        let [first, a, b, c, d, e, f, g] = self.exclusive;
        self.exclusive = [a, b, c, d, e, f, g, None];
        first
    }
}

/// What a window has of a View that is known only at run time.
struct Shape<const R: usize> {
    data: *mut u8,
    local: Option<usize>,
    extents: [usize; R],
    strides: [usize; R],
    origins: [isize; R],
    racing: bool,
}

impl<const R: usize> Shape<R> {
    /// It is compiled once for each rank, and not into every loop for every View.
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
