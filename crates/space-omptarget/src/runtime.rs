//! Starts libomptarget on first use, and registers compiled images with it.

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

/// The running libomptarget, of which a process has one.
pub(crate) struct Runtime {
    /// For each of the backend's devices, its OpenMP device number, or why it is unavailable.
    pub(crate) devices: Vec<Result<c_int>>,
    /// The OpenMP device number that denotes the host in a copy.
    pub(crate) host: c_int,
    state: RwLock<State>,
}

/// The state behind the runtime's lock. Loading an image deadlocks if any other call into
/// libomptarget is in progress, so loads take the lock for writing and all other calls take it for
/// reading.
struct State {
    api: Api,
    open_devices: BTreeSet<c_int>,
    /// The loaded kernels, by image. Every open device loads every image, whichever device
    /// requested it.
    kernels: HashMap<Vec<u8>, Kernel>,
}

/// The functions from omp.h that the backend uses, and `granum_zero` from `zero.cpp`.
pub(crate) struct Api {
    pub(crate) allocate: unsafe extern "C" fn(usize, c_int) -> *mut u8,
    pub(crate) free: unsafe extern "C" fn(*mut u8, c_int),
    pub(crate) copy:
        unsafe extern "C" fn(*mut u8, *const u8, usize, usize, usize, c_int, c_int) -> c_int,
    pub(crate) zero: unsafe extern "C" fn(*mut c_void, usize, c_int, c_int),
}

impl Runtime {
    /// Returns the runtime. The first call starts it, and `device` is the index of the device that
    /// this call is about to open.
    pub(crate) fn get(device: usize) -> Result<&'static Self> {
        static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
        RUNTIME.get_or_init(|| Self::start(device)).as_ref().map_err(Clone::clone)
    }

    /// Runs `calls` into libomptarget, and keeps images from being loaded meanwhile.
    pub(crate) fn call<R>(&self, calls: impl FnOnce(&Api) -> R) -> R {
        calls(&RwLockReadGuard::map(self.state.read(), |state| &state.api))
    }

    /// Makes one of [`devices`](Self::devices) ready for use.
    pub(crate) fn open_device(&self, device: c_int) {
        let mut state = self.state.write();
        state.open_devices.insert(device);
        // SAFETY: the length is zero, so nothing is written through the null pointer. The call is
        // made only because running any region makes the device load the images that it lacks.
        unsafe { (state.api.zero)(ptr::null_mut(), 0, device, 1) };
        images::remove_plugin_files();
    }

    /// Loads a kernel on every open device. libomptarget would otherwise postpone that until each
    /// device's next use.
    ///
    /// # Safety
    ///
    /// The backend's clang must have compiled `image` for this target, from source in the target's
    /// dialect.
    pub(crate) unsafe fn load(&self, image: &[u8]) -> Result<Kernel> {
        let mut state = self.state.write();
        if let Some(kernel) = state.kernels.get(image) {
            return Ok(*kernel);
        }
        // SAFETY: the caller guarantees that the image is a kernel in the target's dialect, so it
        // is safe to load and its entry point has the type `Kernel`. The write lock keeps the
        // backend's other threads out of libomptarget.
        let kernel: Kernel = unsafe { images::open(image)?.function(ENTRY_POINT) }?;
        for &device in &state.open_devices {
            // SAFETY: with zero groups, the entry point does not read its null parameter and runs
            // no item.
            unsafe { kernel(ptr::null(), device, 0, 1) };
        }
        images::remove_plugin_files();
        state.kernels.insert(image.to_vec(), kernel);
        Ok(kernel)
    }

    fn start(first: usize) -> Result<Self> {
        let Installation { library, target, first_image, .. } = Installation::get()?;
        // Registering the first image makes libomptarget start every device that it sees and that
        // the image suits.
        let register = || {
            // SAFETY: the image is the compiled `zero.cpp`, which is safe to load. The backend's
            // other threads cannot call into the runtime until this function has returned it.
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
        // SAFETY: the fields of `Api` have the signatures that omp.h and `zero.cpp` declare for
        // these names.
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
