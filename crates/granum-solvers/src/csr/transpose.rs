//! The transpose and the conjugate transpose of a matrix.

use granum::prelude::*;

use crate::{CsrMatrix, Error, Field, SparsityPattern};

impl<T: Field, M: MemorySpace> CsrMatrix<T, M> {
    /// Returns the transpose of the matrix.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if memory runs out or a kernel fails.
    pub fn transpose(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<Self, Error> {
        Ok(transposed_values(exec, self, &self.pattern.transpose(exec)?, 0, false)?)
    }

    /// Returns the conjugate transpose of the matrix.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if memory runs out or a kernel fails.
    pub fn adjoint(&self, exec: &impl ExecutionSpace<Memory = M>) -> Result<Self, Error> {
        Ok(transposed_values(exec, self, &self.pattern.transpose(exec)?, 0, true)?)
    }
}

/// Builds a transpose whose `pattern` is already known, by looking up each value in `matrix`. Row
/// `i` of the result is column `first + i` of `matrix`.
pub(crate) fn transposed_values<E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &CsrMatrix<T, E::Memory>,
    pattern: &SparsityPattern<E::Memory>,
    first: usize,
    conjugates: bool,
) -> Result<CsrMatrix<T, E::Memory>> {
    let from = matrix.pattern.indices();
    let from_values = matrix.values();
    let to = pattern.indices();
    let mut values = exec.new_view::<T, 1>("values", pattern.entry_count())?;
    let out = values.shared();
    let rows = to.rows();
    let (teams, each) = pattern.schedule.teams(exec, rows);
    let look_up = kernel!(|team| {
        let start = Team::league_rank(team) * each;
        team.parallel_for(start..rows.min(start + each), |row| {
            team.vector_for(to.row(row), |entry| {
                let value = from_values[from.lower_bound(to.column(entry), first + row)];
                out[entry] = if conjugates { value.conjugate() } else { value };
            });
        });
    });
    exec.parallel_for("transpose, values", teams, look_up)?;
    Ok(CsrMatrix::from_parts(pattern.clone(), values))
}
