//! Dirichlet boundary conditions, imposed by symmetric elimination.

use std::fmt;

use granum::prelude::*;

use crate::vector::{check_distinct, check_length};
use crate::{AssembledMatrix, Error, Field, SparsityPattern};

/// A Dirichlet boundary condition: the rows of a square pattern whose unknowns have prescribed
/// values.
///
/// [`apply`](Self::apply) eliminates these unknowns from both the rows and the columns, so a
/// symmetric matrix stays symmetric. Its cost is proportional to the number of rows that are
/// coupled to a prescribed unknown.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{AssembledMatrix, Dirichlet, SparsityPattern};
///
/// let exec = Threads::new()?;
/// let spring = exec.view_from_slice("spring", &[0, 1])?.reshape([1, 2])?;
/// let pattern = SparsityPattern::from_elements(&exec, 2, &spring, 1)?;
/// let mut matrix = AssembledMatrix::new(&exec, &pattern)?;
/// let sums = matrix.assembler();
/// let add = kernel!(|_| sums.sum_element_into([0, 1], [[2.0, -2.0], [-2.0, 2.0]]));
/// exec.parallel_for("spring", 0..1, add)?;
///
/// let left_end = Dirichlet::new(&exec, &pattern, &*exec.view_from_slice("rows", &[0])?)?;
/// let position = exec.view_from_slice("position", &[3.0])?;
/// let mut b = exec.new_view("b", 2)?;
/// left_end.apply(&exec, &position, &mut matrix, &mut b)?;
/// assert_eq!(matrix.values().to_vec()?, [2.0, 0.0, 0.0, 2.0]);
/// assert_eq!(b.to_vec()?, [6.0, 6.0]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Dirichlet<M> {
    pattern: SparsityPattern<M>,
    count: usize,
    /// For each row, one plus the last position of that row in the user's list, or zero if its
    /// unknown is not prescribed.
    places: View<u32, 1, M>,
    /// The rows that have an entry in the column of a prescribed unknown.
    touched: View<u32, 1, M>,
}

impl<M: MemorySpace> Dirichlet<M> {
    /// Prescribes the unknowns of `rows`, which may be in any order. If a row is listed more than
    /// once, its last value is used.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] if the pattern is not square.
    /// - [`Error::InvalidParameter`] if a row is outside the pattern or has no diagonal entry.
    /// - [`Error::TooManyEntries`] if `rows` has more than [`u32::MAX`] elements.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        pattern: &SparsityPattern<M>,
        rows: &ConstView<u32, 1, M>,
    ) -> Result<Self, Error> {
        pattern.check_square()?;
        crate::csr::validate::entry_count(rows.len())?;
        let places = places(exec, pattern, rows)?;
        let touched = touched(exec, pattern, &places)?;
        Ok(Self { pattern: pattern.clone(), count: rows.len(), places, touched })
    }

    /// Modifies an assembled system so that its solution has the value `values[k]` in the `k`th
    /// listed row.
    ///
    /// The columns of the prescribed unknowns are moved to the right-hand side `b`. Their rows keep
    /// only the diagonal entry, which is set to one if it is zero. This method allocates nothing
    /// and does not wait for the device.
    ///
    /// # Errors
    ///
    /// - [`Error::PatternMismatch`] if `matrix` does not have the pattern that was passed to
    ///   [`new`](Self::new).
    /// - [`Error::LengthMismatch`] unless `values` has one element for each listed row, and `b` one
    ///   for each row of the matrix.
    /// - [`Error::SameVector`] if `values` and `b` overlap.
    /// - [`Error::Granum`] if a kernel fails.
    ///
    /// After any of the first three errors, `matrix` and `b` are unchanged.
    pub fn apply<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        values: &ConstView<T, 1, M>,
        matrix: &mut AssembledMatrix<T, M>,
        b: &mut View<T, 1, M>,
    ) -> Result<(), Error> {
        const OPERATION: &str = "a Dirichlet condition";
        self.pattern.check_same(exec, "the matrix of a Dirichlet condition", matrix.pattern())?;
        check_length(OPERATION, values, self.count)?;
        check_length(OPERATION, b, self.pattern.rows())?;
        check_distinct(OPERATION, values, b)?;
        Ok(eliminate(exec, self, values, matrix.change(), b)?)
    }
}

fn places<E: ExecutionSpace>(
    exec: &E,
    pattern: &SparsityPattern<E::Memory>,
    rows: &ConstView<u32, 1, E::Memory>,
) -> Result<View<u32, 1, E::Memory>, Error> {
    let indices = pattern.indices();
    let size = pattern.rows();
    let mut places = exec.new_view::<u32, 1>("prescribed rows", size)?;
    let last = places.atomic();
    let mark = kernel!(|k| {
        let row = rows[k] as usize;
        if row >= size || indices.find(row, row).is_none() {
            return k;
        }
        last.fetch_max(row, k as u32 + 1);
        usize::MAX
    });
    let unusable = exec.parallel_reduce("mark prescribed rows", 0..rows.len(), Min, mark)?;
    if unusable < rows.len() {
        let row = rows.subview(unusable)?.value()? as usize;
        return Err(if row >= size {
            Error::parameter("a Dirichlet row", &format!("below {size}"), row)
        } else {
            Error::parameter(
                "a Dirichlet row",
                "one whose diagonal is in the pattern",
                format_args!("row {row}"),
            )
        });
    }
    Ok(places)
}

fn touched<E: ExecutionSpace>(
    exec: &E,
    pattern: &SparsityPattern<E::Memory>,
    places: &ConstView<u32, 1, E::Memory>,
) -> Result<View<u32, 1, E::Memory>> {
    let indices = pattern.indices();
    let touches = kernel!(|row: usize| {
        indices.row(row).into_iter().any(|entry| places[indices.column(entry)] > 0)
    });
    crate::vector::select(exec, "rows at a Dirichlet boundary", pattern.rows(), touches)
}

fn eliminate<E: ExecutionSpace, T: Field>(
    exec: &E,
    Dirichlet { pattern, places, touched, .. }: &Dirichlet<E::Memory>,
    prescribed: &ConstView<T, 1, E::Memory>,
    values: &mut View<T, 1, E::Memory>,
    b: &mut View<T, 1, E::Memory>,
) -> Result<()> {
    let indices = pattern.indices();
    let values = values.shared();
    let b = b.shared();
    let rows = touched.len();
    let (teams, each) = pattern.schedule.teams(exec, rows);
    let some_rows = kernel!(|team| {
        let first = Team::league_rank(team) * each;
        team.parallel_for(first..rows.min(first + each), |k| {
            let row = touched[k] as usize;
            let is_free = places[row] == 0;
            let moved = team.vector_reduce(indices.row(row), Sum, |entry| {
                let column = indices.column(entry);
                if is_free && places[column] == 0 {
                    return T::zero();
                }
                let mut value = values[entry];
                if column == row && value.vanishes() {
                    value = T::one();
                }
                values[entry] = if column == row { value } else { T::zero() };
                if is_free || column == row {
                    value * prescribed[places[column] - 1]
                } else {
                    T::zero()
                }
            });
            b[row] = if is_free { b[row] - moved } else { moved };
        });
    });
    exec.parallel_for("Dirichlet rows", teams, some_rows)
}

impl<M: MemorySpace> fmt::Debug for Dirichlet<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Dirichlet").field("rows", &self.count).finish_non_exhaustive()
    }
}
