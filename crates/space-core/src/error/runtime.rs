//! The errors that a vendor's runtime or compiler reports.

use std::fmt;

use super::checks::Finding;

/// A failure in the words of the runtime or the compiler that had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeError {
    message: Box<str>,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    None,
    Code(i64),
    /// It is on its way from a queue to the core, which makes another error of it.
    Finding(Box<Finding>),
}

impl RuntimeError {
    /// A failure that has no number.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string().into(), detail: Detail::None }
    }

    #[doc(hidden)]
    pub fn found(finding: Finding) -> Self {
        let plain = Self::new(&finding);
        Self { detail: Detail::Finding(Box::new(finding)), ..plain }
    }

    /// The failure of one call, with the runtime's number and text for it.
    pub fn from_call(call: &str, code: i64, text: impl fmt::Display) -> Self {
        Self {
            detail: Detail::Code(code),
            ..Self::new(format_args!("{call} gave error {code}, {text}"))
        }
    }

    /// The same failure, followed by what to do about it.
    #[must_use]
    pub fn with_advice(self, advice: impl fmt::Display) -> Self {
        Self { message: format!("{self}; {advice}").into(), ..self }
    }

    /// The runtime's number for it.
    pub fn code(&self) -> Option<i64> {
        if let Detail::Code(code) = self.detail { Some(code) } else { None }
    }
}

impl fmt::Display for RuntimeError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for RuntimeError {}
