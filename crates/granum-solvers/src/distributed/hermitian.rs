//! Checks whether a distributed matrix equals its conjugate transpose.

use granum::prelude::*;

use super::DistributedMatrix;
use crate::csr::entries::{diagonal, differ, first_asymmetry, position, refuse_asymmetry};
use crate::{Error, Field};

/// Checks the diagonal block locally. Each entry of the off-diagonal block is sent, together with
/// the diagonal entry of its row, to the rank that owns the transposed entry.
pub(super) fn check<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &DistributedMatrix<T, E>,
) -> Result<(), Error> {
    let DistributedMatrix { communicator, partition, local, remote, .. } = matrix;
    let diagonal = diagonal(exec, local)?;
    let offset = partition.own_rows().start;
    let mut first = first_asymmetry(exec, local, &diagonal, offset)?;

    let diagonal = diagonal.to_host()?;
    let diagonal = diagonal.read()?;
    let starts = remote.matrix.row_starts().to_vec()?;
    let indices = remote.matrix.column_indices().to_vec()?;
    let values = remote.matrix.values().to_vec()?;
    let ends = communicator.all_gather(partition.own_rows().end)?;
    let mut places = vec![Vec::new(); ends.len()];
    let mut numbers = vec![Vec::new(); ends.len()];
    // The global row and column of each entry of this rank's off-diagonal block, in increasing
    // order.
    let mut own = Vec::with_capacity(values.len());
    for (row, bounds) in remote.rows.to_vec()?.into_iter().zip(starts.windows(2)) {
        for entry in bounds[0] as usize..bounds[1] as usize {
            let place = [offset as u32 + row, remote.columns[indices[entry] as usize]];
            let rank = ends.partition_point(|end| *end <= place[1] as usize);
            places[rank].push(place);
            numbers[rank].push([values[entry], diagonal[row as usize]]);
            own.push(place);
        }
    }

    let places = communicator.all_to_all(&places)?;
    let numbers = communicator.all_to_all(&numbers)?;
    for (&[row, column], &[value, of_row]) in places.iter().flatten().zip(numbers.iter().flatten())
    {
        let mirrored = own.binary_search(&[column, row]).map_or(T::zero(), |entry| values[entry]);
        if differ(value, mirrored, of_row, diagonal[column as usize - offset]) {
            first = first.min(position(row as usize, column as usize));
        }
    }
    refuse_asymmetry::<T>(partition.min(first)?)
}
