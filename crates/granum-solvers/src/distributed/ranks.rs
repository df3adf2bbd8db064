//! Row partitions among MPI ranks, with scatter from rank 0 and gather to rank 0.

use granum::prelude::*;
use granum_mpi::{Communicator, even_share};

use crate::csr::validate;
use crate::vector::check_length;
use crate::{CsrMatrix, Error, Field, HostCsr, Partition};

impl Partition {
    /// Creates a partition in which this rank owns `rows` rows, which follow the rows of the lower
    /// ranks. `rows` may be zero. This is a collective operation.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Mpi`] if communication fails.
    pub fn new(communicator: &Communicator, rows: usize) -> Result<Self, Error> {
        Ok(Self::from_counts(communicator, &communicator.all_gather(rows)?))
    }

    /// Creates a partition of `rows` rows in which the row counts of any two ranks differ by at
    /// most one.
    pub fn even(communicator: &Communicator, rows: usize) -> Self {
        Self::from_counts(communicator, &even_counts(communicator, rows))
    }

    pub(super) fn from_counts(communicator: &Communicator, counts: &[usize]) -> Self {
        let rank = communicator.rank();
        let first = counts[..rank].iter().sum();
        Self {
            own: first..first + counts[rank],
            total: counts.iter().sum(),
            ranks: (counts.len() > 1).then(|| communicator.clone()),
        }
    }

    /// Distributes the vector `whole` that rank 0 passes, and returns this rank's part. The other
    /// ranks' `whole` is ignored. This is a collective operation.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] on all ranks, unless rank 0's vector has one element for each
    ///   row.
    /// - [`Error::Mpi`] if communication fails.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn scatter<E: ExecutionSpace, T: Element>(
        &self,
        exec: &E,
        label: &str,
        whole: &[T],
    ) -> Result<View<T, 1, E::Memory>, Error> {
        let found =
            self.ranks.as_ref().map_or(Ok(whole.len()), |ranks| ranks.broadcast(whole.len(), 0))?;
        if found != self.total {
            let operation = "a scatter";
            let vector = label.to_owned();
            return Err(Error::LengthMismatch { operation, vector, expected: self.total, found });
        }
        let Some(ranks) = &self.ranks else { return Ok(exec.view_from_slice(label, whole)?) };
        let bounds = ranks.all_gather([self.own.start, self.own.end])?;
        let own = from_first(ranks, |rank| &whole[bounds[rank][0]..bounds[rank][1]])?;
        Ok(exec.view_from_slice(label, &own)?)
    }

    /// Collects a distributed vector. Returns the whole vector on rank 0, and an empty vector on
    /// the other ranks. This is a collective operation.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] unless `x` has one element for each owned row. Only the rank
    ///   with the wrong length returns this error.
    /// - [`Error::Mpi`] if communication fails.
    /// - [`Error::Granum`] if `x` cannot be copied to the host.
    pub fn gather<T: Element>(
        &self,
        x: &ConstView<T, 1, impl MemorySpace>,
    ) -> Result<Vec<T>, Error> {
        check_length("a gather", x, self.own.len())?;
        let Some(ranks) = &self.ranks else { return Ok(x.to_vec()?) };
        let mut parts = vec![Vec::new(); ranks.size()];
        parts[0] = x.to_vec()?;
        Ok(ranks.all_to_all(&parts)?.concat())
    }
}

/// Distributes the rows of rank 0's matrix evenly, and returns this rank's rows.
pub(super) fn scatter_rows<E: ExecutionSpace, T: Field>(
    exec: &E,
    ranks: &Communicator,
    matrix: Option<&HostCsr<T>>,
) -> Result<CsrMatrix<T, E::Memory>, Error> {
    let empty = HostCsr {
        rows: 0,
        columns: 0,
        row_starts: vec![0],
        column_indices: Vec::new(),
        values: Vec::new(),
    };
    let HostCsr { rows, columns, row_starts, column_indices, values } = matrix.unwrap_or(&empty);
    ranks.agree(match (ranks.rank(), matrix) {
        (0, None) => Err(Error::parameter("the matrix on rank 0", "given", format_args!("None"))),
        _ => validate::arrays(*rows, *columns, row_starts, column_indices, values),
    })?;
    let [rows, columns] = ranks.broadcast([*rows, *columns], 0)?;

    let share = |rank| even_share(rows, rank, ranks.size());
    let entries =
        |rank| row_starts[share(rank).start] as usize..row_starts[share(rank).end] as usize;
    let mut starts = from_first(ranks, |rank| &row_starts[share(rank).start..=share(rank).end])?;
    let indices = from_first(ranks, |rank| &column_indices[entries(rank)])?;
    let values = from_first(ranks, |rank| &values[entries(rank)])?;
    let first = starts[0];
    starts.iter_mut().for_each(|start| *start -= first);
    ranks.agree(CsrMatrix::new(exec, [starts.len() - 1, columns], &starts, &indices, &values))
}

fn even_counts(ranks: &Communicator, rows: usize) -> Vec<usize> {
    (0..ranks.size()).map(|rank| even_share(rows, rank, ranks.size()).len()).collect()
}

/// Scatters from rank 0, which sends `part(k)` to each rank `k`. Only rank 0 calls `part`.
fn from_first<'a, T: Element>(
    ranks: &Communicator,
    part: impl Fn(usize) -> &'a [T],
) -> Result<Vec<T>, Error> {
    let parts: Vec<_> =
        (0..ranks.size()).map(|rank| if ranks.rank() == 0 { part(rank) } else { &[] }).collect();
    Ok(ranks.all_to_all(&parts)?.swap_remove(0))
}
