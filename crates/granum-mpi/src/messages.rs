//! Blocking point-to-point messages, each of which carries one View.

use std::ffi::c_int;

use granum::AccessibleFrom;
use granum::prelude::*;

use crate::{Communicator, Error, Exchange};

/// The MPI standard guarantees the tags up to 32,767, and this crate reserves one tag for itself.
const LARGEST_TAG: u16 = 32_766;

/// A message contains the elements of a View in row-major order (the last index varies fastest).
/// The sending and the receiving View may therefore differ in memory space, layout and strides. A
/// tag must be at most 32,766.
impl Communicator {
    /// Sends `view` to rank `to`, after the work that writes the View has finished. The call may
    /// block until the message is received.
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`] if `tag` exceeds 32,766.
    /// - [`Error::NoSuchRank`] if rank `to` does not exist.
    /// - [`Error::Granum`] if the View cannot be leased or copied to a buffer.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn send<E: ExecutionSpace, T: Element, const R: usize>(
        &self,
        exec: &E,
        view: &ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
        to: usize,
        tag: u16,
    ) -> Result<(), Error> {
        self.tagged(exec, tag)?.run(&[(to, view.clone())], &mut [], || ())
    }

    /// Waits for a message from rank `from`, and stores it in `view`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::MessageLength`] if the message is longer or shorter than the View, and
    /// otherwise the same errors as [`send`](Self::send).
    pub fn receive<E: ExecutionSpace, T: Element, const R: usize>(
        &self,
        exec: &E,
        view: &mut View<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
        from: usize,
        tag: u16,
    ) -> Result<(), Error> {
        self.tagged(exec, tag)?.run(&[], &mut [(from, view.clone())], || ())
    }

    /// Sends one View and receives another at the same time, as `MPI_Sendrecv` does, so that ranks
    /// in a ring do not deadlock.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] if the two Views overlap, and otherwise the same errors as
    /// [`send`](Self::send) and [`receive`](Self::receive).
    pub fn send_receive<E: ExecutionSpace, T: Element, const R: usize, M>(
        &self,
        exec: &E,
        (sent, to): (&ConstView<T, R, M>, usize),
        (received, from): (&mut View<T, R, M>, usize),
        tag: u16,
    ) -> Result<(), Error>
    where
        M: MemorySpace<Base: AccessibleFrom<E>>,
    {
        if sent.overlaps(received) {
            return Err(Error::invalid(format!(
                "{:?} cannot be sent and received at once",
                sent.label()
            )));
        }
        self.tagged(exec, tag)?.run(&[(to, sent.clone())], &mut [(from, received.clone())], || ())
    }

    fn tagged<E: ExecutionSpace, T: Element, const R: usize>(
        &self,
        exec: &E,
        tag: u16,
    ) -> Result<Exchange<T, R, E>, Error> {
        if tag > LARGEST_TAG {
            return Err(Error::invalid(format!("a tag is at most {LARGEST_TAG}, not {tag}")));
        }
        Ok(Exchange::with_tag(exec, self, c_int::from(tag) + 1))
    }
}
