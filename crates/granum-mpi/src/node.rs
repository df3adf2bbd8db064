//! The node (machine) that a rank runs on: its devices, its processors, and whether its MPI is
//! GPU-aware.

use std::ffi::c_int;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, fs, thread};

use granum::ExecutionSpace;
use mpi::topology::{Communicator as _, SimpleCommunicator};
use mpi::traits::CommunicatorCollectives;

use crate::{Communicator, Error};

const GPU_AWARE: &str = "GRANUM_MPI_GPU_AWARE";

/// Open MPI's query for HIP support. A positive answer holds only for messages: Open MPI 5.0
/// computes reductions on the host processor, and copies only CUDA memory to the host beforehand.
const OPEN_MPI_ROCM: &str = "MPIX_Query_rocm_support";

/// The name of each execution space, with the functions by which Open MPI and MPICH report that
/// they accept its device memory.
const QUERIES: [(&str, &[&str]); 2] =
    [("Cuda", &["MPIX_Query_cuda_support"]), ("Hip", &[OPEN_MPI_ROCM, "MPIX_Query_hip_support"])];

pub(crate) struct Node {
    rank: usize,
    size: usize,
    /// The number of ranks that have the same CPU affinity mask as this rank, including this rank.
    rivals: usize,
    /// The value of `GRANUM_MPI_GPU_AWARE`, if the variable is set.
    is_gpu_aware: Option<bool>,
    /// The execution spaces whose device memory MPI reports that it accepts.
    aware_of: Vec<&'static str>,
    /// Whether the MPI library is a version of Open MPI that has the HIP query. Such a library
    /// cannot be trusted to reduce HIP memory.
    reduces_hip_on_host: bool,
}

impl Node {
    pub(crate) fn of(ranks: &SimpleCommunicator) -> Result<Self, Error> {
        let local = ranks.split_shared(ranks.rank());
        let own = BuildHasherDefault::<DefaultHasher>::new().hash_one(allowed_processors());
        let mut all = vec![0u64; local.size() as usize];
        local.all_gather_into(&own, &mut all[..]);

        let is_gpu_aware = match env::var_os(GPU_AWARE).filter(|value| !value.is_empty()) {
            None => None,
            Some(value) if value == "0" || value == "1" => Some(value == "1"),
            Some(value) => {
                return Err(Error::invalid(format!(
                    "{GPU_AWARE} is {value:?}, but must be 0 or 1"
                )));
            }
        };
        let aware = QUERIES.iter().filter(|(_, functions)| functions.iter().copied().any(says_yes));
        Ok(Self {
            rank: local.rank() as usize,
            size: all.len(),
            rivals: all.iter().filter(|other| **other == own).count(),
            is_gpu_aware,
            aware_of: aware.map(|(space, _)| *space).collect(),
            reduces_hip_on_host: answer(OPEN_MPI_ROCM).is_some(),
        })
    }
}

impl Communicator {
    /// The number of this rank among the ranks on the same machine, counted from 0.
    pub fn local_rank(&self) -> usize {
        self.node().rank
    }

    /// The number of ranks on this machine.
    pub fn local_size(&self) -> usize {
        self.node().size
    }

    /// Returns the default instance of the device that is assigned to this rank.
    ///
    /// The devices of a machine are assigned to its ranks round-robin, so ranks share a device only
    /// if there are more ranks than devices. [`ExecutionSpace::new`] chooses a device in the same
    /// way under the launchers that Granum recognises.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if the backend is unavailable or the device cannot be opened.
    pub fn device<E: ExecutionSpace>(&self) -> Result<E, Error> {
        Ok(E::on_device(self.local_rank() % E::devices()?.len())?)
    }

    /// Returns the number of host threads that this rank should use, for
    /// [`granum::Settings::num_threads`].
    ///
    /// The processors that this rank may run on are divided among the ranks that have the same
    /// affinity mask. The result is at least 1.
    pub fn threads(&self) -> usize {
        (thread::available_parallelism().map_or(1, usize::from) / self.node().rivals).max(1)
    }

    /// Whether MPI is given pointers to the device memory of `E`, rather than copies in host
    /// memory.
    ///
    /// For CUDA and HIP, the MPI library is queried. Setting `GRANUM_MPI_GPU_AWARE` to `0` or `1`
    /// overrides the result for all backends. In either case, an all-reduce with Open MPI stages
    /// HIP memory through the host.
    pub fn is_gpu_aware<E: ExecutionSpace>(&self) -> bool {
        let Node { is_gpu_aware, aware_of, .. } = self.node();
        is_gpu_aware.unwrap_or_else(|| aware_of.contains(&E::NAME))
    }

    /// Whether an all-reduce is given pointers to the device memory of `E`.
    pub(crate) fn reduces_device_memory<E: ExecutionSpace>(&self) -> bool {
        self.is_gpu_aware::<E>() && !(E::NAME == "Hip" && self.node().reduces_hip_on_host)
    }
}

/// Returns the CPU affinity mask of this process on Linux. On other systems it returns `None`, so
/// all ranks of a machine count as having the same mask.
fn allowed_processors() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find(|line| line.starts_with("Cpus_allowed:")).map(str::to_owned)
}

fn says_yes(function: &str) -> bool {
    answer(function) == Some(true)
}

/// Calls the query named `function`, or returns `None` if the MPI library lacks it. The queries are
/// extensions to the standard, so they are looked up at run time.
fn answer(function: &str) -> Option<bool> {
    cfg_select! {
        unix => {{
            let program = libloading::os::unix::Library::this();
            // Open MPI 4 reports whether it was built with CUDA support, even if that support is
            // turned off at run time. Its variable `opal_cuda_support` holds the actual state.
            //
            // SAFETY: the symbol must have the type that it is read as. It is a C `bool`, and it
            // does not change once MPI has been initialized, as it has been when a `Node` is
            // created.
            let is_off = unsafe { program.get::<*const bool>("opal_cuda_support").is_ok_and(|on| !**on) };
            if is_off && function.contains("cuda") {
                return Some(false);
            }
            // SAFETY: the symbol must have the type that it is called as. `function` is one of the
            // names in `QUERIES`, each of which takes no arguments and returns an `int`. MPI has
            // been initialized when a `Node` is created.
            unsafe { program.get::<unsafe extern "C" fn() -> c_int>(function).ok().map(|ask| ask() == 1) }
        }}
        _ => None,
    }
}
