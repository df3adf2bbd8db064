//! The error type of this crate.

use std::ffi::c_int;

use mpi::ffi;

/// The reason why an operation failed. Each message is complete without its source error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the message of each variant says what its fields are")]
pub enum Error {
    /// MPI reported a failure.
    #[error("{function} failed: {message}")]
    #[non_exhaustive]
    Call { function: &'static str, message: String },

    /// MPI has been finalized.
    #[error("MPI has been finalized, and cannot start again: keep a communicator alive")]
    Finalized,

    /// The calling thread did not create the communicator, or is not allowed to call MPI.
    #[error("a communicator belongs to the thread that made it, which must be allowed to call MPI")]
    WrongThread,

    /// A rank number is not less than the size of the communicator.
    #[error("there is no rank {rank} among {size}")]
    #[non_exhaustive]
    NoSuchRank { rank: usize, size: usize },

    /// A message is longer or shorter than the View that receives it.
    #[error("the message from rank {from} is too {} for {view:?}", if *is_longer { "long" } else { "short" })]
    #[non_exhaustive]
    MessageLength { view: String, from: usize, is_longer: bool },

    /// An argument or an environment variable has an invalid value.
    #[error("{problem}")]
    #[non_exhaustive]
    Invalid { problem: String },

    /// Another rank failed; see [`Communicator::agree`](crate::Communicator::agree).
    #[error("on rank {rank}: {message}")]
    #[non_exhaustive]
    Remote { rank: usize, message: String },

    /// An allocation, a copy or a kernel failed.
    #[error(transparent)]
    Granum(#[from] granum::Error),
}

impl Error {
    pub(crate) fn invalid(problem: String) -> Self {
        Self::Invalid { problem }
    }
}

/// Calls an MPI function, and converts its return code to a `Result`.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        $crate::error::check(stringify!($function), mpi::ffi::$function $arguments)
    };
}
pub(crate) use call;

pub(crate) fn check(function: &'static str, code: c_int) -> Result<(), Error> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let mut text = [0u8; ffi::MPI_MAX_ERROR_STRING as usize];
    let mut length = 0;
    // SAFETY: `MPI_Error_string` writes at most `MPI_MAX_ERROR_STRING` bytes, which is the size of
    // `text`, and one `int` to `length`.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) };
    let message = String::from_utf8_lossy(&text[..length as usize]).into_owned();
    Err(Error::Call { function, message })
}
