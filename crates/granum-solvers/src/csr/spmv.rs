//! Sparse matrix-vector multiplication (SpMV).
//!
//! The pattern's schedule gives the number of lanes that cooperate on a row. It also lists the
//! *long rows*, which are multiplied first, by whole teams.

use granum::prelude::*;
use granum::{AccessibleFrom, Body, Kernel, RunsOn};

use crate::vector::{check_distinct, check_length};
use crate::{CsrMatrix, Error, Field, SparsityPattern};

/// The most rows for which a GPU fuses SpMV with the dot product. Above this size, SpMV inside a
/// reduction runs at less than half the speed of a plain launch.
const MOST_FUSED_ROWS: usize = 1 << 20;
/// The size of the team that adds up the partial sums of one long row.
const JOINING_TEAM: usize = 32;

/// The index `i` of a row, element `i` of `A x`, and the previous value of `y[i]`.
pub(crate) type Row<T> = (usize, T, T);

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Computes `y = A x`, without waiting for the device. On a given device the result is bitwise
    /// reproducible.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] unless `x` has one element for each column, and `y` one for each
    ///   row.
    /// - [`Error::SameVector`] if `x` and `y` overlap.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn spmv<E: ExecutionSpace>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
    ) -> Result<(), Error>
    where
        M::Base: AccessibleFrom<E>,
    {
        self.spmv_then(exec, "spmv", x, y, kernel!(|(_, sum, _): Row<T>| sum))
    }

    /// Computes `A x` with a fused epilogue: each `y[i]` is set to the result of `finish` for that
    /// [`Row`].
    pub(crate) fn spmv_then<E: ExecutionSpace>(
        &self,
        exec: &E,
        label: &str,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
        finish: Kernel<Row<T>, T, impl Body<Row<T>, T> + RunsOn<E> + Copy>,
    ) -> Result<(), Error>
    where
        M::Base: AccessibleFrom<E>,
    {
        self.begin_product(exec, x, y, finish)?;
        let SparsityPattern { row_starts, column_indices, schedule, .. } = &self.pattern;
        let values = &self.values;
        let rows = self.rows();
        let longest = schedule.longest;
        if schedule.lanes(exec) == 1 {
            let row = kernel!(|i| {
                let start = row_starts[i];
                let end = row_starts[i + 1];
                if end - start <= longest {
                    y[i] =
                        finish.call((i, row_product(column_indices, values, x, start, end), y[i]));
                }
            });
            return Ok(exec.parallel_for(label, 0..rows, row)?);
        }

        let y = y.shared();
        let (teams, each) = schedule.teams(exec, rows);
        let some_rows = kernel!(|team| {
            let first = Team::league_rank(team) * each;
            team.parallel_for(first..rows.min(first + each), |i| {
                let start = row_starts[i];
                let end = row_starts[i + 1];
                if end - start <= longest {
                    let sum =
                        team.vector_reduce(start..end, Sum, |k| values[k] * x[column_indices[k]]);
                    y[i] = finish.call((i, sum, y[i]));
                }
            });
        });
        Ok(exec.parallel_for(label, teams, some_rows)?)
    }

    /// Computes `y = A x` and `dot = xᴴ y`, without waiting for the device.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NotSquare`] if the matrix is not square, and otherwise the same errors as
    /// [`spmv`](Self::spmv).
    pub fn spmv_dot<E: ExecutionSpace>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
        dot: &mut View<T, 0, M>,
    ) -> Result<(), Error>
    where
        M::Base: AccessibleFrom<E>,
    {
        self.check_square()?;
        let rows = self.rows();
        let longest = self.pattern.schedule.longest;
        let is_large = exec.device().lanes > 1 && rows > MOST_FUSED_ROWS;
        if is_large || self.pattern.schedule.lanes(exec) > 1 {
            // Fusing the reduction into the product would cost more than reading the vectors again.
            self.spmv(exec, x, y)?;
            let term = kernel!(|i| x[i].conjugate() * y[i]);
            return Ok(exec.parallel_reduce_into("dot", 0..rows, Sum, dot, term)?);
        }
        self.begin_product(exec, x, y, kernel!(|(_, sum, _): Row<T>| sum))?;
        let SparsityPattern { row_starts, column_indices, .. } = &self.pattern;
        let values = &self.values;
        let row = kernel!(|i| {
            let start = row_starts[i];
            let end = row_starts[i + 1];
            if end - start <= longest {
                y[i] = row_product(column_indices, values, x, start, end);
            }
            x[i].conjugate() * y[i]
        });
        Ok(exec.parallel_reduce_into("spmv and dot", 0..rows, Sum, dot, row)?)
    }

    /// Checks the vectors, and computes the elements of `y` that belong to long rows.
    fn begin_product<E: ExecutionSpace>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, M>,
        y: &mut View<T, 1, M>,
        finish: Kernel<Row<T>, T, impl Body<Row<T>, T> + RunsOn<E>>,
    ) -> Result<(), Error>
    where
        M::Base: AccessibleFrom<E>,
    {
        check_length("SpMV", x, self.columns())?;
        check_length("SpMV", y, self.rows())?;
        check_distinct("SpMV", x, y)?;
        let Some(long) = &self.pattern.schedule.long else { return Ok(()) };
        let column_indices = self.column_indices();
        let values = &self.values;
        let pieces = &long.pieces;
        let rows = &long.rows;

        let mut sums =
            View::<T, 1, M>::builder("sums of pieces", pieces.len()).on(exec).zeroed()?;
        let results = sums.shared();
        let piece = kernel!(|team| {
            let [start, end] = pieces[Team::league_rank(team)];
            let sum = team.parallel_reduce(start..end, Sum, |k| values[k] * x[column_indices[k]]);
            if team.rank() == 0 {
                results[team.league_rank()] = sum;
            }
        });
        exec.parallel_for("spmv, pieces of long rows", TeamPolicy::new(pieces.len()), piece)?;

        let y = y.shared();
        let join = kernel!(|team| {
            let [row, start, end] = rows[Team::league_rank(team)];
            let sum = team.parallel_reduce(start..end, Sum, |piece| sums[piece]);
            if team.rank() == 0 {
                y[row] = finish.call((row as usize, sum, y[row]));
            }
        });
        let teams = TeamPolicy::new(rows.len()).team_size(JOINING_TEAM);
        Ok(exec.parallel_for("spmv, long rows", teams, join)?)
    }
}

