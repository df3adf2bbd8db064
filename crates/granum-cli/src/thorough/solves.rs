//! Checks whole computations, by solving two small Poisson problems whose solutions are known.

use anyhow::{Result, ensure};
use granum::prelude::{ExecutionSpace, kernel};
use granum_solvers::{Jacobi, Options, Solver, poisson};

/// Solves a one-dimensional problem by Jacobi iteration, which queues many launches with no wait
/// between them.
pub(super) fn relaxation<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const LAST: usize = 10;
    /// Each sweep multiplies the error by at most cos(π / 10), so this many sweeps make it smaller
    /// than the rounding error.
    const SWEEPS: usize = 400;

    let mut x = exec.new_view::<f32, 1>("x", LAST + 1)?;
    let mut next = exec.new_view::<f32, 1>("next", LAST + 1)?;
    for _ in 0..SWEEPS {
        let sweep = kernel!(|i| next[i] = 0.5 * (x[i - 1] + x[i + 1]) + 1.0);
        exec.parallel_for("sweep", 1..LAST, sweep)?;
        std::mem::swap(&mut x, &mut next);
    }
    let found = x.to_vec()?.into_iter().map(f64::from);
    close(found, |i| (i * (LAST - i)) as f64, 1e-3)
}

/// Solves a three-dimensional problem with the solver library's conjugate gradients.
pub(super) fn conjugate_gradients<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const SIDE: usize = 8;

    // The solution is a product of three parabolas that are zero just outside the grid. Finite
    // differences are exact for parabolas, so the right-hand side has a closed form.
    let parabolas = |index: usize| {
        [index % SIDE, index / SIDE % SIDE, index / SIDE / SIDE]
            .map(|at| ((at + 1) * (SIDE - at)) as f64)
    };
    let b = (0..SIDE.pow(3)).map(parabolas).map(|[p, q, r]| 2.0 * (p * q + q * r + r * p));
    let b = exec.view_from_slice("b", &Vec::from_iter(b))?;
    let mut x = exec.new_view("x", b.len())?;
    let matrix = poisson::<E, f64>(exec, SIDE)?;
    let mut options = Options::default();
    options.tolerance = 1e-12;
    options.max_iterations = 100;
    let mut solver = Solver::cg(exec, &matrix, Jacobi::new(exec, &matrix)?)?;
    let outcome = solver.solve(&b, &mut x, &options)?;
    ensure!(outcome.converged(), "{}, after {} iterations", outcome.status, outcome.iterations);
    close(x.to_vec()?, |index| parabolas(index).iter().product(), 1e-6)
}

fn close(
    found: impl IntoIterator<Item = f64>,
    expected: impl Fn(usize) -> f64,
    tolerance: f64,
) -> Result<()> {
    for (index, found) in found.into_iter().enumerate() {
        let expected = expected(index);
        let is_close = (found - expected).abs() <= tolerance;
        ensure!(is_close, "x[{index}] is {found}, not within {tolerance} of {expected}");
    }
    Ok(())
}
