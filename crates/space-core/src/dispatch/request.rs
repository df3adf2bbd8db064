//! The type-erased part of a launch. It checks the launch, and then records it in a graph, runs it
//! on the host or queues it on a device.
//!
//! Before it runs or is queued, a launch takes a *hold* on its Views, which orders it after
//! conflicting work and keeps conflicting operations out.

use std::ptr;

use granum_ir::{Access, Plain};

use crate::capture::Arguments;
use crate::error::{Operation, Result};
use crate::event;
use crate::event::Activity;
use crate::instance::{Executor, Instance};
use crate::kernel::{Code, Prepared};
use crate::launch::{Plan, Words};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::policy::{Domain, LaunchOptions, Policy};
use crate::record::{Claim, Part};
use crate::recording::Recording;

/// A launch that has not been checked yet.
pub(super) struct Request<'a> {
    instance: &'a Instance,
    label: &'a str,
    activity: Activity,
    domain: Domain,
    options: LaunchOptions,
    result: Option<Part<'a>>,
    pub(super) arguments: Arguments<'a>,
    /// The memory that the launch holds. With `None`, it holds the whole of each captured View.
    pub(super) claims: Option<&'a [Claim<'a>]>,
}

/// The destinations of a result that the caller waits for. The host writes the value through the
/// pointer, and a device returns the value's scalars as 64-bit words.
pub(super) struct Waiting<'a>(*mut u8, &'a mut Option<Words>);

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(
        instance: &'a Instance,
        label: &'a str,
        activity: Activity,
        policy: &impl Policy,
        result: Option<Part<'a>>,
    ) -> Self {
        Self {
            instance,
            label,
            activity,
            domain: policy.domain(),
            options: policy.options(),
            result,
            arguments: Arguments::default(),
            claims: None,
        }
    }

    /// Launches a reduction or a scan, and returns its result. If the result is stored in a View,
    /// the return value is a placeholder.
    ///
    /// # Safety
    ///
    /// The caller must meet the requirements of [`launch`](Self::launch), and the output of `code`
    /// must be an `O`.
    pub(super) unsafe fn launch_for<O: Plain>(&mut self, code: Code) -> Result<O> {
        let mut output = O::witness();
        let mut words = None;
        let waiting =
            self.result.is_none().then_some(Waiting((&raw mut output).cast(), &mut words));
        // SAFETY: the caller guarantees that the request matches the code and that the backend can
        // access the memory. `waiting` points to `output`, which has the code's output type and
        // outlives the call.
        unsafe { self.launch(code, waiting) }?;
        let Some(mut words) = words.map(Words::into_iter) else { return Ok(output) };
        Ok(O::from_words(&mut || words.next().unwrap_or(0)))
    }

    /// Checks the launch, and then records, runs or queues it.
    ///
    /// # Safety
    ///
    /// - The request's policy and arguments must be those that `code` was instantiated for.
    /// - `code` must be of the kind that the request's instance runs.
    /// - The instance's backend must be able to access the captured Views and the result.
    /// - If the code has an output, `waiting` or the request's result must have room for it.
    pub(super) unsafe fn launch(&mut self, code: Code, waiting: Option<Waiting<'_>>) -> Result<()> {
        let instance = self.instance;
        let label = self.label;
        let operation = Operation("kernel", self.label);
        let plan = Plan::new(
            instance,
            label,
            &self.domain,
            self.options,
            self.activity,
            &mut self.arguments,
            self.result,
        )?;
        let Arguments { scalars, views, parts, .. } = &self.arguments;
        let prepared = Prepared {
            label,
            code,
            plan: &plan,
            scalars,
            views,
            result: self.result.map_or(ptr::null_mut(), |result| result.data),
        };
        let own_claims = views
            .iter()
            .zip(parts)
            .filter(|(view, _)| self.claims.is_none() && view.scratch.is_none())
            .map(|(view, part)| part.claim(view.access()));
        let claims = own_claims
            .chain(self.result.map(|result| result.claim(Access::Write)))
            .chain(self.claims.into_iter().flatten().cloned());
        if let Some(recording) = Recording::of(instance) {
            waiting.iter().try_for_each(|_| {
                instance.refuse_recording(operation, "waits for its result: put that into a View")
            })?;
            return recording.add_kernel(prepared, parts, claims);
        }
        event::span(
            self.activity,
            label,
            || Some(instance.place()),
            || {
                let mut hold = Hold::<16>::new(Holder::Operation, []);
                claims.for_each(|claim| hold.add(claim));
                let timeline = match instance.executor() {
                    Executor::Host(workers) => {
                        hold.take_on_host(operation)?;
                        let result = waiting.map_or(prepared.result, |waiting| waiting.0);
                        // SAFETY: the caller guarantees that the arguments match the code, that the
                        // code is host code for this host instance, and that `result` has room for
                        // the output. `hold` covers the Views and the result until `run` returns.
                        return unsafe { Prepared { result, ..prepared }.run(instance, workers) };
                    }
                    Executor::Device(timeline) => timeline,
                };
                let (words, mark) = hold.submit(operation, timeline, || {
                    match prepared.for_device(timeline.latest().count, waiting.is_some()) {
                        // SAFETY: the caller guarantees that the Views are this backend's memory,
                        // and `Plan::new` derived the plan from these Views. The hold enters the
                        // launch in their records, which keep the memory alive until the kernel has
                        // finished.
                        Some(launch) => unsafe { timeline.queue.launch(&launch) },
                        None => Ok(None),
                    }
                })?;
                hold.release();
                let Some(Waiting(_, place)) = waiting else { return Ok(()) };
                *place = words;
                mark.report_faults(operation)
            },
        )
    }
}
