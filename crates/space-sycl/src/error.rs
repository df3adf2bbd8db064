//! Calls the shim, and turns a failure into an error that holds the runtime's code and message.

use std::ffi::CStr;

use space_device::RuntimeError;
use sycl_sys::{Shim, sycl_status};

/// `call!(shim, sycl_function(arguments))` calls a function of the shim and returns a `Result`.
///
/// It must be used in an `unsafe` block, and the arguments must meet the requirements of that
/// function. The call may be made on another thread (see [`locals`](crate::locals)).
macro_rules! call {
    ($shim:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::locals::with_live_locals!(|| {
            $crate::error::check($shim, stringify!($function), $shim.$function($($argument),*))
        })
    };
}
pub(crate) use call;

/// Converts a status to a `Result`. This must directly follow the call on the same thread, because
/// the shim keeps only the latest error message of each thread.
#[inline]
pub(crate) fn check(shim: &Shim, call: &str, status: sycl_status) -> Result<(), RuntimeError> {
    if status == 0 { Ok(()) } else { Err(failure(shim, call, status)) }
}

#[cold]
fn failure(shim: &Shim, call: &str, status: sycl_status) -> RuntimeError {
    // SAFETY: the shim returns a C string that is valid until this thread's next failing call, and
    // the text is copied before this function returns.
    let text = unsafe { CStr::from_ptr(shim.sycl_error_text()) }.to_string_lossy();
    RuntimeError::from_call(call, status.into(), text.trim_end())
}
