//! The loops of `parallel_for`, reductions and scans, into which rustc inlines a kernel's native
//! body. Each worker runs a loop over its own chunk of the items.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use granum_ir::{Plain, Reduce, Reducer};
use smallvec::SmallVec;

use super::batch::{BATCH, Batch, MOST_SCALARS};
use super::share::Share;
use super::versions::{Loop, dispatch};
use super::walk::Walk;
use crate::capture::{Capture, Captures};
use crate::error::Result;
use crate::kernel::{Body, HostLaunch};
use crate::launch::{Coverage, Cursor};
use crate::policy::Policy;

/// The largest number of interleaved partial results that a reduction keeps on each thread. The
/// number is the same on every processor, so that the result does not depend on the vector width.
const LANES: usize = 16;

/// Builds the captures of a body and borrows them; see `capture/lend.rs`. This is a macro because
/// the captures must be local variables of the function that contains the loop.
macro_rules! take_captures {
    ($body:ident, $cursor:ident => $captures:ident) => {
        let second;
        let mut again = $cursor.clone();
        let in_registers = $body::Captures::in_kernel(&mut $cursor, Coverage::Never);
        let in_memory = if const { $body::Captures::HAS_ARRAYS } {
            second = $body::Captures::in_kernel(&mut again, Coverage::Never);
            &second
        } else {
            &in_registers
        };
        let mut lent = MaybeUninit::uninit();
        // SAFETY: `lent` is valid for a write, and `lend` initialises it. Both variables outlive
        // the loop. The body accepts captures of any lifetime, so it cannot keep them.
        let $captures = unsafe {
            $body::Captures::lend(&in_registers, in_memory, lent.as_mut_ptr());
            *lent.as_ptr()
        };
    };
}

pub(super) use take_captures;

/// Runs `$item` for each of the `$length` items of a row, which must not be empty. During each run,
/// `$walk` is at the item and `$number` is the item's position in the row. This is a macro because
/// a closure call for each item would slow down a debug build.
///
/// In a multidimensional range, most bounds checks have the same outcome along a row. The first
/// iteration is therefore peeled. Once the first item has passed those checks, the compiler removes
/// them from the loop over the other items, which it can then vectorise.
macro_rules! each_item {
    ($policy:ident, $walk:ident, $length:ident, |$number:ident| $item:block) => {
        let mut $number = 0;
        loop {
            $item
            $number += 1;
            if const { $policy::RANK > 1 && !cfg!(debug_assertions) } && $walk.follows_last_dimension() {
                while $number < $length {
                    $walk.advance_last_dimension();
                    $item
                    $number += 1;
                }
                break;
            }
            if $number == $length {
                break;
            }
            $walk.advance();
        }
    };
}

/// Runs a `parallel_for`.
///
/// # Safety
///
/// The launch must have the plan of a `P` and the arguments of a `B`, and its Views must be held.
pub(crate) unsafe fn each<P: Policy, B: Body<P::Index, ()>>(launch: &HostLaunch<'_>) -> Result<()> {
    launch.run(&|share| dispatch(&Each::<P, B>(PhantomData), share))
}

struct Each<P, B>(PhantomData<(P, B)>);

impl<P: Policy, B: Body<P::Index, ()>> Loop for Each<P, B> {
    type Output = ();
    const SHARES: bool = B::Captures::SHARES;

    #[inline(always)]
    fn run<const FAST: bool>(&self, share: &Share<'_>, mut cursor: Cursor<'_>) {
        take_captures!(B, cursor => captures);
        Walk::<P, FAST>::each_row(
            share,
            &cursor,
            #[inline(always)]
            |walk, length| {
                each_item!(P, walk, length, |number| {
                    // SAFETY: `each_item!` has advanced the walk `number` times, and
                    // `number < length`.
                    let item = unsafe { walk.item() };
                    let running = walk.running();
                    B::run(item, walk.index(), captures);
                    running.end(());
                });
            },
        );
    }
}

