//! Loads NVIDIA's driver on first use and calls its functions. A failure becomes an error that
//! holds the driver's code and description.
//!
//! Each call takes its signature from the declaration in the `cust` crate, and its address from the
//! loaded driver. Calling the declaration itself would link the driver, and the program could then
//! not start on a machine without it.
//!
//! Results are read as integers. `cust` declares `CUresult` as a Rust enum of CUDA 11's codes, and
//! receiving a newer code in that enum would be undefined behaviour.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use cust::sys::CUresult;
use space_device::{Library, RuntimeError};

/// The driver is part of the system, so it is looked for only on the dynamic loader's path.
const DRIVER: &str = "libcuda.so.1";

/// `call!(cuFunction(arguments))` calls a function of the driver and returns a `Result`. It must be
/// used in an `unsafe` block, and the arguments must meet the requirements of that function.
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

/// The function pointer type of a driver function, as `cust` declares it.
pub(crate) trait Declaration {
    /// The same function pointer type, but returning an integer instead of `CUresult`.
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

    /// Returns the driver's function, with the type of the declaration that the closure returns.
    ///
    /// The closure is never called, so no code is generated for it, and the linker never sees the
    /// declaration that it names.
    ///
    /// # Safety
    ///
    /// The closure must return `cust`'s declaration of the function that this symbol names.
    #[inline]
    pub(crate) unsafe fn declared_as<D: Declaration>(
        &self,
        _: impl FnOnce() -> D,
    ) -> Result<D::Function, RuntimeError> {
        // SAFETY: the address is stored under a placeholder type, and is never called with that
        // type. It is converted to the real type below.
        let find = || unsafe { driver()?.function(self.name) };
        let address = self.address.get_or_init(find).as_ref().map_err(Clone::clone)?;
        // SAFETY: both types are function pointers, so they have the same size. The caller
        // guarantees that `D` has this function's parameters. The C function returns an enum, which
        // the ABI passes as it does a `u32`.
        Ok(unsafe { std::mem::transmute_copy(address) })
    }
}

fn driver() -> Result<&'static Library, RuntimeError> {
    static LIBRARY: LazyLock<Result<Library, RuntimeError>> =
        // SAFETY: opening a library runs its initialisers. The library of this name is NVIDIA's
        // driver or the toolkit's stub of it, and both are safe to load.
        LazyLock::new(|| unsafe { Library::open(Path::new(DRIVER)) });
    LIBRARY.as_ref().map_err(Clone::clone)
}

#[inline]
pub(crate) fn check(call: &str, code: u32) -> Result<(), RuntimeError> {
    if code == CUresult::CUDA_SUCCESS as u32 { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &str, code: u32) -> RuntimeError {
    // The toolkit's stub library returns no description, even for its own error code.
    let stub = (code == CUresult::CUDA_ERROR_STUB_LIBRARY as u32)
        .then_some("libcuda is a stub, not the driver");
    let text = describe(code);
    let text = text.as_deref().or(stub).unwrap_or("which has no description");
    RuntimeError::from_call(call, code.into(), text)
}

fn describe(code: u32) -> Option<String> {
    type Describe = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;

    let mut text = ptr::null();
    // SAFETY: `Describe` is the signature of `cuGetErrorString` in cuda.h, with the enums as the
    // integers that the ABI passes. The call leaves `text` null or points it to a static C string,
    // and it is read only if it is not null.
    unsafe {
        driver().ok()?.function::<Describe>("cuGetErrorString").ok()?(code, &mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}
