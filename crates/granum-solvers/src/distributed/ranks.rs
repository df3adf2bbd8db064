//! Partitions among ranks, and how vectors and rows get to them from rank 0 and back.

use granum::prelude::*;
use granum_mpi::{Communicator, even_share};

use crate::csr::validate;
use crate::vector::check_length;
use crate::{CsrMatrix, Error, Field, HostCsr, Partition};

impl Partition {
    /// Each rank has the `rows` rows, possibly none, that follow those of the ranks before it.
    pub fn new(communicator: &Communicator, rows: usize) -> Result<Self, Error> {
        Ok(Self::from_counts(communicator, &communicator.all_gather(rows)?))
    }

    /// Shares `rows` rows out so that no two ranks differ by more than one.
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

    /// Gives each rank its part of the vector that rank 0 passes. What others pass is not used.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] on all ranks.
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

    /// The whole vector on rank 0, and nothing on the others.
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

/// This rank's even share of the rows of rank 0's matrix.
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

/// What `part` gives for this rank on rank 0, which alone calls it.
fn from_first<'a, T: Element>(
    ranks: &Communicator,
    part: impl Fn(usize) -> &'a [T],
) -> Result<Vec<T>, Error> {
    let parts: Vec<_> =
        (0..ranks.size()).map(|rank| if ranks.rank() == 0 { part(rank) } else { &[] }).collect();
    Ok(ranks.all_to_all(&parts)?.swap_remove(0))
}
