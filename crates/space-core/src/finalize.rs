//! Ends Granum. This module is the highest, because finalization involves every other layer.

use parking_lot::Mutex;

use crate::error::{Operation, Result};
use crate::instance::report_remaining_faults;
use crate::lifecycle::Settings;
use crate::record::Allocation;
use crate::registry::fence;
use crate::runtime::deferred;
use crate::{allocation, lifecycle, record, tools};

static HOOKS: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());

/// Registers a hook that [`finalize`] calls while Granum still works. The hooks run in the reverse
/// order of their registration. A panic in a hook ends only that hook.
pub fn push_finalize_hook(hook: impl FnOnce() + Send + 'static) {
    HOOKS.lock().push(Box::new(hook));
}

/// Ends Granum: runs the hooks, waits for all work, finalizes the tools and empties the pools.
///
/// Returns the allocations that are still alive, and prints a warning for each on standard error.
/// They stay valid until their Views are dropped, but every later operation is an error.
///
/// # Errors
///
/// Returns the error of its global [`fence`], such as the fault of a kernel, or that of [emptying
/// the pools](allocation::release_pools). Granum has then ended all the same, and any further
/// faults are printed on standard error.
///
/// It does nothing if it fails with one of the other [common
/// errors](crate::Error#errors-common-to-all-operations), as it does in a kernel, in a tool's hook,
/// or when Granum is already finalized.
pub fn finalize() -> Result<Vec<Allocation>> {
    let operation = Operation("a call of", "finalize");
    lifecycle::refuse_nesting(operation)?;
    let _changing = lifecycle::lock_state();
    lifecycle::admit(operation)?;
    while let Some(hook) = { HOOKS.lock().pop() } {
        lifecycle::contain(hook);
    }
    let fenced = fence("granum::finalize");
    report_remaining_faults();
    deferred::release_all();
    lifecycle::set_finalized();
    tools::finalize();
    let released = allocation::release_pools();
    let live = record::all_live();
    for allocation in &live {
        lifecycle::warn(format_args!("still allocated at finalize: {allocation}"));
    }
    fenced.and(released).map(|()| live)
}

/// Initializes Granum, and finalizes it when dropped. An error from [`finalize`] is printed on
/// standard error.
///
/// ```standalone_crate
/// # use space_core::*;
/// {
///     let _granum = ScopeGuard::new(Settings::new().num_threads(2))?;
///     assert!(is_initialized());
/// }
/// assert!(is_finalized());
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "Granum is finalized when the guard is dropped"]
pub struct ScopeGuard(());

impl ScopeGuard {
    /// Starts Granum with these settings.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`initialize`](crate::initialize).
    pub fn new(settings: Settings) -> Result<Self> {
        lifecycle::initialize(settings).map(Self)
    }
}

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        if lifecycle::is_initialized()
            && let Err(error) = finalize()
        {
            lifecycle::report(error);
        }
    }
}
