//! libomptarget, started on first use, and the images that are registered with it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use parking_lot::{RwLock, RwLockReadGuard};
use space_device::{ENTRY_POINT, RuntimeError};

use crate::installation::{ADVICE, Installation, ask};
use crate::target::Target;
use crate::{images, selection};

type Result<T> = std::result::Result<T, RuntimeError>;

/// The entry point that [`OpenMpDialect`](crate::OpenMpDialect) describes.
pub(crate) type Kernel = unsafe extern "C" fn(*const u64, c_int, c_int, c_int);

/// The process's one libomptarget.
pub(crate) struct Runtime {
    /// For each of the backend's devices, its number in OpenMP, or why it has none.
    pub(crate) devices: Vec<Result<c_int>>,
    /// The number that stands for the host in a copy.
    pub(crate) host: c_int,
    state: RwLock<State>,
}

/// Its lock is held for writing while images load, which deadlocks beside any other call.
struct State {
    api: Api,
    open_devices: BTreeSet<c_int>,
    /// By image, since every open device gets each one, whichever asked for it.
    kernels: HashMap<Vec<u8>, Kernel>,
}

/// The functions of omp.h, and that of `zero.cpp`.
pub(crate) struct Api {
    pub(crate) allocate: unsafe extern "C" fn(usize, c_int) -> *mut u8,
    pub(crate) free: unsafe extern "C" fn(*mut u8, c_int),
    pub(crate) copy:
        unsafe extern "C" fn(*mut u8, *const u8, usize, usize, usize, c_int, c_int) -> c_int,
    pub(crate) zero: unsafe extern "C" fn(*mut c_void, usize, c_int, c_int),
}

impl Runtime {
    /// The first call starts it, for the sake of the backend's device of that index.
    pub(crate) fn get(device: usize) -> Result<&'static Self> {
        static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
        RUNTIME.get_or_init(|| Self::start(device)).as_ref().map_err(Clone::clone)
    }

    /// Calls into the runtime, while no image loads.
    pub(crate) fn call<R>(&self, calls: impl FnOnce(&Api) -> R) -> R {
        calls(&RwLockReadGuard::map(self.state.read(), |state| &state.api))
    }

    /// Makes one of [`devices`](Self::devices) ready for use.
    pub(crate) fn open_device(&self, device: c_int) {
        let mut state = self.state.write();
        state.open_devices.insert(device);
        // SAFETY: no byte is written. A region makes the device load every image that it lacks.
        unsafe { (state.api.zero)(ptr::null_mut(), 0, device, 1) };
        images::remove_plugin_files();
    }

    /// Loads a kernel on every open device, which the runtime would put off until their next use.
    ///
    /// # Safety
    ///
    /// The image is from this compiler, of source in the target's dialect.
    pub(crate) unsafe fn load(&self, image: &[u8]) -> Result<Kernel> {
        let mut state = self.state.write();
        if let Some(kernel) = state.kernels.get(image) {
            return Ok(*kernel);
        }
        // SAFETY: the image is the caller's promise, and the lock keeps other threads out.
        let kernel: Kernel = unsafe { images::open(image)?.function(ENTRY_POINT) }?;
        for &device in &state.open_devices {
            // SAFETY: with no groups, it reads no arguments and runs no item.
            unsafe { kernel(ptr::null(), device, 0, 1) };
        }
        images::remove_plugin_files();
        state.kernels.insert(image.to_vec(), kernel);
        Ok(kernel)
    }

    fn start(first: usize) -> Result<Self> {
        let Installation { library, target, first_image, .. } = Installation::get()?;
        // The runtime starts every device that it sees, with the first image that suits them.
        let register = || {
            // SAFETY: the image is our own, and nothing else of ours runs yet.
            let image = unsafe { images::open(first_image) }?;
            Ok((image, ask(library, "omp_get_num_devices")?))
        };
        let (image, devices) = match target {
            Target::Cpu => match register()? {
                (_, 0) => {
                    return Err(
                        RuntimeError::new("libomptarget has no x86-64 device").with_advice(ADVICE)
                    );
                }
                (image, count) => (image, (0..count).map(Ok).collect()),
            },
            Target::Nvidia { gpus, .. } => selection::start(gpus, first, register)?,
        };
        // SAFETY: the types are those of omp.h and `zero.cpp`.
        let api = unsafe {
            Api {
                allocate: library.function("omp_target_alloc")?,
                free: library.function("omp_target_free")?,
                copy: library.function("omp_target_memcpy")?,
                zero: image.function("granum_zero")?,
            }
        };
        let host = ask(library, "omp_get_initial_device")?;
        let state = State { api, open_devices: BTreeSet::new(), kernels: HashMap::new() };
        Ok(Self { devices, host, state: RwLock::new(state) })
    }
}
