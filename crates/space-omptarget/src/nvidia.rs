//! Lists the NVIDIA GPUs and their properties, which libomptarget does not report, and finds the
//! CUDA toolkit that it needs.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;

use space_device::{DeviceInfo, Library, RuntimeError};

use crate::compile::run;

type Result<T> = std::result::Result<T, RuntimeError>;

pub(crate) const DRIVER: &str = "libcuda.so.1";
pub(crate) const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

/// The newest compute capability that LLVM 19 supports.
const NEWEST_CAPABILITY: usize = 90;

// Constants from cuda.h.
const ERROR_STUB_LIBRARY: c_int = 34;
const ERROR_NO_DEVICE: c_int = 100;
const MULTIPROCESSOR_COUNT: c_int = 16;
const MAX_THREADS_PER_MULTIPROCESSOR: c_int = 39;
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

const ADVICE: &str = "install the CUDA toolkit and put its bin folder on PATH";

/// One of the CUDA driver's devices.
pub(crate) struct Gpu {
    /// The GPU's index in the driver's list of devices.
    pub(crate) ordinal: c_int,
    /// The driver's `CUdevice`.
    pub(crate) handle: c_int,
    pub(crate) capability: usize,
    pub(crate) info: DeviceInfo,
}

/// Calls a function of the CUDA driver by name, with each argument written as `value => type`. It
/// must be used in an `unsafe` block, and the types must match the function's signature.
macro_rules! call {
    ($driver:expr, $name:literal($($argument:expr => $type:ty),*)) => {{
        let function: unsafe extern "C" fn($($type),*) -> c_int = $driver.function($name)?;
        check($driver, $name, function($($argument),*))
    }};
}

pub(crate) fn driver() -> Result<Library> {
    // SAFETY: opening a library runs its initialisers. The library of this name is NVIDIA's driver
    // or the toolkit's stub of it, and both are safe to load.
    unsafe { Library::open(Path::new(DRIVER)) }
}

fn check(driver: &Library, call: &str, code: c_int) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let mut text = ptr::null();
    // SAFETY: the signature is that of `cuGetErrorString` in cuda.h. The call leaves `text` null or
    // points it to a static C string, and it is read only if it is not null.
    let text = unsafe {
        let describe: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int =
            driver.function("cuGetErrorString")?;
        describe(code, &mut text);
        if text.is_null() { c"which has no description" } else { CStr::from_ptr(text) }
    };
    Err(RuntimeError::from_call(call, code.into(), text.to_string_lossy()))
}

/// Lists the GPUs in the driver's order, without creating a context. The list is empty if there is
/// no driver.
pub(crate) fn gpus() -> Result<Vec<Gpu>> {
    let Ok(driver) = &driver() else {
        return Ok(Vec::new());
    };
    let absent = [ERROR_STUB_LIBRARY, ERROR_NO_DEVICE].map(|code| Some(code.into()));
    let mut count = 0;
    // SAFETY: both signatures are those in cuda.h, and `count` is a local for the driver to write
    // to.
    unsafe {
        match call!(driver, "cuInit"(0 => u32)) {
            Err(error) if absent.contains(&error.code()) => return Ok(Vec::new()),
            other => other?,
        }
        call!(driver, "cuDeviceGetCount"(&mut count => *mut c_int))?;
    }
    (0..count).map(|ordinal| Gpu::new(driver, ordinal)).collect()
}

