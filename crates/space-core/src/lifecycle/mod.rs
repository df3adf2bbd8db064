//! Initialization and finalization, and which calls are admitted when.

mod nesting;
mod settings;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::ReentrantMutex;

pub(crate) use self::nesting::{Inside, contain, refuse_nesting};
pub use self::nesting::{as_kernel, in_parallel, print_line};
pub use self::settings::{DeviceMapping, Settings};
use crate::error::{Error, Operation, Result};

const NEW: u8 = 0;
const RUNNING: u8 = 1;
const FINALIZED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(NEW);
/// Held while the state changes. A finalize hook may ask again, on the same thread.
static CHANGING: ReentrantMutex<()> = ReentrantMutex::new(());
static SETTINGS: OnceLock<Settings> = OnceLock::new();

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
    crate::tools::start(&settings)?;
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

unsafe extern "C" {
    pub(crate) safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// Keeps other threads from starting or finalizing Granum until the result is dropped.
pub(crate) fn lock_state() -> impl Drop {
    CHANGING.lock()
}

/// Makes every later operation an error. The caller has [locked the state](lock_state).
pub(crate) fn set_finalized() {
    STATE.store(FINALIZED, Release);
}
