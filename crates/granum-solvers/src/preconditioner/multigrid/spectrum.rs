//! Estimates the largest eigenvalue of `D⁻¹ A`, where `D` is the diagonal of `A`.

use std::mem::swap;

use granum::prelude::*;

use super::aggregation::scramble;
use super::operator::Applied;
use crate::csr::Row;
use crate::{Error, Field};

/// The minimum number of Lanczos steps. A large level takes two more steps for every eightfold
/// growth in its rows, because the random starting vector then has a smaller component along an
/// eigenvector that is localized on a few rows.
const FEWEST_STEPS: usize = 10;
/// The safety factor on the estimate of the largest eigenvalue, which the Lanczos method approaches
/// from below.
const MARGIN: f64 = 1.1;

#[derive(Clone, Copy)]
pub(super) struct Spectrum {
    pub(super) estimate: f64,
    /// The value that the smoother uses as the upper end of the spectrum.
    pub(super) bound: f64,
}

/// Estimates the largest eigenvalue. The Gershgorin bound holds for any matrix, and the Lanczos
/// method improves on it for a Hermitian matrix.
pub(super) fn spectrum<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &mut Applied<T, E>,
    inverse_diagonal: &ConstView<T, 1, E::Memory>,
    is_hermitian: bool,
) -> Result<Spectrum, Error> {
    let indices = a.share.matrix.pattern().indices();
    let values = a.share.matrix.values();
    let radius = kernel!(|row| {
        let sum: T::Real = indices.row(row).into_iter().map(|k| values[k].magnitude()).sum();
        sum * inverse_diagonal[row].magnitude()
    });
    let largest = exec.parallel_reduce("Gershgorin", 0..indices.rows(), Max, radius)?;
    // `D⁻¹ A` has ones on its diagonal, so its eigenvalues have a mean of one, and the largest is
    // at least one.
    let bound = a.share.columns.partition.max(largest.cast::<f64>().max(1.0))?;
    if !is_hermitian {
        return Ok(Spectrum { estimate: bound, bound });
    }
    let estimate = lanczos(exec, a, inverse_diagonal, bound / MARGIN)?.clamp(1.0, bound);
    Ok(Spectrum { estimate, bound: bound.min(MARGIN * estimate) })
}

/// Runs the Lanczos method in the inner product that is weighted by `|D|`. Stops early once the
/// estimate has reached `enough`.
fn lanczos<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &mut Applied<T, E>,
    inverse_diagonal: &ConstView<T, 1, E::Memory>,
    enough: f64,
) -> Result<f64, Error> {
    let partition = a.share.columns.partition.clone();
    let rows = 0..inverse_diagonal.len();
    let offset = partition.own_rows().start;
    let total = |own: T::Real| partition.sum(T::from_real(own)).map(|sum| sum.real().cast::<f64>());
    let mut v = exec.new_view::<T, 1>("Lanczos vector", rows.len())?;
    let mut w = exec.new_view::<T, 1>("Lanczos vector", rows.len())?;
    let start = kernel!(|i| {
        let random =
            (scramble(offset + i) as i32 >> 16).cast::<T::Real>() / 0x8000.cast::<T::Real>();
        v[i] = T::from_real(random * inverse_diagonal[i].magnitude().sqrt());
        weighted(v[i], v[i], inverse_diagonal[i])
    });
    let mut square = total(exec.parallel_reduce("Lanczos start", rows.clone(), Sum, start)?)?;

    // The Lanczos tridiagonal matrix. Each pair is a diagonal entry and the square of the
    // subdiagonal entry in the same row.
    let mut tridiagonal = Vec::new();
    let steps = FEWEST_STEPS.max(2 * partition.total_rows().max(1).ilog2() as usize / 3 + 1);
    let mut coupling = 0.0;
    let mut estimate = 0.0;
    while tridiagonal.len() < steps && estimate < enough && square > 0.0 {
        let back: T::Real = coupling.cast();
        let advance = kernel!(|(i, sum, old): Row<T>| inverse_diagonal[i] * sum - old.times(back));
        a.apply_then(exec, "Lanczos product", &v, &mut w, advance)?;
        let term = kernel!(|i| weighted(v[i], w[i], inverse_diagonal[i]));
        let alpha = total(exec.parallel_reduce("Lanczos dot", rows.clone(), Sum, term)?)? / square;
        if !alpha.is_finite() {
            return Ok(f64::INFINITY);
        }
        tridiagonal.push((alpha, coupling));
        estimate = largest_eigenvalue(&tridiagonal);

        let along: T::Real = alpha.cast();
        let orthogonalize = kernel!(|i| {
            let next = w[i] - v[i].times(along);
            w[i] = next;
            weighted(next, next, inverse_diagonal[i])
        });
        let next =
            total(exec.parallel_reduce("Lanczos step", rows.clone(), Sum, orthogonalize)?)?;
        coupling = next / square;
        // If the new vector consists only of rounding errors, the earlier vectors span an invariant
        // subspace, and the method stops.
        square = if coupling > T::Real::EPSILON.cast() { next } else { 0.0 };
        swap(&mut v, &mut w);
    }
    Ok(estimate)
}

/// Returns one term of the inner product that is weighted by `|D|`.
#[device]
fn weighted<T: Field>(left: T, right: T, inverse_diagonal: T) -> T::Real {
    if inverse_diagonal.vanishes() {
        return T::Real::ZERO;
    }
    (left.divided_by(inverse_diagonal.magnitude()).conjugate() * right).real()
}

/// Returns the largest eigenvalue of a symmetric tridiagonal matrix `T`, by bisecting for the
/// smallest shift that makes `T - shift I` negative definite.
fn largest_eigenvalue(tridiagonal: &[(f64, f64)]) -> f64 {
    let is_above = |shift: f64| {
        let mut pivot = 1.0;
        tridiagonal.iter().all(|(diagonal, square)| {
            pivot = shift - diagonal - square / pivot;
            pivot > 0.0
        })
    };
    let mut low = 0.0;
    let mut high =
        tridiagonal.iter().map(|(diagonal, square)| diagonal.abs() + 2.0 * square.sqrt()).sum();
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        if is_above(middle) { high = middle } else { low = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_finds_the_largest_eigenvalue_of_the_second_difference() {
        let found = largest_eigenvalue(&[(2.0, 0.0), (2.0, 1.0), (2.0, 1.0)]);
        assert!((found - (2.0 + 2f64.sqrt())).abs() < 1e-13, "{found}");
    }
}
