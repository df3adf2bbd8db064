//! Makes the core's `Queue` of a driver's stream.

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

pub(crate) struct DriverQueue<D: Driver> {
    pub(crate) device: &'static DriverDevice<D>,
    pub(crate) stream: &'static Stream<D>,
    mailbox: Mailbox<D>,
    /// Held while a kernel is queued or the mailbox is read, so that the two agree.
    pub(crate) state: Mutex<State>,
    /// The number of the last result for the host. Held until that is read.
    sequence: Mutex<u64>,
    /// Set if the process has a profile.
    stopwatch: OnceLock<Stopwatch<D>>,
    /// That of a native graph.
    pub(crate) first_replay: FirstLaunch,
}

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

    /// Calls `submit`, and times what that queues if there is a profile.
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

// SAFETY: every operation goes to one in-order stream of the driver.
unsafe impl<D: Driver> Queue for DriverQueue<D> {
    unsafe fn copy(
        &self,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError> {
        if staging::pays::<D>(to.1, from.1, bytes) {
            self.synchronize()?;
            // SAFETY: the caller's promise is passed on, and the earlier work is over.
            return self.timed(DeviceWork::Copy(bytes), || unsafe {
                staging::copy(self.device, to.0, from.0, bytes, from.1 == MemoryKind::Host)
            });
        }
        // SAFETY: the caller's promise is passed on.
        self.timed(DeviceWork::Copy(bytes), || unsafe {
            self.device.driver.copy(&self.stream.current(), to, from, bytes)
        })
    }

    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is passed on.
        self.timed(DeviceWork::Zero(bytes), || unsafe {
            self.device.driver.zero(&self.stream.current(), to, bytes)
        })
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Option<Words>, RuntimeError> {
        let mut arguments = Arguments::new();
        let compiled = self.version(launch, &mut arguments)?;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run(compiled, launch, &mut arguments) }
    }

    unsafe fn build_graph(
        &'static self,
        nodes: &[GraphNode<'_>],
        fusion: Fusion,
    ) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
        // SAFETY: the caller's promise is passed on.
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
        // A processor's kernels run on threads of this process, which would crash as it shuts down.
        self.device.driver.dialect().is_processor() || self.state.lock().faults.may_report()
    }

    fn native(&self) -> *mut c_void {
        self.device.driver.native_stream(&self.stream.current())
    }

    unsafe fn adopt(&self, native: *mut c_void) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.stream.adopt(&self.device.driver, native) }
    }

    unsafe fn disown(&self, ownership: Ownership) -> Result<(), RuntimeError> {
        // No timestamp of the caller's stream is read after the stream may have been destroyed.
        self.finish_timing();
        // SAFETY: the caller's promise is passed on.
        unsafe { self.stream.disown(&self.device.driver, ownership) }
    }

    fn start_timing(&self, place: Place) {
        self.stopwatch.get_or_init(|| Stopwatch::new(self.device, self.stream, place));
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
