//! Collective operations on ordinary host values, which ranks use to set up a problem and to agree
//! on failures.

use std::ffi::c_int;
use std::fmt::Display;
use std::ptr;

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
use granum::{Element, Min};
use mpi::ffi;

use crate::error::call;
use crate::transfers::{OWN_TAG, PIECE, Transfers};
use crate::{Communicator, Error};

impl Communicator {
    /// Waits until all ranks have called this method. This is a collective operation.
    ///
    /// # Errors
    ///
    /// Returns [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    /// [`Error::Call`] if MPI reports a failure.
    pub fn barrier(&self) -> Result<(), Error> {
        // SAFETY: `MPI_Barrier` needs a live communicator that this thread may use, which `handle`
        // checks.
        unsafe { call!(MPI_Barrier(self.handle()?)) }
    }

    /// Returns, on every rank, the value that rank `root` passes. This is a collective operation.
    ///
    /// # Errors
    ///
    /// - [`Error::NoSuchRank`] if `root` is not a rank of this communicator.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn broadcast<T: Element>(&self, mut value: T, root: usize) -> Result<T, Error> {
        self.broadcast_bytes(bytemuck::bytes_of_mut(&mut value), root)?;
        Ok(value)
    }

    /// Returns the value that each rank passes, in rank order. This is a collective operation.
    ///
    /// # Errors
    ///
    /// Returns [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    /// [`Error::Call`] if MPI reports a failure.
    pub fn all_gather<T: Element>(&self, own: T) -> Result<Vec<T>, Error> {
        let count = const {
            assert!(size_of::<T>() <= PIECE, "a gathered value is at most 1 GiB");
            size_of::<T>() as c_int
        };
        let mut all = vec![own; self.size()];
        let from = bytes_of(&own).as_ptr().cast();
        let to = all.as_mut_ptr().cast();
        // SAFETY: MPI reads `count` bytes at `from`, which is the size of `own`, and writes `count`
        // bytes for each rank at `to`, where `all` has one `T` for each rank. Any bit pattern is a
        // valid `Element`. `handle` checks that this thread may use the communicator.
        unsafe {
            call!(MPI_Allgather(
                from,
                count,
                ffi::RSMPI_UINT8_T,
                to,
                count,
                ffi::RSMPI_UINT8_T,
                self.handle()?
            ))?
        };
        Ok(all)
    }

    /// Sends `parts[k]` to rank `k`, and returns what each rank has sent to this rank, as
    /// `MPI_Alltoallv` does. This is a collective operation.
    ///
    /// The parts may have any lengths. No message is sent for an empty part.
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`] if the number of parts is not the number of ranks.
    /// - [`Error::MessageLength`] if the ranks use element types of different sizes.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn all_to_all<T: Element>(&self, parts: &[impl AsRef<[T]>]) -> Result<Vec<Vec<T>>, Error> {
        if parts.len() != self.size() {
            let found = parts.len();
            let size = self.size();
            return Err(Error::invalid(format!("there are {found} parts for {size} ranks")));
        }
        let parts: Vec<&[T]> = parts.iter().map(AsRef::as_ref).collect();
        let lengths: Vec<_> = parts.iter().map(|part| part.len() as u64).collect();
        let mut expected = vec![0u64; self.size()];
        let from = lengths.as_ptr().cast();
        let to = expected.as_mut_ptr().cast();
        // SAFETY: MPI reads one `u64` for each rank at `from`, and writes as many at `to`.
        // `lengths` and `expected` are distinct vectors of that length. `handle` checks that this
        // thread may use the communicator.
        unsafe {
            call!(MPI_Alltoall(
                from,
                1,
                ffi::RSMPI_UINT64_T,
                to,
                1,
                ffi::RSMPI_UINT64_T,
                self.handle()?
            ))?
        };

        let mut received: Vec<_> =
            expected.iter().map(|length| vec![T::zeroed(); *length as usize]).collect();
        let mut transfers = Transfers::new(self, OWN_TAG)?;
        for (rank, part) in received.iter_mut().enumerate().filter(|(_, part)| !part.is_empty()) {
            // SAFETY: `part` is host memory, which MPI can write. `received` is declared before
            // `transfers` and so outlives it, and nothing accesses the part until `transfers` has
            // finished or been dropped.
            unsafe { transfers.receive(ptr::from_mut(cast_slice_mut(part)), rank, "a part")? };
        }
        for (rank, part) in parts.iter().enumerate().filter(|(_, part)| !part.is_empty()) {
            // SAFETY: `part` is host memory, which MPI can read. It is immutably borrowed for the
            // whole call, so it cannot change while `transfers` exists.
            unsafe { transfers.send(ptr::from_ref(cast_slice(part)), rank)? };
        }
        transfers.finish()?;
        Ok(received)
    }

    /// Returns an error on all ranks if `result` is an error on any rank, and otherwise returns
    /// `result`. This is a collective operation.
    ///
    /// # Errors
    ///
    /// - A rank whose `result` is an error returns that error. The other ranks return
    ///   [`Error::Remote`] with the message of the lowest rank that failed.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn agree<T, F: Display + From<Error>>(&self, result: Result<T, F>) -> Result<T, F> {
        // The number of ranks means "no failure". `usize::MAX` would not work, because some
        // versions of MPICH compare unsigned integers as signed.
        let rank =
            self.all_reduce_value(if result.is_err() { self.rank() } else { self.size() }, Min)?;
        if rank == self.size() {
            return result;
        }
        let mut text =
            result.as_ref().err().map_or(Vec::new(), |error| format!("{error:#}").into());
        text.resize(self.broadcast(text.len(), rank)?, 0);
        self.broadcast_bytes(&mut text, rank)?;
        result?;
        Err(Error::Remote { rank, message: String::from_utf8_lossy(&text).into_owned() }.into())
    }

    fn broadcast_bytes(&self, bytes: &mut [u8], root: usize) -> Result<(), Error> {
        let handle = self.handle()?;
        let root = self.peer(root)?;
        bytes.chunks_mut(PIECE).try_for_each(|piece| {
            let data = piece.as_mut_ptr().cast();
            let count = piece.len() as c_int;
            // SAFETY: MPI reads or writes `count` bytes at `data`, which is exactly the mutably
            // borrowed `piece`. `handle` has checked that this thread may use the communicator.
            unsafe { call!(MPI_Bcast(data, count, ffi::RSMPI_UINT8_T, root, handle)) }
        })
    }
}
