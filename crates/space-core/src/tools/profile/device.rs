//! What the queues of devices tell the profile. It does not go through the tools' events, since a
//! queue tells it with its own locks held, and often long after the operation has returned.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::summary::RowId;
use super::{Kind, STATE};
use crate::event::Place;
use crate::instance::finish_timing;
use crate::lifecycle;
use crate::lifecycle::atexit;

/// An operation of a queue.
#[derive(Clone, Copy, Debug)]
pub enum DeviceWork {
    /// A launch.
    Kernel(KernelFacts),
    /// All the steps of a graph.
    Replay,
    /// A copy of so many bytes.
    Copy(usize),
    /// The zeroing of so many bytes.
    Zero(usize),
}

/// What is known of one launch on a device, besides its time.
#[derive(Clone, Copy, Debug)]
pub struct KernelFacts {
    /// The schedule of its program, in words.
    pub schedule: &'static str,
    /// The registers of a thread, if the runtime says.
    pub registers: Option<usize>,
    /// The bytes of a thread's spills and local arrays, likewise.
    pub local_bytes: Option<usize>,
    /// The checks that remain in an item.
    pub checks: usize,
    /// An estimate of the bytes that it reads and writes.
    pub bytes: Option<u64>,
    /// The most bytes that the device's memory moves in a second.
    pub peak_bandwidth: Option<f64>,
}

impl KernelFacts {
    /// Notes them for the kernel that this thread is launching.
    pub fn note(self) {
        let mut state = STATE.lock();
        let Some(state) = &mut *state else { return };
        let kernel = state.thread().1.iter().rfind(|span| span.kind == Kind::Kernel);
        if let Some((row, summary)) = kernel.and_then(|span| span.row).zip(state.summary.as_mut()) {
            summary.describe(row, self);
        }
    }

    /// Notes them for a kernel of a graph, which has no time of its own.
    pub fn note_step(self, label: &str, place: Place) {
        if let Some(summary) = STATE.lock().as_mut().and_then(|state| state.summary.as_mut()) {
            summary.describe_step(label, place.space, self);
        }
    }
}

/// The claim of an operation that has been queued to a place in the profile, once its time is known.
#[derive(Debug)]
pub struct Ticket {
    pub(super) place: Place,
    pub(super) work: DeviceWork,
    /// The label of its kernel or graph, or of the View that it copies into.
    pub(super) label: Option<String>,
    /// The rows of the kernel, the transfer and the regions that it is part of.
    rows: SmallVec<[RowId; 4]>,
}

impl Ticket {
    /// That of what this thread has just queued, for the kernel or the transfer that it is in.
    pub fn new(place: Place, work: DeviceWork) -> Self {
        let mut ticket = Self { place, work, label: None, rows: SmallVec::new() };
        if let Some(state) = &mut *STATE.lock() {
            for span in &mut state.thread().1 {
                ticket.rows.extend(span.row);
                if matches!(span.kind, Kind::Kernel | Kind::Transfer) {
                    span.is_timed_by_device = true;
                    ticket.label = Some(span.label.clone());
                }
            }
        }
        ticket
    }

    /// The device began the operation then, and took so long.
    pub fn redeem(self, start: Instant, length: Duration) {
        let mut state = STATE.lock();
        let Some(state) = &mut *state else { return };
        if let Some(summary) = &mut state.summary {
            self.rows.iter().for_each(|row| summary.add_device_time(*row, Some(length)));
        }
        if let Some(trace) = &mut state.trace {
            trace.device_work(&self, start.saturating_duration_since(state.origin), length);
        }
    }

    /// The device has failed to give the operation's time.
    pub fn lose(self) {
        if let Some(summary) = STATE.lock().as_mut().and_then(|state| state.summary.as_mut()) {
            self.rows.iter().for_each(|row| summary.add_device_time(*row, None));
        }
    }
}

/// Has the exit of the process wait for the times of all queues, before it shuts down what the
/// runtimes have started so far. Handlers run in reverse order, so the profile's own is too late.
pub fn finish_timing_at_exit() {
    extern "C" fn at_exit() {
        // The exiting thread's thread-local variables are destroyed by now, and the SYCL runtime
        // would use its own all the same. A new thread has new ones.
        lifecycle::contain(|| thread::Builder::new().spawn(finish_timing).map(JoinHandle::join));
    }

    atexit(at_exit);
}
