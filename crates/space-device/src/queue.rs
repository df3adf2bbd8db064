//! Makes the core's `Queue` of a driver's stream.

use std::any::Any;
use std::ffi::c_void;
use std::sync::OnceLock;

use granum_codegen::{Arguments, Header, Passing};
use parking_lot::Mutex;
use space_core::Ownership;
use space_core::backend::{
    DeviceGraph, DeviceWork, Fusion, GraphNode, KernelFault, Launch, Output, Queue, Words,
};
use space_core::tools::Place;

use crate::device::DriverDevice;
use crate::faults::{Faults, UNKNOWN_STAMP};
use crate::mailbox::Mailbox;
use crate::passing::{self, Ring};
use crate::profile::Stopwatch;
use crate::program::Program;
use crate::stream::Stream;
use crate::tuner::Trial;
use crate::version::Compiled;
use crate::work::{self, COUNTERS, Extent, Workspace};
use crate::{Driver, MemoryKind, Pattern, RuntimeError, graph, staging, tuner};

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
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) faults: Faults,
    workspace: Workspace,
    ring: Ring,
}

/// A launch whose kernel is compiled.
pub(crate) struct Ready<D: Driver> {
    pub(crate) compiled: &'static Compiled<D>,
    pub(crate) program: &'static Program<D>,
    pub(crate) extent: Extent,
    pub(crate) header: Header,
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
        })
    }

    /// Finds or builds the version of a launch, and adds its captures to the arguments.
    #[inline(always)]
    pub(crate) fn version(
        &self,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<&'static Compiled<D>, RuntimeError> {
        work::pack_captures(launch, arguments);
        let words = arguments.words().len() + work::most_item_words(launch);
        let passing = passing::choose::<D>(words * size_of::<u64>(), launch.plan.mechanisms)?;
        self.device.kernels.get(&self.device.driver, launch, passing)
    }

    /// Adds the rest of the arguments, for one of the version's programs.
    #[inline(always)]
    pub(crate) fn ready(
        &self,
        compiled: &'static Compiled<D>,
        program: &'static Program<D>,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<Ready<D>, RuntimeError> {
        let plan = launch.plan;
        let count = work::pack_items(launch, &program.geometry, arguments);
        let extent = Extent::of(compiled, program, launch, count)?;
        let header = Header {
            count,
            control: self.mailbox.control,
            report: self.mailbox.report,
            site: 0,
            phase: 0,
            stamp: launch.stamp,
            result: work::result(launch),
            sequence: 0,
            workspace: std::ptr::null_mut(),
            second_part: extent.second_part,
            local_bytes: plan.local_bytes as u32,
            scratch_lines: (plan.scratch_bytes / 64) as u32,
        };
        Ok(Ready { compiled, program, extent, header })
    }

    /// Gives a launch its workspace and its site.
    #[inline(always)]
    pub(crate) fn admit(
        &self,
        state: &mut State,
        ready: &mut Ready<D>,
        launch: &Launch<'_>,
        in_graph: bool,
    ) -> Result<(), RuntimeError> {
        let (driver, stream) = (&self.device.driver, &*self.stream.current());
        if state.faults.is_full() {
            self.mailbox.drain(driver, stream, &mut state.faults)?;
        }
        ready.header.workspace =
            state.workspace.reserve(driver, stream, ready.extent.workspace, |kind, bytes| {
                self.device.permanent(kind, bytes)
            })?;
        if let Some(outcomes) = &ready.compiled.outcomes {
            ready.header.site = state.faults.enter(outcomes, launch, in_graph);
            if in_graph {
                ready.header.stamp = UNKNOWN_STAMP
            } else {
                state.faults.expect(launch.stamp)
            }
        }
        if in_graph && let Some(stopwatch) = self.stopwatch.get() {
            let facts = self.device.profile.facts(driver, ready, launch);
            facts.note_step(launch.label, stopwatch.place());
        }
        Ok(())
    }

    /// Queues an admitted launch.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`]. `stream` is the queue's, or captures a graph for it, in which case
    /// the arguments are parameters.
    pub(crate) unsafe fn submit(
        &self,
        state: &mut State,
        ready: &Ready<D>,
        arguments: &mut Arguments,
        stream: &D::Stream,
    ) -> Result<(), RuntimeError> {
        let (driver, Ready { compiled, program, extent, header }) = (&self.device.driver, ready);
        let is_scan = extent.grid.pattern == Pattern::Scan;
        let phases = if is_scan && !driver.dialect().guarantees_progress() { 2 } else { 1 };
        if is_scan && phases == 1 && extent.grid.groups > 1 {
            // SAFETY: the messages of the tiles are the first part of the launch's workspace.
            unsafe {
                driver.zero(stream, header.workspace.add(COUNTERS), extent.second_part - COUNTERS)
            }?;
        }
        for phase in (0..phases).rev() {
            arguments.set_header(&Header { phase, ..*header });
            // SAFETY: the arguments were packed for this kernel, and the caller keeps the Views alive.
            let launch = |parameter: &[u64]| unsafe {
                driver.launch(stream, &program.function, extent.grid, parameter)
            };
            let mut indirectly = |place| {
                // SAFETY: the place, if any, is this kernel's array of `Arguments`, which is held.
                let address = unsafe { state.ring.send(driver, stream, arguments.words(), place) }?;
                launch(&[address.expose_provenance() as u64, 0])
            };
            match &program.constants {
                Some(constants) => {
                    constants.with(driver, self.stream, |place| indirectly(Some(place)))
                }
                None if compiled.passing == Passing::Global => indirectly(None),
                None => launch(arguments.words()),
            }?;
        }
        Ok(())
    }

    /// Queues a launch of a version, whose captures are in the arguments.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[inline(always)]
    pub(crate) unsafe fn run(
        &self,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<Option<Words>, RuntimeError> {
        let (program, trial) = tuner::choose(self.device, compiled, launch, Some(self.stream))?;
        let mut ready = self.ready(compiled, program, launch, arguments)?;
        let mut sequence = matches!(launch.output, Output::Host).then(|| self.sequence.lock());
        if let Some(sequence) = sequence.as_deref_mut() {
            *sequence += 1;
            ready.header.sequence = *sequence;
        }
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.stopwatch.get() {
                None => self.enqueue(launch, &mut ready, arguments, trial, || ()),
                Some(stopwatch) => {
                    self.enqueue_profiled(launch, &mut ready, arguments, trial, stopwatch)
                }
            }
        }?;
        sequence.map(|sequence| self.result(ready.compiled, *sequence)).transpose()
    }

    /// Admits and queues a launch, and calls `on_admission` between the two.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[inline(always)]
    unsafe fn enqueue(
        &self,
        launch: &Launch<'_>,
        ready: &mut Ready<D>,
        arguments: &mut Arguments,
        trial: Option<Trial<D>>,
        on_admission: impl FnOnce(),
    ) -> Result<(), RuntimeError> {
        let mut state = self.state.lock();
        self.admit(&mut state, ready, launch, false)?;
        on_admission();
        // SAFETY: the caller's promise is passed on, with the queue's own stream.
        let mut submit =
            || unsafe { self.submit(&mut state, ready, arguments, &self.stream.current()) };
        match trial {
            Some(trial) => trial.time(submit),
            None => submit(),
        }
    }

    /// The same under a profile, whose timestamps lie outside those of the trial.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[cold]
    unsafe fn enqueue_profiled(
        &self,
        launch: &Launch<'_>,
        ready: &mut Ready<D>,
        arguments: &mut Arguments,
        trial: Option<Trial<D>>,
        stopwatch: &Stopwatch<D>,
    ) -> Result<(), RuntimeError> {
        let facts = self.device.profile.facts(&self.device.driver, ready, launch);
        let mut lap = stopwatch.lap();
        let is_step = lap.is_step();
        // SAFETY: the caller's promise is passed on.
        unsafe { self.enqueue(launch, ready, arguments, trial, || lap.start()) }?;
        lap.stop(DeviceWork::Kernel(facts));
        if is_step {
            facts.note_step(launch.label, stopwatch.place())
        } else {
            facts.note()
        }
        Ok(())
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

    /// Waits for the result numbered `sequence`.
    fn result(&self, compiled: &Compiled<D>, sequence: u64) -> Result<Words, RuntimeError> {
        let (driver, stream) = (&self.device.driver, &*self.stream.current());
        let words = if D::POLLS_PINNED_MEMORY {
            // A scan's total is known while items still run, whose faults the caller must hear of.
            if compiled.first.geometry.pattern == Pattern::Scan && compiled.outcomes.is_some() {
                driver.synchronize(stream)?;
            }
            self.mailbox.poll(driver, stream, sequence, compiled.output_words)?
        } else {
            let report = self.mailbox.drain(driver, stream, &mut self.state.lock().faults)?;
            (report.sequence == sequence).then(|| report.result[..compiled.output_words].into())
        };
        words.ok_or_else(|| RuntimeError::new("the kernel ended without delivering its result"))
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
