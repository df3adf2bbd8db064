//! Captures: the values and Views that a kernel takes from its surroundings.
//!
//! For each captured name, `kernel!` calls `capture_for_kernel` or `capture_for_writing`, with type
//! arguments that say how the body uses the name. Method resolution on the name's type does the
//! rest. Safety never depends on the macro's analysis: the analysis only selects the type of a
//! [handle](crate::handle), and that type allows no more than the macro declared.
//!
//! - `select`: the two methods, for each kind of capture.
//! - `views`, `scratch` and `token`: the captures of Views, of scratch and of unique tokens.
//! - `constant`: the detection of captured names that are constants.
//! - `lend`: how a native body receives its captures.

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

/// A View, or a type that contains Views, that a kernel can capture.
///
/// The trait is implemented for Views in every access mode, for [`Scratch`] and [`UniqueToken`],
/// and for arrays of these. Use `#[derive(Capture)]` for a struct, and mark its Views with
/// `#[view]`. A plain View inside a struct is captured in read mode.
///
/// ```
/// # extern crate space_core as granum;
/// # use granum::*;
/// #[derive(Capture)]
/// struct Scaled {
///     #[view]
///     values: View<f64, 1, HostSpace>,
///     factor: f64,
/// }
///
/// # fn main() -> Result<()> {
/// # let exec = Threads::new()?;
/// let x = Scaled { values: View::from_slice("values", &[1.0, 2.0])?, factor: 10.0 };
/// let sum = exec.parallel_reduce("sum", 0..2, Sum, kernel!(|i| x.factor * x.values[i]))?;
/// assert_eq!(sum, 30.0);
/// # Ok(())
/// # }
/// ```
///
/// # Safety
///
/// Implement this trait only by deriving it. The hidden methods `describe`, `in_kernel` and `trace`
/// must visit the same scalars and Views in the same order.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` as a View",
    note = "`#[view]` marks a View, an array of Views, or a struct that derives `Capture`"
)]
pub unsafe trait Capture: Sync {
    /// The type that the kernel's body sees in place of this capture.
    type InKernel<'k>: Value + Copy;

    #[doc(hidden)]
    const WRITES: bool;

    /// Whether the capture may contain a View that any item can write at any index.
    #[doc(hidden)]
    const SHARES: bool = Self::WRITES;

    /// Whether the capture may contain an array, which a body could index at run time.
    #[doc(hidden)]
    const HAS_ARRAYS: bool = false;

    #[doc(hidden)]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, coverage: Coverage);

    #[doc(hidden)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, coverage: Coverage) -> Self::InKernel<'k>;

    #[doc(hidden)]
    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>>;
}

/// A kernel body or a [`Capture`] whose Views are all accessible from the execution space `E`.
///
/// Every launch has this bound, so using memory that the execution space cannot access is a compile
/// error.
///
/// # Safety
///
/// Kernels on `E` must be able to access the memory space of every View in the value.
/// `#[derive(Capture)]` implements this trait correctly.
pub unsafe trait RunsOn<E> {}

/// The captures of a launch, with their types erased.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    pub(crate) scalars: SmallVec<[u64; 32]>,
    pub(crate) views: SmallVec<[ViewArgument<'a>; 16]>,
    /// The memory of each View, on which the launch takes a hold.
    pub(crate) parts: SmallVec<[Part<'a>; 16]>,
    /// The size of the smallest captured `UniqueToken`, if there is one.
    pub(crate) tokens: Option<usize>,
    /// For each kernel body of the launch, the length of `views` after its captures were added, and
    /// its source file.
    pub(crate) files: SmallVec<[(usize, &'static str); 2]>,
}

impl Arguments<'_> {
    /// Appends the scalars of a value, each as a 64-bit word.
    #[inline]
    pub fn put_value(&mut self, value: &impl Plain) {
        value.to_words(&mut |word| self.scalars.push(word));
    }
}

// SAFETY: no method visits a scalar or a View.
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

// SAFETY: all three methods visit the first capture and then the second.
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

// SAFETY: all three methods visit the elements in index order.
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
        // The first eight elements are unrolled. Without a loop, the flags of each handle remain
        // compile-time constants for a body that uses constant indices.
        for_each_dimension!(K < N => {
            elements[K] = MaybeUninit::new(C::in_kernel(cursor, coverage.of_an_element()));
        });
        if const { N > 8 } {
            for element in &mut elements[8..] {
                element.write(C::in_kernel(cursor, coverage.of_an_element()));
            }
        }
        // Unlike `map`, this cast leaves no call that would hide the handles from the optimiser.
        // SAFETY: the code above has initialised all `N` elements, and `MaybeUninit<T>` has the
        // layout of `T`.
        unsafe { (&raw const elements).cast::<Self::InKernel<'k>>().read() }
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        trace::array(std::array::from_fn(|_| C::trace(parameters)))
    }
}

impl Coverage {
    /// Returns the coverage of one View in an array. It is never `Always`, because the array
    /// element that an item uses is not known.
    #[inline(always)]
    fn of_an_element(self) -> Self {
        if matches!(self, Self::Always(_)) { Self::Sometimes } else { self }
    }
}

// SAFETY: all three methods forward to `C`, whose methods agree.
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

// SAFETY: `()` contains no View.
unsafe impl<E> RunsOn<E> for () {}
// SAFETY: the bounds show that `E` can access the Views of both halves.
unsafe impl<E, A: RunsOn<E>, B: RunsOn<E>> RunsOn<E> for (A, B) {}
// SAFETY: the bound shows that `E` can access the Views of every element.
unsafe impl<E, C: RunsOn<E>, const N: usize> RunsOn<E> for [C; N] {}
// SAFETY: the bound shows that `E` can access the Views of the referent.
unsafe impl<E, C: RunsOn<E>> RunsOn<E> for &C {}
