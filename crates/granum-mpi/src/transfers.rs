//! Nonblocking sends and receives of raw bytes.

use std::ffi::c_int;
use std::mem::{MaybeUninit, take};
use std::ops::Range;

use mpi::ffi::{self, MPI_Comm, MPI_Request, MPI_Status};

use crate::error::{call, check};
use crate::{Communicator, Error};

/// The most bytes that one MPI call transfers. MPI counts are C `int`s, so larger buffers are split
/// into pieces of this size.
pub(crate) const PIECE: usize = 1 << 30;

/// The tag of this crate's internal messages. A user's tag is incremented by one, so that it never
/// collides with this tag.
pub(crate) const OWN_TAG: c_int = 0;

/// A set of sends and receives that are in flight. Dropping the set waits for them to complete.
pub(crate) struct Transfers<'a> {
    communicator: &'a Communicator,
    handle: MPI_Comm,
    tag: c_int,
    sends: Vec<MPI_Request>,
    receives: Vec<Receive<'a>>,
}

struct Receive<'a> {
    request: MPI_Request,
    label: &'a str,
    from: usize,
    bytes: usize,
    /// Whether this receive is for a later piece of the same message as the previous receive.
    continues: bool,
}

impl<'a> Transfers<'a> {
    pub(crate) fn new(communicator: &'a Communicator, tag: c_int) -> Result<Self, Error> {
        let handle = communicator.handle()?;
        Ok(Self { communicator, handle, tag, sends: Vec::new(), receives: Vec::new() })
    }

    /// Starts sending `data` to rank `to`.
    ///
    /// # Safety
    ///
    /// MPI must be able to read `data`, which must stay allocated and unchanged until `self` has
    /// finished or been dropped.
    pub(crate) unsafe fn send(&mut self, data: *const [u8], to: usize) -> Result<(), Error> {
        let to = self.communicator.peer(to)?;
        let handle = self.handle;
        let tag = self.tag;
        for piece in pieces(data.len()) {
            let start = data.cast::<u8>().wrapping_add(piece.start);
            let count = piece.len() as c_int;
            let mut request = MaybeUninit::uninit();
            // SAFETY: the piece is within `data`, which the caller guarantees to be readable and
            // unchanged until the request is waited for. `new` checked that this thread may use
            // `handle`. A successful `MPI_Isend` initializes `request`.
            unsafe {
                call!(MPI_Isend(
                    start.cast(),
                    count,
                    ffi::RSMPI_UINT8_T,
                    to,
                    tag,
                    handle,
                    request.as_mut_ptr()
                ))?;
                self.sends.push(request.assume_init());
            }
            self.communicator.count(|traffic| {
                traffic.messages += 1;
                traffic.bytes += piece.len() as u64;
            });
        }
        Ok(())
    }

    /// Starts receiving `data` from rank `from`. `label` names the destination in errors.
    ///
    /// # Safety
    ///
    /// MPI must be able to write `data`, which must stay allocated. Nothing else may access it
    /// until `self` has finished or been dropped.
    pub(crate) unsafe fn receive(
        &mut self,
        data: *mut [u8],
        from: usize,
        label: &'a str,
    ) -> Result<(), Error> {
        let peer = self.communicator.peer(from)?;
        let handle = self.handle;
        let tag = self.tag;
        for piece in pieces(data.len()) {
            let start = data.cast::<u8>().wrapping_add(piece.start);
            let bytes = piece.len();
            let mut request = MaybeUninit::uninit();
            // SAFETY: the piece is within `data`, which the caller guarantees to be writable and
            // otherwise unused until the request is waited for. `new` checked that this thread may
            // use `handle`. A successful `MPI_Irecv` initializes `request`.
            unsafe {
                call!(MPI_Irecv(
                    start.cast(),
                    bytes as c_int,
                    ffi::RSMPI_UINT8_T,
                    peer,
                    tag,
                    handle,
                    request.as_mut_ptr()
                ))?;
                let request = request.assume_init();
                let continues = piece.start > 0;
                self.receives.push(Receive { request, label, from, bytes, continues });
            }
        }
        Ok(())
    }

    /// Waits for all sends and receives, and returns the first error.
    pub(crate) fn finish(mut self) -> Result<(), Error> {
        self.wait()
    }

    fn wait(&mut self) -> Result<(), Error> {
        let sends = take(&mut self.sends);
        let receives = take(&mut self.receives);
        self.communicator.handle()?;
        let mut outcome = Ok(());
        let mut ended = false;
        for mut receive in receives {
            // If a message was too short, its later pieces never arrive, so their receives are
            // cancelled.
            ended &= receive.continues;
            if ended {
                // SAFETY: `MPI_Cancel` needs an active request. This request comes from `MPI_Irecv`
                // and has not been waited for.
                unsafe { ffi::MPI_Cancel(&mut receive.request) };
            }
            outcome = outcome.and(receive.wait().inspect_err(|_| ended = true));
        }
        for mut request in sends {
            // SAFETY: `MPI_Wait` needs a valid request. This request comes from `MPI_Isend`, and is
            // waited for only once because it was taken out of `self.sends`.
            outcome =
                outcome.and(unsafe { call!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE)) });
        }
        outcome
    }
}

impl Drop for Transfers<'_> {
    fn drop(&mut self) {
        // Requests remain only during an early return or a panic. A failure is then already being
        // reported, so a further error is ignored.
        if !self.sends.is_empty() || !self.receives.is_empty() {
            let _ = self.wait();
        }
    }
}

impl Receive<'_> {
    fn wait(mut self) -> Result<(), Error> {
        let mut status = MaybeUninit::<MPI_Status>::zeroed();
        let mut class = 0;
        let mut count = 0;
        // SAFETY: `MPI_Wait` needs a valid request. This request comes from `MPI_Irecv`, and is
        // waited for only once because this method consumes `self`. The wait fills in `status`
        // before `MPI_Get_count` reads it, and the other pointers are to local integers.
        let is_longer = unsafe {
            let code = ffi::MPI_Wait(&mut self.request, status.as_mut_ptr());
            ffi::MPI_Error_class(code, &mut class);
            let is_longer = class == ffi::MPI_ERR_TRUNCATE as c_int;
            if !is_longer {
                check("MPI_Wait", code)?;
                call!(MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut count))?;
            }
            is_longer
        };
        if is_longer || count as usize != self.bytes {
            return Err(Error::MessageLength {
                view: self.label.to_owned(),
                from: self.from,
                is_longer,
            });
        }
        Ok(())
    }
}

/// Splits a message into pieces. The last piece is always shorter than [`PIECE`], and may be empty.
/// If the sender and the receiver disagree on the length, some piece therefore has the wrong
/// length, and the mismatch is detected.
fn pieces(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    (0..=bytes).step_by(PIECE).map(move |start| start..bytes.min(start + PIECE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fit_an_int_and_end_with_a_short_one() {
        let lengths = |bytes| pieces(bytes).map(|piece| piece.len()).collect::<Vec<_>>();
        assert_eq!(lengths(0), [0]);
        assert_eq!(lengths(1 << 30), [1 << 30, 0]);
        assert_eq!(lengths((1 << 31) + 5), [1 << 30, 1 << 30, 5]);
    }
}