#[cfg(feature = "mpi")]
impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Whether all rows are short enough for one thread to process each row.
    pub(crate) fn has_short_rows(&self, exec: &impl ExecutionSpace) -> bool {
        self.pattern.schedule.lanes(exec) == 1 && self.pattern.schedule.long.is_none()
    }

    /// Adds element `k` of `A x` to `y[places[k]]`, with one thread for each row. `places` must not
    /// contain duplicates.
    pub(crate) fn add_product_at<E: ExecutionSpace>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, M>,
        places: &ConstView<u32, 1, M>,
        y: &mut View<T, 1, M>,
    ) -> Result<()>
    where
        M::Base: AccessibleFrom<E>,
    {
        let SparsityPattern { row_starts, column_indices, .. } = &self.pattern;
        let values = &self.values;
        let y = y.shared();
        let row = kernel!(|k| {
            y[places[k]] +=
                row_product(column_indices, values, x, row_starts[k], row_starts[k + 1]);
        });
        exec.parallel_for("spmv and add", 0..places.len(), row)
    }
}

#[device]
fn row_product<T: Field>(
    column_indices: Read<'_, u32, 1>,
    values: Read<'_, T, 1>,
    x: Read<'_, T, 1>,
    start: u32,
    end: u32,
) -> T {
    // The minimum never changes `end`, but it lets the compiler remove two bounds checks for each
    // entry.
    let end = (end as usize).min(column_indices.len().min(values.len()));
    let mut sum = T::zero();
    let mut entry = start as usize;
    loop {
        // The compiler does not unroll a loop that contains a bounds check. Unrolling it here makes
        // a CPU a fifth faster.
        for _ in 0..4 {
            if entry >= end {
                return sum;
            }
            sum += values[entry] * x[column_indices[entry]];
            entry += 1;
        }
    }
}
