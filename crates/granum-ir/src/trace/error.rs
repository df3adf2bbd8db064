//! How the tracer rejects a kernel that a device cannot run.

use std::fmt;
use std::panic::resume_unwind;

/// Why a kernel could not be traced.
#[derive(Clone, Debug)]
pub struct TraceError(String);

/// Aborts tracing with an error.
///
/// A tracing body cannot return a `Result`, so the error unwinds to
/// [`Tracer::run`](super::Tracer::run). `resume_unwind` does that without calling the panic hook.
pub(super) fn refuse(message: impl fmt::Display) -> ! {
    resume_unwind(Box::new(TraceError(message.to_string())))
}

impl fmt::Display for TraceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for TraceError {}
