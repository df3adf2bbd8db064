//! Nonblocking exchange of several messages, overlapped with other work.

use std::ffi::c_int;
use std::fmt;

use granum::AccessibleFrom;
use granum::prelude::*;

use crate::parcel::{Lender, Parcel};
use crate::transfers::{OWN_TAG, Transfers};
use crate::{Communicator, Error};

/// Sends some Views and receives others, while other work runs.
///
/// An exchange keeps its packing and staging buffers between calls, so reuse it for repeated
/// communication.
///
/// ```no_run
/// use granum::prelude::*;
/// use granum_mpi::{Communicator, Exchange};
///
/// // Each rank sends its number to the next rank in a ring.
/// let world = Communicator::world()?;
/// let exec = Threads::new()?;
/// let next = (world.rank() + 1) % world.size();
/// let previous = (world.rank() + world.size() - 1) % world.size();
/// let sent = exec.view_from_slice("sent", &[world.rank()])?;
/// let mut receives = [(previous, exec.new_view("received", 1)?)];
/// Exchange::new(&exec, &world).run(&[(next, sent.into())], &mut receives, || ())?;
/// assert_eq!(receives[0].1.to_vec()?, [previous]);
/// # Ok::<(), granum_mpi::Error>(())
/// ```
pub struct Exchange<T, const R: usize, E: ExecutionSpace> {
    exec: E,
    communicator: Communicator,
    tag: c_int,
    outgoing: Vec<Parcel<T, R, E>>,
    incoming: Vec<Parcel<T, R, E>>,
}

impl<T: Element, const R: usize, E: ExecutionSpace> Exchange<T, R, E> {
    /// Creates an exchange that packs and unpacks its messages on the instance `exec`.
    pub fn new(exec: &E, communicator: &Communicator) -> Self {
        Self::with_tag(exec, communicator, OWN_TAG)
    }

    pub(crate) fn with_tag(exec: &E, communicator: &Communicator, tag: c_int) -> Self {
        let exec = exec.clone();
        let communicator = communicator.clone();
        Self { exec, communicator, tag, outgoing: Vec::new(), incoming: Vec::new() }
    }

    /// Sends each View of `sends` to its rank, fills each View of `receives` from its rank, and
    /// calls `meanwhile` while the messages are in flight. Returns the result of `meanwhile`.
    ///
    /// Between two ranks, sends are matched with receives in the order in which they are listed.
    ///
    /// `meanwhile` must not write a View that is being sent, nor access a View that is being
    /// received. This method waits for the messages, but not for the kernels that `meanwhile`
    /// launches or for the copies that unpack messages into `receives`.
    ///
    /// # Errors
    ///
    /// - [`Error::NoSuchRank`] if a listed rank does not exist. Nothing has then been sent.
    /// - [`Error::MessageLength`] if a message is longer or shorter than the View that receives it.
    /// - [`Error::Granum`] if a buffer cannot be allocated or copied, or if a View cannot be
    ///   leased.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn run<M: MemorySpace<Base: AccessibleFrom<E>>, O>(
        &mut self,
        sends: &[(usize, ConstView<T, R, M>)],
        receives: &mut [(usize, View<T, R, M>)],
        meanwhile: impl FnOnce() -> O,
    ) -> Result<O, Error> {
        let Self { exec, communicator, tag, outgoing, incoming } = self;
        outgoing.resize_with(sends.len(), || Parcel::Direct);
        incoming.resize_with(receives.len(), || Parcel::Direct);
        for (parcel, (to, view)) in outgoing.iter_mut().zip(sends) {
            communicator.peer(*to)?;
            parcel.fit(exec, communicator, view, true, communicator.is_gpu_aware::<E>())?;
            parcel.pack(exec, view)?;
        }
        let mut sources = Vec::with_capacity(receives.len());
        for (parcel, (from, view)) in incoming.iter_mut().zip(&*receives) {
            communicator.peer(*from)?;
            parcel.fit(exec, communicator, view, true, communicator.is_gpu_aware::<E>())?;
            sources.push((*from, view.clone()));
        }

        let lender = Lender::new(exec)?;
        let read = outgoing.iter().zip(sends).map(|(parcel, (_, view))| lender.lend(parcel, view));
        let read: Vec<_> = read.collect::<Result<_>>()?;
        let written = incoming.iter_mut().zip(&mut *receives);
        let written = written.map(|(parcel, (_, view))| lender.lend_mut(parcel, view));
        let written: Vec<_> = written.collect::<Result<_>>()?;
        lender.settle(read.iter().chain(&written))?;

        let mut transfers = Transfers::new(communicator, *tag)?;
        for (loan, (from, view)) in written.iter().zip(&sources) {
            // SAFETY: `fit` chose memory that MPI can access, and `settle` has waited for earlier
            // work on it. The loan is a write lease, so any other access is rejected while it
            // lives, and it is declared before `transfers` and so outlives it.
            unsafe { transfers.receive(loan.bytes(), *from, view.label())? };
        }
        for (loan, (to, _)) in read.iter().zip(sends) {
            // SAFETY: `fit` chose memory that MPI can access, and `settle` has waited for the work
            // that writes it. The loan is a read lease, so any write is rejected while it lives,
            // and it is declared before `transfers` and so outlives it.
            unsafe { transfers.send(loan.bytes(), *to)? };
        }
        let output = meanwhile();
        transfers.finish()?;
        drop((read, written));

        for (parcel, (_, view)) in incoming.iter().zip(receives) {
            parcel.unpack(exec, view)?;
        }
        Ok(output)
    }
}

impl<T, const R: usize, E: ExecutionSpace> fmt::Debug for Exchange<T, R, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Exchange")
            .field("communicator", &self.communicator)
            .finish_non_exhaustive()
    }
}
