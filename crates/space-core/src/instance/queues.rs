//! The list of all queues, and the waits that cover more than one queue.

use std::mem::replace;
use std::ptr;

use parking_lot::Mutex;

use super::device::BackendState;
use super::timeline::{Mark, Timeline};
use crate::error::{Operation, Result};
use crate::event;
use crate::event::Queues;

/// The queues of all backends that have an instance, or whose work no global fence has covered yet.
/// Queues are reused and never destroyed, so that the work of a dropped instance can still be
/// waited for, and its faults reported.
static TIMELINES: Mutex<Vec<&'static Timeline>> = Mutex::new(Vec::new());

/// Whether a queue has an instance, and whether it is in [`TIMELINES`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Occupancy {
    /// The queue has no instance, and is not in the list.
    #[default]
    Unlisted,
    /// The queue has an instance, and is in the list.
    Occupied,
    /// The queue has no instance, but is still in the list.
    Vacant,
}

/// Removes from the list the queues that have no instance and nothing left to wait for or to
/// report, so that later fences skip them.
pub(crate) fn unlist_settled() {
    // A profile collects its last times from the listed queues.
    if event::is_profiling() {
        return;
    }
    TIMELINES.lock().retain(|timeline| {
        let mut occupancy = timeline.occupancy.lock();
        if *occupancy == Occupancy::Vacant && timeline.latest().is_settled() {
            *occupancy = Occupancy::Unlisted;
        }
        *occupancy != Occupancy::Unlisted
    });
}

/// Waits for every queue of one backend, or of all backends, and returns the marks that it reached.
/// Faults are left for a later wait to report.
pub(crate) fn finish(
    backend: Option<&BackendState>,
    operation: Operation<'_>,
) -> Result<Vec<Mark>> {
    let chosen = |timeline: &&&Timeline| {
        backend.is_none_or(|backend| ptr::eq(backend, timeline.device.backend))
    };
    let marks: Vec<_> =
        TIMELINES.lock().iter().filter(chosen).map(|timeline| timeline.everything()).collect();
    // The outcomes are collected first, so that all queues are waited for even if one fails.
    let outcomes: Vec<_> = marks.iter().map(|mark| mark.finish(operation)).collect();
    outcomes.into_iter().collect::<Result<()>>().map(|()| marks)
}

/// Waits for the queues whose work a profile must time by the host's clock. Any failure is left for
/// the program's own next wait to report.
fn finish_untimed() {
    let timelines = TIMELINES.lock().clone();
    for timeline in timelines.into_iter().filter(|timeline| !timeline.queue.is_timed()) {
        drop(timeline.everything().reach());
    }
}

/// Waits until the profile, if there is one, has the times of all work that is queued.
pub(crate) fn finish_timing() {
    let timelines = TIMELINES.lock().clone();
    timelines.iter().for_each(|timeline| timeline.queue.finish_timing());
}

pub(super) fn timelines() -> Vec<&'static Timeline> {
    TIMELINES.lock().clone()
}

/// Lists a queue that an instance is about to use.
pub(super) fn occupy(timeline: &'static Timeline) {
    let mut listed = TIMELINES.lock();
    if replace(&mut *timeline.occupancy.lock(), Occupancy::Occupied) == Occupancy::Unlisted {
        listed.push(timeline);
    }
}

/// Waits for queues on behalf of a tool. Any failure is left for the program's own next wait to report.
pub(crate) fn wait_for_tool(queues: Queues) {
    match queues {
        Queues::All => drop(finish(None, Operation("fence", "for a tool"))),
        Queues::Untimed => finish_untimed(),
    }
}
