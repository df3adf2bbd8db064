//! Numbers the operations of a queue, so that other work can name what it must wait for.
//!
//! A [`Mark`] is a position in a queue. A mark is *reached* when all operations before it are known
//! to have finished. It is *settled* when all their faults have been reported as well.

use std::any::Any;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fmt, ptr};

use granum_ir::Access;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::delivery::Delivery;
use super::device::OpenDevice;
use super::queues::Occupancy;
use crate::error::{Operation, Result, RuntimeError};
use crate::event::Place;
use crate::launch::Launcher;
use crate::runtime::{Pending, Progress, Queue, gate};

/// A queue, with counts of the operations that it has been given and has finished.
pub(crate) struct Timeline {
    pub(crate) device: &'static OpenDevice,
    pub(crate) queue: Box<dyn Queue>,
    /// The number that tools see for the instances on this queue, counted from 1 within the
    /// backend.
    number: u32,
    /// Whether other code has the native queue, and so may add work that is not counted.
    foreign: AtomicBool,
    /// The number of operations queued so far. An operation is counted after it is queued, so a
    /// wait for the queue covers all counted operations.
    submitted: AtomicU64,
    /// The number of operations that are known to have finished.
    finished: AtomicU64,
    /// The number of operations that have finished and have no fault left to report.
    settled: AtomicU64,
    /// For each other queue that this one has been made to wait for, the latest mark that it waits
    /// for. The marks are sorted by the numbers of their queues.
    follows: Mutex<SmallVec<[Mark; 4]>>,
    pub(super) delivery: Delivery,
    pub(super) occupancy: Mutex<Occupancy>,
}

/// The position after the first `count` operations of a queue.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) timeline: &'static Timeline,
    pub(crate) count: u64,
    /// The host thread whose work the mark represents. A wait for the mark reports that thread's
    /// faults, and not those of unrelated threads.
    pub(crate) launcher: Launcher,
}

impl Timeline {
    pub(super) fn new(device: &'static OpenDevice, queue: Box<dyn Queue>, number: u32) -> Self {
        Self {
            device,
            queue,
            number,
            foreign: false.into(),
            submitted: 0.into(),
            finished: 0.into(),
            settled: 0.into(),
            follows: Mutex::default(),
            delivery: Delivery::default(),
            occupancy: Mutex::default(),
        }
    }

    /// Returns the description that tools receive of the instances on this queue.
    pub(super) fn place(&self) -> Place {
        let OpenDevice { backend, index, .. } = *self.device;
        Place {
            space: backend.name,
            space_type: backend.space_type,
            device: index,
            instance: self.number,
        }
    }

    /// Returns the number of operations queued so far.
    pub(super) fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    /// Returns the mark after all counted operations.
    pub(crate) fn latest(&'static self) -> Mark {
        Mark { timeline: self, count: self.submitted(), launcher: Launcher::current() }
    }

    /// Returns a mark after all work in the queue, including any that other code has added.
    pub(crate) fn everything(&'static self) -> Mark {
        if self.foreign.load(Acquire) { self.advance() } else { self.latest() }
    }

    /// Notes that other code has the native queue.
    pub(super) fn share_with_foreign_work(&self) {
        self.foreign.store(true, Release);
    }

    /// Counts an operation that has just been queued, and returns the mark after it.
    pub(crate) fn advance(&'static self) -> Mark {
        Mark {
            timeline: self,
            count: self.submitted.fetch_add(1, AcqRel) + 1,
            launcher: Launcher::current(),
        }
    }

    /// Orders this queue's later operations after an earlier use of memory, which has `access` and
    /// ends at `mark`. The host waits only if the mark is on another device.
    pub(crate) fn follow(
        &self,
        mark: Mark,
        access: Access,
        operation: Operation<'_>,
    ) -> Result<()> {
        if mark.is_settled() {
            return Ok(());
        }
        if !ptr::eq(self.device, mark.timeline.device) {
            return mark.wait_for_use(access, operation);
        }
        if !ptr::eq(self, mark.timeline) {
            self.put_after(mark).map_err(|cause| self.device.failure(operation, cause))?;
        }
        if access == Access::Write {
            self.depend_on(mark);
        }
        Ok(())
    }

