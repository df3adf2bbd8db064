//! The source lines that error messages attribute to the parts of a kernel.

use std::fmt;
use std::panic::Location;

/// A line of the user's source. The default value means "unknown", and is used for code that a pass
/// adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine(Option<(&'static str, u32)>);

impl SourceLine {
    /// Returns the caller's line, as a panic there would report it.
    #[track_caller]
    pub fn caller() -> Self {
        Location::caller().into()
    }

    /// Returns line number `line` of `file`.
    pub const fn new(file: &'static str, line: u32) -> Self {
        Self(Some((file, line)))
    }

    /// Returns the file and the line number, if they are known.
    pub fn get(self) -> Option<(&'static str, u32)> {
        self.0
    }
}

impl From<&'static Location<'static>> for SourceLine {
    fn from(location: &'static Location<'static>) -> Self {
        Self(Some((location.file(), location.line())))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some((file, line)) => write!(formatter, "{file}:{line}"),
            None => formatter.write_str("an unknown line"),
        }
    }
}
