//! The job: the processes (MPI ranks) that a launcher such as `mpirun` has started together.
//! Without a launcher, the job is this process alone.

use std::cell::Cell;
use std::env;

use anyhow::{Error, Result};
#[cfg(feature = "mpi")]
use granum_mpi::Communicator;

use crate::{REFUSED, console};

/// The environment variables in which launchers put the number of ranks.
const SIZE_VARIABLES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];

/// This process's connection to the other ranks of its job, if there are any.
pub(crate) struct Job {
    /// The communicator of all ranks. It is `None` without a launcher, and MPI is then not started.
    #[cfg(feature = "mpi")]
    pub(crate) world: Option<Communicator>,
    /// Whether every rank is known to have the error that this rank is returning.
    is_failing_together: Cell<bool>,
}

impl Job {
    /// Notes that every rank has `error`, so that [`fail`](Self::fail) need not abort the job, and
    /// returns the error.
    pub(crate) fn known_to_all(&self, error: Error) -> Error {
        self.is_failing_together.set(true);
        error
    }

    /// Prints an error, and returns the exit status. If the other ranks do not know of the error,
    /// they may be waiting for this rank, so this method aborts the whole job and does not return.
    pub(crate) fn fail(&self, error: &Error) -> u8 {
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world.as_ref().filter(|world| world.size() > 1)
            && !self.is_failing_together.get()
        {
            console::note(format_args!("error: on rank {}: {error:#}", world.rank()));
            world.abort(REFUSED);
        }
        if self.is_first() {
            console::note(format_args!("error: {error:#}"));
        }
        REFUSED
    }
}

#[cfg(feature = "mpi")]
impl Job {
    pub(crate) fn start() -> Result<Self> {
        let is_launched =
            SIZE_VARIABLES.iter().chain(&["PMIX_RANK"]).any(|name| env::var_os(name).is_some());
        let world = is_launched.then(Communicator::world).transpose()?;
        Ok(Self { world, is_failing_together: Cell::new(false) })
    }

    /// Limits this rank's threads to its portion of the machine's processors, unless the user has
    /// set `KOKKOS_NUM_THREADS`.
    pub(crate) fn prepare_to_solve(&self) -> Result<()> {
        if let (Some(world), None) = (&self.world, env::var_os("KOKKOS_NUM_THREADS")) {
            granum::initialize(granum::Settings::new().num_threads(world.threads()))?;
        }
        Ok(())
    }

    /// Whether this process is rank 0, which alone reads files, prints and writes the solution.
    pub(crate) fn is_first(&self) -> bool {
        self.world.as_ref().is_none_or(|world| world.rank() == 0)
    }

    pub(crate) fn ranks(&self) -> usize {
        self.world.as_ref().map_or(1, Communicator::size)
    }

    /// Returns an error on every rank if `result` is an error on any rank. All ranks must call it.
    pub(crate) fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let Some(world) = &self.world else { return result };
        world.agree(result).map_err(|error| self.known_to_all(error))
    }

    /// Returns the maximum of `own` over all ranks. All ranks must call it.
    pub(crate) fn largest(&self, own: u64) -> Result<u64> {
        let Some(world) = &self.world else { return Ok(own) };
        Ok(world.all_reduce_value(own, granum::Max)?)
    }

    /// Returns four counts of what this rank has sent: messages, the bytes in those messages,
    /// all-reduces, and the bytes in those all-reduces.
    pub(crate) fn traffic(&self) -> [u64; 4] {
        let sent = self.world.as_ref().map(Communicator::traffic).unwrap_or_default();
        [sent.messages, sent.bytes, sent.reductions, sent.reduced_bytes]
    }
}

/// Without the `mpi` feature, the job has one rank, and the methods need no communication.
#[cfg(not(feature = "mpi"))]
impl Job {
    pub(crate) fn start() -> Result<Self> {
        Ok(Self { is_failing_together: Cell::new(false) })
    }

    pub(crate) fn prepare_to_solve(&self) -> Result<()> {
        let ranks =
            SIZE_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse::<usize>().ok());
        anyhow::ensure!(
            ranks.is_none_or(|ranks| ranks <= 1),
            "this program cannot share a solve among ranks: build it with `--features mpi`"
        );
        Ok(())
    }

    pub(crate) fn is_first(&self) -> bool {
        true
    }

    pub(crate) fn ranks(&self) -> usize {
        1
    }

    pub(crate) fn agree<T>(&self, result: Result<T>) -> Result<T> {
        result
    }

    pub(crate) fn largest(&self, own: u64) -> Result<u64> {
        Ok(own)
    }

    pub(crate) fn traffic(&self) -> [u64; 4] {
        [0; 4]
    }
}
