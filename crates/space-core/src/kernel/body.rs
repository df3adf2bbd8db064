//! A kernel as a value: its captures, its native body, which the host runs, and its tracing body,
//! which builds the IR for a device.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use granum_ir::trace::Traced;

use crate::capture::{Arguments, Capture, Captures, RunsOn, closure};
use crate::handle::Item;
use crate::launch::Coverage;

/// The code that runs for each work item, with its captures. [`kernel!`](crate::kernel!) creates a
/// kernel.
///
/// `I` is the type of the parameter, `O` is the type of the result, and `B` is the unnameable type
/// of the [`Body`].
///
/// A kernel borrows its Views and holds copies of its other captures. A launch takes the kernel by
/// value, but a kernel is `Copy`, so it can be launched any number of times. Another kernel can
/// capture and [`call`](crate::Function::call) a kernel that only reads.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let mut x = exec.view_from_slice("x", &[1, 2])?;
/// let double = kernel!(|i| x[i] *= 2);
/// exec.parallel_for("once", 0..2, double)?;
/// exec.parallel_for("twice", 0..2, double)?;
/// assert_eq!(x.to_vec()?, [4, 8]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "a kernel does nothing until it is launched"]
pub struct Kernel<I, O, B> {
    pub(crate) body: B,
    signature: PhantomData<fn(I) -> O>,
}

/// The code and the captures inside a [`Kernel`]. A function that accepts a kernel is generic over
/// this trait; [`Function`](crate::Function) has an example.
///
/// The type alone determines the code, so a graph can keep the code without keeping the kernel.
pub trait Body<I, O>: Sync + sealed::Sealed {
    #[doc(hidden)]
    type Captures: Captures;

    #[doc(hidden)]
    fn captures(&self) -> &Self::Captures;

    /// Adds the body's captures to the arguments of a launch.
    #[doc(hidden)]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>);

    #[doc(hidden)]
    fn run(item: Item<'_>, input: I, captures: <Self::Captures as Captures>::Lent<'_>) -> O;

    #[doc(hidden)]
    fn trace(
        input: Traced<I>,
        captures: Traced<<Self::Captures as Capture>::InKernel<'static>>,
    ) -> Traced<O>;
}

mod sealed {
    pub trait Sealed {}
}

/// The only implementation of [`Body`]. `C` is the captures, `N` is the closure type of the native
/// body, and `T` is the closure type of the tracing body.
#[derive(Clone, Copy, Debug)]
pub struct Bodies<C, N, T> {
    captures: C,
    location: &'static Location<'static>,
    code: PhantomData<(N, T)>,
}

/// Assembles a kernel for `kernel!`. The index type is the first argument, so that type inference
/// knows it before it checks the closures.
#[track_caller]
pub fn kernel<I, O, C, N, T>(
    _index: PhantomData<I>,
    captures: C,
    _native: N,
    _tracing: T,
) -> Kernel<I, O, Bodies<C, N, T>>
where
    C: Captures,
    N: for<'i, 'k> Fn(Item<'i>, I, C::Lent<'k>) -> O + Copy + Sync,
    T: Fn(Traced<I>, Traced<C::InKernel<'static>>) -> Traced<O> + Copy + Sync,
{
    // Compiled kernels are cached by type, so the closures must have no state that could change
    // what they do.
    const {
        assert!(
            size_of::<(N, T)>() == 0,
            "a kernel uses a variable that it cannot capture, such as a closure or a function \
             pointer that hides a `#[device]` function: rename it"
        );
    }
    Kernel {
        body: Bodies { captures, location: Location::caller(), code: PhantomData },
        signature: PhantomData,
    }
}

impl<C, N, T> sealed::Sealed for Bodies<C, N, T> {}

// SAFETY: the body's only Views are those of its captures, which `C: RunsOn<E>` shows to be
// accessible from `E`.
unsafe impl<E, C: RunsOn<E>, N, T> RunsOn<E> for Bodies<C, N, T> {}

impl<I, O, C, N, T> Body<I, O> for Bodies<C, N, T>
where
    C: Captures,
    N: for<'i, 'k> Fn(Item<'i>, I, C::Lent<'k>) -> O + Copy + Sync,
    T: Fn(Traced<I>, Traced<C::InKernel<'static>>) -> Traced<O> + Copy + Sync,
{
    type Captures = C;

    #[inline(always)]
    fn captures(&self) -> &C {
        &self.captures
    }

    #[inline]
    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.captures.describe(arguments, Coverage::Never);
        arguments.files.push((arguments.views.len(), self.location.file()));
    }

    #[inline(always)]
    fn run(item: Item<'_>, input: I, captures: C::Lent<'_>) -> O {
        closure::<N>()(item, input, captures)
    }

    fn trace(input: Traced<I>, captures: Traced<C::InKernel<'static>>) -> Traced<O> {
        closure::<T>()(input, captures)
    }
}

impl<I, O, B> fmt::Debug for Kernel<I, O, B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Kernel").finish_non_exhaustive()
    }
}
