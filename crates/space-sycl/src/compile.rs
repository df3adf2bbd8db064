//! The runtime's kernel compiler. Its images hold machine code, so loading one compiles nothing.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, slice};

use space_device::RuntimeError;

use crate::error::call;
use crate::runtime::{Device, SEARCH};

/// What the runtime says if it cannot open its compiler. Its number is that of any invalid call.
const CANNOT_COMPILE: &str = "creation from source not supported";
const NO_COMPILER: &str =
    "install the runtime's libsycl-jit.so, or name a kernel pack in GRANUM_PACK";

type Hashing = BuildHasherDefault<DefaultHasher>;

const OPTIONS: [&CStr; 8] = [
    c"-w",
    // SYCL's defaults allow a few units of error in `f32` division and square root.
    c"-ffp-model=precise",
    c"-foffload-fp32-prec-div",
    c"-foffload-fp32-prec-sqrt",
    // Those reach only the front end. `-Xs` hands the next option to the device's own compiler.
    c"-Xs",
    c"-cl-fp32-correctly-rounded-divide-sqrt",
    // By default the runtime refuses a launch of 2^31 threads, which is the largest grid.
    c"-fsycl-id-queries-range=size_t",
    // Without names, the translation of a reversal of bits to SPIR-V kills the process.
    c"-fno-discard-value-names",
];

/// The variables by which the runtime changes a compilation.
const VARIABLES: [&str; 5] = [
    "SYCL_PROGRAM_COMPILE_OPTIONS",
    "SYCL_PROGRAM_APPEND_COMPILE_OPTIONS",
    "SYCL_PROGRAM_LINK_OPTIONS",
    "SYCL_PROGRAM_APPEND_LINK_OPTIONS",
    "CL_CONFIG_CPU_TARGET_ARCH",
];

/// The runtime's build, the options and the [`target`].
pub(crate) fn identity(device: &Device) -> String {
    let settings = VARIABLES.map(env::var_os);
    format!("{} {:?} {OPTIONS:?} {settings:?}", target(device), SEARCH.fingerprint())
}

/// The device and its driver, whose machine code an image holds.
pub(crate) fn target(device: &Device) -> String {
    let names = device.names().join(", ");
    match instruction_sets(device) {
        // The list is too long to be shown in an error.
        Some(sets) => format!("SYCL {names}, instruction sets {:x}", Hashing::new().hash_one(sets)),
        None => format!("SYCL {names}"),
    }
}

/// Virtual machines give one name to processors that cannot run each other's code.
fn instruction_sets(device: &Device) -> Option<String> {
    let listing = device.info.is_cpu.then(|| std::fs::read_to_string("/proc/cpuinfo"))?.ok()?;
    listing.lines().find(|line| line.starts_with("flags")).map(str::to_owned)
}

/// Compiles a translation unit to a SYCLBIN image. An error holds the compiler's log.
pub(crate) fn compile(device: &Device, source: &str) -> Result<Vec<u8>, RuntimeError> {
    unsafe extern "C" fn receive(image: *mut c_void, bytes: *const c_char, size: usize) {
        if size != 0 {
            // SAFETY: the shim passes the vector below, and bytes that are valid for this call.
            unsafe { *image.cast() = slice::from_raw_parts(bytes.cast::<u8>(), size).to_vec() };
        }
    }

    let source = CString::new(source).map_err(RuntimeError::new)?;
    let options = OPTIONS.map(CStr::as_ptr);
    let mut image = Vec::<u8>::new();
    // SAFETY: the strings and the vector outlive the call.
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
