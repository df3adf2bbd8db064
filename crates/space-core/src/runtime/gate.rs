//! Counts the threads that are inside a device's runtime, so that the exit of the process can wait
//! for them and keep further calls out.
//!
//! A thread that comes too late is first held back, and the process normally ends meanwhile. It
//! would most likely answer an error with a panic. It is not held for good, since an exit handler
//! may be waiting for it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Result, RuntimeError};

/// How long threads are held back after the exit has paused or closed the gate.
const GRACE: Duration = Duration::from_secs(2);

const OPEN: u8 = 0;
/// The process is exiting, but the runtimes still work.
#[cfg(target_os = "linux")]
const PAUSED: u8 = 1;
const CLOSED: u8 = 2;

static STAGE: AtomicU8 = AtomicU8::new(OPEN);
/// The number of threads that have a pass.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
/// When the exit had done its work of pausing, and of closing.
static PAUSED_AT: OnceLock<Instant> = OnceLock::new();
static CLOSED_AT: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// The number of this thread's passes.
    static PASSES: Cell<usize> = const { Cell::new(0) };
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Lets its thread call the runtimes, and enter again, until it is dropped.
pub(crate) struct Pass(PhantomData<*const ()>);

/// Makes a call into a runtime.
#[inline]
pub(crate) fn call<R>(call: impl FnOnce() -> Result<R, RuntimeError>) -> Result<R, RuntimeError> {
    let _pass = enter()?;
    call()
}

/// Fails if the runtimes may have shut down. The caller must have no lock that the exit needs.
#[inline]
pub(crate) fn enter() -> Result<Pass, RuntimeError> {
    // The thread is counted before it looks, so either it sees the exit or the exit sees it.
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
            thread::sleep(GRACE / 100);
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

/// The exit's work at one stage. Other threads are held back until some time after its end.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    /// Whether the exit was called from within a runtime's call, as a tool's hook may do.
    is_inside: bool,
    ended: &'static OnceLock<Instant>,
}

/// Holds all other threads back for a while. The calling thread is the one that exits.
#[cfg(target_os = "linux")]
pub(crate) fn pause() -> Exit {
    STAGE.fetch_max(PAUSED, SeqCst);
    Exit::begin(&PAUSED_AT)
}

/// Keeps all threads out for good, unless that is done already. The calling thread is the one that exits.
pub(crate) fn close() -> Option<Exit> {
    (STAGE.swap(CLOSED, SeqCst) != CLOSED).then(|| Exit::begin(&CLOSED_AT))
}

impl Exit {
    fn begin(ended: &'static OnceLock<Instant>) -> Self {
        IS_EXITING.set(true);
        Self { is_inside: PASSES.get() > 0, ended }
    }

    /// Whether all threads have left that came before this stage. The caller has no pass but the
    /// one that the exit may have begun with.
    pub(crate) fn are_others_out(self) -> bool {
        INSIDE.load(SeqCst) <= usize::from(self.is_inside)
    }

    /// Lets in a thread that works for the exit.
    pub(crate) fn pass(self) -> Pass {
        Pass::new()
    }

    pub(crate) fn end(self) {
        self.ended.get_or_init(Instant::now);
    }
}
