//! Calls the shim, and keeps the runtime's own number and text for a failure.

use std::ffi::CStr;

use space_device::RuntimeError;
use sycl_sys::{Shim, sycl_status};

/// `call!(shim, sycl_function(arguments))`, which is as unsafe as the function is.
macro_rules! call {
    ($shim:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::locals::with_live_locals!(|| {
            $crate::error::check($shim, stringify!($function), $shim.$function($($argument),*))
        })
    };
}
pub(crate) use call;

/// Must follow the call at once, since the shim keeps one text for each thread.
#[inline]
pub(crate) fn check(shim: &Shim, call: &str, status: sycl_status) -> Result<(), RuntimeError> {
    if status == 0 { Ok(()) } else { Err(failure(shim, call, status)) }
}

#[cold]
fn failure(shim: &Shim, call: &str, status: sycl_status) -> RuntimeError {
    // SAFETY: the text is valid until this thread's next failure.
    let text = unsafe { CStr::from_ptr(shim.sycl_error_text()) }.to_string_lossy();
    RuntimeError::from_call(call, status.into(), text.trim_end())
}
