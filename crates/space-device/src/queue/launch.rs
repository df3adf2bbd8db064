//! The path of a launch through its queue.
//!
//! 1. `version` packs the captures, and finds or builds the version of the kernel.
//! 2. The tuner chooses one of the version's `Program`s.
//! 3. `ready` packs the rest of the arguments, and computes the grid.
//! 4. `admit` reserves the launch's workspace, and registers the launch for fault reporting.
//! 5. `submit` passes the launch to the driver.
//! 6. `result` waits for a reduction's result, if the host needs it.
//!
//! Several functions share one safety condition, that of `Queue::launch`. The launch's Views must
//! be this backend's memory and stay valid until the kernel has finished, and the launch's plan
//! must describe them truthfully.

use granum_codegen::{Arguments, Header, Passing};
use parking_lot::MutexGuard;
use space_core::backend::{DeviceWork, Launch, Output, Words};

use super::{DriverQueue, State};
use crate::faults::UNKNOWN_STAMP;
use crate::passing;
use crate::profile::Stopwatch;
use crate::program::Program;
use crate::tuner::Trial;
use crate::version::Compiled;
use crate::work::{self, COUNTERS, Extent};
use crate::{Driver, Pattern, RuntimeError, tuner};

/// A launch whose kernel is compiled, and whose grid and header are computed.
pub(crate) struct Ready<D: Driver> {
    pub(crate) compiled: &'static Compiled<D>,
    pub(crate) program: &'static Program<D>,
    pub(crate) extent: Extent,
    pub(crate) header: Header,
}

impl<D: Driver> DriverQueue<D> {
    /// Appends the captures of a launch to `arguments`, and finds or builds the version that runs
    /// it.
    #[inline(always)]
    pub(crate) fn version(
        &self,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<&'static Compiled<D>, RuntimeError> {
        work::pack_captures(launch, arguments);
        let bytes = arguments.bytes_with_first_schedule(launch.plan.variant.traversal);
        let passing = passing::choose::<D>(bytes, launch.plan.mechanisms)?;
        self.device.kernels.get(&self.device.driver, launch, passing)
    }

    /// Appends the remaining arguments for `program`, which belongs to `compiled`, and computes the
    /// grid.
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
            record: 0,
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

    /// Reserves the workspace of a launch. If the kernel can fail or print, this also assigns the
    /// launch a site and, outside a graph, a fault record.
    #[inline(always)]
    pub(crate) fn admit(
        &self,
        state: &mut State,
        ready: &mut Ready<D>,
        launch: &Launch<'_>,
        in_graph: bool,
    ) -> Result<(), RuntimeError> {
        let driver = &self.device.driver;
        let stream = &*self.stream.current();
        if state.faults.is_full() {
            self.mailbox.drain(driver, stream, &mut state.faults)?;
        }
        ready.header.workspace =
            state.workspace.reserve(driver, stream, ready.extent.workspace, |kind, bytes| {
                self.device.permanent(kind, bytes)
            })?;
        if let Some(outcomes) = &ready.program.outcomes {
            if in_graph {
                ready.header.stamp = UNKNOWN_STAMP
            } else {
                ready.header.record = self.expect(state, launch.stamp, None)?
            }
            // `expect` may drain the queue, which may discard the sites, so the site is assigned
            // last.
            ready.header.site = state.faults.enter(outcomes, launch, in_graph);
        }
        if in_graph && let Some(stopwatch) = self.stopwatch.get() {
            let facts = self.device.profile.facts(driver, ready.compiled, ready.program, launch);
            facts.note_step(ready.compiled.label(launch), stopwatch.place());
        }
        Ok(())
    }

    /// Calls [`Faults::expect`](crate::faults::Faults::expect), and drains the queue if no record
    /// is available.
    #[inline(always)]
    pub(crate) fn expect(
        &self,
        state: &mut State,
        stamp: u64,
        fixed: Option<u16>,
    ) -> Result<u16, RuntimeError> {
        loop {
            if let Some(record) = state.faults.expect(stamp, fixed) {
                return Ok(record);
            }
            self.mailbox.drain(&self.device.driver, &self.stream.current(), &mut state.faults)?;
        }
    }

