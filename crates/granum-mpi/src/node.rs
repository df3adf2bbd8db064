//! The machine that a rank is on: its devices, its processors, and what its MPI can reach.

use std::ffi::c_int;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, fs, thread};

use granum::ExecutionSpace;
use mpi::topology::{Communicator as _, SimpleCommunicator};
use mpi::traits::CommunicatorCollectives;

use crate::{Communicator, Error};

const GPU_AWARE: &str = "GRANUM_MPI_GPU_AWARE";

/// Open MPI's query for HIP. Its yes holds for messages, but Open MPI 5.0 reduces with the host's
/// processor, and copies only CUDA's memory to the host for that.
const OPEN_MPI_ROCM: &str = "MPIX_Query_rocm_support";

/// Each execution space, and the functions by which Open MPI and MPICH say that they take its memory.
const QUERIES: [(&str, &[&str]); 2] =
    [("Cuda", &["MPIX_Query_cuda_support"]), ("Hip", &[OPEN_MPI_ROCM, "MPIX_Query_hip_support"])];

pub(crate) struct Node {
    rank: usize,
    size: usize,
    /// The ranks that may run on the same processors as this one, which is among them.
    rivals: usize,
    /// What the variable says, if it is set.
    is_gpu_aware: Option<bool>,
    /// The execution spaces whose memory MPI says that it takes.
    aware_of: Vec<&'static str>,
    /// Whether MPI is an Open MPI that knows of HIP, and so cannot be trusted to reduce its memory.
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
    /// This rank's number among those on its machine.
    pub fn local_rank(&self) -> usize {
        self.node().rank
    }

    /// The number of ranks on this machine.
    pub fn local_size(&self) -> usize {
        self.node().size
    }

    /// The default instance of this rank's own device. Ranks share devices only if there are too few.
    ///
    /// [`ExecutionSpace::new`] picks the same way under the launchers that Granum knows.
    pub fn device<E: ExecutionSpace>(&self) -> Result<E, Error> {
        Ok(E::on_device(self.local_rank() % E::devices()?.len())?)
    }

    /// This rank's share of the processors that it may run on, for [`granum::Settings::num_threads`].
    pub fn threads(&self) -> usize {
        (thread::available_parallelism().map_or(1, usize::from) / self.node().rivals).max(1)
    }

    /// Whether MPI gets pointers to the device memory of `E`, rather than copies on the host.
    ///
    /// MPI is asked for CUDA and HIP. `GRANUM_MPI_GPU_AWARE`, as `0` or `1`, answers for all backends.
    /// Whatever the answer, Open MPI gets copies of HIP's memory for an all-reduce.
    pub fn is_gpu_aware<E: ExecutionSpace>(&self) -> bool {
        let Node { is_gpu_aware, aware_of, .. } = self.node();
        is_gpu_aware.unwrap_or_else(|| aware_of.contains(&E::NAME))
    }

    /// Whether an all-reduce gets such pointers too.
    pub(crate) fn reduces_device_memory<E: ExecutionSpace>(&self) -> bool {
        self.is_gpu_aware::<E>() && !(E::NAME == "Hip" && self.node().reduces_hip_on_host)
    }
}

/// Linux's list of them. Elsewhere, all ranks of a machine count as having the same.
fn allowed_processors() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find(|line| line.starts_with("Cpus_allowed:")).map(str::to_owned)
}

fn says_yes(function: &str) -> bool {
    answer(function) == Some(true)
}

/// The functions are extensions, which an MPI may lack.
fn answer(function: &str) -> Option<bool> {
    cfg_select! {
        unix => {{
            let program = libloading::os::unix::Library::this();
            // Open MPI 4 answers for its build, even where that support is turned off.
            // SAFETY: the symbol is a C `bool`, which is settled once MPI has started.
            let is_off = unsafe { program.get::<*const bool>("opal_cuda_support").is_ok_and(|on| !**on) };
            if is_off && function.contains("cuda") {
                return Some(false);
            }
            // SAFETY: each of the queries has this signature, and MPI has started.
            unsafe { program.get::<unsafe extern "C" fn() -> c_int>(function).ok().map(|ask| ask() == 1) }
        }}
        _ => None,
    }
}
