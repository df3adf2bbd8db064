//! A launch that has passed its checks, and the code that it runs.

use std::any::TypeId;

use granum_ir::trace::TraceError;

use crate::cpu::Workers;
use crate::error::Result;
use crate::instance::Instance;
use crate::launch::{Launch, NativeCode, Output, Plan, ViewArgument};

/// The code that a launch runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Code {
    /// The host's loop. Its caller must guarantee that the launch has the arguments of this loop's
    /// kernel, and that the launch's Views and result are held.
    Host(unsafe fn(&HostLaunch<'_>) -> Result<()>),
    /// A device kernel: the type that identifies it in caches, the function that traces it, and its
    /// native body, which only `Checked` receives.
    Device(TypeId, fn() -> Result<granum_ir::Kernel, TraceError>, Option<NativeCode>),
}

/// A launch that has passed its checks.
#[derive(Clone, Copy)]
pub(crate) struct Prepared<'a> {
    pub(crate) label: &'a str,
    pub(crate) code: Code,
    pub(crate) plan: &'a Plan,
    pub(crate) scalars: &'a [u64],
    pub(crate) views: &'a [ViewArgument<'a>],
    /// The element that receives the result, or null if there is no such element.
    pub(crate) result: *mut u8,
}

impl<'a> Prepared<'a> {
    /// Runs the launch on the host.
    ///
    /// # Safety
    ///
    /// The plan and the arguments must be those that the code was instantiated for, and the code
    /// must be host code. The Views and the result must be held, and the result must have room for
    /// the code's output.
    pub(crate) unsafe fn run(self, instance: &Instance, workers: &Workers) -> Result<()> {
        let Code::Host(run) = self.code else { unreachable!("a host instance has host code") };
        // SAFETY: the loop needs matching arguments, and Views and a result that are held. The
        // caller guarantees both.
        unsafe { run(&HostLaunch { instance, workers, prepared: self }) }
    }

    /// Returns the launch to submit to a device's queue, or `None` if it has no items and no
    /// result.
    pub(crate) fn for_device(self, stamp: u64, waits: bool) -> Option<Launch<'a>> {
        let Self { label, code, plan, scalars, views, result } = self;
        let Code::Device(identity, trace, native) = code else {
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

/// A checked launch on the host. Its Views are held, so no conflicting operation can use them.
pub(crate) struct HostLaunch<'a> {
    pub(crate) instance: &'a Instance,
    pub(crate) workers: &'a Workers,
    pub(crate) prepared: Prepared<'a>,
}

// SAFETY: the raw pointers refer to memory that the launch holds. The launch's checks and the
// access modes ensure that the worker threads access that memory without data races.
unsafe impl Sync for HostLaunch<'_> {}