/// Runs `work` on each chunk, and returns the results that are not `None`, in the order of the
/// chunks.
fn gather<T: Plain>(
    launch: &HostLaunch<'_>,
    work: &(dyn Fn(&Share<'_>) -> Option<T> + Sync),
) -> Result<impl Iterator<Item = T> + use<T>> {
    let results: SmallVec<[OnceLock<T>; 8]> =
        (0..launch.shares()).map(|_| OnceLock::new()).collect();
    let slots = &results[..];
    launch.run(&|share| {
        if let Some(result) = work(share) {
            slots[share.number].get_or_init(|| result);
        }
    })?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner))
}

/// Runs a reduction, and writes its result.
///
/// # Safety
///
/// The launch must have the plan of a `P`, and the arguments of an `R` and then a `B`. Its Views
/// and its result must be held, and the result must be valid for writing an `R::Output`.
pub(crate) unsafe fn reduce<P: Policy, T, Kind, R: Reduce<T, Kind>, B: Body<P::Index, T>>(
    launch: &HostLaunch<'_>,
) -> Result<()> {
    let partials =
        gather(launch, &|share| Some(dispatch(&Fold::<P, T, Kind, R, B>(PhantomData), share)))?;
    let reducer = launch.values().take_value::<R>();
    let output = launch.guarded(|| {
        reducer.finish(
            partials.fold(reducer.start(), |total, partial| reducer.combine(total, partial)),
        )
    })?;
    // SAFETY: the caller guarantees that the result is held and is valid for writing an
    // `R::Output`.
    unsafe { launch.prepared.result.cast::<R::Output>().write(output) };
    Ok(())
}

/// The loop of a reduction over one chunk.
///
/// The items of a row are distributed round-robin over `WIDTH` partial results. The items that
/// remain after the last full group of `WIDTH` are combined into a separate partial result. The
/// fast and the general version combine in this same order, so their results are bitwise identical.
struct Fold<P, T, Kind, R, B>(PhantomData<(P, T, Kind, R, B)>);

impl<P: Policy, T, Kind, R: Reduce<T, Kind>, B> Fold<P, T, Kind, R, B> {
    /// The number of interleaved partial results.
    const WIDTH: usize = if P::TEAMS || R::Partial::SCALARS > MOST_SCALARS {
        1
    } else if R::Partial::SCALARS > 1 {
        4
    } else {
        LANES
    };
}

impl<P: Policy, T, Kind, R: Reduce<T, Kind>, B: Body<P::Index, T>> Loop for Fold<P, T, Kind, R, B> {
    type Output = R::Partial;
    const SHARES: bool = B::Captures::SHARES;

    #[inline(always)]
    fn run<const FAST: bool>(&self, share: &Share<'_>, mut cursor: Cursor<'_>) -> R::Partial {
        let reducer = cursor.take_value::<R>();
        take_captures!(B, cursor => captures);
        let mut lanes = [reducer.start(); LANES];
        let mut rest = reducer.start();
        let mut batch = Batch::new();
        Walk::<P, FAST>::each_row(
            share,
            &cursor,
            #[inline(always)]
            |walk, length| {
                let whole = if Self::WIDTH == 1 { 0 } else { length / Self::WIDTH * Self::WIDTH };
                if const { !FAST } {
                    each_item!(P, walk, length, |number| {
                        // SAFETY: `each_item!` has advanced the walk `number` times, and
                        // `number < length`.
                        let item = unsafe { walk.item() };
                        let value =
                            reducer.lift(walk.running().end(B::run(item, walk.index(), captures)));
                        if number < whole {
                            let lane = &mut lanes[number % Self::WIDTH];
                            *lane = reducer.combine(*lane, value);
                        } else {
                            rest = reducer.combine(rest, value);
                        }
                    });
                    return;
                }
                let mut next = {
                    #[inline(always)]
                    || {
                        // SAFETY: each call advances the walk once, and the loops below make
                        // exactly `length` calls.
                        let item = unsafe { walk.item() };
                        let value =
                            reducer.lift(walk.running().end(B::run(item, walk.index(), captures)));
                        walk.advance();
                        value
                    }
                };
                let mut done = 0;
                if const { Self::WIDTH > 1 } {
                    while done < whole {
                        let size =
                            if B::Captures::WRITES { BATCH.min(whole - done) } else { Self::WIDTH };
                        for number in 0..size {
                            batch.set(number, next());
                        }
                        for round in 0..size / Self::WIDTH {
                            #[expect(
                                clippy::needless_range_loop,
                                reason = "an iterator may not be inlined"
                            )]
                            for lane in 0..Self::WIDTH {
                                // SAFETY: the index is below `size`, and the loop above has set the
                                // first `size` positions.
                                let value = unsafe { batch.get(round * Self::WIDTH + lane) };
                                lanes[lane] = reducer.combine(lanes[lane], value);
                            }
                        }
                        done += size;
                    }
                }
                while done < length {
                    rest = reducer.combine(rest, next());
                    done += 1;
                }
            },
        );
        for partial in &lanes[..Self::WIDTH] {
            rest = reducer.combine(rest, *partial);
        }
        rest
    }
}

