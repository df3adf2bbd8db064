//! Times the operations of a queue for the profile. Each operation is queued between two
//! timestamps, which are read once the device has reached them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use space_core::backend::{DeviceWork, Ticket, finish_timing_at_exit};
use space_core::tools::Place;

use super::DeviceProfile;
use super::clock::Anchor;
use crate::stream::Stream;
use crate::timestamp::Moment;
use crate::{Driver, RuntimeError};

/// The host waits for a queue once this many of its timed operations are unfinished, which bounds
/// the memory for their timestamps.
const MOST_PENDING: usize = 4096;

pub(crate) struct Stopwatch<D: Driver> {
    driver: &'static D,
    profile: &'static DeviceProfile<D>,
    stream: &'static Stream<D>,
    place: Place,
    /// Whether the driver provided timestamps for the latest operation.
    works: AtomicBool,
    /// Locked while an operation is queued, so that no other thread's operation comes between its
    /// timestamps. It is taken before the queue's other locks, and is reentrant because the steps
    /// of a replay take it again.
    state: ReentrantMutex<RefCell<State<D>>>,
}

struct State<D: Driver> {
    /// The number of laps that have begun and not ended. Only the outermost is timed.
    depth: usize,
    pending: VecDeque<Pending<D>>,
    /// The end time of the last operation whose timestamps were read.
    busy_until: Instant,
    /// Whether the exit handler has been registered after a transfer (index 0) and after a kernel
    /// (index 1).
    awaited_at_exit: [bool; 2],
}

/// The first timestamp of an operation.
struct Start<D: Driver> {
    anchor: Arc<Anchor<D>>,
    queued: Instant,
    moment: Moment<D>,
}

/// An operation whose timestamps have not been read.
struct Pending<D: Driver> {
    start: Start<D>,
    end: Moment<D>,
    ticket: Ticket,
}

/// The timing of one operation. While a lap exists, no other thread can queue timed operations.
pub(crate) struct Lap<'a, D: Driver> {
    stopwatch: &'a Stopwatch<D>,
    state: ReentrantMutexGuard<'a, RefCell<State<D>>>,
    start: Option<Start<D>>,
}

impl<D: Driver> Stopwatch<D> {
    pub(crate) fn new(
        driver: &'static D,
        profile: &'static DeviceProfile<D>,
        stream: &'static Stream<D>,
        place: Place,
    ) -> Self {
        let state = State {
            depth: 0,
            pending: VecDeque::new(),
            busy_until: Instant::now(),
            awaited_at_exit: [false; 2],
        };
        let state = ReentrantMutex::new(RefCell::new(state));
        Self { driver, profile, stream, place, works: AtomicBool::new(D::TIMESTAMPS), state }
    }

    pub(crate) fn place(&self) -> Place {
        self.place
    }

    pub(crate) fn works(&self) -> bool {
        self.works.load(Relaxed)
    }

    /// Times the work that `submit` queues. If the timestamps fail, the operation still succeeds.
    #[cold]
    pub(crate) fn time(
        &self,
        work: DeviceWork,
        submit: impl FnOnce() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let mut lap = self.lap();
        lap.start();
        submit().map(|()| lap.stop(work))
    }

    /// Begins a lap without starting to time it, for an operation that must take other locks first.
    pub(crate) fn lap(&self) -> Lap<'_, D> {
        let state = self.state.lock();
        state.borrow_mut().depth += 1;
        Lap { stopwatch: self, state, start: None }
    }

    /// Waits for the pending operations, and reports their times. If there are none, the driver is
    /// not called, because it may already have shut down.
    pub(crate) fn finish(&self) {
        self.state.lock().borrow_mut().finish(self);
    }

    fn now(&self) -> Result<Moment<D>, RuntimeError> {
        Moment::new(self.driver, &self.stream.current())
    }

    fn start(&self) -> Result<Start<D>, RuntimeError> {
        let anchor = self.profile.clock.lock().anchor(self.driver)?;
        Ok(Start { anchor, queued: Instant::now(), moment: self.now()? })
    }
}

impl<D: Driver> Lap<'_, D> {
    /// Returns whether the operation is a step of a graph's replay, which is timed only as a whole.
    pub(crate) fn is_step(&self) -> bool {
        self.state.borrow().depth > 1
    }

    /// Queues the first timestamp. Call this just before queuing the operation.
    pub(crate) fn start(&mut self) {
        if D::TIMESTAMPS && !self.is_step() {
            self.start = self.stopwatch.start().ok();
            self.stopwatch.works.store(self.start.is_some(), Relaxed);
        }
    }

    /// Queues the second timestamp. Call this just after queuing the operation.
    pub(crate) fn stop(mut self, work: DeviceWork) {
        let stopwatch = self.stopwatch;
        let Some(start) = self.start.take() else { return };
        let Ok(end) = stopwatch.now() else { return stopwatch.works.store(false, Relaxed) };
        let mut state = self.state.borrow_mut();
        let ticket = Ticket::new(stopwatch.place, work);
        state.pending.push_back(Pending { start, end, ticket });
        state.read();
        if state.pending.len() >= MOST_PENDING {
            state.finish(stopwatch);
        }
        // A runtime may register more exit handlers at its first kernel. Handlers run in reverse
        // order, so the profile's handler is registered again to run before those.
        let is_kernel = matches!(work, DeviceWork::Kernel(_) | DeviceWork::Replay);
        if !std::mem::replace(&mut state.awaited_at_exit[usize::from(is_kernel)], true) {
            finish_timing_at_exit();
        }
    }
}

impl<D: Driver> Drop for Lap<'_, D> {
    fn drop(&mut self) {
        self.state.borrow_mut().depth -= 1;
    }
}

impl<D: Driver> State<D> {
    /// Reports the times of the finished operations to the profile, without waiting.
    fn read(&mut self) {
        while let Some(times) = self.pending.front().and_then(|first| first.times().transpose()) {
            let Pending { ticket, .. } = self.pending.pop_front().expect("it has a first");
            let Ok((start, length)) = times else {
                ticket.lose();
                continue;
            };
            // Different anchors disagree slightly, but the operations of one queue never overlap.
            let start = start.max(self.busy_until);
            self.busy_until = start + length;
            ticket.redeem(start, length);
        }
    }

    /// A failure of the device is ignored here, because the application's next wait reports it.
    fn finish(&mut self, stopwatch: &Stopwatch<D>) {
        if !self.pending.is_empty() {
            drop(stopwatch.driver.synchronize(&stopwatch.stream.current()));
            self.read();
            self.pending.drain(..).for_each(|pending| pending.ticket.lose());
        }
    }
}

impl<D: Driver> Pending<D> {
    /// Returns the operation's start and duration, once it has finished. The duration is measured
    /// between the operation's own timestamps, so its precision does not depend on how long the
    /// operation waited in the queue.
    fn times(&self) -> Result<Option<(Instant, Duration)>, RuntimeError> {
        let Start { anchor, queued, moment } = &self.start;
        let Some(length) = self.end.since(moment)? else { return Ok(None) };
        let offset = moment.since(&anchor.moment)?;
        Ok(offset.map(|offset| ((anchor.host + offset).max(*queued), length)))
    }
}
