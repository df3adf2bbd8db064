//! The errors that a vendor's runtime or compiler reports.

use std::fmt;

use super::checks::Finding;

/// A failure as a vendor's runtime or compiler described it. It is the `cause` in several variants
/// of [`Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeError {
    message: Box<str>,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    None,
    Code(i64),
    /// A finding of `Checked` on its way from a queue to the core, which turns it into an
    /// `Error::Finding`.
    Finding(Box<Finding>),
}

impl RuntimeError {
    /// Returns a failure with a message and no error code.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string().into(), detail: Detail::None }
    }

    #[doc(hidden)]
    pub fn found(finding: Finding) -> Self {
        let plain = Self::new(&finding);
        Self { detail: Detail::Finding(Box::new(finding)), ..plain }
    }

    /// Returns the failure of the function `call`, with the runtime's error code and its text for
    /// that code.
    pub fn from_call(call: &str, code: i64, text: impl fmt::Display) -> Self {
        Self {
            detail: Detail::Code(code),
            ..Self::new(format_args!("{call} gave error {code}, {text}"))
        }
    }

    /// Appends advice on what to do about the failure to its message.
    #[must_use]
    pub fn with_advice(self, advice: impl fmt::Display) -> Self {
        Self { message: format!("{self}; {advice}").into(), ..self }
    }

    /// Returns the runtime's error code, if the failure has one.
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
