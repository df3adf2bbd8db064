//! Loads the SYCL runtime on first use, and lists its devices.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use space_device::{DeviceInfo, RuntimeError, Search};
use sycl_sys::{Shim, sycl_device, sycl_device_info};

use crate::error::call;

pub(crate) const SEARCH: Search<'static> = Search {
    variable: "GRANUM_SYCL",
    names: &[sycl_sys::LIBRARY],
    root_variables: &["CMPLR_ROOT", "ONEAPI_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"],
    roots: &[sycl_sys::BUILD_ROOT, "/opt/intel/oneapi", "/usr/local"],
    folders: &["lib", "compiler/latest/lib"],
    advice: "install the SYCL runtime, which oneAPI 2026 and PyPI's intel-sycl-rt have",
};

const NO_DEVICE: &str = "SYCL found no device with unified shared memory; install a GPU's Level \
    Zero or OpenCL driver, or for the CPU install intel-opencl-rt and set OCL_ICD_FILENAMES to its \
    libintelocl.so. ONEAPI_DEVICE_SELECTOR can hide devices";

const RELAX_LIMIT: &str =
    "on an Intel GPU under Level Zero, UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS=1 lifts that limit";

/// A device, and the shim through which it is called.
pub(crate) struct Device {
    pub(crate) shim: &'static Shim,
    pub(crate) handle: *const sycl_device,
    pub(crate) info: sycl_device_info,
}

// SAFETY: the shim's devices and their strings are never freed, and are not tied to a thread.
unsafe impl Send for Device {}
// SAFETY: nothing modifies a device or its strings, and the shim allows calls from any thread.
unsafe impl Sync for Device {}

impl Device {
    /// Returns all devices, or an error if there is none. Devices that support `f64` come first,
    /// and GPUs precede the other devices within each of the two classes.
    pub(crate) fn all() -> Result<Vec<Self>, RuntimeError> {
        let mut devices = (0..Self::count()?).map(Self::get).collect::<Result<Vec<_>, _>>()?;
        devices.sort_by_key(|device| !device.info.has_fp64);
        Ok(devices)
    }

    fn count() -> Result<usize, RuntimeError> {
        let shim = shim()?;
        let mut count = 0;
        // SAFETY: `count` is a local for the shim to write to.
        unsafe { call!(shim, sycl_device_count(&mut count)) }
            .map_err(|error| error.with_advice(NO_DEVICE))?;
        if count == 0 { Err(RuntimeError::new(NO_DEVICE)) } else { Ok(count) }
    }

    fn get(index: usize) -> Result<Self, RuntimeError> {
        let shim = shim()?;
        let mut handle = ptr::null();
        let mut info = MaybeUninit::uninit();
        // SAFETY: `handle` and `info` are locals for the shim to write to. A call that succeeds
        // writes both, so `info` is initialised when it is read.
        unsafe {
            call!(shim, sycl_device_get(index, &mut handle, info.as_mut_ptr()))?;
            Ok(Self { shim, handle, info: info.assume_init() })
        }
    }

    pub(crate) fn describe(&self) -> DeviceInfo {
        let [name, platform, _, version] = self.names();
        let precision = if self.info.has_fp64 { "" } else { ", no f64" };
        let architecture = format!("{platform}, {version}{precision}");
        let mut info = DeviceInfo::new(name, architecture, self.concurrency());
        info.pinned_atomics = self.info.host_atomics;
        info.shared_atomics = self.info.shared_atomics;
        info.memory = (!self.info.is_cpu).then_some(self.info.memory);
        info
    }

    /// Adds the device's limit on the size of one allocation to `error`, if that limit is the
    /// likely cause. The limit is not checked before allocating, because the user may have lifted
    /// it.
    pub(crate) fn explain_allocation(&self, bytes: usize, error: RuntimeError) -> RuntimeError {
        let sycl_device_info { largest_allocation, memory, is_cpu, .. } = self.info;
        if bytes <= largest_allocation || bytes > memory {
            return error;
        }
        let error = error.with_advice(format_args!(
            "the device allows at most {largest_allocation} bytes in one allocation"
        ));
        if is_cpu { error } else { error.with_advice(RELAX_LIMIT) }
    }

    /// The number of items that the device runs at once. SYCL has no query for this, so for a GPU
    /// it is an estimate.
    pub(crate) fn concurrency(&self) -> usize {
        const THREADS_OF_A_GPU_UNIT: usize = 8;
        let sycl_device_info { is_cpu, compute_units, largest_sub_group, .. } = self.info;
        compute_units * if is_cpu { 1 } else { THREADS_OF_A_GPU_UNIT * largest_sub_group }
    }

    /// Returns the device's name, its platform's name, its driver's version and its own version.
    pub(crate) fn names(&self) -> [String; 4] {
        let sycl_device_info { name, platform, driver, version, .. } = self.info;
        [name, platform, driver, version].map(|text: *const c_char| {
            // SAFETY: each pointer is to a C string that the shim keeps for the rest of the
            // program.
            unsafe { CStr::from_ptr(text) }.to_string_lossy().trim().to_owned()
        })
    }
}

fn shim() -> Result<&'static Shim, RuntimeError> {
    static SHIM: OnceLock<Result<&Shim, RuntimeError>> = OnceLock::new();
    // SAFETY: the search accepts only the SYCL runtime's file name, or the file that the user names
    // in `GRANUM_SYCL`. That library is open before the shim is loaded, so the shim binds to it, as
    // `Shim::load` requires.
    let open = || unsafe {
        let library = SEARCH.open()?;
        Shim::load().map_err(|error| {
            RuntimeError::new(format_args!("cannot use {}: {error}", library.path().display()))
                .with_advice(SEARCH.advice)
        })
    };
    SHIM.get_or_init(open).clone()
}