    /// Passes a launch to the driver. A scan may take two kernel launches.
    ///
    /// # Safety
    ///
    /// - `ready` and `arguments` must have been prepared for the same launch, which `admit` has
    ///   accepted.
    /// - The launch's Views must be this backend's memory and stay valid until the kernel has
    ///   finished, and its plan must describe them truthfully.
    /// - `stream` must be this queue's stream, or a stream that is capturing a graph for this
    ///   queue. In the second case, the kernel must take its arguments as parameters.
    pub(crate) unsafe fn submit(
        &self,
        state: &mut State,
        ready: &Ready<D>,
        arguments: &mut Arguments,
        stream: &D::Stream,
    ) -> Result<(), RuntimeError> {
        let driver = &self.device.driver;
        let Ready { compiled, program, extent, header } = ready;
        let is_scan = extent.grid.pattern == Pattern::Scan;
        let phases = if is_scan && !driver.dialect().guarantees_progress() { 2 } else { 1 };
        if is_scan && phases == 1 && extent.grid.groups > 1 {
            // SAFETY: the range is the first part of the workspace, in which the scan's tiles
            // exchange messages. `admit` has reserved at least `second_part` bytes of device memory
            // there, and a workspace is never freed.
            unsafe {
                driver.zero(stream, header.workspace.add(COUNTERS), extent.second_part - COUNTERS)
            }?;
        }
        for phase in (0..phases).rev() {
            arguments.set_header(&Header { phase, ..*header });
            // SAFETY: each call below passes the parameter that `compiled.passing` prescribes, made
            // from arguments that were packed for this kernel. The caller keeps the Views valid,
            // and the mailbox and the workspace are never freed.
            let launch = |parameter: &[u64]| unsafe {
                driver.launch(stream, &program.function, extent.grid, parameter)
            };
            let mut indirectly = |place| {
                // SAFETY: `place` is `None`, or this kernel's array in constant memory, whose type
                // is the `Arguments` that these words fill. `Constants::with` keeps other streams
                // from using it.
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
        program.first_launch.note();
        Ok(())
    }

    /// Lets the tuner choose a program of `compiled`, queues the launch, and returns its result if
    /// the host needs one.
    ///
    /// # Safety
    ///
    /// `compiled` must be a version that may run `launch`, and `arguments` must hold exactly the
    /// launch's captures. The launch's Views must be this backend's memory and stay valid until the
    /// kernel has finished, and its plan must describe them truthfully.
    #[inline(always)]
    pub(crate) unsafe fn run(
        &self,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<Option<Words>, RuntimeError> {
        let (program, trial) = tuner::choose(self.device, compiled, launch, Some(self.stream))?;
        // SAFETY: the tuner has chosen a program of `compiled` that may run this launch. The caller
        // guarantees the conditions on the version, the arguments, the Views and the plan.
        let sequence = match unsafe { self.start(compiled, program, trial, launch, arguments) } {
            Err(_) if tuner::reject(compiled, launch, program) => {
                // SAFETY: the caller guarantees the conditions on the version, the Views and the
                // plan. The rejected program has not run, so the kernel still runs only once.
                unsafe { self.start_first(compiled, launch) }
            }
            started => started,
        }?;
        sequence.map(|sequence| self.result(compiled, *sequence)).transpose()
    }

    /// Queues a launch with the version's first program, after the driver has rejected the tuner's
    /// choice.
    ///
    /// # Safety
    ///
    /// `compiled` must be a version that may run `launch`. The launch's Views must be this
    /// backend's memory and stay valid until the kernel has finished, and its plan must describe
    /// them truthfully.
    #[cold]
    unsafe fn start_first(
        &self,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
    ) -> Result<Option<MutexGuard<'_, u64>>, RuntimeError> {
        let mut arguments = Arguments::new();
        work::pack_captures(launch, &mut arguments);
        // SAFETY: a first program may run any launch of its version, and the captures have just
        // been packed. The caller guarantees the conditions on the version, the Views and the plan.
        unsafe { self.start(compiled, &compiled.first, None, launch, &mut arguments) }
    }

    /// Queues a launch with `program`. If the host needs the result, this returns the locked
    /// sequence number of that result, which keeps other launches from overwriting the result.
    ///
    /// # Safety
    ///
    /// `program` must belong to `compiled` and be able to run `launch`, and `arguments` must hold
    /// exactly the launch's captures. The launch's Views must be this backend's memory and stay
    /// valid until the kernel has finished, and its plan must describe them truthfully.
    #[inline(always)]
    unsafe fn start(
        &self,
        compiled: &'static Compiled<D>,
        program: &'static Program<D>,
        trial: Option<Trial<D>>,
        launch: &Launch<'_>,
        arguments: &mut Arguments,
    ) -> Result<Option<MutexGuard<'_, u64>>, RuntimeError> {
        let mut ready = self.ready(compiled, program, launch, arguments)?;
        let mut sequence = matches!(launch.output, Output::Host).then(|| self.sequence.lock());
        if let Some(sequence) = sequence.as_deref_mut() {
            *sequence += 1;
            ready.header.sequence = *sequence;
        }
        // SAFETY: `self.ready` has prepared `ready` and `arguments` for this launch. The caller
        // guarantees that the Views stay valid and that the plan describes them.
        unsafe {
            match self.stopwatch.get() {
                None => self.enqueue(launch, &mut ready, arguments, trial, || ()),
                Some(stopwatch) => {
                    self.enqueue_profiled(launch, &mut ready, arguments, trial, stopwatch)
                }
            }
        }?;
        Ok(sequence)
    }

    /// Admits a launch, calls `on_admission`, and submits the launch.
    ///
    /// # Safety
    ///
    /// `ready` and `arguments` must have been prepared for `launch`. The launch's Views must be
    /// this backend's memory and stay valid until the kernel has finished, and its plan must
    /// describe them truthfully.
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
        // SAFETY: the launch has just been admitted, and the stream is this queue's. The caller
        // guarantees the conditions on `ready`, the arguments, the Views and the plan.
        let mut submit =
            || unsafe { self.submit(&mut state, ready, arguments, &self.stream.current()) };
        match trial {
            Some(trial) => trial.time(submit),
            None => submit(),
        }
    }