    /// Makes this queue wait for a mark of another queue, unless it already does.
    fn put_after(&self, mark: Mark) -> Result<(), RuntimeError> {
        let other = mark.timeline;
        let find = |follows: &[Mark]| {
            follows.binary_search_by_key(&other.number, |known| known.timeline.number)
        };
        let covers =
            |follows: &[Mark]| find(follows).is_ok_and(|at| follows[at].count >= mark.count);
        if mark.is_reached() || covers(&self.follows.lock()) {
            return Ok(());
        }
        // The mark is read before the wait is queued, so the wait is sure to cover it.
        let awaited = other.latest();
        gate::call(|| self.queue.wait_for(&*other.queue))?;
        let mut follows = self.follows.lock();
        match find(&follows) {
            Ok(position) => follows[position].count = follows[position].count.max(awaited.count),
            Err(position) => follows.insert(position, awaited),
        }
        Ok(())
    }
}

impl Mark {
    /// Waits on the host until this mark is reached, and returns any fault of its work.
    pub(crate) fn wait(self, operation: Operation<'_>) -> Result<()> {
        self.finish(operation)?;
        self.report_faults(operation)
    }

    /// Waits on the host for a use of memory that ends at this mark. Faults are returned only for a
    /// write, because a faulty read leaves no wrong data in the memory.
    pub(crate) fn wait_for_use(self, access: Access, operation: Operation<'_>) -> Result<()> {
        match access {
            Access::Write => self.wait(operation),
            Access::Read => self.finish(operation),
        }
    }

    /// Like [`reach`](Self::reach), but names `operation` in the error.
    pub(super) fn finish(self, operation: Operation<'_>) -> Result<()> {
        self.reach().map_err(|cause| self.timeline.device.failure(operation, cause))
    }

    /// Returns whether all operations before this mark are known to have finished.
    pub(crate) fn is_reached(self) -> bool {
        self.timeline.has_reached(self.count)
    }

    /// Returns whether this mark is reached, and all faults of its work and of the work that it
    /// depends on have been reported.
    pub(crate) fn is_settled(self) -> bool {
        self.timeline.settled.load(Acquire) >= self.count
    }

    pub(super) fn settle(self) {
        self.timeline.settled.fetch_max(self.count, AcqRel);
    }

    /// Waits on the host until this mark is reached. Faults are left for a later wait to report.
    pub(crate) fn reach(self) -> Result<(), RuntimeError> {
        self.timeline.reach(self.count)
    }

    /// Returns the marks at which the pending work ends. [`Pending`] does not store threads, so the
    /// marks name the calling thread.
    pub(crate) fn all_of(pending: Pending) -> impl Iterator<Item = Self> {
        pending.0.into_iter().map(|(queue, count)| Self {
            timeline: <dyn Any>::downcast_ref(queue).expect("only a timeline counts operations"),
            count,
            launcher: Launcher::current(),
        })
    }
}

impl FromIterator<Mark> for Pending {
    fn from_iter<I: IntoIterator<Item = Mark>>(marks: I) -> Self {
        Self(marks.into_iter().map(|mark| (mark.timeline as &dyn Progress, mark.count)).collect())
    }
}

impl Progress for Timeline {
    #[inline]
    fn has_reached(&self, count: u64) -> bool {
        self.finished.load(Acquire) >= count
    }

    fn reach(&self, count: u64) -> Result<(), RuntimeError> {
        if !self.has_reached(count) {
            let submitted = self.submitted();
            gate::call(|| self.queue.synchronize())?;
            self.finished.fetch_max(submitted, AcqRel);
        }
        Ok(())
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "queue {} of {}", self.number, self.device)
    }
}

impl PartialEq for Mark {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.timeline, other.timeline)
            && self.count == other.count
            && self.launcher == other.launcher
    }
}

impl fmt::Debug for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "operation {} on {}", self.count, self.timeline.device)
    }
}
