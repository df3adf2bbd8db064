//! A kernel as a function that another kernel calls, which is how a library takes its user's code.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use granum_ir::trace::{Parameters, Traced};
use granum_ir::{Shape, Value};
use granum_macros::device;

use super::body::{Body, Kernel};
use crate::capture::{Arguments, Capture, Captures, RunsOn};
use crate::handle::Item;
use crate::launch::{Coverage, Cursor};

/// A [`Kernel`] that another has captured.
pub struct Function<'k, I, O, B: Body<I, O>>(
    <B::Captures as Capture>::InKernel<'k>,
    PhantomData<fn(I) -> O>,
);

impl<I, O, B: Body<I, O>> Function<'_, I, O, B> {
    #[inline(always)]
    fn run(&self, input: I) -> O {
        let mut lent = MaybeUninit::uninit();
        // SAFETY: `lend` sets it. A body takes captures of any lifetime, so it cannot keep them.
        let captures = unsafe {
            B::Captures::lend(&self.0, &self.0, lent.as_mut_ptr());
            *lent.as_ptr()
        };
        B::run(Item::NONE, input, captures)
    }
}

#[device(crate = crate)]
impl<I, O, B: Body<I, O>> Function<'_, I, O, B> {
    /// Runs its body with this parameter.
    pub fn call(self, input: I) -> O {
        __bodies!(self.run(input), B::trace(input, self.retyped()))
    }
}

impl<I, O, B: Body<I, O>> Clone for Function<'_, I, O, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, O, B: Body<I, O>> Copy for Function<'_, I, O, B> {}

// SAFETY: it is not `Plain`, so nothing is read or written by its shape.
unsafe impl<'k, I, O, B: Body<I, O>> Value for Function<'k, I, O, B> {
    fn shape() -> Shape {
        <B::Captures as Capture>::InKernel::<'k>::shape()
    }

    fn witness() -> Self {
        Self(Value::witness(), PhantomData)
    }
}

// SAFETY: each method is that of its captures. Its parameter is no item's index, so its Views are
// only read, and are said to be read anywhere.
unsafe impl<I, O, B: Body<I, O>> Capture for Kernel<I, O, B> {
    type InKernel<'k> = Function<'k, I, O, B>;
    const WRITES: bool = false;
    const HAS_ARRAYS: bool = B::Captures::HAS_ARRAYS;

    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        const { assert!(!B::Captures::WRITES, "a kernel that another calls may only read Views") };
        let first = arguments.views.len();
        self.body.captures().describe(arguments, Coverage::Never);
        for view in &mut arguments.views[first..] {
            (view.only_at_item, view.coverage) = (false, Coverage::Never);
        }
    }

    #[inline(always)]
    fn in_kernel<'k>(cursor: &mut Cursor<'k>, _: Coverage) -> Self::InKernel<'k> {
        Function(B::Captures::in_kernel(cursor, Coverage::Never), PhantomData)
    }

    fn trace(parameters: &mut Parameters) -> Traced<Self::InKernel<'static>> {
        parameters.anywhere(B::Captures::trace).retyped()
    }
}

// SAFETY: its Views are those of its body.
unsafe impl<E, I, O, B: RunsOn<E>> RunsOn<E> for Kernel<I, O, B> {}

impl<I, O, B: Body<I, O>> std::fmt::Debug for Function<'_, I, O, B> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Function").finish_non_exhaustive()
    }
}