    /// Calls `enqueue`, and times the launch for the profile. The profile's timestamps enclose
    /// those of the trial.
    ///
    /// # Safety
    ///
    /// `ready` and `arguments` must have been prepared for `launch`. The launch's Views must be
    /// this backend's memory and stay valid until the kernel has finished, and its plan must
    /// describe them truthfully.
    #[cold]
    unsafe fn enqueue_profiled(
        &self,
        launch: &Launch<'_>,
        ready: &mut Ready<D>,
        arguments: &mut Arguments,
        trial: Option<Trial<D>>,
        stopwatch: &Stopwatch<D>,
    ) -> Result<(), RuntimeError> {
        let driver = &self.device.driver;
        let facts = self.device.profile.facts(driver, ready.compiled, ready.program, launch);
        let mut lap = stopwatch.lap();
        let is_step = lap.is_step();
        // SAFETY: the caller guarantees that `ready` and `arguments` belong to this launch, that
        // the Views stay valid, and that the plan describes them.
        unsafe { self.enqueue(launch, ready, arguments, trial, || lap.start()) }?;
        lap.stop(DeviceWork::Kernel(facts));
        if is_step {
            facts.note_step(ready.compiled.label(launch), stopwatch.place())
        } else {
            facts.note()
        }
        Ok(())
    }

    /// Waits for the result that has this sequence number.
    fn result(&self, compiled: &Compiled<D>, sequence: u64) -> Result<Words, RuntimeError> {
        let driver = &self.device.driver;
        let stream = &*self.stream.current();
        let words = if D::POLLS_PINNED_MEMORY {
            // A scan delivers its total while items are still running. Those items may yet fail,
            // and the caller must receive their faults.
            if compiled.first.geometry.pattern == Pattern::Scan && compiled.first.outcomes.is_some()
            {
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
