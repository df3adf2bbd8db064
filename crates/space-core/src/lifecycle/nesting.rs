//! The user's code that Granum calls: a kernel or a hook, in which an operation could wait for its caller.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, Operation, Result};

thread_local! {
    static INSIDE: Cell<Option<Inside>> = const { Cell::new(None) };
}

/// Code that Granum is calling.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inside {
    Kernel,
    /// The native body of a kernel that has just run in its traced form, and has printed its lines.
    Comparison,
    Tool,
}

impl Inside {
    /// Marks this thread until the result is dropped.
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

/// Whether this thread is running a kernel.
pub fn in_parallel() -> bool {
    matches!(INSIDE.get(), Some(Inside::Kernel | Inside::Comparison))
}

#[inline]
pub(crate) fn refuse_nesting(operation: Operation<'_>) -> Result<()> {
    let inside = match INSIDE.get() {
        None => return Ok(()),
        Some(Inside::Kernel | Inside::Comparison) => "a kernel",
        Some(Inside::Tool) => "a tool's hook",
    };
    Err(Error::Nested { operation: operation.to_string(), inside })
}

/// Runs the user's code where a panic must not unwind, as in a destructor. The panic hook has
/// reported one by the time that this gives none.
pub(crate) fn contain<R>(code: impl FnOnce() -> R) -> Option<R> {
    // A payload's destructor may panic in its turn.
    catch_unwind(AssertUnwindSafe(code)).map_err(std::mem::forget).ok()
}

/// Runs the part of a device's kernel that is left to the host. It gives none if that panics.
pub fn as_kernel<R>(code: impl FnOnce() -> R) -> Option<R> {
    let _inside = Inside::Kernel.enter();
    contain(code)
}

/// A native body's `println!`.
pub fn print_line(line: std::fmt::Arguments<'_>) {
    if INSIDE.get() != Some(Inside::Comparison) {
        println!("{line}");
    }
}
