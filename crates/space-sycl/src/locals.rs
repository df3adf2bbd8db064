//! Keeps the runtime from using its thread-local variables after they are destroyed.
//!
//! That would happen in a call from an exit handler, or from the destructor of another thread-local
//! variable. Such a call is made on a new thread, which has new variables.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::thread;

use space_device::RuntimeError;

/// The stack of such a thread. The call may run the compiler, which recurses deeply.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static ARE_DESTROYED: Cell<bool> = const { Cell::new(false) };
    /// The shim makes a variable for the text of a thread's first failure.
    static AFTER_A_FAILURE: Witness = const { Witness };
}

/// A thread's variables are destroyed newest first. So one of these, made just after a call, is
/// destroyed before all that the runtime has made for that call.
pub(crate) struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {
        ARE_DESTROYED.set(true);
    }
}

/// Runs a closure that calls the shim. Each place that does so has a witness of its own, since
/// each kind of call may make further variables. It is as unsafe as [`run`] is.
macro_rules! with_live_locals {
    ($call:expr) => {{
        thread_local!(static WITNESS: $crate::locals::Witness = const { $crate::locals::Witness });
        $crate::locals::run($call, || WITNESS.try_with(|_| ()).unwrap_or_default())
    }};
}
pub(crate) use with_live_locals;

/// # Safety
///
/// Any thread may make the call.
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

/// A call that any thread may make.
struct Portable<'a>(&'a mut dyn FnMut() -> Result<(), RuntimeError>);

// SAFETY: the caller of `run` promises it, and its own thread waits meanwhile.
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
