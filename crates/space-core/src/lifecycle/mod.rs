//! Initialization and finalization, and which calls are admitted when.

mod nesting;
mod settings;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::{Mutex, ReentrantMutex};

pub(crate) use self::nesting::{Inside, contain, refuse_nesting};
pub use self::nesting::{as_kernel, in_parallel, print_line};
pub use self::settings::{DeviceMapping, Settings};
use crate::allocation::{self, Allocation};
use crate::error::Operation;
use crate::{Error, Result, backend, tools};

const NEW: u8 = 0;
const RUNNING: u8 = 1;
const FINALIZED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(NEW);
/// Held while the state changes. A finalize hook may ask again, on the same thread.
static CHANGING: ReentrantMutex<()> = ReentrantMutex::new(());
static SETTINGS: OnceLock<Settings> = OnceLock::new();
static HOOKS: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());

/// Starts Granum with these settings, and with `KOKKOS_*` variables for those not given.
///
/// It is optional: the first use starts Granum as `initialize(Settings::new())` would. After that
/// it is an error.
pub fn initialize(settings: Settings) -> Result<()> {
    refuse_nesting(Operation("a call of", "initialize"))?;
    let _changing = CHANGING.lock();
    match STATE.load(Acquire) {
        NEW => start(settings),
        RUNNING => Err(Error::AlreadyInitialized),
        _ => Err(Error::Finalized { operation: "initialize".to_owned() }),
    }
}

fn start(settings: Settings) -> Result<()> {
    let settings = settings.or_environment()?;
    tools::start(&settings)?;
    SETTINGS.get_or_init(|| settings);
    STATE.store(RUNNING, Release);
    Ok(())
}

/// Whether Granum has started and has not been finalized.
pub fn is_initialized() -> bool {
    STATE.load(Acquire) == RUNNING
}

/// Whether [`finalize`] has run.
pub fn is_finalized() -> bool {
    STATE.load(Acquire) == FINALIZED
}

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
    refuse_nesting(operation)?;
    let _changing = CHANGING.lock();
    admit(operation)?;
    while let Some(hook) = { HOOKS.lock().pop() } {
        contain(hook);
    }
    let fenced = crate::fence("granum::finalize");
    backend::report_remaining_faults();
    allocation::release_all();
    STATE.store(FINALIZED, Release);
    tools::finalize();
    let released = allocation::release_pools();
    let live = allocation::all_live();
    for allocation in &live {
        warn(format_args!("still allocated at finalize: {allocation}"));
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
        initialize(settings).map(Self)
    }
}

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        if is_initialized()
            && let Err(error) = finalize()
        {
            report(error);
        }
    }
}

/// Lets an operation begin, after starting Granum if need be.
#[inline]
pub(crate) fn admit(operation: Operation<'_>) -> Result<()> {
    refuse_nesting(operation)?;
    if is_initialized() { Ok(()) } else { start_for(operation) }
}

#[cold]
fn start_for(operation: Operation<'_>) -> Result<()> {
    let _changing = CHANGING.lock();
    match STATE.load(Acquire) {
        NEW => start(Settings::new()),
        RUNNING => Ok(()),
        _ => Err(Error::Finalized { operation: operation.to_string() }),
    }
}

/// The settings in force, once an operation has been admitted.
pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().expect("Granum has started")
}

/// The settings in force, or those that a first use would start with.
pub(crate) fn prospective_settings() -> Result<Settings> {
    SETTINGS.get().cloned().map_or_else(|| Settings::new().or_environment(), Ok)
}

/// Says something on standard error, unless warnings are off.
pub fn warn(message: impl std::fmt::Display) {
    if SETTINGS.get().is_none_or(|settings| settings.disable_warnings != Some(true)) {
        report(format_args!("warning: {message}"));
    }
}

/// Says what went wrong where there is no caller to tell.
pub(crate) fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    drop(writeln!(std::io::stderr(), "granum: {message}"));
}
