//! NVIDIA's driver, opened on first use, with its own number and text for a failure.
//!
//! Each call takes its signature from cust's declaration, and its address from the open driver.
//! Calling the declaration itself would link the driver, and a program could then not start without
//! one. cust's `CUresult` is a Rust enum of CUDA 11's codes, in which a newer code would be undefined
//! behaviour, so results are read as integers.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use cust::sys::CUresult;
use space_device::{Library, RuntimeError};

/// The driver belongs to the system, so only the loader is asked for it.
const DRIVER: &str = "libcuda.so.1";

/// `call!(cuFunction(arguments))`, which is as unsafe as the function is.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::runtime::{Symbol, check};
        static SYMBOL: Symbol = Symbol::new(stringify!($function));
        let declaration =
            || -> unsafe extern "C" fn($(call!(@any $argument)),*) -> _ { cust::sys::$function };
        match SYMBOL.declared_as(declaration) {
            Ok(function) => check(stringify!($function), function($($argument),*)),
            Err(error) => Err(error),
        }
    }};
    (@any $argument:expr) => { _ };
}
pub(crate) use call;

/// The type of one of cust's declarations.
pub(crate) trait Declaration {
    /// The same function with an integer for its result.
    type Function: Copy;
}

macro_rules! declarations {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first, $($rest),*)?> Declaration for unsafe extern "C" fn($($first, $($rest),*)?) -> CUresult {
            type Function = unsafe extern "C" fn($($first, $($rest),*)?) -> u32;
        }
        $(declarations!($($rest)*);)?
    };
}
declarations!(A B C D E F G H I J K);

/// One of the driver's functions, which is looked up on its first call.
pub(crate) struct Symbol {
    name: &'static str,
    address: OnceLock<Result<unsafe extern "C" fn(), RuntimeError>>,
}

impl Symbol {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, address: OnceLock::new() }
    }

    /// The function, with the type of what the closure gives. The closure is never called, so it
    /// is not compiled, and the linker never sees the declaration that it names.
    ///
    /// # Safety
    ///
    /// The closure gives cust's declaration of this function.
    #[inline]
    pub(crate) unsafe fn declared_as<D: Declaration>(
        &self,
        _: impl FnOnce() -> D,
    ) -> Result<D::Function, RuntimeError> {
        // SAFETY: the address is only called with its real type, below.
        let find = || unsafe { driver()?.function(self.name) };
        let address = self.address.get_or_init(find).as_ref().map_err(Clone::clone)?;
        // SAFETY: both are function pointers. The parameters are the caller's promise, and the C
        // function returns an enum, which is passed as a `u32` is.
        Ok(unsafe { std::mem::transmute_copy(address) })
    }
}

fn driver() -> Result<&'static Library, RuntimeError> {
    static LIBRARY: LazyLock<Result<Library, RuntimeError>> =
        // SAFETY: the library of this name is NVIDIA's driver, or the toolkit's stub of it.
        LazyLock::new(|| unsafe { Library::open(Path::new(DRIVER)) });
    LIBRARY.as_ref().map_err(Clone::clone)
}

#[inline]
pub(crate) fn check(call: &str, code: u32) -> Result<(), RuntimeError> {
    if code == CUresult::CUDA_SUCCESS as u32 { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &str, code: u32) -> RuntimeError {
    // The toolkit's stub cannot even describe its own error.
    let stub = (code == CUresult::CUDA_ERROR_STUB_LIBRARY as u32)
        .then_some("libcuda is a stub, not the driver");
    let text = describe(code);
    let text = text.as_deref().or(stub).unwrap_or("which has no description");
    RuntimeError::from_call(call, code.into(), text)
}

fn describe(code: u32) -> Option<String> {
    type Describe = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;

    let mut text = ptr::null();
    // SAFETY: the type is that of cuda.h, whose enums are passed as integers are. The text stays
    // null or becomes a static string.
    unsafe {
        driver().ok()?.function::<Describe>("cuGetErrorString").ok()?(code, &mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}
