//! Several messages that travel at once, while other work runs.

use std::ffi::c_int;
use std::fmt;

use granum::AccessibleFrom;
use granum::prelude::*;

use crate::parcel::{Lender, Parcel};
use crate::transfers::{OWN_TAG, Transfers};
use crate::{Communicator, Error};

/// Sends some Views and receives others. It keeps the copies that this needs for the next time.
pub struct Exchange<T, const R: usize, E: ExecutionSpace> {
    exec: E,
    communicator: Communicator,
    tag: c_int,
    outgoing: Vec<Parcel<T, R, E>>,
    incoming: Vec<Parcel<T, R, E>>,
}

impl<T: Element, const R: usize, E: ExecutionSpace> Exchange<T, R, E> {
    /// An exchange whose copies are ordered on `exec`.
    pub fn new(exec: &E, communicator: &Communicator) -> Self {
        Self::with_tag(exec, communicator, OWN_TAG)
    }

    pub(crate) fn with_tag(exec: &E, communicator: &Communicator, tag: c_int) -> Self {
        let exec = exec.clone();
        let communicator = communicator.clone();
        Self { exec, communicator, tag, outgoing: Vec::new(), incoming: Vec::new() }
    }

    /// Sends each of `sends` to its rank, fills each of `receives` from its rank, and calls
    /// `meanwhile` as the messages travel. Between two ranks, sends meet receives in their order.
    ///
    /// `meanwhile` must not write what is sent, nor touch what is received. Its kernels are not
    /// waited for, and neither are the copies into `receives`.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchRank`], before anything is sent, or [`Error::MessageLength`].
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
            // SAFETY: the loan is settled, is of memory that MPI reaches, and outlives `transfers`.
            unsafe { transfers.receive(loan.bytes(), *from, view.label())? };
        }
        for (loan, (to, _)) in read.iter().zip(sends) {
            // SAFETY: as above.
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
