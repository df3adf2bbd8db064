//! The Chebyshev smoother. Each step is fused into its matrix-vector product.

use std::mem::swap;

use granum::prelude::*;

use super::operator::Applied;
use super::spectrum::{Spectrum, spectrum};
use crate::csr::Row;
use crate::csr::entries::shifted_diagonal;
use crate::{Error, Field};

pub(super) struct Smoother<T, M> {
    /// The reciprocal of each diagonal entry, or zero for an unused coarse unknown, whose diagonal
    /// entry is zero.
    pub(super) inverse_diagonal: View<T, 1, M>,
    pub(super) spectrum: Spectrum,
    /// The two coefficients of each step: the factor of the previous update, and the factor of
    /// `D⁻¹` times the residual.
    steps: Vec<[f64; 2]>,
}

/// The current iterate, and a spare vector that receives the next iterate.
pub(super) struct Iterates<'a, T, M> {
    pub(super) present: &'a mut View<T, 1, M>,
    pub(super) spare: &'a mut View<T, 1, M>,
}

impl<T: Field, M: MemorySpace> Smoother<T, M> {
    pub(super) fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        a: &mut Applied<T, E>,
        degree: usize,
        is_hermitian: bool,
    ) -> Result<Self, Error> {
        let inverse_diagonal = inverse_diagonal(exec, a)?;
        let spectrum = spectrum(exec, a, &inverse_diagonal, is_hermitian)?;
        Ok(Self { inverse_diagonal, spectrum, steps: steps(spectrum.bound, degree) })
    }
}

/// Applies the smoother. It starts from a zero initial guess if `is_first`, and otherwise from the
/// current iterate. Every step swaps the two vectors, except for the first step from a zero guess.
pub(super) fn smooth<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &mut Applied<T, E>,
    Smoother { inverse_diagonal, steps, .. }: &Smoother<T, E::Memory>,
    b: &ConstView<T, 1, E::Memory>,
    Iterates { present, spare }: &mut Iterates<'_, T, E::Memory>,
    is_first: bool,
) -> Result<(), Error> {
    for (number, factors) in steps.iter().enumerate() {
        let [momentum, weight]: [T::Real; 2] = factors.map(Number::cast);
        let x = &mut **present;
        if is_first && number == 0 {
            let start = kernel!(|i| x[i] = (inverse_diagonal[i] * b[i]).times(weight));
            exec.parallel_for("smooth from zero", 0..b.len(), start)?;
            continue;
        }
        // The spare vector holds the previous iterate, unless that iterate is the zero guess or
        // does not exist.
        let has_previous = number > usize::from(is_first);
        let step = kernel!(|(i, sum, previous): Row<T>| {
            let change = if has_previous { x[i] - previous } else { x[i] };
            x[i] + change.times(momentum) + (inverse_diagonal[i] * (b[i] - sum)).times(weight)
        });
        a.apply_then(exec, "smooth", x, spare, step)?;
        swap(present, spare);
    }
    Ok(())
}

fn inverse_diagonal<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Applied<T, E>,
) -> Result<View<T, 1, E::Memory>> {
    let mut diagonal = shifted_diagonal(exec, &a.share.matrix, a.share.columns.own().start)?;
    let rows = 0..diagonal.len();
    let invert = kernel!(|i| {
        let inverse = T::one().over(diagonal[i]);
        diagonal[i] = if inverse.has_finite_parts() { inverse } else { T::zero() };
    });
    exec.parallel_for("invert diagonal", rows, invert)?;
    Ok(diagonal)
}

/// Returns the coefficients of the smoother. A polynomial of degree `k` damps the eigenvalues from
/// `end / (2 k²)` to `end` by a factor of about nine.
fn steps(end: f64, degree: usize) -> Vec<[f64; 2]> {
    let start = end / (2.0 * (degree as f64).powi(2));
    crate::preconditioner::chebyshev::recurrence(start..end).take(degree).collect()
}
