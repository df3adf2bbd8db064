//! The triangular factors, and triangular solves by level scheduling.

use granum::BackendId;
use granum::prelude::*;
use granum::tasks::{WorkGraph, work};

use super::elimination::Factored;
use crate::csr::transpose::transposed_values;
use crate::pattern::starts_of_rows;
use crate::sparse::sealed::Internal;
use crate::vector::{check_distinct, check_length};
use crate::{CsrMatrix, Error, Field, SparseOperator, SparsityPattern};

/// With up to this many host threads, the solves run sequentially in row order. Level scheduling
/// would be slower, because the rows of a level are far apart in memory.
const MOST_THREADS_IN_ORDER: usize = 2;

/// The symbolic analysis of a pattern: its strictly lower and upper triangles, and the dependencies
/// between rows in each solve.
pub(super) struct Order<E: ExecutionSpace> {
    pattern: SparsityPattern<E::Memory>,
    lower: SparsityPattern<E::Memory>,
    upper: SparsityPattern<E::Memory>,
    pub(super) forward: WorkGraph<E>,
    /// The dependencies of back substitution. `None` if the upper triangle is the transpose of the
    /// lower triangle, in which case `forward` is run in reverse.
    backward: Option<WorkGraph<E>>,
}

impl<E: ExecutionSpace> Order<E> {
    pub(super) fn new(
        exec: &E,
        pattern: &SparsityPattern<E::Memory>,
        is_hermitian: bool,
    ) -> Result<Self, Error> {
        let graph = |label, triangle: &SparsityPattern<E::Memory>| {
            WorkGraph::from_csr(exec, label, triangle.row_starts(), triangle.column_indices())
        };
        let lower = triangle(exec, pattern, true)?;
        let upper =
            if is_hermitian { lower.transpose(exec)? } else { triangle(exec, pattern, false)? };
        Ok(Self {
            pattern: pattern.clone(),
            forward: graph("lower triangle", &lower)?,
            backward: (!is_hermitian).then(|| graph("upper triangle", &upper)).transpose()?,
            lower,
            upper,
        })
    }

    pub(super) fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// Returns the diagonal block of `matrix`, after checking that the block has the analysed
    /// pattern.
    pub(super) fn block_of<'a, T: Field>(
        &self,
        exec: &E,
        matrix: &'a (impl SparseOperator<T, E> + ?Sized),
    ) -> Result<&'a CsrMatrix<T, E::Memory>, Error> {
        let block = matrix.diagonal_block(exec, Internal)?;
        let operand = "the matrix of an incomplete factorization's update";
        matrix.partition().agree(self.pattern.check_same(exec, operand, block.pattern()))?;
        Ok(block)
    }
}

/// Returns the strictly lower or the strictly upper triangle of a pattern.
fn triangle<E: ExecutionSpace>(
    exec: &E,
    pattern: &SparsityPattern<E::Memory>,
    is_lower: bool,
) -> Result<SparsityPattern<E::Memory>, Error> {
    let whole = pattern.indices();
    let rows = pattern.rows();
    let mut lengths = exec.new_view::<u32, 1>("row lengths", rows)?;
    let measure = kernel!(|row| {
        lengths[row] = if is_lower {
            whole.lower_bound(row, row) as u32 - whole.starts[row]
        } else {
            whole.starts[row + 1] - whole.lower_bound(row, row + 1) as u32
        };
    });
    exec.parallel_for("triangle, lengths", 0..rows, measure)?;
    let (starts, entries) = starts_of_rows(exec, &lengths)?;
    let mut columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let out = columns.shared();
    let copy = kernel!(|row| {
        let first = if is_lower { whole.starts[row] } else { whole.starts[row + 1] - lengths[row] };
        for k in 0..lengths[row] {
            out[starts[row] + k] = whole.columns[first + k];
        }
    });
    exec.parallel_for("triangle, columns", 0..rows, copy)?;
    Ok(SparsityPattern::from_valid_views(exec, rows, starts, columns)?)
}

