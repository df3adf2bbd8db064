//! Writes to the standard streams, which may be closed: `println!` would panic.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};

/// Whether anyone still reads the standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Present,
    Gone,
}

/// Writes a line of results. A reader that has left, as `head` does, is no error.
pub(crate) fn print(line: impl Display) -> Result<Reader> {
    print_part(format_args!("{line}\n"))
}

/// The same for text that need not end its line. It is shown at once all the same.
pub(crate) fn print_part(text: impl Display) -> Result<Reader> {
    let mut output = io::stdout().lock();
    match write!(output, "{text}").and_then(|()| output.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(error).context("cannot write to the standard output"),
    }
}

/// Writes a line to the standard error, whose own failure has nowhere to be reported.
pub(crate) fn note(line: impl Display) {
    note_part(format_args!("{line}\n"));
}

/// The same for text that need not end its line.
pub(crate) fn note_part(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}
