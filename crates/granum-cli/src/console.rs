//! Writes to the standard output and the standard error. Either stream may be a closed pipe, on
//! which `println!` would panic.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};

/// Whether a process is still reading the standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Present,
    Gone,
}

/// Writes a line to the standard output. A broken pipe, such as `head` leaves behind, is not an
/// error, and returns [`Reader::Gone`].
pub(crate) fn print(line: impl Display) -> Result<Reader> {
    print_part(format_args!("{line}\n"))
}

/// Writes to the standard output like [`print`], but adds no newline. The stream is flushed, so the
/// text appears at once.
pub(crate) fn print_part(text: impl Display) -> Result<Reader> {
    let mut output = io::stdout().lock();
    match write!(output, "{text}").and_then(|()| output.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(error).context("cannot write to the standard output"),
    }
}

/// Writes a line to the standard error. A failure is ignored, because there is nowhere to report
/// it.
pub(crate) fn note(line: impl Display) {
    note_part(format_args!("{line}\n"));
}

/// Writes to the standard error like [`note`], but adds no newline.
pub(crate) fn note_part(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}
