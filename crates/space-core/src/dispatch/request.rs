//! A launch with its types erased: checked, ordered, and run on the host, queued or recorded.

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

/// A launch before its checks.
pub(super) struct Request<'a> {
    instance: &'a Instance,
    label: &'a str,
    activity: Activity,
    domain: Domain,
    options: LaunchOptions,
    result: Option<Part<'a>>,
    pub(super) arguments: Arguments<'a>,
    /// What it holds, if not the whole of its Views.
    pub(super) claims: Option<&'a [Claim<'a>]>,
}

/// Where a result goes that the caller waits for: its value on the host, and a device's words.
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

    /// Launches, and gives the result unless that goes to a View.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch), and the code's output is an `O`.
    pub(super) unsafe fn launch_for<O: Plain>(&mut self, code: Code) -> Result<O> {
        let mut output = O::witness();
        let mut words = None;
        let waiting =
            self.result.is_none().then_some(Waiting((&raw mut output).cast(), &mut words));
        // SAFETY: the caller's promise is passed on.
        unsafe { self.launch(code, waiting) }?;
        let Some(mut words) = words.map(Words::into_iter) else { return Ok(output) };
        Ok(O::from_words(&mut || words.next().unwrap_or(0)))
    }

    /// # Safety
    ///
    /// The request describes the code, which is for its instance, and that instance's backend
    /// reaches its Views and its result.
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
                        // SAFETY: the caller's promise is passed on, and the Views are held.
                        return unsafe { Prepared { result, ..prepared }.run(instance, workers) };
                    }
                    Executor::Device(timeline) => timeline,
                };
                let (words, mark) = hold.submit(operation, timeline, || {
                    match prepared.for_device(timeline.latest().count, waiting.is_some()) {
                        // SAFETY: the plan is of these Views, and their records keep them alive.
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
