//! Runs a kernel's native body item by item, so that `Checked` can compare its results with those
//! of the tracing body.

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

/// The native body of a launch, set up to run on copies of the Views that the kernel writes.
pub struct NativeBody<'a> {
    launch: &'a Launch<'a>,
    code: NativeCode,
    views: Vec<ViewArgument<'a>>,
    scratch: NonNull<u8>,
    scratch_bytes: usize,
}

impl<'a> NativeBody<'a> {
    /// Prepares the native body of `launch`. `addresses` gives the first element of each View.
    ///
    /// # Errors
    ///
    /// Fails if the launch has no native body, or if its scratch cannot be allocated.
    pub fn new(launch: &'a Launch<'a>, addresses: &[*mut u8]) -> Result<Self, RuntimeError> {
        let code =
            launch.native.ok_or_else(|| RuntimeError::new("the launch has no native body"))?;
        let plan = launch.plan;
        let mut views = launch.views.to_vec();
        for (view, address) in views.iter_mut().zip(addresses) {
            view.elements.data = *address;
            // As on the host, both levels of scratch share one block. No View in scatter mode has a
            // private copy.
            view.local = view
                .scratch
                .and_then(|level| Some(view.local? + usize::from(level) * plan.local_bytes));
        }
        let scratch_bytes = (plan.local_bytes + plan.scratch_bytes).max(1);
        let scratch = cpu::allocate(scratch_bytes)?;
        Ok(Self { launch, code, views, scratch, scratch_bytes })
    }

    /// Makes the calls, and appends the scalars of their results to `results`. Returns `None` if a
    /// call panics or uses an out-of-bounds index.
    ///
    /// A team has one thread, and every item has the token ID 0.
    ///
    /// # Safety
    ///
    /// - Each address that was passed to `new` must point to memory with the layout of its View.
    /// - No other code may write that memory during the call, or read it if the kernel writes it.
    /// - The items must be distinct items of the launch. In a team launch there must be only one
    ///   item.
    pub unsafe fn call(&mut self, calls: Calls<'_>, results: &mut Vec<u64>) -> Option<()> {
        let plan = self.launch.plan;
        if plan.variant.team.is_some() && calls.stage == Stage::Item {
            // SAFETY: `new` allocated the block with `scratch_bytes` bytes, and only this value
            // uses it.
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
        // SAFETY: the code and the cursor come from the same launch. The caller guarantees that the
        // items are distinct items of that launch, and that nothing else uses the Views' memory.
        let run = || unsafe { (self.code)(cursor, calls, plan.items.count, results) };
        catch_unwind(AssertUnwindSafe(run)).ok()
    }
}

impl Drop for NativeBody<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated the block with this size, and `&mut self` shows that no call is
        // using it.
        unsafe { cpu::deallocate(self.scratch, self.scratch_bytes) }
    }
}

/// Runs items of a `parallel_for`.
///
/// # Safety
///
/// The cursor must belong to a launch of this kernel, the items must be distinct items of that
/// launch, and nothing else may use its Views.
pub(crate) unsafe fn each<P: Policy, B: Body<P::Index, ()>>(
    mut cursor: Cursor<'_>,
    calls: Calls<'_>,
    count: usize,
    _: &mut Vec<u64>,
) {
    take_captures!(B, cursor => captures);
    for position in calls.items {
        // SAFETY: the caller guarantees that this is an item of the launch and that no other thread
        // runs it.
        let item = unsafe { Item::new(position, P::RANK) };
        B::run(item, P::index(position, count), captures);
    }
}

/// Runs items of a reduction, or a function of its reducer.
///
/// # Safety
///
/// The cursor must belong to a launch of this kernel and reducer, the items must be distinct items
/// of that launch, and nothing else may use its Views.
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
        // SAFETY: the caller guarantees that this is an item of the launch and that no other thread
        // runs it.
        let item = unsafe { Item::new(position, P::RANK) };
        append(reducer.lift(B::run(item, P::index(position, count), captures)), results);
    }
}

/// Runs items of either kernel of a scan, or a function of its reducer.
///
/// # Safety
///
/// The cursor must belong to a launch of these kernels and this reducer, the items must be distinct
/// items of that launch, and nothing else may use its Views.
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
        // SAFETY: the caller guarantees that this is an item of the launch and that no other thread
        // runs it.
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

/// Reads a value from the front of `words`, and advances `words` past it.
fn take<T: Plain>(words: &mut &[u64]) -> T {
    T::from_words(&mut || *words.split_off_first().expect("a call has all its arguments"))
}

fn append(value: impl Plain, words: &mut Vec<u64>) {
    value.to_words(&mut |word| words.push(word));
}
