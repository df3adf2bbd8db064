//! A launch that has passed its checks, and the code that it runs.

use std::any::TypeId;

use granum_ir::trace::TraceError;

use crate::cpu::Workers;
use crate::error::Result;
use crate::instance::Instance;
use crate::launch::{Launch, NativeCode, Output, Plan, ViewArgument};

/// What a launch runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Code {
    /// The loop. Its caller owes that the launch describes its kernel, and holds the Views.
    Host(unsafe fn(&HostLaunch<'_>) -> Result<()>),
    /// What identifies the kernel, what traces it, and for `Checked` its native body.
    Device(TypeId, fn() -> Result<granum_ir::Kernel, TraceError>, Option<NativeCode>),
}

/// A launch after its checks.
#[derive(Clone, Copy)]
pub(crate) struct Prepared<'a> {
    pub(crate) label: &'a str,
    pub(crate) code: Code,
    pub(crate) plan: &'a Plan,
    pub(crate) scalars: &'a [u64],
    pub(crate) views: &'a [ViewArgument<'a>],
    /// The element that its result goes to, if any.
    pub(crate) result: *mut u8,
}

impl<'a> Prepared<'a> {
    /// # Safety
    ///
    /// It describes its code, which is the host's, and its Views and its result are held.
    pub(crate) unsafe fn run(self, instance: &Instance, workers: &Workers) -> Result<()> {
        let Code::Host(run) = self.code else { unreachable!("a host instance has host code") };
        // SAFETY: the caller's promise is passed on.
        unsafe { run(&HostLaunch { instance, workers, prepared: self }) }
    }

    /// What a queue is given, unless there is nothing to do.
    pub(crate) fn for_device(self, stamp: u64, waits: bool) -> Option<Launch<'a>> {
        let (
            Self { label, plan, scalars, views, result, .. },
            Code::Device(identity, trace, native),
        ) = (self, self.code)
        else {
            unreachable!("a device instance has device code");
        };
        let output = match (waits, result.is_null()) {
            (true, _) => Output::Host,
            (false, false) => Output::Memory(result),
            (false, true) if plan.items.count == 0 => return None,
            (false, true) => Output::None,
        };
        Some(Launch { label, identity, trace, plan, scalars, views, output, stamp, native })
    }
}

/// A checked launch on the host, whose Views are held.
pub(crate) struct HostLaunch<'a> {
    pub(crate) instance: &'a Instance,
    pub(crate) workers: &'a Workers,
    pub(crate) prepared: Prepared<'a>,
}

// SAFETY: its pointers are to memory that the launch holds, whose plan says how threads may share it.
unsafe impl Sync for HostLaunch<'_> {}
