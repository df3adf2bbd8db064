//! What a kernel takes from its surroundings.
//!
//! The macro picks one of two methods for each name, and says how the body uses it. The type of
//! the name does the rest. What the macro says is never trusted: it selects the type of a handle,
//! which then allows no more than was said.

mod constant;
mod lend;
mod scratch;
mod select;
mod token;
mod views;

use std::mem::MaybeUninit;

use granum_ir::trace::{self, Parameters, Traced};
use granum_ir::{Plain, Value, for_each_dimension};
use smallvec::SmallVec;

pub use self::constant::NeverConstant;
pub(crate) use self::constant::closure;
pub(crate) use self::lend::Captures;
pub use self::scratch::{AtomicScratch, Scratch};
pub use self::select::{
    AlwaysAtItem, Anywhere, CaptureHolder, CaptureOwnArray, CaptureValue, CaptureWriter,
    CapturedValue, NeverAtItem, OnlyAtItem, SometimesAtItem,
};
pub use self::token::{Token, UniqueToken};
pub use self::views::{AtomicView, ScatterView, SharedView};
use crate::launch::{Coverage, Cursor, ViewArgument};
use crate::record::Part;

/// Views, or something that holds them, which a kernel can capture.
///
/// It is implemented for Views in every mode, for scratch and tokens, for arrays of those, and by
/// `#[derive(Capture)]`. A View that is held so is in read mode.
///
/// # Safety
///
/// Derive it. Its hidden methods must go through the same things in the same order.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` as a View",
    note = "`#[view]` marks a View, an array of Views, or a struct that derives `Capture`"
)]
pub unsafe trait Capture: Sync {
    /// What the kernel's body has in its place.
    type InKernel<'k>: Value + Copy;

    #[doc(hidden)]
    const WRITES: bool;

    /// Whether it may have a View that any item writes anywhere.
    #[doc(hidden)]
    const SHARES: bool = Self::WRITES;

    /// Whether it may have an array, which a body could index at run time.
    #[doc(hidden)]
    const HAS_ARRAYS: bool = false;

    #[doc(hidden)]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage);

    #[doc(hidden)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, coverage: Coverage) -> Self::InKernel<'k>;

    #[doc(hidden)]
    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>>;
}

/// A kernel or a [`Capture`], all of whose Views kernels on `E` may touch.
///
/// # Safety
///
/// They really may. Derive `Capture`, which implements it.
pub unsafe trait RunsOn<E> {}

/// The captures of a launch, with their types erased.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    pub(crate) scalars: SmallVec<[u64; 32]>,
    pub(crate) views: SmallVec<[ViewArgument<'a>; 16]>,
    /// The memory of each View, which the launch holds.
    pub(crate) parts: SmallVec<[Part<'a>; 16]>,
    /// The size of the smallest `UniqueToken`.
    pub(crate) tokens: Option<usize>,
    /// For each kernel, the number of Views up to its last, and its source file.
    pub(crate) files: SmallVec<[(usize, &'static str); 2]>,
}

impl Arguments<'_> {
    /// Adds a value.
    #[inline]
    pub fn put_value(&mut self, value: &impl Plain) {
        value.to_words(&mut |word| self.scalars.push(word));
    }
}

// SAFETY: it has nothing.
unsafe impl Capture for () {
    type InKernel<'k> = ();
    const WRITES: bool = false;

    fn describe<'a>(&'a self, _: &mut Arguments<'a>, _: Coverage) {}

    #[inline(always)]
    fn in_kernel<'k>(_: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {}

    fn trace(_: &mut Parameters) -> Traced<()> {
        trace::unit()
    }
}

// SAFETY: each method takes the first, then the second.
unsafe impl<A: Capture, B: Capture> Capture for (A, B) {
    type InKernel<'k> = (A::InKernel<'k>, B::InKernel<'k>);
    const WRITES: bool = A::WRITES || B::WRITES;
    const SHARES: bool = A::SHARES || B::SHARES;
    const HAS_ARRAYS: bool = A::HAS_ARRAYS || B::HAS_ARRAYS;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage) {
        self.0.describe(arguments, coverage);
        self.1.describe(arguments, coverage);
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, coverage: Coverage) -> Self::InKernel<'k> {
        (A::in_kernel(cursor, coverage), B::in_kernel(cursor, coverage))
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        trace::join::<(_, _)>((A::trace(parameters), B::trace(parameters)))
    }
}

// SAFETY: each method takes the elements in order.
unsafe impl<C: Capture, const N: usize> Capture for [C; N] {
    type InKernel<'k> = [C::InKernel<'k>; N];
    const WRITES: bool = C::WRITES;
    const SHARES: bool = C::SHARES;
    const HAS_ARRAYS: bool = true;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage) {
        self.iter().for_each(|element| element.describe(arguments, coverage.of_an_element()));
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, coverage: Coverage) -> Self::InKernel<'k> {
        let mut elements = [const { MaybeUninit::uninit() }; N];
        // Outside a loop, the flags of each handle stay constants for a body that indexes by constants.
        for_each_dimension!(K < N => {
            elements[K] = MaybeUninit::new(C::in_kernel(cursor, coverage.of_an_element()));
        });
        if const { N > 8 } {
            for element in &mut elements[8..] {
                element.write(C::in_kernel(cursor, coverage.of_an_element()));
            }
        }
        // SAFETY: each has been written. Unlike `map`, this leaves no call that hides the handles.
        unsafe { (&raw const elements).cast::<Self::InKernel<'k>>().read() }
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        trace::array(std::array::from_fn(|_| C::trace(parameters)))
    }
}

impl Coverage {
    /// Which element of an array an item uses is not known.
    #[inline(always)]
    fn of_an_element(self) -> Self {
        if matches!(self, Self::Always(_)) { Self::Sometimes } else { self }
    }
}

// SAFETY: each method is that of the target.
unsafe impl<C: Capture> Capture for &C {
    type InKernel<'k> = C::InKernel<'k>;
    const WRITES: bool = C::WRITES;
    const SHARES: bool = C::SHARES;
    const HAS_ARRAYS: bool = C::HAS_ARRAYS;

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage) {
        C::describe(self, arguments, coverage);
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, coverage: Coverage) -> Self::InKernel<'k> {
        C::in_kernel(cursor, coverage)
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        C::trace(parameters)
    }
}

// SAFETY: it has no View.
unsafe impl<E> RunsOn<E> for () {}
// SAFETY: its Views are those of its parts.
unsafe impl<E, A: RunsOn<E>, B: RunsOn<E>> RunsOn<E> for (A, B) {}
// SAFETY: its Views are those of its elements.
unsafe impl<E, C: RunsOn<E>, const N: usize> RunsOn<E> for [C; N] {}
// SAFETY: its Views are those of its target.
unsafe impl<E, C: RunsOn<E>> RunsOn<E> for &C {}
