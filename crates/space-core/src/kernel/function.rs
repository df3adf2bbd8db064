//! A kernel as a function that another kernel calls. This is how a library accepts its user's code.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use granum_ir::trace::{Parameters, Traced};
use granum_ir::{Shape, Value};
use granum_macros::device;

use super::body::{Body, Kernel};
use crate::capture::{Arguments, Capture, Captures, RunsOn};
use crate::handle::Item;
use crate::launch::{Coverage, Cursor};

/// A [`Kernel`] as it appears inside another kernel that has captured it. The captured kernel may
/// only read Views.
///
/// A library uses this to accept device code from its caller:
///
/// ```
/// # use space_core::*;
/// fn tabulate<E: ExecutionSpace>(
///     exec: &E,
///     n: usize,
///     f: Kernel<usize, f64, impl Body<usize, f64> + RunsOn<E>>,
/// ) -> Result<Vec<f64>> {
///     let mut table = exec.new_view("table", n)?;
///     exec.parallel_for("tabulate", 0..n, kernel!(|i| table[i] = f.call(i)))?;
///     table.to_vec()
/// }
///
/// let step = 0.5;
/// let table = tabulate(&Threads::new()?, 3, kernel!(|i| i as f64 * step))?;
/// assert_eq!(table, [0.0, 0.5, 1.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct Function<'k, I, O, B: Body<I, O>>(
    <B::Captures as Capture>::InKernel<'k>,
    PhantomData<fn(I) -> O>,
);

impl<I, O, B: Body<I, O>> Function<'_, I, O, B> {
    #[inline(always)]
    fn run(&self, input: I) -> O {
        let mut lent = MaybeUninit::uninit();
        // SAFETY: `lent` is valid for a write, and `lend` initialises it. The result is used only
        // while `self` is borrowed: the body accepts captures of any lifetime, so it cannot keep
        // them after it returns.
        let captures = unsafe {
            B::Captures::lend(&self.0, &self.0, lent.as_mut_ptr());
            *lent.as_ptr()
        };
        B::run(Item::NONE, input, captures)
    }
}

#[device(crate = crate)]
impl<I, O, B: Body<I, O>> Function<'_, I, O, B> {
    /// Runs the body of the captured kernel with `input` as its parameter, and returns its result.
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

// SAFETY: the shape is that of the only field with data, the captures. The type is not `Plain`, so
// no memory is read or written according to the shape.
unsafe impl<'k, I, O, B: Body<I, O>> Value for Function<'k, I, O, B> {
    fn shape() -> Shape {
        <B::Captures as Capture>::InKernel::<'k>::shape()
    }

    fn witness() -> Self {
        Self(Value::witness(), PhantomData)
    }
}

// SAFETY: each method forwards to the body's captures, so all three visit them in the same order.
// The function's parameter need not be the item's index, so `describe` requires that the Views are
// only read, and declares that they may be read at any index.
unsafe impl<I, O, B: Body<I, O>> Capture for Kernel<I, O, B> {
    type InKernel<'k> = Function<'k, I, O, B>;
    const WRITES: bool = false;
    const HAS_ARRAYS: bool = B::Captures::HAS_ARRAYS;

    fn describe<'a>(&'a self, arguments: &mut Arguments<'a>, _: Coverage) {
        const { assert!(!B::Captures::WRITES, "a kernel that another calls may only read Views") };
        let first = arguments.views.len();
        self.body.captures().describe(arguments, Coverage::Never);
        for view in &mut arguments.views[first..] {
            view.only_at_item = false;
            view.coverage = Coverage::Never;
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

// SAFETY: the kernel's only Views are those of its body, which `B: RunsOn<E>` shows to be
// accessible from `E`.
unsafe impl<E, I, O, B: RunsOn<E>> RunsOn<E> for Kernel<I, O, B> {}

impl<I, O, B: Body<I, O>> std::fmt::Debug for Function<'_, I, O, B> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Function").finish_non_exhaustive()
    }
}
