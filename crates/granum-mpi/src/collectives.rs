//! Collectives on the host's own values, with which ranks set a problem up and agree on failures.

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
    /// Waits for all ranks. Collective.
    pub fn barrier(&self) -> Result<(), Error> {
        // SAFETY: the handle is live, and this thread may use it.
        unsafe { call!(MPI_Barrier(self.handle()?)) }
    }

    /// The value that rank `root` passes. Collective.
    pub fn broadcast<T: Element>(&self, mut value: T, root: usize) -> Result<T, Error> {
        self.broadcast_bytes(bytemuck::bytes_of_mut(&mut value), root)?;
        Ok(value)
    }

    /// The value of each rank, in their order. Collective.
    pub fn all_gather<T: Element>(&self, own: T) -> Result<Vec<T>, Error> {
        let count = const {
            assert!(size_of::<T>() <= PIECE, "a gathered value is at most 1 GiB");
            size_of::<T>() as c_int
        };
        let mut all = vec![own; self.size()];
        let from = bytes_of(&own).as_ptr().cast();
        let to = all.as_mut_ptr().cast();
        // SAFETY: there is room for one value of each rank, and any bytes make one.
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

    /// Sends `parts[k]` to rank `k`, and gives what each rank has sent to this one. Parts may have
    /// any lengths, and empty ones cost no message. Collective.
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
        // SAFETY: both have one number for each rank.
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
            // SAFETY: the vector outlives `transfers`, and is not touched before it is finished.
            unsafe { transfers.receive(ptr::from_mut(cast_slice_mut(part)), rank, "a part")? };
        }
        for (rank, part) in parts.iter().enumerate().filter(|(_, part)| !part.is_empty()) {
            // SAFETY: the borrow outlives `transfers`.
            unsafe { transfers.send(ptr::from_ref(cast_slice(part)), rank)? };
        }
        transfers.finish()?;
        Ok(received)
    }

    /// Fails on all ranks if `result` is an error on any. Collective.
    ///
    /// A rank that has an error keeps it. The others get an [`Error::Remote`] with the message of
    /// the first such rank.
    pub fn agree<T, F: Display + From<Error>>(&self, result: Result<T, F>) -> Result<T, F> {
        // Some MPICHs compare unsigned numbers as signed, so no large number stands for none.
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
            // SAFETY: the piece has that many bytes.
            unsafe { call!(MPI_Bcast(data, count, ffi::RSMPI_UINT8_T, root, handle)) }
        })
    }
}
