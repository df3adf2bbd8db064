//! The product of a sparse matrix and a vector.
//!
//! The pattern's schedule says how many lanes share a row, and which rows are
//! so long that whole teams take them first.

use granum::prelude::*;
use granum::{AccessibleFrom, Body, Kernel, RunsOn};

use crate::vector::{check_distinct, check_length};
use crate::{CsrMatrix, Error, Field, SparsityPattern};

/// Above this many rows, a GPU's reduction multiplies at less than half the speed of a plain launch.
const MOST_FUSED_ROWS: usize = 1 << 20;

/// The number of a row, its product with the vector, and what the output held there.
pub(crate) type Row<T> = (usize, T, T);

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// `y = A x`, without waiting for the device. On one device it repeats bit for bit.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] or [`Error::SameVector`].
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

    /// Sets each element of `y` to what `finish` makes of that [`Row`] of `A x`.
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

    /// `y = A x` and `dot = xᴴ y`, without waiting for the device.
    ///
    /// # Errors
    ///
    /// As for [`spmv`](Self::spmv), and [`Error::NotSquare`].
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
            // A sum within the product would cost more than reading the vectors again.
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

    /// Checks the vectors, and sets the elements of `y` that belong to long rows.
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
        Ok(exec.parallel_for("spmv, long rows", TeamPolicy::new(rows.len()).team_size(32), join)?)
    }
}

#[cfg(feature = "mpi")]
impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Whether one thread should take each row.
    pub(crate) fn has_short_rows(&self, exec: &impl ExecutionSpace) -> bool {
        self.pattern.schedule.lanes(exec) == 1 && self.pattern.schedule.long.is_none()
    }

    /// Adds row `k` of `A x` to `y[places[k]]`, with one thread a row. No place may repeat.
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
    // No row ends later, but this spares each entry two checks.
    let end = (end as usize).min(column_indices.len().min(values.len()));
    let mut sum = T::zero();
    let mut entry = start as usize;
    loop {
        // The compiler does not unroll a loop that has a check, and a processor gains a fifth by it.
        for _ in 0..4 {
            if entry >= end {
                return sum;
            }
            sum += values[entry] * x[column_indices[entry]];
            entry += 1;
        }
    }
}
