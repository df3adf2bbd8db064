//! Implements the `Queue` trait of `space-core` on one stream of a [`Driver`].

mod launch;

use std::any::Any;
use std::ffi::c_void;
use std::sync::OnceLock;

use granum_codegen::Arguments;
use parking_lot::Mutex;
use space_core::Ownership;
use space_core::backend::{
    DeviceGraph, DeviceWork, Fusion, GraphNode, KernelFault, Launch, Queue, Words,
};
use space_core::tools::Place;

pub(crate) use self::launch::Ready;
use crate::device::DriverDevice;
use crate::faults::{Faults, FirstLaunch};
use crate::mailbox::Mailbox;
use crate::passing::Ring;
use crate::profile::Stopwatch;
use crate::stream::Stream;
use crate::work::Workspace;
use crate::{Driver, MemoryKind, RuntimeError, graph, staging};

/// The queue of one execution space instance. Queues are reused and never destroyed.
pub(crate) struct DriverQueue<D: Driver> {
    pub(crate) device: &'static DriverDevice<D>,
    pub(crate) stream: &'static Stream<D>,
    mailbox: Mailbox<D>,
    /// Locked while a kernel is queued and while the mailbox is drained, so that the bookkeeping
    /// matches the mailbox's content.
    pub(crate) state: Mutex<State>,
    /// The sequence number of the latest result for the host. It stays locked until that result is
    /// read.
    sequence: Mutex<u64>,
    /// Set if the process is being profiled.
    stopwatch: OnceLock<Stopwatch<D>>,
    /// Detects the first launch of a native graph on this queue.
    pub(crate) first_replay: FirstLaunch,
}

/// The part of a queue that launches modify.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) faults: Faults,
    workspace: Workspace,
    ring: Ring,
}

impl<D: Driver> DriverQueue<D> {
    pub(crate) fn new(device: &'static DriverDevice<D>) -> Result<Self, RuntimeError> {
        let stream = Stream::new(&device.driver)?;
        let mailbox = Mailbox::new(&device.driver, &stream.current(), |kind, bytes| {
            device.permanent(kind, bytes)
        })?;
        Ok(Self {
            device,
            stream: Box::leak(Box::new(stream)),
            mailbox,
            state: Mutex::default(),
            sequence: Mutex::new(0),
            stopwatch: OnceLock::new(),
            first_replay: FirstLaunch::default(),
        })
    }

    /// Calls `submit`. If the process is being profiled, this also times the work that `submit`
    /// queues.
    #[inline]
    fn timed(
        &self,
        work: DeviceWork,
        submit: impl FnOnce() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        match self.stopwatch.get() {
            Some(stopwatch) => stopwatch.time(work, submit),
            None => submit(),
        }
    }
}

// SAFETY: every operation goes to one stream, and `Driver` guarantees that a stream runs in order
// and that its operations access only the memory that they name. A staged copy uses other streams,
// but waits for this stream first and has finished when it returns.
unsafe impl<D: Driver> Queue for DriverQueue<D> {
    unsafe fn copy(
        &self,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError> {
        if staging::pays::<D>(to.1, from.1, bytes) {
            self.synchronize()?;
            let DriverDevice { driver, pool, staging, .. } = self.device;
            // SAFETY: `pays` has checked that one side is host memory and the other device memory.
            // The caller guarantees that both are valid and disjoint. It orders conflicting work
            // before this copy in the queue, and all of that work has just finished.
            return self.timed(DeviceWork::Copy(bytes), || unsafe {
                staging.copy(driver, pool, to.0, from.0, bytes, from.1 == MemoryKind::Host)
            });
        }
        // SAFETY: the caller guarantees that each side is memory of its stated kind, that the sides
        // are disjoint, and that they stay valid until the copy has finished.
        self.timed(DeviceWork::Copy(bytes), || unsafe {
            self.device.driver.copy(&self.stream.current(), to, from, bytes)
        })
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<(), RuntimeError> {
        // SAFETY: the caller guarantees that the memory is this backend's, and that it stays valid
        // until the operation has finished.
        self.timed(DeviceWork::Zero(bytes), || unsafe {
            self.device.driver.zero(&self.stream.current(), to, bytes)
        })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Option<Words>, RuntimeError> {
        let mut arguments = Arguments::new();
        let compiled = self.version(launch, &mut arguments)?;
        // SAFETY: `version` has packed the captures and found a version that may run this launch.
        // The caller guarantees that the Views stay valid and that the plan describes them.
        unsafe { self.run(compiled, launch, &mut arguments) }
    }

    unsafe fn build_graph(
        &'static self,
        nodes: &[GraphNode<'_>],
        fusion: Fusion,
    ) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
        // SAFETY: the caller guarantees that, whenever the graph is launched, each step meets the
        // conditions of `Queue::launch`, `Queue::copy` or `Queue::zero`.
        unsafe { graph::build(self, nodes, fusion) }
    }

    fn wait_for(&self, other: &dyn Queue) -> Result<(), RuntimeError> {
        let other: &Self =
            (other as &dyn Any).downcast_ref().expect("the queues are of one backend");
        self.device.driver.wait_for(&self.stream.current(), &other.stream.current())
    }

    fn synchronize(&self) -> Result<(), RuntimeError> {
        self.device.driver.synchronize(&self.stream.current())
    }

    fn synchronize_device(&self) -> Result<(), RuntimeError> {
        self.device.driver.synchronize_device()
    }

    fn take_fault(&self, stamp: u64) -> Result<Option<KernelFault>, RuntimeError> {
        let faults = &mut self.state.lock().faults;
        if faults.is_unchecked_before(stamp) && self.mailbox.may_have_news() {
            self.mailbox.drain(&self.device.driver, &self.stream.current(), faults)?;
        }
        Ok(faults.take_before(stamp))
    }

    fn may_report(&self) -> bool {
        // A CPU device runs kernels on threads of this process, which would crash if they were
        // still running during the exit.
        self.device.driver.dialect().is_processor() || self.state.lock().faults.may_report()
    }

    fn native(&self) -> *mut c_void {
        self.device.driver.native_stream(&self.stream.current())
    }

    unsafe fn adopt(&self, native: *mut c_void) -> Result<(), RuntimeError> {
        // SAFETY: the caller guarantees that `native` is a stream of this device, and that it stays
        // valid until `disown`.
        unsafe { self.stream.adopt(&self.device.driver, native) }
    }

    unsafe fn disown(&self, ownership: Ownership) -> Result<(), RuntimeError> {
        // Read the profile's timestamps first, because the user's stream may be destroyed
        // afterwards.
        self.finish_timing();
        // SAFETY: the caller guarantees that nothing uses the adopted stream again if it is
        // `Owned`.
        unsafe { self.stream.disown(&self.device.driver, ownership) }
    }

    fn start_timing(&self, place: Place) {
        let DriverDevice { driver, profile, .. } = self.device;
        self.stopwatch.get_or_init(|| Stopwatch::new(driver, profile, self.stream, place));
    }

    fn is_timed(&self) -> bool {
        self.stopwatch.get().is_some_and(Stopwatch::works)
    }

    fn time_replay(
        &self,
        replay: &dyn Fn() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        self.timed(DeviceWork::Replay, replay)
    }

    fn finish_timing(&self) {
        self.stopwatch.get().into_iter().for_each(Stopwatch::finish);
    }
}
