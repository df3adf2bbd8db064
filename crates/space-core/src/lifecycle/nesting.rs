//! Tracks whether a thread is in user code that Granum has called, which is a kernel or a tool's
//! hook.
//!
//! An operation that started there could wait for its own caller and deadlock, so it is rejected.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, Operation, Result};

thread_local! {
    static INSIDE: Cell<Option<Inside>> = const { Cell::new(None) };
}

/// The kind of user code that a thread is running for Granum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inside {
    Kernel,
    /// The native body of a kernel, which `Checked` runs to compare it with the tracing body. The
    /// traced form has already printed the kernel's lines.
    Comparison,
    Tool,
}

impl Inside {
    /// Notes that this thread is in such code, until the result is dropped.
    pub(crate) fn enter(self) -> impl Drop {
        struct Restore(Option<Inside>);

        impl Drop for Restore {
            fn drop(&mut self) {
                INSIDE.set(self.0);
            }
        }

        Restore(INSIDE.replace(Some(self)))
    }
}

/// Returns whether this thread is running a kernel.
pub fn in_parallel() -> bool {
    matches!(INSIDE.get(), Some(Inside::Kernel | Inside::Comparison))
}

/// Returns [`Error::Nested`] if this thread is in a kernel or a tool's hook.
#[inline]
pub(crate) fn refuse_nesting(operation: Operation<'_>) -> Result<()> {
    let inside = match INSIDE.get() {
        None => return Ok(()),
        Some(Inside::Kernel | Inside::Comparison) => "a kernel",
        Some(Inside::Tool) => "a tool's hook",
    };
    Err(Error::Nested { operation: operation.to_string(), inside })
}

/// Runs user code in a place where a panic must not unwind, such as a destructor. Returns `None`
/// after a panic, which the panic hook has then already printed.
pub(crate) fn contain<R>(code: impl FnOnce() -> R) -> Option<R> {
    // The payload is leaked, because its destructor could panic too.
    catch_unwind(AssertUnwindSafe(code)).map_err(std::mem::forget).ok()
}

/// Runs a part of a device's kernel that is left to the host, such as formatting a message. Returns
/// `None` if that code panics.
pub fn as_kernel<R>(code: impl FnOnce() -> R) -> Option<R> {
    let _inside = Inside::Kernel.enter();
    contain(code)
}

/// Implements `println!` in a native body.
pub fn print_line(line: std::fmt::Arguments<'_>) {
    if INSIDE.get() != Some(Inside::Comparison) {
        println!("{line}");
    }
}
