//! The reports that device queues make to the profile.
//!
//! They bypass the tools' events, because a queue reports while it holds its own locks, and often
//! long after the operation has returned.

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
    /// A copy of this many bytes.
    Copy(usize),
    /// The zeroing of this many bytes.
    Zero(usize),
}

/// The facts about one launch on a device, apart from its time.
#[derive(Clone, Copy, Debug)]
pub struct KernelFacts {
    /// A description of the schedule that the kernel was compiled with.
    pub schedule: &'static str,
    /// The registers that each thread uses, if the runtime reports them.
    pub registers: Option<usize>,
    /// The bytes of each thread's spills and local arrays, if the runtime reports them.
    pub local_bytes: Option<usize>,
    /// The number of checks that remain in a work item after optimisation.
    pub checks: usize,
    /// An estimate of the bytes that the launch reads and writes.
    pub bytes: Option<u64>,
    /// The peak bandwidth of the device's memory, in bytes per second.
    pub peak_bandwidth: Option<f64>,
}

impl KernelFacts {
    /// Attaches these facts to the kernel that this thread is launching.
    pub fn note(self) {
        let mut state = STATE.lock();
        let Some(state) = &mut *state else { return };
        let kernel = state.thread().1.iter().rfind(|span| span.kind == Kind::Kernel);
        if let Some((row, summary)) = kernel.and_then(|span| span.row).zip(state.summary.as_mut()) {
            summary.describe(row, self);
        }
    }

    /// Notes these facts for a kernel in a graph, which is not timed separately.
    pub fn note_step(self, label: &str, place: Place) {
        if let Some(summary) = STATE.lock().as_mut().and_then(|state| state.summary.as_mut()) {
            summary.describe_step(label, place.space, self);
        }
    }
}

/// A queued operation's place in the profile. The queue redeems the ticket once it knows the
/// operation's time.
#[derive(Debug)]
pub struct Ticket {
    pub(super) place: Place,
    pub(super) work: DeviceWork,
    /// The label of the kernel or the graph, or of the View that a copy writes.
    pub(super) label: Option<String>,
    /// The summary's rows for the kernel, the transfer and the regions that enclose the operation.
    rows: SmallVec<[RowId; 4]>,
}

impl Ticket {
    /// Returns the ticket for work that this thread has just queued, as part of its open kernel or
    /// transfer.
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

    /// Reports that the device began the operation at `start`, and took `length`.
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

    /// Reports that the device failed to measure the operation.
    pub fn lose(self) {
        if let Some(summary) = STATE.lock().as_mut().and_then(|state| state.summary.as_mut()) {
            self.rows.iter().for_each(|row| summary.add_device_time(*row, None));
        }
    }
}

/// Registers an exit handler that collects the times of all queues, before the handlers that the
/// runtimes have registered so far shut them down. Exit handlers run in reverse order, so the
/// profile's own handler would be too late.
pub fn finish_timing_at_exit() {
    extern "C" fn at_exit() {
        // The exiting thread's thread-local variables are already destroyed, but the SYCL runtime
        // would still use its own. A new thread has fresh ones.
        lifecycle::contain(|| thread::Builder::new().spawn(finish_timing).map(JoinHandle::join));
    }

    atexit(at_exit);
}
