//! The state of Granum, which is new, running or finalized, and the check that admits each
//! operation.
//!
//! Every operation calls [`admit`], which starts Granum on first use. [`settings`](mod@settings)
//! reads the settings, and [`nesting`] rejects operations from inside kernels and hooks.
//! [`finalize`](crate::finalize()) is in a higher layer.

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
/// Held while the state changes. The lock is reentrant, because a finalize hook may call
/// `initialize` or `finalize` on the same thread.
static CHANGING: ReentrantMutex<()> = ReentrantMutex::new(());
static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Starts Granum with these settings. Settings that are not given come from the `KOKKOS_*`
/// environment variables.
///
/// The call is optional: the first operation starts Granum as `initialize(Settings::new())` would.
///
/// # Errors
///
/// - [`Error::AlreadyInitialized`] if Granum has already started, and [`Error::Finalized`] if it
///   has ended.
/// - [`Error::Setting`] if a setting, a `KOKKOS_*` variable or `GRANUM_PROFILE` has a bad value.
/// - [`Error::Runtime`] if the trace file that `GRANUM_PROFILE` names cannot be created.
/// - [`Error::Nested`] if it is called from a kernel or a tool's hook.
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

/// Returns whether Granum has started and has not been finalized.
pub fn is_initialized() -> bool {
    STATE.load(Acquire) == RUNNING
}

/// Returns whether [`finalize`](crate::finalize()) has run.
pub fn is_finalized() -> bool {
    STATE.load(Acquire) == FINALIZED
}

/// Checks that an operation may begin, and starts Granum if this is the first operation.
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

/// Returns the settings in force. An operation must have been admitted before.
pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().expect("Granum has started")
}

/// Returns the settings in force or, if Granum has not started, those that a first operation would
/// start it with.
pub(crate) fn prospective_settings() -> Result<Settings> {
    SETTINGS.get().cloned().map_or_else(|| Settings::new().or_environment(), Ok)
}

/// Prints a warning on standard error, unless warnings are disabled.
pub fn warn(message: impl std::fmt::Display) {
    if SETTINGS.get().is_none_or(|settings| settings.disable_warnings != Some(true)) {
        report(format_args!("warning: {message}"));
    }
}

/// Prints a message on standard error, for a failure that has no caller to return it to.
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
