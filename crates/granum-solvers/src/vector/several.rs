//! Operations between one vector and a set of vectors, which are stored as the rows of a View.

use granum::prelude::*;

use super::check_length;
use crate::{Error, Field};

/// The number of dot products that are computed in one pass over the vector.
const AT_ONCE: usize = 8;

/// Computes `results[k] = vₖᴴ x` for each row `vₖ` of `vectors`. `x` is read once for every eight
/// rows.
///
/// The operation is fastest if `vectors` has [`Layout::Right`], in which each row is contiguous.
///
/// # Errors
///
/// - [`Error::LengthMismatch`] unless `x` has one element for each column of `vectors`, and
///   `results` one for each row.
/// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
pub fn multi_dot<E: ExecutionSpace, T: Field>(
    exec: &E,
    vectors: &ConstView<T, 2, E::Memory>,
    x: &ConstView<T, 1, E::Memory>,
    results: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    let [count, length] = vectors.extents();
    check_length("multi-dot", x, length)?;
    check_length("multi-dot", results, count)?;
    let groups = exec.new_view::<[T; AT_ONCE], 1>("dot products", count.div_ceil(AT_ONCE))?;
    for group in 0..groups.len() {
        let first = group * AT_ONCE;
        let last = count - 1;
        let terms = kernel!(|i| {
            let mut terms = [T::zero(); AT_ONCE];
            let element = x[i];
            // If the last group has fewer than `AT_ONCE` rows, the last row is read again, from the
            // cache.
            for k in 0..AT_ONCE {
                terms[k] = vectors[[last.min(first + k), i]].conjugate() * element;
            }
            terms
        });
        exec.parallel_reduce_into("multi-dot", 0..length, Sum, &mut groups.subview(group)?, terms)?;
    }
    let pick = kernel!(|k| {
        let group = groups[k / AT_ONCE];
        results[k] = group[k % AT_ONCE];
    });
    Ok(exec.parallel_for("multi-dot results", 0..count, pick)?)
}

/// Computes `y = a Σ coefficients[k] vₖ + y` in one pass, where `vₖ` is row `k` of `vectors`.
///
/// # Errors
///
/// - [`Error::LengthMismatch`] unless `y` has one element for each column of `vectors`, and
///   `coefficients` one for each row.
/// - [`Error::Granum`] if a kernel fails.
pub fn multi_axpy<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: T,
    coefficients: &ConstView<T, 1, E::Memory>,
    vectors: &ConstView<T, 2, E::Memory>,
    y: &mut View<T, 1, E::Memory>,
) -> Result<(), Error> {
    let [count, length] = vectors.extents();
    check_length("multi-axpy", coefficients, count)?;
    check_length("multi-axpy", y, length)?;
    let add = kernel!(|i| {
        let mut sum = T::zero();
        for k in 0..count {
            sum += coefficients[k] * vectors[[k, i]];
        }
        y[i] += a * sum;
    });
    Ok(exec.parallel_for("multi-axpy", 0..length, add)?)
}
