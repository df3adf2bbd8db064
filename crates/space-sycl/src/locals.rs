//! Keeps the SYCL runtime from using its thread-local variables after they have been destroyed.
//!
//! That would happen in a call from an exit handler, or from the destructor of another thread-local
//! variable. This module detects such a call and makes it on a new thread, which has fresh
//! variables.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::thread;

use space_device::RuntimeError;

/// The stack size of the new thread. The call may run the compiler, which recurses deeply.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    /// Whether this thread's variables in the runtime may have been destroyed.
    static ARE_DESTROYED: Cell<bool> = const { Cell::new(false) };
    /// A witness for the variable that the shim creates for a thread's first error message.
    static AFTER_A_FAILURE: Witness = const { Witness };
}

/// A thread-local variable whose destructor sets `ARE_DESTROYED`.
///
/// Thread-local variables are destroyed in the reverse order of their creation. So a witness that
/// is created just after a call is destroyed before any variable that the runtime created during
/// that call.
pub(crate) struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {
        ARE_DESTROYED.set(true);
    }
}

/// Runs a closure that calls the shim, through [`run`], whose safety requirement applies. Each call
/// site has its own witness, because each kind of call may create further variables.
macro_rules! with_live_locals {
    ($call:expr) => {{
        thread_local!(static WITNESS: $crate::locals::Witness = const { $crate::locals::Witness });
        $crate::locals::run($call, || WITNESS.try_with(|_| ()).unwrap_or_default())
    }};
}
pub(crate) use with_live_locals;

/// Runs `call` and then creates a witness. If this thread's variables have already been destroyed,
/// it runs `call` on a new thread instead.
///
/// # Safety
///
/// It must be sound to run `call` on another thread while this one waits, although the closure is
/// not `Send`.
#[inline]
pub(crate) unsafe fn run(
    mut call: impl FnMut() -> Result<(), RuntimeError>,
    make_witness: impl FnOnce(),
) -> Result<(), RuntimeError> {
    if ARE_DESTROYED.get() {
        return Portable(&mut call).run_on_a_new_thread();
    }
    let outcome = call();
    make_witness();
    if outcome.is_err() {
        AFTER_A_FAILURE.try_with(|_| ()).unwrap_or_default();
    }
    outcome
}

/// A closure that may be sent to another thread, although its type is not `Send`.
struct Portable<'a>(&'a mut dyn FnMut() -> Result<(), RuntimeError>);

// SAFETY: only `run` creates a `Portable`, and its caller guarantees that the closure may run on
// another thread. The original thread waits meanwhile, so nothing else uses the closure's captures.
unsafe impl Send for Portable<'_> {}

impl Portable<'_> {
    fn run(self) -> Result<(), RuntimeError> {
        self.0()
    }

    #[cold]
    fn run_on_a_new_thread(self) -> Result<(), RuntimeError> {
        thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || self.run()).map_err(RuntimeError::new)?;
            thread.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}
