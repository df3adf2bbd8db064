//! Chooses the GPUs that libomptarget sees.
//!
//! libomptarget 19 starts a context on every GPU of the driver when its first image is registered,
//! and on none after that. `CUDA_VISIBLE_DEVICES` would hide the others from the whole process, and
//! only before the driver starts. So libomptarget gets a [facade](crate::facade) of the driver
//! instead, whose list of devices has only the chosen ones.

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

/// Where launchers put the number of ranks on a machine. Slurm's has more after the first number.
const LOCAL_SIZE: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "PMI_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// The driver's own `cuDeviceGetCount` and `cuDeviceGet`.
struct Listing {
    count: unsafe extern "C" fn(*mut c_int) -> c_int,
    get: unsafe extern "C" fn(*mut c_int, c_int) -> c_int,
}

static LISTING: OnceLock<Listing> = OnceLock::new();

thread_local! {
    /// The ordinals of the chosen GPUs, while this thread starts libomptarget. Any other caller of
    /// the facade gets the driver's own answers.
    static SHOWN: RefCell<Vec<c_int>> = const { RefCell::new(Vec::new()) };
}

/// Starts the chosen GPUs, among them that of index `first`, and then calls `register`, which gives
/// the first image and the number of OpenMP's devices. The result has that image, and for each GPU
/// its number in OpenMP or why it has none.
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
    // Another part of the program has opened the driver under libomptarget's name for it.
    if count == all {
        return Ok((image, ordinals));
    }
    Err(RuntimeError::new(format_args!(
        "libomptarget has {count} devices, but was shown {} GPUs; it needs its CUDA plugin",
        shown.len()
    )))
}

/// Whether the process uses one GPU alone. It does by default if each GPU has a rank of its own.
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

/// Loads the facade, and gives the number of all the driver's GPUs.
fn open_facade(driver: &Library) -> Result<c_int> {
    // SAFETY: the types are those of cuda.h.
    let listing = unsafe {
        Listing {
            count: driver.function("cuDeviceGetCount")?,
            get: driver.function("cuDeviceGet")?,
        }
    };
    let mut all = 0;
    // SAFETY: the pointer is valid.
    unsafe { (LISTING.get_or_init(|| listing).count)(&mut all) };
    let functions = [
        ("cuDeviceGetCount", count_shown as *const () as usize),
        ("cuDeviceGet", get_shown as *const () as usize),
    ];
    // SAFETY: the facade has no code, and libomptarget has not started.
    let facade = unsafe { images::open(&facade::image(UNVERSIONED_DRIVER, DRIVER, &functions)) }?;
    // SAFETY: the address is only compared.
    if unsafe { facade.function::<*const ()>(functions[0].0) }?.addr() != functions[0].1 {
        return Err(RuntimeError::new("the backend needs glibc 2.28 or later for NVIDIA GPUs"));
    }
    Ok(all)
}

fn listing() -> &'static Listing {
    LISTING.get().expect("it is set before the facade is loaded")
}

/// What `look` finds in the chosen GPUs, if this thread is starting libomptarget.
fn shown<T>(look: impl FnOnce(&[c_int]) -> T) -> Option<T> {
    let look = |shown: &RefCell<Vec<_>>| {
        let shown = shown.borrow();
        (!shown.is_empty()).then(|| look(&shown))
    };
    SHOWN.try_with(look).ok().flatten()
}

/// # Safety
///
/// As for `cuDeviceGetCount`.
unsafe extern "C" fn count_shown(count: *mut c_int) -> c_int {
    // SAFETY: the caller's promise is passed on, and the pointer is valid if the driver took it.
    unsafe {
        let status = (listing().count)(count);
        if let (0, Some(chosen)) = (status, shown(<[_]>::len)) {
            *count = chosen as c_int;
        }
        status
    }
}

/// # Safety
///
/// As for `cuDeviceGet`.
unsafe extern "C" fn get_shown(device: *mut c_int, ordinal: c_int) -> c_int {
    // The driver refuses a negative ordinal.
    let chosen = shown(|shown| shown.get(ordinal as usize).copied().unwrap_or(-1));
    // SAFETY: the caller's promise is passed on.
    unsafe { (listing().get)(device, chosen.unwrap_or(ordinal)) }
}
