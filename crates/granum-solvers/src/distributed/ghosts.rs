//! Ghost entries: local copies of the vector elements that a rank needs but other ranks own.

use granum::prelude::*;
use granum_mpi::{Communicator, Exchange};

use crate::Error;

/// The ghost entries of a vector, with the communication plan that updates them.
pub(crate) struct Ghosts<T, E: ExecutionSpace> {
    exchange: Exchange<T, 1, E>,
    /// The local indices of the owned elements that other ranks need. Their values are gathered
    /// into `outgoing`.
    needed: ConstView<u32, 1, E::Memory>,
    outgoing: View<T, 1, E::Memory>,
    incoming: View<T, 1, E::Memory>,
    /// The part of `outgoing` that is sent to each neighbouring rank. `receives` divides `incoming`
    /// in the same way.
    sends: Vec<(usize, ConstView<T, 1, E::Memory>)>,
    receives: Vec<(usize, View<T, 1, E::Memory>)>,
}

impl<T: Element + Plain, E: ExecutionSpace> Ghosts<T, E> {
    /// Builds the communication plan for the ghost indices `columns`, which are global and
    /// increasing. Rank `k` owns `counts[k]` rows. This is a collective operation.
    pub(crate) fn new(
        exec: &E,
        communicator: &Communicator,
        counts: &[usize],
        columns: &[u32],
    ) -> Result<Self, Error> {
        let wanted = requests(counts, columns);
        let needed = communicator.all_to_all(&wanted)?;
        let indices = needed.concat();
        let outgoing = exec.new_view("outgoing", indices.len())?;
        let incoming = exec.new_view("ghosts", columns.len())?;
        let sends = parts(&outgoing, &needed)?.into_iter().map(|(rank, part)| (rank, part.into()));
        Ok(Self {
            exchange: Exchange::new(exec, communicator),
            needed: exec.view_from_slice("needed", &indices)?.into(),
            sends: sends.collect(),
            receives: parts(&incoming, &wanted)?,
            outgoing,
            incoming,
        })
    }

    /// Updates the ghost entries from the owners' parts of `x`, and runs `meanwhile` while the
    /// messages are in flight.
    pub(crate) fn update(
        &mut self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        meanwhile: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { exchange, needed, outgoing, sends, receives, .. } = self;
        if sends.is_empty() && receives.is_empty() {
            return meanwhile();
        }
        exec.parallel_for("gather", 0..needed.len(), kernel!(|k| outgoing[k] = x[needed[k]]))?;
        exchange.run(sends, receives, meanwhile)?
    }

    pub(crate) fn values(&self) -> &ConstView<T, 1, E::Memory> {
        &self.incoming
    }
}

/// Groups the increasing global indices `columns` by the rank that owns them, and converts each to
/// its owner's local index. Rank `k` owns `counts[k]` rows.
pub(crate) fn requests(counts: &[usize], mut columns: &[u32]) -> Vec<Vec<u32>> {
    let mut end = 0;
    let of_rank = |count: &usize| {
        let first = end;
        end += count;
        let its;
        (its, columns) =
            columns.split_at(columns.partition_point(|column| (*column as usize) < end));
        its.iter().map(|column| column - first as u32).collect()
    };
    counts.iter().map(of_rank).collect()
}

type Part<T, M> = (usize, View<T, 1, M>);

/// Splits `buffer` into one part for each rank whose list is not empty. Each part is as long as
/// that rank's list.
fn parts<T: Element, M: MemorySpace>(
    buffer: &View<T, 1, M>,
    lists: &[Vec<u32>],
) -> Result<Vec<Part<T, M>>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (rank, list) in lists.iter().enumerate().filter(|(_, list)| !list.is_empty()) {
        parts.push((rank, buffer.subview(start..start + list.len())?));
        start += list.len();
    }
    Ok(parts)
}