/// The factors of `L D U`, where `L` and `U` have ones on their diagonals.
pub(super) struct Triangles<T, M> {
    lower: CsrMatrix<T, M>,
    inverse_pivots: View<T, 1, M>,
    upper: CsrMatrix<T, M>,
}

impl<T: Field, M: MemorySpace> Triangles<T, M> {
    pub(super) fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        order: &Order<E>,
        factored: Factored<T, M>,
    ) -> Result<Self, Error> {
        let lower = extract(exec, order, &factored, true)?;
        let upper = match order.backward {
            Some(_) => extract(exec, order, &factored, false)?,
            None => transposed_values(exec, &lower, &order.upper, 0, true)?,
        };
        Ok(Self { lower, inverse_pivots: factored.inverse_pivots, upper })
    }
}

/// Copies one triangle out of the combined factors. Each row of the upper triangle is divided by
/// its pivot.
fn extract<E: ExecutionSpace, T: Field>(
    exec: &E,
    order: &Order<E>,
    Factored { values, inverse_pivots }: &Factored<T, E::Memory>,
    is_lower: bool,
) -> Result<CsrMatrix<T, E::Memory>> {
    let pattern = if is_lower { &order.lower } else { &order.upper };
    let whole = order.pattern.indices();
    let part = pattern.indices();
    let mut extracted = exec.new_view::<T, 1>("values", pattern.entry_count())?;
    let out = extracted.shared();
    let copy = kernel!(|row| {
        let length = part.length(row);
        let first = if is_lower { whole.starts[row] } else { whole.starts[row + 1] - length };
        let factor = if is_lower { T::one() } else { inverse_pivots[row] };
        for k in 0..length {
            out[part.starts[row] + k] = values[first + k] * factor;
        }
    });
    exec.parallel_for("triangle, values", 0..order.rows(), copy)?;
    Ok(CsrMatrix::from_parts(pattern.clone(), extracted))
}

/// Computes `z = (L D U)⁻¹ r`.
pub(super) fn solve<E: ExecutionSpace, T: Field>(
    exec: &E,
    order: &Order<E>,
    Triangles { lower, inverse_pivots, upper }: &Triangles<T, E::Memory>,
    r: &ConstView<T, 1, E::Memory>,
    z: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    const OPERATION: &str = "a triangular solve";
    check_length(OPERATION, r, order.rows())?;
    check_length(OPERATION, z, order.rows())?;
    check_distinct(OPERATION, r, z)?;
    let z = z.shared();
    if E::BACKEND == BackendId::HOST && exec.concurrency() <= MOST_THREADS_IN_ORDER {
        let below = lower.pattern().indices();
        let above = upper.pattern().indices();
        let of_lower = lower.values();
        let of_upper = upper.values();
        let both = kernel!(|_| {
            for row in 0..r.len() {
                z[row] = r[row] - known_terms(&below, of_lower, z, row);
            }
            for row in (0..r.len()).rev() {
                z[row] = z[row] * inverse_pivots[row] - known_terms(&above, of_upper, z, row);
            }
        });
        return Ok(exec.parallel_for("substitution in order", 0..1, both)?);
    }
    let indices = lower.pattern().indices();
    let values = lower.values();
    let forward = work!(|row| z[row] = r[row] - known_terms(&indices, values, z, row));
    order.forward.run(exec, "forward substitution", forward)?;

    let indices = upper.pattern().indices();
    let values = upper.values();
    let backward =
        work!(|row| z[row] = z[row] * inverse_pivots[row] - known_terms(&indices, values, z, row));
    Ok(match &order.backward {
        Some(graph) => graph.run(exec, "back substitution", backward),
        None => order.forward.run_reversed(exec, "back substitution", backward),
    }?)
}

/// Returns the product of one row of a triangle with the elements of `z` that have already been
/// solved for.
#[device]
fn known_terms<T: Field, M: MemorySpace>(
    indices: &crate::pattern::IndicesInKernel<'_, M>,
    values: Read<'_, T, 1>,
    z: Shared<'_, T, 1>,
    row: usize,
) -> T {
    let mut sum = T::zero();
    for entry in indices.row(row) {
        sum += values[entry] * z[indices.column(entry)];
    }
    sum
}
