//! The *gate* counts the threads that are inside a device's runtime, so that the exit of the
//! process can wait for them and keep further calls out. A thread must have a [`Pass`] for every
//! such call.
//!
//! A thread that arrives during the exit would most likely respond to an error with a panic. So it
//! is first blocked, and normally the process ends meanwhile. It is not blocked forever, because an
//! exit handler may be waiting for it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Result, RuntimeError};

/// How long threads are blocked after the exit has finished pausing or closing the gate.
const GRACE: Duration = Duration::from_secs(2);
/// How long a blocked thread sleeps before it looks at the gate again.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

const OPEN: u8 = 0;
/// The process is exiting, but the runtimes still work.
#[cfg(target_os = "linux")]
const PAUSED: u8 = 1;
const CLOSED: u8 = 2;

static STAGE: AtomicU8 = AtomicU8::new(OPEN);
/// The number of threads that have a pass.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
/// When the exit finished its work with the gate paused.
static PAUSED_AT: OnceLock<Instant> = OnceLock::new();
/// When the exit finished its work with the gate closed.
static CLOSED_AT: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// The number of this thread's passes.
    static PASSES: Cell<usize> = const { Cell::new(0) };
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Allows its thread to call the runtimes until it is dropped. A thread that has a pass can always
/// get another.
pub(crate) struct Pass(PhantomData<*const ()>);

/// Makes a call into a runtime while holding a pass.
#[inline]
pub(crate) fn call<R>(call: impl FnOnce() -> Result<R, RuntimeError>) -> Result<R, RuntimeError> {
    let _pass = enter()?;
    call()
}

/// Returns a pass, or an error if the runtimes may have shut down. The call can block, so the
/// caller must not hold a lock that the exit needs.
#[inline]
pub(crate) fn enter() -> Result<Pass, RuntimeError> {
    // The thread is counted before it reads the stage, so either it sees the exit or the exit sees
    // it.
    let pass = Pass::new();
    if STAGE.load(SeqCst) == OPEN || PASSES.get() > 1 {
        return Ok(pass);
    }
    drop(pass);
    enter_late()
}

#[cold]
fn enter_late() -> Result<Pass, RuntimeError> {
    loop {
        let stage = STAGE.load(SeqCst);
        let since = if stage == CLOSED { &CLOSED_AT } else { &PAUSED_AT };
        if !IS_EXITING.get() && since.get().is_none_or(|since| since.elapsed() < GRACE) {
            thread::sleep(POLL_INTERVAL);
            continue;
        }
        if stage == CLOSED {
            return Err(RuntimeError::new(
                "the process is exiting, and the device's runtime may have shut down",
            ));
        }
        let pass = Pass::new();
        if !is_closed() {
            return Ok(pass);
        }
    }
}

impl Pass {
    #[inline]
    fn new() -> Self {
        if PASSES.replace(PASSES.get() + 1) == 0 {
            INSIDE.fetch_add(1, SeqCst);
        }
        Self(PhantomData)
    }
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        if PASSES.replace(PASSES.get() - 1) == 1 {
            INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

pub(crate) fn is_closed() -> bool {
    STAGE.load(SeqCst) == CLOSED
}

/// One stage of the exit, which is pausing or closing. Other threads are blocked until [`GRACE`]
/// after its [end](Self::end).
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    /// Whether the exit began inside a call into a runtime, as it can from a tool's hook.
    is_inside: bool,
    ended: &'static OnceLock<Instant>,
}

/// Blocks all other threads that arrive for a while. The caller must be the thread that is exiting.
#[cfg(target_os = "linux")]
pub(crate) fn pause() -> Exit {
    STAGE.fetch_max(PAUSED, SeqCst);
    Exit::begin(&PAUSED_AT)
}

/// Keeps all threads out permanently. Returns `None` if the gate was already closed. The caller
/// must be the thread that is exiting.
pub(crate) fn close() -> Option<Exit> {
    (STAGE.swap(CLOSED, SeqCst) != CLOSED).then(|| Exit::begin(&CLOSED_AT))
}

impl Exit {
    fn begin(ended: &'static OnceLock<Instant>) -> Self {
        IS_EXITING.set(true);
        Self { is_inside: PASSES.get() > 0, ended }
    }

    /// Returns whether all threads that entered before this stage have left. The caller must have
    /// no pass, apart from one that the exit began with.
    pub(crate) fn are_others_out(self) -> bool {
        INSIDE.load(SeqCst) <= usize::from(self.is_inside)
    }

    /// Returns a pass for a thread that works for the exit.
    pub(crate) fn pass(self) -> Pass {
        Pass::new()
    }

    pub(crate) fn end(self) {
        self.ended.get_or_init(Instant::now);
    }
}