impl Gpu {
    fn new(driver: &Library, ordinal: c_int) -> Result<Self> {
        let mut handle = 0;
        let mut name = [0u8; 256];
        let mut memory = 0;
        // SAFETY: the signatures are those in cuda.h, and each pointer is to a local for the driver
        // to write to. The driver writes at most 255 of the 256 bytes of `name`.
        unsafe {
            call!(driver, "cuDeviceGet"(&mut handle => *mut c_int, ordinal => c_int))?;
            call!(driver, "cuDeviceGetName"(name.as_mut_ptr() => *mut u8, 255 => c_int, handle => c_int))?;
            call!(driver, "cuDeviceTotalMem_v2"(&mut memory => *mut usize, handle => c_int))?;
        }
        let attribute = |which| -> Result<usize> {
            let mut value = 0;
            // SAFETY: the signature is that in cuda.h, and `value` is a local for the driver to
            // write to.
            unsafe {
                call!(driver, "cuDeviceGetAttribute"(&mut value => *mut c_int, which => c_int, handle => c_int))?;
            }
            Ok(value as usize)
        };
        let capability =
            10 * attribute(COMPUTE_CAPABILITY_MAJOR)? + attribute(COMPUTE_CAPABILITY_MINOR)?;
        let threads = attribute(MULTIPROCESSOR_COUNT)? * attribute(MAX_THREADS_PER_MULTIPROCESSOR)?;
        let name = CStr::from_bytes_until_nul(&name).map_err(RuntimeError::new)?;
        let mut info = DeviceInfo::new(name.to_string_lossy(), format!("sm_{capability}"), threads);
        info.memory = Some(memory);
        Ok(Self { ordinal, handle, capability, info })
    }

    /// Starts the GPU's primary context before libomptarget does.
    ///
    /// If libomptarget starts the context, it configures host threads to sleep while they wait. The
    /// time to wake up then delays every long kernel, including those of the CUDA backend.
    /// libomptarget does not reconfigure a context that is already active.
    pub(crate) fn start(&self, driver: &Library) -> Result<()> {
        let mut context = ptr::null_mut();
        // SAFETY: the signature is that in cuda.h, `context` is a local for the driver to write to,
        // and the handle came from the driver.
        unsafe {
            call!(driver, "cuDevicePrimaryCtxRetain"(&mut context => *mut *mut c_void, self.handle => c_int))
        }
    }

    /// Checks that LLVM and `ptxas` support this GPU. libomptarget aborts if it cannot assemble an
    /// image, so this queries the same `ptxas` in advance.
    fn require_support(&self, ptxas: &Path) -> Result<()> {
        let Self { ordinal, capability, info, .. } = self;
        if *capability > NEWEST_CAPABILITY {
            return Err(RuntimeError::new(format_args!(
                "GPU {ordinal} is sm_{capability}, and LLVM 19 ends at sm_{NEWEST_CAPABILITY}"
            )));
        }
        run(ptxas, Command::new(ptxas).args(["--gpu-name", &info.architecture, "--version"]))
            .map_err(|error| {
                RuntimeError::new(format_args!("GPU {ordinal} is sm_{capability}, and {error}"))
            })
    }
}

/// Returns the GPUs that LLVM and `ptxas` support, and warns about each of the others. If none is
/// supported, the error says why the first one is not.
pub(crate) fn usable(mut gpus: Vec<Gpu>, ptxas: &Path) -> Result<Vec<Gpu>> {
    let mut refusals = Vec::new();
    gpus.retain(|gpu| gpu.require_support(ptxas).map_err(|error| refusals.push(error)).is_ok());
    if gpus.is_empty() && !refusals.is_empty() {
        return Err(refusals.swap_remove(0));
    }
    for refusal in refusals {
        space_device::warn(format_args!("OpenMpTarget leaves a GPU out: {refusal}"));
    }
    Ok(gpus)
}

/// Finds `ptxas` on `PATH`. It is the assembler that libomptarget runs.
pub(crate) fn ptxas() -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join("ptxas"))
        .find(|program| program.is_file())
        .ok_or_else(|| RuntimeError::new("ptxas is not on PATH").with_advice(ADVICE))
}

/// Finds the folder of a CUDA toolkit that contains libdevice, NVIDIA's math library.
pub(crate) fn toolkit(ptxas: &Path) -> Result<PathBuf> {
    let beside = ptxas.canonicalize().ok().and_then(|file| Some(file.parent()?.parent()?.into()));
    let folders: Vec<PathBuf> = (["CUDA_PATH", "CUDA_HOME"].iter())
        .filter_map(|variable| std::path::absolute(env::var_os(variable)?).ok())
        .chain(beside)
        .chain(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from))
        .collect();
    let found = folders.iter().find(|folder| folder.join(LIBDEVICE).is_file());
    found.cloned().ok_or_else(|| {
        RuntimeError::new(format_args!("{LIBDEVICE} was not found (tried {folders:?})"))
            .with_advice(ADVICE)
    })
}
