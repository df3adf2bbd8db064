//! Finds the user's source line for a panic in a native body, because catching a panic does not
//! reveal its location.
//!
//! Each thread keeps the first line that is noted. Granum's own checks note their caller's line,
//! and a panic hook in `space-core` notes the line for the checks that Rust makes. A method of
//! `std` may report only a line in its own source. So the macros wrap each call of such a method
//! that can panic in `leave_call(enter_call(), call)`.

use std::cell::Cell;
use std::panic::Location;

use crate::SourceLine;

thread_local! {
    static LINE: Cell<Option<SourceLine>> = const { Cell::new(None) };
}

/// Notes the line of the panic that is starting or unwinding, unless this thread has already noted
/// a line.
pub fn note_line(line: SourceLine) {
    LINE.set(LINE.get().or(Some(line)));
}

/// Returns the line that this thread has noted, and clears it.
pub fn take_line() -> SourceLine {
    LINE.take().unwrap_or_default()
}

/// Returns whether a file belongs to `std` or to this crate. A panic in such a file is attributed
/// to the user's line that called into it.
pub fn is_library_file(file: &str) -> bool {
    let own = file!().rsplit_once("language").map_or(file!(), |(folder, _)| folder);
    let of_std = ["library/core/src/", "library/std/src/"];
    file.starts_with(own) || of_std.iter().any(|folder| file.replace('\\', "/").contains(folder))
}

/// Notes the caller's line just before the caller panics, and returns `message` unchanged.
#[cold]
#[inline(never)]
#[track_caller]
pub fn failing_here<M>(message: M) -> M {
    note_line(SourceLine::caller());
    message
}

/// Represents a call in progress. If a panic drops it, it notes the line of the call.
#[derive(Debug)]
pub struct Call(&'static Location<'static>);

/// Starts a call on the caller's line.
#[inline(always)]
#[track_caller]
pub fn enter_call() -> Call {
    Call(Location::caller())
}

/// Ends a call that has returned normally, and passes its `value` through.
#[inline(always)]
pub fn leave_call<T>(call: Call, value: T) -> T {
    std::mem::forget(call);
    value
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn dropped(location: &'static Location<'static>) {
            // A `break` or a `return` inside an argument also drops the `Call`, and must note no
            // line.
            if std::thread::panicking() {
                note_line(location.into());
            }
        }

        dropped(self.0);
    }
}
