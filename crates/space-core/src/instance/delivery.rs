//! Decides which wait returns the fault of a kernel that ran on a device.
//!
//! Several host threads may use one queue, and each thread's work there is treated as if it had a
//! separate queue. A wait for a thread's work returns that thread's earlier fault in the queue, or
//! a fault of one of its *sources*. The sources are the work of other threads or queues whose
//! results the thread has used, directly or indirectly. Only a fence returns the faults of all
//! threads.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::timeline::{Mark, Timeline};
use crate::error::{Error, Operation, Result, RuntimeError};
use crate::launch::{KernelFault, Launcher};
use crate::runtime::gate;

/// Whenever this many more threads have sources, or are sources of one thread, the host waits for
/// all sources and forgets those without a fault. A program that starts a thread for each task
/// would otherwise accumulate sources without limit.
const THREADS_BETWEEN_SWEEPS: usize = 256;

thread_local! {
    static KEEPS_FAULTS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `action`, during which a wait returns a fault but also leaves it for the next wait. This
/// serves callers that cannot return the error, such as a View's `Display`.
pub(crate) fn keeping_faults<R>(action: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            KEEPS_FAULTS.set(self.0);
        }
    }

    let _restore = Restore(KEEPS_FAULTS.replace(true));
    action()
}

/// The known faults of one queue, and the sources of its work.
#[derive(Default)]
pub(super) struct Delivery {
    /// The sources of each thread's work in this queue.
    sources: Mutex<BTreeMap<Launcher, Sources>>,
    /// The first unreported fault of each thread, in the order in which the queue returned them.
    /// The list stays locked while faults are taken from the queue, so that no waiter misses a
    /// fault that another is moving.
    faults: Mutex<Vec<KernelFault>>,
}

/// The latest mark for each queue and thread that some work depends on, sorted by queue and thread.
type Sources = SmallVec<[Source; 4]>;

#[derive(Clone, Copy)]
struct Source {
    mark: Mark,
    /// The number of operations in the dependent queue when this source was last updated. Once any
    /// later operation of that queue has finished, so has the source.
    since: u64,
}

impl Timeline {
    /// Notes that the calling thread's later work in this queue uses the results of the work before
    /// `mark`.
    #[inline]
    pub(super) fn depend_on(&self, mark: Mark) {
        if !self.is_own(mark) {
            self.add_sources(mark);
        }
    }

    #[inline]
    fn is_own(&self, mark: Mark) -> bool {
        ptr::eq(self, mark.timeline) && mark.launcher == Launcher::current()
    }

    fn add_sources(&self, mark: Mark) {
        let indirect = mark.sources();
        let mut sources = self.delivery.sources.lock();
        let threads = sources.len();
        let own = sources.entry(Launcher::current()).or_default();
        let known = own.len();
        let since = self.submitted();
        let key = |mark: Mark| (ptr::from_ref(mark.timeline), mark.launcher);
        let marks = indirect.into_iter().map(|source| source.mark).chain([mark]);
        for new in marks.filter(|new| !self.is_own(*new) && !new.is_settled()) {
            match own.binary_search_by_key(&key(new), |known| key(known.mark)) {
                Ok(position) => {
                    let count = own[position].mark.count.max(new.count);
                    own[position] = Source { mark: Mark { count, ..new }, since };
                }
                Err(position) => own.insert(position, Source { mark: new, since }),
            }
        }
        let is_due = |before: usize, now: usize| {
            now / THREADS_BETWEEN_SWEEPS > before / THREADS_BETWEEN_SWEEPS
        };
        if is_due(known, own.len()) || is_due(threads, sources.len()) {
            drop(sources);
            self.forget_sound_sources();
        }
    }

    /// Waits for all sources, and forgets those that have no fault to report.
    #[cold]
    fn forget_sound_sources(&self) {
        let key = |mark: Mark| (ptr::from_ref(mark.timeline), mark.launcher, mark.count);
        let marks = self.all_sources().into_iter().map(|source| source.mark);
        let sound: BTreeSet<_> = marks.filter(|mark| mark.is_sound()).map(key).collect();
        self.forget_sources(|_, source| sound.contains(&key(source.mark)));
    }

    fn forget_sources(&self, is_forgotten: impl Fn(Launcher, &Source) -> bool) {
        self.delivery.sources.lock().retain(|launcher, sources| {
            sources.retain(|source| !is_forgotten(*launcher, source));
            !sources.is_empty()
        });
    }

