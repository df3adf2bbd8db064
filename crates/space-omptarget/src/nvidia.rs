//! What libomptarget needs for NVIDIA GPUs and does not tell: their properties, and a toolkit.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;

use space_device::{DeviceInfo, Library, RuntimeError};

use crate::compile::run;

type Result<T> = std::result::Result<T, RuntimeError>;

pub(crate) const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

const NEWEST_CAPABILITY: usize = 90;

// The numbers of cuda.h.
const ERROR_STUB_LIBRARY: c_int = 34;
const ERROR_NO_DEVICE: c_int = 100;
const MULTIPROCESSOR_COUNT: c_int = 16;
const MAX_THREADS_PER_MULTIPROCESSOR: c_int = 39;
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// The GPUs in the driver's order, which is libomptarget's, with their primary contexts started.
/// There are none without a driver.
pub(crate) fn gpus() -> Result<Vec<DeviceInfo>> {
    // SAFETY: the library of this name is the CUDA driver.
    let Ok(library) = (unsafe { Library::open(Path::new("libcuda.so.1")) }) else {
        return Ok(Vec::new());
    };
    // SAFETY: the types are those of cuda.h, and each call is given valid pointers.
    unsafe {
        let describe: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int =
            library.function("cuGetErrorString")?;
        let check = |call: &str, code: c_int| {
            let mut text = ptr::null();
            if code == 0 {
                return Ok(());
            }
            describe(code, &mut text);
            let text =
                if text.is_null() { c"which has no description" } else { CStr::from_ptr(text) };
            Err(RuntimeError::from_call(call, code.into(), text.to_string_lossy()))
        };
        macro_rules! call {
            ($name:literal($($argument:expr => $type:ty),*)) => {{
                let function: unsafe extern "C" fn($($type),*) -> c_int = library.function($name)?;
                check($name, function($($argument),*))
            }};
        }

        let absent = [ERROR_STUB_LIBRARY, ERROR_NO_DEVICE].map(|code| Some(code.into()));
        match call!("cuInit"(0 => u32)) {
            Err(error) if absent.contains(&error.code()) => return Ok(Vec::new()),
            other => other?,
        }
        let mut count = 0;
        call!("cuDeviceGetCount"(&mut count => *mut c_int))?;
        let gpu = |index| {
            let (mut device, mut name, mut memory) = (0, [0u8; 256], 0);
            call!("cuDeviceGet"(&mut device => *mut c_int, index => c_int))?;
            call!("cuDeviceGetName"(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int))?;
            call!("cuDeviceTotalMem_v2"(&mut memory => *mut usize, device => c_int))?;
            let attribute = |which| -> Result<usize> {
                let mut value = 0;
                call!("cuDeviceGetAttribute"(&mut value => *mut c_int, which => c_int, device => c_int))?;
                Ok(value as usize)
            };
            let capability =
                10 * attribute(COMPUTE_CAPABILITY_MAJOR)? + attribute(COMPUTE_CAPABILITY_MINOR)?;
            if capability > NEWEST_CAPABILITY {
                return Err(RuntimeError::new(format_args!(
                    "GPU {index} is sm_{capability}, and LLVM 19 ends at sm_{NEWEST_CAPABILITY}"
                )));
            }
            // libomptarget makes the waits of a context that it starts sleep, which slows each long
            // kernel by the time to wake, also those of CUDA. It leaves a live context as it is.
            call!("cuDevicePrimaryCtxRetain"(&mut ptr::null_mut() => *mut *mut c_void, device => c_int))?;
            let threads =
                attribute(MULTIPROCESSOR_COUNT)? * attribute(MAX_THREADS_PER_MULTIPROCESSOR)?;
            let name = CStr::from_bytes_until_nul(&name).map_err(RuntimeError::new)?;
            let mut info =
                DeviceInfo::new(name.to_string_lossy(), format!("sm_{capability}"), threads);
            info.memory = Some(memory);
            Ok(info)
        };
        (0..count).map(gpu).collect()
    }
}

/// The folder of the CUDA toolkit. libomptarget aborts if it cannot assemble an image for one of
/// `gpus`, so this makes sure of the `ptxas` that it will run.
pub(crate) fn toolkit(gpus: &[DeviceInfo]) -> Result<PathBuf> {
    const ADVICE: &str = "install the CUDA toolkit and put its bin folder on PATH";
    let missing = |what: &str| RuntimeError::new(what).with_advice(ADVICE);

    let ptxas = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join("ptxas"))
        .find(|program| program.is_file())
        .ok_or_else(|| missing("ptxas is not on PATH"))?;
    for gpu in gpus {
        run(&ptxas, Command::new(&ptxas).args(["--gpu-name", &gpu.architecture, "--version"]))?;
    }

    let beside = ptxas.canonicalize().ok().and_then(|file| Some(file.parent()?.parent()?.into()));
    let folders: Vec<PathBuf> = (["CUDA_PATH", "CUDA_HOME"].iter())
        .filter_map(|variable| std::path::absolute(env::var_os(variable)?).ok())
        .chain(beside)
        .chain(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from))
        .collect();
    let found = folders.iter().find(|folder| folder.join(LIBDEVICE).is_file());
    found.cloned().ok_or_else(|| missing(&format!("{LIBDEVICE} was not found (tried {folders:?})")))
}
