//! Ends Granum, which involves every other layer.

use parking_lot::Mutex;

use crate::error::{Operation, Result};
use crate::instance::report_remaining_faults;
use crate::lifecycle::Settings;
use crate::record::Allocation;
use crate::registry::fence;
use crate::runtime::deferred;
use crate::{allocation, lifecycle, record, tools};

static HOOKS: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());

/// Has [`finalize`] call `hook`, before those pushed earlier, and while Granum still works.
/// A panic ends only the hook.
pub fn push_finalize_hook(hook: impl FnOnce() + Send + 'static) {
    HOOKS.lock().push(Box::new(hook));
}

/// Ends Granum: runs the hooks, waits for all work, finalizes the tools and empties the pools.
///
/// It gives the allocations that are still alive, and warns of them on standard error. They stay
/// valid until their Views are dropped, but every other operation is an error from now on. If the
/// wait fails, Granum has ended all the same. The faults of kernels that it does not return are
/// printed on standard error.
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

/// Initializes Granum, and finalizes it when dropped.
#[derive(Debug)]
#[must_use = "Granum is finalized when the guard is dropped"]
pub struct ScopeGuard(());

impl ScopeGuard {
    /// Calls [`initialize`].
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