    fn all_sources(&self) -> Sources {
        self.delivery.sources.lock().values().flatten().copied().collect()
    }

    /// Removes and returns the faults that have been taken from the queue but not yet reported.
    pub(super) fn take_known_faults(&self) -> Vec<Error> {
        let faults = std::mem::take(&mut *self.delivery.faults.lock());
        faults.into_iter().map(|fault| fault.into_error(self.device.to_string())).collect()
    }
}

impl Mark {
    /// Returns a fault from before this mark, which must be reached. The fault is one of the mark's
    /// thread, of its sources, or of the calling thread. The sources are checked first, since a
    /// fault there may be the cause of a fault here.
    pub(crate) fn report_faults(self, operation: Operation<'_>) -> Result<()> {
        let caller = Launcher::current();
        self.report_sources(&self.sources(), |launcher| launcher == self.launcher, operation)?;
        self.report(operation, |launcher| launcher == self.launcher || launcher == caller)
    }

    /// Returns a fault of any thread from before this mark, as a fence does. The caller's own
    /// faults come first. If there is no fault, the mark becomes settled.
    pub(crate) fn report_any_fault(self, operation: Operation<'_>) -> Result<()> {
        self.report_faults(operation)?;
        self.report_sources(&self.timeline.all_sources(), |_| true, operation)?;
        self.report(operation, |_| true)?;
        self.settle();
        Ok(())
    }

    /// Returns a fault of `sources`, which belong to the threads that `is_chosen` selects. If there
    /// is no fault, the sources that have finished by this mark are forgotten, so that later waits
    /// skip them.
    fn report_sources(
        self,
        sources: &[Source],
        is_chosen: impl Fn(Launcher) -> bool,
        operation: Operation<'_>,
    ) -> Result<()> {
        sources.iter().try_for_each(|source| source.mark.report_own_fault(operation))?;
        let is_over = |source: &Source| source.since < self.count;
        if sources.iter().any(is_over) {
            self.timeline.forget_sources(|launcher, source| is_chosen(launcher) && is_over(source));
        }
        Ok(())
    }

    fn sources(self) -> Sources {
        self.timeline.delivery.sources.lock().get(&self.launcher).cloned().unwrap_or_default()
    }

    fn report_own_fault(self, operation: Operation<'_>) -> Result<()> {
        self.report(operation, |launcher| launcher == self.launcher)
    }

    /// Returns the first fault from before this mark whose thread `is_wanted` selects.
    fn report(self, operation: Operation<'_>, is_wanted: impl Fn(Launcher) -> bool) -> Result<()> {
        let device = self.timeline.device;
        let taken = self.with_faults(|faults| {
            let is_due =
                |fault: &KernelFault| fault.stamp < self.count && is_wanted(fault.launcher);
            let position = faults.iter().position(is_due)?;
            Some(if KEEPS_FAULTS.get() {
                faults[position].clone()
            } else {
                faults.remove(position)
            })
        });
        let fault = taken.map_err(|cause| device.failure(operation, cause))?;
        fault.map_or(Ok(()), |fault| Err(fault.into_error(device.to_string())))
    }

    /// Waits for this mark, and returns whether its thread's work has left no fault to report.
    fn is_sound(self) -> bool {
        let is_its =
            |fault: &KernelFault| fault.stamp < self.count && fault.launcher == self.launcher;
        self.is_settled()
            || self.reach().and_then(|()| self.with_faults(|faults| !faults.iter().any(is_its)))
                == Ok(true)
    }

    /// Takes the faults from before this mark out of the queue, and calls `action` with all known
    /// faults.
    pub(super) fn with_faults<R>(
        self,
        action: impl FnOnce(&mut Vec<KernelFault>) -> R,
    ) -> Result<R, RuntimeError> {
        // If the gate is closed, the exit has already taken every fault from the queue.
        let pass = gate::enter();
        let mut faults = self.timeline.delivery.faults.lock();
        while pass.is_ok()
            && let Some(fault) = self.timeline.queue.take_fault(self.count)?
        {
            if faults.iter().all(|known| known.launcher != fault.launcher) {
                faults.push(fault);
            }
        }
        Ok(action(&mut faults))
    }
}
