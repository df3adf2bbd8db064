//! Runs a kernel's native body item by item, so that `Checked` can compare it with the traced one.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use granum_ir::{Plain, Reduce, Reducer};

use super::host::take_captures;
use crate::capture::{Capture, Captures};
use crate::cpu;
use crate::error::{Result, RuntimeError};
use crate::handle::Item;
use crate::kernel::Body;
use crate::launch::{Calls, Coverage, Cursor, EXCLUSIVE, Launch, NativeCode, Stage, ViewArgument};
use crate::lifecycle::Inside;
use crate::policy::Policy;

/// The native body of a launch, on copies of the Views that it writes.
pub struct NativeBody<'a> {
    launch: &'a Launch<'a>,
    code: NativeCode,
    views: Vec<ViewArgument<'a>>,
    scratch: NonNull<u8>,
    scratch_bytes: usize,
}

impl<'a> NativeBody<'a> {
    /// The native body, with the first element of each View at `addresses`.
    pub fn new(launch: &'a Launch<'a>, addresses: &[*mut u8]) -> Result<Self, RuntimeError> {
        let code =
            launch.native.ok_or_else(|| RuntimeError::new("the launch has no native body"))?;
        let plan = launch.plan;
        let mut views = launch.views.to_vec();
        for (view, address) in views.iter_mut().zip(addresses) {
            view.elements.data = *address;
            // As on the host, both levels of scratch are one block. No scatter has a private copy.
            view.local = view
                .scratch
                .and_then(|level| Some(view.local? + usize::from(level) * plan.local_bytes));
        }
        let scratch_bytes = (plan.local_bytes + plan.scratch_bytes).max(1);
        let scratch = cpu::allocate(scratch_bytes)?;
        Ok(Self { launch, code, views, scratch, scratch_bytes })
    }

    /// Makes the calls, and appends the scalars of their results. A team is one thread, and all
    /// items have the token 0. It gives `None` if one of them panics, or misses a View.
    ///
    /// # Safety
    ///
    /// Each address is that of memory which is laid out as its View is, and which nothing else
    /// writes, nor reads if the kernel writes it. The items are distinct items of the launch. If
    /// they are teams, there is only one.
    pub unsafe fn call(&mut self, calls: Calls<'_>, results: &mut Vec<u64>) -> Option<()> {
        let plan = self.launch.plan;
        if plan.variant.team.is_some() && calls.stage == Stage::Item {
            // SAFETY: the block is this value's own, and has that size.
            unsafe { self.scratch.write_bytes(0, self.scratch_bytes) };
        }
        let cursor = Cursor {
            scalars: self.launch.scalars,
            views: &self.views,
            variant: &plan.variant,
            slot: 0,
            fast: false,
            may_race: true,
            exclusive: [None; EXCLUSIVE],
            local: self.scratch.as_ptr(),
            share: 0,
            alone: true,
        };
        let _inside = Inside::Comparison.enter();
        // SAFETY: the code and the cursor are of one launch, and the caller vouches for the rest.
        let run = || unsafe { (self.code)(cursor, calls, plan.items.count, results) };
        catch_unwind(AssertUnwindSafe(run)).ok()
    }
}

impl Drop for NativeBody<'_> {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this size, and no call is running.
        unsafe { cpu::deallocate(self.scratch, self.scratch_bytes) }
    }
}

pub(crate) unsafe fn each<P: Policy, B: Body<P::Index, ()>>(
    mut cursor: Cursor<'_>,
    calls: Calls<'_>,
    count: usize,
    _: &mut Vec<u64>,
) {
    take_captures!(B, cursor => captures);
    for position in calls.items {
        // SAFETY: the caller promises an item of the launch, which no other thread runs.
        let item = unsafe { Item::new(position, P::RANK) };
        B::run(item, P::index(position, count), captures);
    }
}

pub(crate) unsafe fn reduce<P: Policy, T, Kind, R: Reduce<T, Kind>, B: Body<P::Index, T>>(
    mut cursor: Cursor<'_>,
    calls: Calls<'_>,
    count: usize,
    results: &mut Vec<u64>,
) {
    let reducer = cursor.take_value::<R>();
    if calls.stage != Stage::Item {
        return of_reducer(reducer, calls, results);
    }
    take_captures!(B, cursor => captures);
    for position in calls.items {
        // SAFETY: the caller promises an item of the launch, which no other thread runs.
        let item = unsafe { Item::new(position, P::RANK) };
        append(reducer.lift(B::run(item, P::index(position, count), captures)), results);
    }
}

pub(crate) unsafe fn scan<
    P: Policy,
    T: Plain,
    R: Reducer<T>,
    B: Body<P::Index, T>,
    C: Body<(P::Index, T, T), ()>,
>(
    mut cursor: Cursor<'_>,
    calls: Calls<'_>,
    count: usize,
    results: &mut Vec<u64>,
) {
    let reducer = cursor.take_value::<R>();
    if !matches!(calls.stage, Stage::Item | Stage::Emit) {
        return of_reducer::<T, _, R>(reducer, calls, results);
    }
    take_captures!(B, cursor => of_value);
    take_captures!(C, cursor => of_emit);
    let mut arguments = calls.arguments;
    for position in calls.items {
        // SAFETY: the caller promises an item of the launch, which no other thread runs.
        let item = unsafe { Item::new(position, P::RANK) };
        let index = P::index(position, count);
        if calls.stage == Stage::Item {
            append(B::run(item, index, of_value), results);
        } else {
            C::run(item, (index, take(&mut arguments), take(&mut arguments)), of_emit);
        }
    }
}

fn of_reducer<T, Kind, R: Reduce<T, Kind>>(reducer: R, calls: Calls<'_>, results: &mut Vec<u64>) {
    let mut arguments = calls.arguments;
    for _ in 0..calls.count {
        match calls.stage {
            Stage::Identity => append(reducer.start(), results),
            Stage::Join => {
                append(reducer.combine(take(&mut arguments), take(&mut arguments)), results)
            }
            _ => append(reducer.finish(take(&mut arguments)), results),
        }
    }
}

/// Takes a value off the front of its scalars.
fn take<T: Plain>(words: &mut &[u64]) -> T {
    T::from_words(&mut || *words.split_off_first().expect("a call has all its arguments"))
}

fn append(value: impl Plain, words: &mut Vec<u64>) {
    value.to_words(&mut |word| words.push(word));
}
