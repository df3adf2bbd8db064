//! A kernel as a value: its captures and its two bodies.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use granum_ir::trace::Traced;

use crate::capture::{Arguments, Capture, Captures, RunsOn, closure};
use crate::handle::Item;
use crate::launch::Coverage;

/// What [`kernel!`](crate::kernel) makes: work for an index of type `I`, which gives an `O`.
///
/// It borrows its Views and holds copies of its values. It can be launched any number of times.
/// If it only reads, another kernel can capture it and [`call`](crate::Function::call) it.
#[derive(Clone, Copy)]
#[must_use = "a kernel does nothing until it is launched"]
pub struct Kernel<I, O, B> {
    pub(crate) body: B,
    signature: PhantomData<fn(I) -> O>,
}

/// The code and captures inside a [`Kernel`].
///
/// The code is in the type alone, so a graph can keep it without keeping the value.
pub trait Body<I, O>: Sync + sealed::Sealed {
    #[doc(hidden)]
    type Captures: Captures;

    #[doc(hidden)]
    fn captures(&self) -> &Self::Captures;

    /// Adds its captures to those of a launch.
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

/// The one kind of [`Body`].
#[derive(Clone, Copy, Debug)]
pub struct Bodies<C, N, T> {
    captures: C,
    location: &'static Location<'static>,
    code: PhantomData<(N, T)>,
}

/// Puts a kernel together. The index type comes first, so that the closures are typed with it.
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
    // Code is cached by type, so nothing but the type may decide what it does.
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

// SAFETY: its Views are those of its captures.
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
