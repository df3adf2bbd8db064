//! The way of a launch through its queue: its version, its program, its arguments and its result.

use granum_codegen::{Arguments, Header, Passing};
use parking_lot::MutexGuard;
use space_core::backend::{DeviceWork, Launch, Output, Words};

use super::{DriverQueue, State};
use crate::faults::UNKNOWN_STAMP;
use crate::passing::{self};
use crate::profile::Stopwatch;
use crate::program::Program;
use crate::tuner::Trial;
use crate::version::Compiled;
use crate::work::{self, COUNTERS, Extent};
use crate::{Driver, Pattern, RuntimeError, tuner};

/// A launch whose kernel is compiled.
pub(crate) struct Ready<D: Driver> {
    pub(crate) compiled: &'static Compiled<D>,
    pub(crate) program: &'static Program<D>,
    pub(crate) extent: Extent,
    pub(crate) header: Header,
}

impl<D: Driver> DriverQueue<D> {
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

    /// Gives a launch its workspace and its site.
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
            // A drain may forget the sites, so this comes last.
            ready.header.site = state.faults.enter(outcomes, launch, in_graph);
        }
        if in_graph && let Some(stopwatch) = self.stopwatch.get() {
            let facts = self.device.profile.facts(driver, ready, launch);
            facts.note_step(ready.compiled.label(launch), stopwatch.place());
        }
        Ok(())
    }

    /// As [`Faults::expect`](crate::faults::Faults::expect), but it drains the queue if need be.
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
        let driver = &self.device.driver;
        let Ready { compiled, program, extent, header } = ready;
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
        program.first_launch.note();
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
        // SAFETY: the caller's promise is passed on.
        let sequence = match unsafe { self.start(compiled, program, trial, launch, arguments) } {
            Err(_) if tuner::reject(compiled, launch, program) => {
                // SAFETY: as above. The program that was refused has not run.
                unsafe { self.start_first(compiled, launch) }
            }
            started => started,
        }?;
        sequence.map(|sequence| self.result(compiled, *sequence)).transpose()
    }

    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[cold]
    unsafe fn start_first(
        &self,
        compiled: &'static Compiled<D>,
        launch: &Launch<'_>,
    ) -> Result<Option<MutexGuard<'_, u64>>, RuntimeError> {
        let mut arguments = Arguments::new();
        work::pack_captures(launch, &mut arguments);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start(compiled, &compiled.first, None, launch, &mut arguments) }
    }

    /// Queues a launch with one program. If the host waits for a result, this gives its number.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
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
        // SAFETY: the caller's promise is passed on.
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
            facts.note_step(ready.compiled.label(launch), stopwatch.place())
        } else {
            facts.note()
        }
        Ok(())
    }

    /// Waits for the result numbered `sequence`.
    fn result(&self, compiled: &Compiled<D>, sequence: u64) -> Result<Words, RuntimeError> {
        let driver = &self.device.driver;
        let stream = &*self.stream.current();
        let words = if D::POLLS_PINNED_MEMORY {
            // A scan's total is known while items still run, whose faults the caller must hear of.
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