/// Runs a scan in two passes, and writes its total. The first pass computes the total of each chunk
/// except the last. The second pass runs the emitting kernel.
///
/// # Safety
///
/// The launch must have the plan of a `P`, and the arguments of an `R`, a `B` and a `C` in that
/// order. Its Views and its result must be held, and the result must be valid for writing a `T`.
pub(crate) unsafe fn scan<
    P: Policy,
    T: Plain,
    R: Reducer<T>,
    B: Body<P::Index, T>,
    C: Body<(P::Index, T, T), ()>,
>(
    launch: &HostLaunch<'_>,
) -> Result<()> {
    let pass = |share: &Share<'_>, before: &[T], emits: bool| {
        dispatch(&Pass::<P, T, R, B, C> { before, emits, code: PhantomData }, share)
    };
    let last = launch.shares().saturating_sub(1);
    let totals: SmallVec<[T; 8]> =
        gather(launch, &|share| (share.number < last).then(|| pass(share, &[], false)))?.collect();
    let total = gather(launch, &|share| Some(pass(share, &totals[..share.number], true)))?.last();
    let total =
        launch.guarded(|| total.unwrap_or_else(|| launch.values().take_value::<R>().identity()))?;
    // SAFETY: the caller guarantees that the result is held and is valid for writing a `T`.
    unsafe { launch.prepared.result.cast::<T>().write(total) };
    Ok(())
}

/// The loop of one pass of a scan over one chunk.
struct Pass<'a, P, T, R, B, C> {
    /// The totals of the preceding chunks.
    before: &'a [T],
    emits: bool,
    code: PhantomData<(P, R, B, C)>,
}

impl<P: Policy, T: Plain, R: Reducer<T>, B: Body<P::Index, T>, C: Body<(P::Index, T, T), ()>> Loop
    for Pass<'_, P, T, R, B, C>
{
    type Output = T;
    const SHARES: bool = C::Captures::SHARES;

    #[inline(always)]
    fn run<const FAST: bool>(&self, share: &Share<'_>, mut cursor: Cursor<'_>) -> T {
        let reducer = cursor.take_value::<R>();
        take_captures!(B, cursor => of_value);
        take_captures!(C, cursor => of_emit);
        let mut total = reducer.identity();
        for earlier in self.before {
            total = reducer.join(total, *earlier);
        }
        Walk::<P, FAST>::each_row(
            share,
            &cursor,
            #[inline(always)]
            |walk, length| {
                for _ in 0..length {
                    // SAFETY: the loop advances the walk once in each of its `length` iterations,
                    // after this call.
                    let item = unsafe { walk.item() };
                    let value = walk.running().end(B::run(item, walk.index(), of_value));
                    if self.emits {
                        let running = walk.running();
                        C::run(item, (walk.index(), total, value), of_emit);
                        running.end(());
                    }
                    total = reducer.join(total, value);
                    walk.advance();
                }
            },
        );
        total
    }
}
