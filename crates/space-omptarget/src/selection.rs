//! Chooses the GPUs that libomptarget sees.
//!
//! When its first image is registered, libomptarget 19 starts a context on every GPU that the CUDA
//! driver lists, and it can add no GPU later. `CUDA_VISIBLE_DEVICES` is no way to limit that: it
//! hides GPUs from the whole process, and works only before the driver starts. So libomptarget is
//! given a [facade] of the driver, which lists only the chosen GPUs.

use std::cell::RefCell;
use std::env;
use std::ffi::c_int;
use std::sync::OnceLock;

use space_device::{Library, RuntimeError};

use crate::nvidia::{self, DRIVER, Gpu};
use crate::{facade, images};

type Result<T> = std::result::Result<T, RuntimeError>;

const VARIABLE: &str = "GRANUM_OMPTARGET_GPUS";
/// The name by which libomptarget opens the driver.
const UNVERSIONED_DRIVER: &str = "libcuda.so";

/// The variables in which MPI launchers report the number of ranks on this machine. Slurm's value
/// may have more text after the first number, as in `2(x3)`.
const LOCAL_SIZE: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "PMI_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// The real driver's `cuDeviceGetCount` and `cuDeviceGet`.
struct Listing {
    count: unsafe extern "C" fn(*mut c_int) -> c_int,
    get: unsafe extern "C" fn(*mut c_int, c_int) -> c_int,
}

static LISTING: OnceLock<Listing> = OnceLock::new();

thread_local! {
    /// The ordinals of the chosen GPUs while this thread is starting libomptarget, and otherwise
    /// empty. When it is empty, the facade passes on the real driver's answers.
    static SHOWN: RefCell<Vec<c_int>> = const { RefCell::new(Vec::new()) };
}

/// Starts the chosen GPUs, which include the one at index `first`, and then starts libomptarget by
/// calling `register`.
///
/// `register` returns the first image and the number of OpenMP devices. This function returns that
/// image, and for each GPU either its OpenMP device number or the reason why it is unavailable.
pub(crate) fn start(
    gpus: &[Gpu],
    first: usize,
    register: impl FnOnce() -> Result<(Library, c_int)>,
) -> Result<(Library, Vec<Result<c_int>>)> {
    let driver = nvidia::driver()?;
    let takes_one = takes_one(gpus.len())?;
    let start = |(index, gpu): (usize, &Gpu)| {
        if takes_one && index != first {
            let message = format!("this process has started OpenMP on device {first} alone");
            return Err(RuntimeError::new(message).with_advice(format!("set {VARIABLE} to all")));
        }
        gpu.start(&driver).map(|()| gpu.ordinal)
    };
    let ordinals: Vec<_> = gpus.iter().enumerate().map(start).collect();
    let shown: Vec<c_int> = ordinals.iter().flatten().copied().collect();
    if shown.is_empty() {
        return Err(ordinals[first].clone().expect_err("no GPU has started"));
    }

    let all = open_facade(&driver)?;
    SHOWN.set(shown.clone());
    let registered = register();
    SHOWN.take();
    let (image, count) = registered?;
    if count as usize == shown.len() {
        let number = |ordinal| shown.partition_point(|other| *other < ordinal) as c_int;
        return Ok((image, ordinals.into_iter().map(|ordinal| ordinal.map(number)).collect()));
    }
    // libomptarget has bypassed the facade and sees every GPU, because another part of the program
    // had already opened the driver as `libcuda.so`.
    if count == all {
        return Ok((image, ordinals));
    }
    Err(RuntimeError::new(format_args!(
        "libomptarget has {count} devices, but was shown {} GPUs; it needs its CUDA plugin",
        shown.len()
    )))
}

/// Whether the process uses only one GPU. By default it does if the machine has at least as many
/// ranks as GPUs.
fn takes_one(gpus: usize) -> Result<bool> {
    let ranks = LOCAL_SIZE.iter().find_map(|variable| {
        let value = env::var(variable).ok()?;
        value.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<usize>().ok()
    });
    match &*env::var_os(VARIABLE).unwrap_or_default().to_string_lossy() {
        "" => Ok(ranks.is_some_and(|ranks| ranks >= gpus)),
        "one" => Ok(true),
        "all" => Ok(false),
        other => Err(RuntimeError::new(format_args!(
            "{VARIABLE} is {other:?}, which is neither one nor all"
        ))),
    }
}

/// Loads the facade, and returns the number of GPUs that the real driver lists.
fn open_facade(driver: &Library) -> Result<c_int> {
    // SAFETY: the fields of `Listing` have the signatures that cuda.h declares for these names.
    let listing = unsafe {
        Listing {
            count: driver.function("cuDeviceGetCount")?,
            get: driver.function("cuDeviceGet")?,
        }
    };
    let mut all = 0;
    // SAFETY: `cuDeviceGetCount` writes one `int`, and `all` is a local of that type.
    unsafe { (LISTING.get_or_init(|| listing).count)(&mut all) };
    let functions = [
        ("cuDeviceGetCount", count_shown as *const () as usize),
        ("cuDeviceGet", get_shown as *const () as usize),
    ];
    // SAFETY: the facade has no code, so loading it runs no initialiser. libomptarget has not been
    // started, so no other thread of the backend is inside it.
    let facade = unsafe { images::open(&facade::image(UNVERSIONED_DRIVER, DRIVER, &functions)) }?;
    // SAFETY: the symbol's address is only compared, and never called or dereferenced.
    if unsafe { facade.function::<*const ()>(functions[0].0) }?.addr() != functions[0].1 {
        return Err(RuntimeError::new("the backend needs glibc 2.28 or later for NVIDIA GPUs"));
    }
    Ok(all)
}

fn listing() -> &'static Listing {
    LISTING.get().expect("it is set before the facade is loaded")
}

/// Applies `look` to the ordinals of the chosen GPUs. Returns `None` unless this thread is starting
/// libomptarget.
fn shown<T>(look: impl FnOnce(&[c_int]) -> T) -> Option<T> {
    let look = |shown: &RefCell<Vec<_>>| {
        let shown = shown.borrow();
        (!shown.is_empty()).then(|| look(&shown))
    };
    SHOWN.try_with(look).ok().flatten()
}

/// The facade's `cuDeviceGetCount`.
///
/// # Safety
///
/// `count` must be null, which the driver rejects, or valid for writing an `int`.
unsafe extern "C" fn count_shown(count: *mut c_int) -> c_int {
    // SAFETY: the caller guarantees that `count` is null or writable, which is what the real
    // function requires. It is written here only after that function has succeeded, so it is not
    // null.
    unsafe {
        let status = (listing().count)(count);
        if let (0, Some(chosen)) = (status, shown(<[_]>::len)) {
            *count = chosen as c_int;
        }
        status
    }
}

/// The facade's `cuDeviceGet`.
///
/// # Safety
///
/// `device` must be null, which the driver rejects, or valid for writing an `int`.
unsafe extern "C" fn get_shown(device: *mut c_int, ordinal: c_int) -> c_int {
    // An ordinal beyond the chosen GPUs becomes -1, which the driver rejects.
    let chosen = shown(|shown| shown.get(ordinal as usize).copied().unwrap_or(-1));
    // SAFETY: the caller guarantees that `device` is null or writable, which is what the real
    // function requires. The driver checks the ordinal.
    unsafe { (listing().get)(device, chosen.unwrap_or(ordinal)) }
}
