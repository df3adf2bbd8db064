//! Decides who is told of the fault of a kernel on a device.
//!
//! The work that one thread puts into one queue is treated as if it had a queue of its own. A wait
//! for some of it reports that thread's earlier fault there, or a fault of other work whose results
//! it has used. Only a fence reports the faults of all threads.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::timeline::{Mark, Timeline};
use crate::error::{Error, Operation, Result, RuntimeError};
use crate::launch::{KernelFault, Launcher};
use crate::runtime::gate;

/// Each time that so many more threads have sources, or are the sources of one thread, the host waits
/// for those and forgets the sound ones. A program that starts a thread for each task would otherwise
/// keep them all.
const THREADS_BETWEEN_SWEEPS: usize = 256;

thread_local! {
    static KEEPS_FAULTS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `action`, whose waits report a fault and also leave it for the next wait. That is for a
/// caller who cannot return the error.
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

/// What is known of the faults of one queue.
#[derive(Default)]
pub(super) struct Delivery {
    /// For each thread, the last work of each other thread or queue whose results it has used here,
    /// directly or not.
    sources: Mutex<BTreeMap<Launcher, Sources>>,
    /// The first unreported fault of each thread, in their order. It is locked while faults are
    /// taken from the queue, so that no waiter misses one that is on its way.
    faults: Mutex<Vec<KernelFault>>,
}

/// They are sorted by their queue and their thread, and have one mark for each of those.
type Sources = SmallVec<[Source; 4]>;

#[derive(Clone, Copy)]
struct Source {
    mark: Mark,
    /// The number of operations that the dependent queue had when it last took this source on. The
    /// work that it depends on is over once any later operation is.
    since: u64,
}

impl Timeline {
    /// Notes that the calling thread's later work here uses the results of the work before `mark`.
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

    /// The faults that the core has taken from the queue, and has not yet reported.
    pub(super) fn take_known_faults(&self) -> Vec<Error> {
        let faults = std::mem::take(&mut *self.delivery.faults.lock());
        faults.into_iter().map(|fault| fault.into_error(self.device.to_string())).collect()
    }
}

impl Mark {
    /// Reports a fault of the work before this point, which has been reached, or one that the caller
    /// has caused there. The sources come first, since a fault there may be the cause of one here.
    pub(crate) fn report_faults(self, operation: Operation<'_>) -> Result<()> {
        let caller = Launcher::current();
        self.report_sources(&self.sources(), |launcher| launcher == self.launcher, operation)?;
        self.report(operation, |launcher| launcher == self.launcher || launcher == caller)
    }

    /// Reports a fault of any thread before this point, as a fence does. The caller's own come first.
    pub(crate) fn report_any_fault(self, operation: Operation<'_>) -> Result<()> {
        self.report_faults(operation)?;
        self.report_sources(&self.timeline.all_sources(), |_| true, operation)?;
        self.report(operation, |_| true)?;
        self.settle();
        Ok(())
    }

    /// Reports a fault of `sources`, which are those of the chosen threads. If there is none, the
    /// sources that are over by this point are forgotten, so that no later wait looks at them.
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

    /// Waits for this point, and says whether its work has left no fault to report.
    fn is_sound(self) -> bool {
        let is_its =
            |fault: &KernelFault| fault.stamp < self.count && fault.launcher == self.launcher;
        self.is_settled()
            || self.reach().and_then(|()| self.with_faults(|faults| !faults.iter().any(is_its)))
                == Ok(true)
    }

    /// Takes the faults before this point from the queue, and calls `action` with all that are known.
    pub(super) fn with_faults<R>(
        self,
        action: impl FnOnce(&mut Vec<KernelFault>) -> R,
    ) -> Result<R, RuntimeError> {
        // Once the runtime has shut down, the exit has taken all that there was to take.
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
