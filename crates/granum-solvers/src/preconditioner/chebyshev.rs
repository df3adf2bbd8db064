//! The Chebyshev preconditioner.

use std::cell::RefCell;
use std::ops::Range;
use std::{fmt, iter, mem};

use granum::prelude::*;

use crate::vector::{check_distinct, check_length, multiply, scale};
use crate::{Error, Field, Jacobi, Operator, Preconditioner};

/// The number of steps of the power method that estimates the largest eigenvalue.
const POWER_ITERATIONS: usize = 20;
/// The safety factor on the estimate of the largest eigenvalue, which the power method approaches
/// from below.
const MARGIN: f64 = 1.1;
/// The ratio of the upper end of the estimated interval to its lower end.
const RATIO: f64 = 30.0;

/// A polynomial preconditioner: a few steps of Chebyshev iteration on `D⁻¹ A`, where `D` is the
/// diagonal of `A`.
///
/// It suits a matrix for which `D⁻¹ A` has positive eigenvalues, such as a positive definite
/// matrix. Each application takes `degree - 1` products with the matrix and no dot products. With
/// an odd degree, the preconditioner stays positive definite even if the largest eigenvalue is
/// above its interval. It stores three vectors.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{Chebyshev, Options, Solver, poisson};
///
/// let exec = Threads::new()?;
/// let matrix = poisson(&exec, 4)?;
/// let b = exec.view_from_slice("b", &[1.0; 64])?;
/// let mut x = exec.new_view("x", 64)?;
/// let mut cg = Solver::cg(&exec, &matrix, Chebyshev::new(&exec, &matrix, 3)?)?;
/// assert!(cg.solve(&b, &mut x, &Options::default())?.converged());
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Chebyshev<'a, T, E: ExecutionSpace> {
    matrix: Box<dyn Operator<T, E> + 'a>,
    jacobi: Jacobi<T, E::Memory>,
    degree: usize,
    interval: Range<f64>,
    /// The latest update of the result, and the product of the matrix with the result.
    work: RefCell<[View<T, 1, E::Memory>; 2]>,
}

impl<'a, T: Field, E: ExecutionSpace> Chebyshev<'a, T, E> {
    /// Creates a preconditioner with an estimated interval. The power method estimates the largest
    /// eigenvalue of `D⁻¹ A`. The interval ends at 1.1 times that estimate, and starts at a
    /// thirtieth of its end.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`on_interval`](Self::on_interval) and of [`Operator::apply`].
    pub fn new(exec: &E, matrix: impl Operator<T, E> + 'a, degree: usize) -> Result<Self, Error> {
        let mut chebyshev = Self::on_interval(exec, matrix, degree, 1.0..RATIO)?;
        // `D⁻¹ A` has ones on its diagonal, so its eigenvalues have a mean of one, and the largest
        // is at least one.
        let end = MARGIN * chebyshev.largest_eigenvalue(exec)?.max(1.0);
        chebyshev.interval = checked(end / RATIO..end)?;
        Ok(chebyshev)
    }

