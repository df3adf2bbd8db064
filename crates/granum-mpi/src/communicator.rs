//! The communicator, and the initialization and finalization of MPI.

use std::ffi::c_int;
use std::mem::{ManuallyDrop, forget};
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::{fmt, process};

use mpi::environment::{Threading, Universe, is_finalized, threading_support};
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::{Communicator as _, SimpleCommunicator};
use mpi::traits::AsRaw;
use parking_lot::Mutex;

use crate::error::call;
use crate::node::Node;
use crate::{Error, Traffic};

/// The MPI environment, if this crate initialized it. MPI is finalized when the last communicator
/// is dropped.
static UNIVERSE: Mutex<Weak<Universe>> = Mutex::new(Weak::new());

/// A group of ranks that exchange messages. It wraps a duplicate of an MPI communicator, so its
/// messages never match those of other communicators. Clones share the duplicate.
///
/// Only the thread that created the communicator may communicate through it. On any other thread,
/// communication returns [`Error::WrongThread`]. All ranks must call the *collective* operations in
/// the same order.
///
/// ```no_run
/// use granum::prelude::*;
/// use granum_mpi::Communicator;
///
/// let world = Communicator::world()?;
/// let exec = Threads::new()?;
/// let mut counts = exec.view_from_slice("counts", &[1, world.rank()])?;
/// world.all_reduce(&exec, &mut counts, Sum)?;
/// assert_eq!(counts.to_vec()?[0], world.size());
/// # Ok::<(), granum_mpi::Error>(())
/// ```
#[derive(Clone)]
pub struct Communicator(Arc<Group>);

/// The state that the clones of a [`Communicator`] share.
struct Group {
    duplicate: ManuallyDrop<SimpleCommunicator>,
    universe: Option<Arc<Universe>>,
    thread: ThreadId,
    rank: usize,
    size: usize,
    node: Node,
    traffic: Mutex<Traffic>,
}

// SAFETY: the raw MPI handle is what keeps `Group` from being `Send`. The handle is passed to MPI
// only on `thread`: `Communicator::handle` rejects other threads, and on another thread `drop`
// leaks the communicator and the universe instead of freeing them.
unsafe impl Send for Group {}
// SAFETY: through a shared reference, the raw MPI handle is available only from
// `Communicator::handle`, which rejects every thread but `thread`. The other fields are immutable
// or behind a mutex.
unsafe impl Sync for Group {}

impl Communicator {
    /// Returns a communicator of all ranks of the job. This is a collective operation.
    ///
    /// If the program has not initialized MPI, this function does, and MPI is finalized when the
    /// last communicator is dropped. A communicator that is dropped during a panic leaves MPI
    /// running, so that the launcher ends the job.
    ///
    /// # Errors
    ///
    /// - [`Error::Finalized`] if MPI has already been finalized.
    /// - [`Error::WrongThread`] if another thread initialized MPI without `MPI_THREAD_MULTIPLE`.
    /// - [`Error::Invalid`] if `GRANUM_MPI_GPU_AWARE` is set to something other than `0` or `1`.
    /// - [`Error::Call`] if MPI reports a failure.
    pub fn world() -> Result<Self, Error> {
        let mut started = UNIVERSE.lock();
        let universe =
            mpi::initialize_with_threading(Threading::Funneled).map(|new| Arc::new(new.0));
        if let Some(universe) = &universe {
            *started = Arc::downgrade(universe);
        }
        drop(started);
        Self::duplicate(&SimpleCommunicator::world())
    }

    /// Duplicates a communicator of the `mpi` crate, as `MPI_Comm_dup` does. This is a collective
    /// operation.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] if MPI has not been initialized, and otherwise the same errors as
    /// [`world`](Self::world).
    pub fn duplicate(other: &SimpleCommunicator) -> Result<Self, Error> {
        if !mpi::environment::is_initialized() {
            return Err(Error::invalid("MPI has not started: use `Communicator::world`".into()));
        }
        if is_finalized() {
            return Err(Error::Finalized);
        }
        let mut is_main = 0;
        // SAFETY: any thread may call `MPI_Is_thread_main` while MPI is running, which the checks
        // above establish. `is_main` is a valid `int` to write.
        unsafe { call!(MPI_Is_thread_main(&mut is_main))? };
        if is_main == 0 && threading_support() != Threading::Multiple {
            return Err(Error::WrongThread);
        }
        let universe = UNIVERSE.lock().upgrade();
        let duplicate = other.duplicate();
        // SAFETY: the call needs a live communicator and a thread that may call MPI. `duplicate`
        // has just been created, and the thread has been checked.
        unsafe { call!(MPI_Comm_set_errhandler(duplicate.as_raw(), ffi::RSMPI_ERRORS_RETURN))? };
        Ok(Self(Arc::new(Group {
            universe,
            thread: thread::current().id(),
            rank: duplicate.rank() as usize,
            size: duplicate.size() as usize,
            node: Node::of(&duplicate)?,
            traffic: Mutex::default(),
            duplicate: ManuallyDrop::new(duplicate),
        })))
    }

    /// The rank of this process in the communicator, counted from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Returns counts of what this rank has sent through this communicator so far.
    pub fn traffic(&self) -> Traffic {
        *self.0.traffic.lock()
    }

    /// Terminates all ranks immediately, with the exit status `status`.
    ///
    /// Use this method after a failure that the other ranks do not know about, since they may be
    /// waiting for this rank. If the other ranks can be notified, use [`agree`](Self::agree)
    /// instead.
    pub fn abort(&self, status: u8) -> ! {
        if let Ok(handle) = self.handle() {
            // SAFETY: `MPI_Abort` needs a live communicator that this thread may use, which
            // `handle` has checked.
            unsafe { ffi::MPI_Abort(handle, status.into()) };
        }
        process::exit(status.into())
    }

    /// Returns the raw handle, after checking that this thread may use it and that MPI has not been
    /// finalized.
    pub(crate) fn handle(&self) -> Result<MPI_Comm, Error> {
        match () {
            () if thread::current().id() != self.0.thread => Err(Error::WrongThread),
            () if is_finalized() => Err(Error::Finalized),
            () => Ok(self.0.duplicate.as_raw()),
        }
    }

    /// Checks that `rank` exists, and converts it to MPI's integer type.
    pub(crate) fn peer(&self, rank: usize) -> Result<c_int, Error> {
        let size = self.size();
        if rank < size { Ok(rank as c_int) } else { Err(Error::NoSuchRank { rank, size }) }
    }

    pub(crate) fn node(&self) -> &Node {
        &self.0.node
    }

    /// Updates the traffic counts.
    pub(crate) fn count(&self, change: impl FnOnce(&mut Traffic)) {
        change(&mut self.0.traffic.lock());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // `MPI_Finalize` waits for all ranks, and after a panic the other ranks may be waiting for
        // this one.
        if thread::panicking() || thread::current().id() != self.thread || is_finalized() {
            return forget(self.universe.take());
        }
        // SAFETY: `duplicate` must not be used after it is dropped. This is the only place that
        // drops it, and the group itself is being dropped.
        unsafe { ManuallyDrop::drop(&mut self.duplicate) };
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Communicator")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
