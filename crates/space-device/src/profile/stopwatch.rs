//! Puts each operation of a queue between two timestamps, and reads them once the device has passed them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use space_core::backend::{DeviceWork, Ticket, finish_timing_at_exit};
use space_core::tools::Place;

use super::clock::Anchor;
use crate::device::DriverDevice;
use crate::stream::Stream;
use crate::timestamp::Moment;
use crate::{Driver, RuntimeError};

/// When so many operations of a queue are not over, the host waits for them. That bounds the
/// memory of their timestamps.
const MOST_PENDING: usize = 4096;

pub(crate) struct Stopwatch<D: Driver> {
    device: &'static DriverDevice<D>,
    stream: &'static Stream<D>,
    place: Place,
    /// Whether the latest operation got its timestamps.
    works: AtomicBool,
    /// Held during an operation, so that no other thread's comes between its timestamps. It is
    /// taken before the queue's other locks, and again by the steps of a replay.
    state: ReentrantMutex<RefCell<State<D>>>,
}

struct State<D: Driver> {
    /// The number of laps that have begun and not ended. Only the outermost is timed.
    depth: usize,
    pending: VecDeque<Pending<D>>,
    /// The end of the last operation that was read.
    busy_until: Instant,
    /// Whether the exit has been told of it after a transfer, and after a kernel.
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

/// One operation's turn at the queue.
pub(crate) struct Lap<'a, D: Driver> {
    stopwatch: &'a Stopwatch<D>,
    state: ReentrantMutexGuard<'a, RefCell<State<D>>>,
    start: Option<Start<D>>,
}

impl<D: Driver> Stopwatch<D> {
    pub(crate) fn new(
        device: &'static DriverDevice<D>,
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
        Self { device, stream, place, works: AtomicBool::new(D::TIMESTAMPS), state }
    }

    pub(crate) fn place(&self) -> Place {
        self.place
    }

    pub(crate) fn works(&self) -> bool {
        self.works.load(Relaxed)
    }

    /// Times what `submit` queues. A failure of the timestamps is no failure of the operation.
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

    /// Waits for the turn of an operation that must take other locks before it starts.
    pub(crate) fn lap(&self) -> Lap<'_, D> {
        let state = self.state.lock();
        state.borrow_mut().depth += 1;
        Lap { stopwatch: self, state, start: None }
    }

    /// Waits for the operations that have not been read, and reads them. If there are none, the
    /// driver is not called, since it may have shut down.
    pub(crate) fn finish(&self) {
        self.state.lock().borrow_mut().finish(self);
    }

    fn now(&self) -> Result<Moment<D>, RuntimeError> {
        Moment::new(&self.device.driver, &self.stream.current())
    }

    fn start(&self) -> Result<Start<D>, RuntimeError> {
        let anchor = self.device.profile.clock.lock().anchor(&self.device.driver)?;
        Ok(Start { anchor, queued: Instant::now(), moment: self.now()? })
    }
}

impl<D: Driver> Lap<'_, D> {
    /// Whether the operation is a step of a replay, which is timed as a whole.
    pub(crate) fn is_step(&self) -> bool {
        self.state.borrow().depth > 1
    }

    /// The operation is about to be queued.
    pub(crate) fn start(&mut self) {
        if D::TIMESTAMPS && !self.is_step() {
            self.start = self.stopwatch.start().ok();
            self.stopwatch.works.store(self.start.is_some(), Relaxed);
        }
    }

    /// The operation has been queued.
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
        // A runtime may start parts of itself only for its first kernel.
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
    /// Tells the profile of the operations that are over, without waiting.
    fn read(&mut self) {
        while let Some(times) = self.pending.front().and_then(|first| first.times().transpose()) {
            let Pending { ticket, .. } = self.pending.pop_front().expect("it has a first");
            let Ok((start, length)) = times else {
                ticket.lose();
                continue;
            };
            // Anchors disagree a little, but a queue does one operation at a time.
            let start = start.max(self.busy_until);
            self.busy_until = start + length;
            ticket.redeem(start, length);
        }
    }

    /// A failure of the device is left for the program's own next wait to report.
    fn finish(&mut self, stopwatch: &Stopwatch<D>) {
        if !self.pending.is_empty() {
            drop(stopwatch.device.driver.synchronize(&stopwatch.stream.current()));
            self.read();
            self.pending.drain(..).for_each(|pending| pending.ticket.lose());
        }
    }
}

impl<D: Driver> Pending<D> {
    /// Its start and its length, once it is over. The length is measured by itself, so it is as
    /// precise however long the operation has waited in the queue.
    fn times(&self) -> Result<Option<(Instant, Duration)>, RuntimeError> {
        let Start { anchor, queued, moment } = &self.start;
        let Some(length) = self.end.since(moment)? else { return Ok(None) };
        let offset = moment.since(&anchor.moment)?;
        Ok(offset.map(|offset| ((anchor.host + offset).max(*queued), length)))
    }
}
