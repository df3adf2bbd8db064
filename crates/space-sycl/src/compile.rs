//! Compiles kernels with the SYCL runtime's kernel compiler. The images hold machine code, so
//! loading an image needs no further compilation.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, slice};

use space_device::RuntimeError;

use crate::error::call;
use crate::runtime::{Device, SEARCH};

/// The runtime's message when it cannot load its compiler. The error code does not identify this
/// case, because it is the code of any invalid call.
const CANNOT_COMPILE: &str = "creation from source not supported";
const NO_COMPILER: &str =
    "install the runtime's libsycl-jit.so, or name a kernel pack in GRANUM_PACK";

type Hashing = BuildHasherDefault<DefaultHasher>;

const OPTIONS: [&CStr; 8] = [
    c"-w",
    // SYCL's defaults allow an error of a few units in the last place in `f32` division and square
    // root.
    c"-ffp-model=precise",
    c"-foffload-fp32-prec-div",
    c"-foffload-fp32-prec-sqrt",
    // The options above affect only the front end. `-Xs` passes the next option to the device's own
    // compiler.
    c"-Xs",
    c"-cl-fp32-correctly-rounded-divide-sqrt",
    // By default the runtime rejects a launch of 2^31 threads, which is Granum's largest grid.
    c"-fsycl-id-queries-range=size_t",
    // Without value names, translating a bit reversal to SPIR-V crashes the process.
    c"-fno-discard-value-names",
];

/// The environment variables that change how the runtime compiles a kernel.
const VARIABLES: [&str; 5] = [
    "SYCL_PROGRAM_COMPILE_OPTIONS",
    "SYCL_PROGRAM_APPEND_COMPILE_OPTIONS",
    "SYCL_PROGRAM_LINK_OPTIONS",
    "SYCL_PROGRAM_APPEND_LINK_OPTIONS",
    "CL_CONFIG_CPU_TARGET_ARCH",
];

/// Identifies the compiler for the kernel cache, by the [`target`], the runtime's build, the
/// options and the environment.
pub(crate) fn identity(device: &Device) -> String {
    let settings = VARIABLES.map(env::var_os);
    format!("{} {:?} {OPTIONS:?} {settings:?}", target(device), SEARCH.fingerprint())
}

/// Identifies the device and the driver that an image's machine code is for.
pub(crate) fn target(device: &Device) -> String {
    let names = device.names().join(", ");
    match instruction_sets(device) {
        // The list is hashed because it is too long to show in an error message.
        Some(sets) => format!("SYCL {names}, instruction sets {:x}", Hashing::new().hash_one(sets)),
        None => format!("SYCL {names}"),
    }
}

/// Returns the CPU's feature flags, or `None` for a GPU. The name does not identify a CPU, because
/// virtual machines report the same name for CPUs that cannot run each other's code.
fn instruction_sets(device: &Device) -> Option<String> {
    let listing = device.info.is_cpu.then(|| std::fs::read_to_string("/proc/cpuinfo"))?.ok()?;
    listing.lines().find(|line| line.starts_with("flags")).map(str::to_owned)
}

/// Compiles a translation unit to a SYCLBIN image. If the compiler fails, the error holds its log.
pub(crate) fn compile(device: &Device, source: &str) -> Result<Vec<u8>, RuntimeError> {
    /// Stores the compiled image in the vector at `image`.
    ///
    /// # Safety
    ///
    /// `image` must point to a `Vec<u8>` that nothing else is using, and `bytes` to `size` readable
    /// bytes.
    unsafe extern "C" fn receive(image: *mut c_void, bytes: *const c_char, size: usize) {
        if size != 0 {
            // SAFETY: the shim passes back the pointer to the local `image` below, which nothing
            // else uses during the call, together with `size` bytes that are valid until this
            // function returns.
            unsafe { *image.cast() = slice::from_raw_parts(bytes.cast::<u8>(), size).to_vec() };
        }
    }

    let source = CString::new(source).map_err(RuntimeError::new)?;
    let options = OPTIONS.map(CStr::as_ptr);
    let mut image = Vec::<u8>::new();
    // SAFETY: the source and the options are C strings that outlive the call, and the device lasts
    // as long as the program. The last argument points to a `Vec<u8>`, as `receive` requires.
    unsafe {
        call!(
            device.shim,
            sycl_compile(
                device.handle,
                source.as_ptr(),
                options.as_ptr(),
                options.len(),
                Some(receive),
                (&raw mut image).cast()
            )
        )
    }
    .map_err(|error| match error.to_string().contains(CANNOT_COMPILE) {
        true => error.with_advice(NO_COMPILER),
        false => error,
    })?;
    Ok(image)
}
