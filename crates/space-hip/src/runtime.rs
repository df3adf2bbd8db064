//! Loads AMD's HIP runtime on first use and calls its functions. A failure becomes an error that
//! holds the runtime's code and description.
//!
//! Only types and constants come from `hip-runtime-sys`. Calling its functions would link the
//! runtime, and the program could then not start on a machine without ROCm.
//!
//! Results are read as integers. `hip-runtime-sys` declares `hipError_t` as a Rust enum of HIP 5's
//! codes, and receiving a newer code in that enum would be undefined behaviour.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use hip_runtime_sys::{
    hipDeviceProp_t, hipError_t, hipEvent_t, hipFunction_attribute, hipFunction_t, hipMemcpyKind,
    hipModule_t, hipStream_t,
};
use space_device::{RuntimeError, Search};

use crate::compile;

const SEARCH: Search<'static> = Search {
    variable: "GRANUM_HIP_RUNTIME",
    names: &["libamdhip64.so.7", "libamdhip64.so.6"],
    ..compile::SEARCH
};

/// Declares [`Runtime`], with an `unsafe` method for each listed function.
macro_rules! functions {
    ($($function:ident($($argument:ident: $type:ty),*);)*) => {
        /// The runtime's functions.
        #[allow(non_snake_case)]
        pub(crate) struct Runtime {
            error_text: unsafe extern "C" fn(c_uint) -> *const c_char,
            $($function: unsafe extern "C" fn($($type),*) -> c_uint,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Runtime {
            fn open() -> Result<Self, RuntimeError> {
                // SAFETY: the search accepts only the HIP runtime's file names, or the file that
                // the user names in `GRANUM_HIP_RUNTIME`. Each function gets its signature from
                // hip_runtime_api.h.
                unsafe {
                    let library = SEARCH.open()?;
                    Ok(Self {
                        error_text: library.function("hipGetErrorString")?,
                        $($function: library.function(stringify!($function))?,)*
                    })
                }
            }

            $(
                /// # Safety
                ///
                /// The arguments must meet the requirements of the HIP function of this name.
                #[inline]
                pub(crate) unsafe fn $function(&self, $($argument: $type),*) -> Result<(), RuntimeError> {
                    // SAFETY: the pointer has the function's real signature, and the caller
                    // guarantees that the arguments meet the function's requirements.
                    match unsafe { (self.$function)($($argument),*) } {
                        code if code == hipError_t::hipSuccess as c_uint => Ok(()),
                        code => Err(self.failure(stringify!($function), code)),
                    }
                }
            )*
        }
    };
}

functions! {
    hipGetDeviceCount(count: *mut c_int);
    // The bindings' `hipDeviceProp_t` has the older layout, which ROCm 6 still fills in through the
    // function with this suffix.
    hipGetDevicePropertiesR0000(properties: *mut hipDeviceProp_t, device: c_int);
    hipGetDevice(device: *mut c_int);
    hipSetDevice(device: c_int);
    hipDeviceSynchronize();

    hipMalloc(pointer: *mut *mut c_void, bytes: usize);
    hipMallocManaged(pointer: *mut *mut c_void, bytes: usize, flags: c_uint);
    hipHostMalloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint);
    hipFree(pointer: *mut c_void);
    hipHostFree(pointer: *mut c_void);
    hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: hipMemcpyKind, stream: hipStream_t);
    hipMemsetAsync(to: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t);

    hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint);
    hipStreamDestroy(stream: hipStream_t);
    hipStreamGetDevice(stream: hipStream_t, device: *mut c_int);
    hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint);
    hipStreamSynchronize(stream: hipStream_t);
    hipStreamQuery(stream: hipStream_t);
    hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint);
    hipEventRecord(event: hipEvent_t, stream: hipStream_t);
    hipEventElapsedTime(milliseconds: *mut f32, from: hipEvent_t, to: hipEvent_t);
    hipEventDestroy(event: hipEvent_t);

    hipStreamBeginCapture(stream: hipStream_t, mode: hip_runtime_sys::hipStreamCaptureMode);
    hipStreamEndCapture(stream: hipStream_t, graph: *mut *mut c_void);
    hipGraphInstantiateWithFlags(ready: *mut *mut c_void, graph: *mut c_void, flags: u64);
    hipGraphDestroy(graph: *mut c_void);
    hipGraphLaunch(ready: *mut c_void, stream: hipStream_t);
    hipGraphExecDestroy(ready: *mut c_void);

    hipModuleLoadData(module: *mut hipModule_t, image: *const c_void);
    hipModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char);
    hipModuleGetGlobal(address: *mut *mut c_void, bytes: *mut usize, module: hipModule_t, name: *const c_char);
    hipFuncGetAttribute(value: *mut c_int, attribute: hipFunction_attribute, function: hipFunction_t);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: *mut c_int, function: hipFunction_t, group_size: c_int, shared_bytes: usize
    );
    hipModuleLaunchKernel(
        function: hipFunction_t,
        groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
        size_x: c_uint, size_y: c_uint, size_z: c_uint,
        shared_bytes: c_uint, stream: hipStream_t, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}

impl Runtime {
    /// Returns the runtime, which the first call loads. The error lists the places that were
    /// searched and says what to install.
    pub(crate) fn get() -> Result<&'static Self, RuntimeError> {
        static RUNTIME: LazyLock<Result<Runtime, RuntimeError>> = LazyLock::new(Runtime::open);
        RUNTIME.as_ref().map_err(Clone::clone)
    }

    #[cold]
    fn failure(&self, call: &str, code: c_uint) -> RuntimeError {
        // SAFETY: `hipGetErrorString` accepts any code, and always returns a static C string.
        let text = unsafe { CStr::from_ptr((self.error_text)(code)) };
        RuntimeError::from_call(call, code.into(), text.to_string_lossy())
    }
}
