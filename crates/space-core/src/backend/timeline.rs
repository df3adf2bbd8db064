//! Numbers the operations of a queue, so that other work can name what it must come after.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fmt, ptr};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{OpenDevice, Queue, RuntimeError};
use crate::error::Operation;
use crate::tools::Place;
use crate::{Access, Result};

/// A queue, and how far it has come.
pub(crate) struct Timeline {
    pub(crate) device: &'static OpenDevice,
    pub(crate) queue: Box<dyn Queue>,
    /// The id of the instances that have it, from 1.
    number: u32,
    /// Whether its native queue is known outside, so that it may hold work that is not counted.
    foreign: AtomicBool,
    /// An operation is counted after it is queued, so waiting for the queue covers all counted.
    submitted: AtomicU64,
    /// How many operations are known to be over.
    finished: AtomicU64,
    /// The other queues that this one has been put after, directly or not.
    follows: Mutex<SmallVec<[Followed; 4]>>,
}

#[derive(Clone, Copy)]
struct Followed {
    /// The last work of the other queue whose results this one has used, and so whose faults it shares.
    needed: Mark,
    /// How many operations of the other queue it waits for. A wait takes in all submitted by then.
    awaited: u64,
}

/// The point after the first `count` operations of a queue.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) timeline: &'static Timeline,
    pub(crate) count: u64,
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
            follows: Mutex::default(),
        }
    }

    /// What tools call the instances that have it.
    pub(super) fn place(&self) -> Place {
        let OpenDevice { backend, index, .. } = *self.device;
        Place {
            space: backend.name(),
            space_type: backend.space_type,
            device: index,
            instance: self.number,
        }
    }

    /// The point after everything submitted so far.
    pub(crate) fn latest(&'static self) -> Mark {
        Mark { timeline: self, count: self.submitted.load(Acquire) }
    }

    /// The point after all that is in the queue, whoever put it there.
    pub(crate) fn everything(&'static self) -> Mark {
        if self.foreign.load(Acquire) { self.advance() } else { self.latest() }
    }

    pub(super) fn share_with_foreign_work(&self) {
        self.foreign.store(true, Release);
    }

    /// Counts an operation that has just been queued, and gives the point after it.
    pub(crate) fn advance(&'static self) -> Mark {
        Mark { timeline: self, count: self.submitted.fetch_add(1, AcqRel) + 1 }
    }

    /// Puts later operations of this queue after a use of memory that ends at `mark`. Only
    /// another device makes the host wait.
    pub(crate) fn follow(
        &self,
        mark: Mark,
        access: Access,
        operation: Operation<'_>,
    ) -> Result<()> {
        let other = mark.timeline;
        if ptr::eq(self, other) {
            return Ok(());
        }
        if !ptr::eq(self.device, other.device) {
            return mark.wait_for_use(access, operation);
        }
        let is_other = |followed: &&Followed| ptr::eq(followed.needed.timeline, other);
        let awaited = self.follows.lock().iter().find(is_other).map_or(0, |known| known.awaited);
        let mut awaited = awaited.max(other.finished.load(Acquire));
        if awaited < mark.count {
            // This is read before the wait is queued, so that the wait covers it.
            awaited = other.latest().count;
            self.queue
                .wait_for(&*other.queue)
                .map_err(|cause| self.device.failure(operation, cause))?;
        }

        let (indirect, needed) = match access {
            Access::Write => (other.follows.lock().clone(), mark),
            Access::Read => (SmallVec::new(), Mark { count: 0, ..mark }),
        };
        let indirect = indirect.into_iter().map(|followed| Followed { awaited: 0, ..followed });
        let mut follows = self.follows.lock();
        for new in indirect.chain([Followed { needed, awaited }]) {
            let timeline = new.needed.timeline;
            match follows.iter_mut().find(|known| ptr::eq(known.needed.timeline, timeline)) {
                Some(known) => {
                    known.needed.count = known.needed.count.max(new.needed.count);
                    known.awaited = known.awaited.max(new.awaited);
                }
                None if ptr::eq(timeline, self) => {}
                None => follows.push(new),
            }
        }
        Ok(())
    }
}

impl Mark {
    /// Waits on the host until this point is reached, and reports a fault before it.
    pub(crate) fn wait(self, operation: Operation<'_>) -> Result<()> {
        self.finish(operation)?;
        self.report_faults(operation)
    }

    /// Waits on the host for a use of memory that ends here. A read leaves no result to be wrong.
    pub(crate) fn wait_for_use(self, access: Access, operation: Operation<'_>) -> Result<()> {
        match access {
            Access::Write => self.wait(operation),
            Access::Read => self.finish(operation),
        }
    }

    pub(super) fn finish(self, operation: Operation<'_>) -> Result<()> {
        self.reach().map_err(|cause| self.timeline.device.failure(operation, cause))
    }

    /// Whether this point is known to be reached.
    pub(crate) fn is_reached(self) -> bool {
        self.timeline.finished.load(Acquire) >= self.count
    }

    /// Waits on the host until this point is reached. Faults stay for a later wait to report.
    pub(crate) fn reach(self) -> Result<(), RuntimeError> {
        let timeline = self.timeline;
        if !self.is_reached() {
            let latest = timeline.latest();
            timeline.queue.synchronize()?;
            timeline.finished.fetch_max(latest.count, AcqRel);
        }
        Ok(())
    }

    /// Reports a fault of the work before this point, which has been reached. The queues that this
    /// one follows come first, since a fault there may be the cause of one here.
    pub(crate) fn report_faults(self, operation: Operation<'_>) -> Result<()> {
        let follows = self.timeline.follows.lock().clone();
        for Mark { timeline, count } in follows.iter().map(|followed| followed.needed).chain([self])
        {
            let device = timeline.device;
            let fault = timeline.queue.take_fault(count);
            if let Some(fault) = fault.map_err(|cause| device.failure(operation, cause))? {
                return Err(fault.into_error(device.to_string()));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "operation {} on {}", self.count, self.timeline.device)
    }
}