    /// Creates a preconditioner that damps the eigenvalues of `D⁻¹ A` in `interval`. The interval
    /// should end above the largest eigenvalue.
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidParameter`] if `degree` is zero, or if the interval is empty, not positive
    ///   or not finite.
    /// - The errors of [`Jacobi::new`].
    pub fn on_interval(
        exec: &E,
        matrix: impl Operator<T, E> + 'a,
        degree: usize,
        interval: Range<f64>,
    ) -> Result<Self, Error> {
        if degree == 0 {
            return Err(Error::parameter("the Chebyshev degree", "at least 1", degree));
        }
        let vector = |label| exec.new_view(label, matrix.rows());
        Ok(Self {
            degree,
            interval: checked(interval)?,
            jacobi: Jacobi::new(exec, &matrix)?,
            work: RefCell::new([vector("Chebyshev step")?, vector("Chebyshev product")?]),
            matrix: Box::new(matrix),
        })
    }

    /// The interval of eigenvalues that the polynomial damps.
    pub fn interval(&self) -> Range<f64> {
        self.interval.clone()
    }

    fn largest_eigenvalue(&mut self, exec: &E) -> Result<f64, Error> {
        let [v, product] = self.work.get_mut();
        let partition = self.matrix.partition();
        let first = partition.own_rows().start;
        let rows = v.len();
        // The starting vector is a hash of the global row index, so it does not depend on the
        // number of ranks.
        let scramble = kernel!(|i| {
            let hash = ((first + i + 1) as u32).wrapping_mul(0x9e37_79b1);
            let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85eb_ca6b);
            v[i] = T::from_real((((hash >> 16) as i32 - 0x8000) | 1).cast());
        });
        exec.parallel_for("power method", 0..rows, scramble)?;
        let mut length: f64 = partition.norm(exec, v)?.cast();
        for _ in 0..POWER_ITERATIONS {
            if length == 0.0 || !length.is_finite() {
                break;
            }
            scale(exec, T::from_real(length.recip().cast()), v)?;
            self.matrix.apply(exec, v, product)?;
            multiply(exec, self.jacobi.inverse_diagonal(), product, v)?;
            length = partition.norm(exec, v)?.cast();
        }
        Ok(length)
    }
}

/// Returns the two coefficients of each step of Chebyshev iteration on an interval: the factor of
/// the previous update, and the factor of the preconditioned residual.
pub(super) fn recurrence(Range { start, end }: Range<f64>) -> impl Iterator<Item = [f64; 2]> {
    let centre = start.midpoint(end);
    let radius = (end - start) / 2.0;
    // The ratio of two successive Chebyshev polynomials at `centre / radius`.
    let mut ratio = radius / centre;
    let later = iter::repeat_with(move || {
        let next = (2.0 * centre / radius - ratio).recip();
        [next * mem::replace(&mut ratio, next), 2.0 * next / radius]
    });
    iter::once([0.0, centre.recip()]).chain(later)
}

fn checked(interval: Range<f64>) -> Result<Range<f64>, Error> {
    if 0.0 < interval.start && interval.start < interval.end && interval.end.is_finite() {
        return Ok(interval);
    }
    Err(Error::parameter("the Chebyshev interval", "positive, finite and not empty", interval))
}

impl<T: Field, E: ExecutionSpace> Preconditioner<T, E> for Chebyshev<'_, T, E> {
    fn rows(&self) -> usize {
        self.matrix.rows()
    }

    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        let weights = self.jacobi.inverse_diagonal();
        let [step, product] = &mut *self.work.borrow_mut();
        check_length("Chebyshev", r, weights.len())?;
        check_length("Chebyshev", z, weights.len())?;
        check_distinct("Chebyshev", r, z)?;
        let mut steps = recurrence(self.interval()).map(|factors| factors.map(Number::cast));

        let [_, factor]: [T::Real; 2] = steps.next().expect("the recurrence is endless");
        let first = kernel!(|i| {
            let change = (weights[i] * r[i]).times(factor);
            step[i] = change;
            z[i] = change;
        });
        exec.parallel_for("Chebyshev start", 0..r.len(), first)?;

        for [kept, added] in steps.take(self.degree - 1) {
            self.matrix.apply(exec, z, product)?;
            let advance = kernel!(|i| {
                let change = step[i].times(kept) + (weights[i] * (r[i] - product[i])).times(added);
                step[i] = change;
                z[i] += change;
            });
            exec.parallel_for("Chebyshev step", 0..r.len(), advance)?;
        }
        Ok(())
    }

    fn is_recordable(&self) -> bool {
        self.matrix.is_recordable()
    }
}

impl<T, E: ExecutionSpace> fmt::Debug for Chebyshev<'_, T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Chebyshev")
            .field("degree", &self.degree)
            .field("interval", &self.interval)
            .finish_non_exhaustive()
    }
}
