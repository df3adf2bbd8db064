//! One implicit time step of a stiff chemical reaction in each cell, solved by Newton's method. The
//! residual is written once, for any scalar type, and evaluating it with dual numbers yields its
//! Jacobian.

mod support;

use granum::math::{Dual, RealField, Vector};
use granum::prelude::*;

const MOST_ITERATIONS: u32 = 60;

/// The rate constants of Robertson's three reactions.
#[derive(Clone, Copy, Value)]
struct Rates([f64; 3]);

#[device]
impl Rates {
    /// The residual of a backward Euler step from `old` to `new`.
    fn residual<T: RealField>(self, old: Vector<f64, 3>, new: [T; 3], step: f64) -> [T; 3] {
        let [a, b, c] = new;
        let [decay, pairing, exchange] = self.0.map(|rate| T::from_f64(rate * step));
        let gained = pairing * b * b;
        let returned = exchange * b * c - decay * a;
        let changes = [returned, -returned - gained, gained];
        std::array::from_fn(|k| new[k] - T::from_f64(old[k]) - changes[k])
    }

    /// Returns the state after the step, or `None` if Newton's method fails to converge.
    fn advance(self, old: Vector<f64, 3>, step: f64) -> Option<Vector<f64, 3>> {
        let mut new = old;
        for _ in 0..MOST_ITERATIONS {
            let (residual, jacobian) =
                Dual::jacobian(self.residual(old, Dual::variables(new.0), step));
            let correction = jacobian.solve(residual)?;
            new -= correction;
            if correction.iter().zip(new.0).all(|(change, amount)| change.abs() <= 1e-11 * amount) {
                return Some(new);
            }
        }
        None
    }
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const CELLS: usize = 100;
    let rates = Rates([0.04, 3e7, 1e4]);
    let step = 0.5;
    let start = |cell: usize| Vector([1.0 - 0.009 * cell as f64, 0.0, 0.009 * cell as f64]);
    let mut amounts =
        exec.view_from_slice("amounts", &(0..CELLS).map(start).collect::<Vec<_>>())?;

    let react = kernel!(|cell| match rates.advance(amounts[cell], step) {
        Some(new) => {
            amounts[cell] = new;
            0
        }
        None => 1,
    });
    let failures: u32 = exec.parallel_reduce("react", 0..CELLS, Sum, react)?;
    assert_eq!(failures, 0);

    for (cell, found) in amounts.to_vec()?.into_iter().enumerate() {
        let expected = by_bisection(rates.0.map(|rate| rate * step), start(cell).0);
        let is_close = found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-9 * y);
        assert!(is_close, "cell {cell}: {found:?}, not {expected:?}");
    }
    println!("the first cell ends as {:?}", amounts.to_vec()?[0].0);
    Ok(())
}

/// Computes the reference result without derivatives. The amount `b` determines the other two
/// amounts, so bisection finds the `b` for which the total is conserved.
fn by_bisection([decay, pairing, exchange]: [f64; 3], old: [f64; 3]) -> [f64; 3] {
    let state = |b: f64| {
        let c = old[2] + pairing * b * b;
        [(old[0] + exchange * b * c) / (1.0 + decay), b, c]
    };
    let mut bracket = 0.0..1.0;
    for _ in 0..100 {
        let middle = f64::midpoint(bracket.start, bracket.end);
        if state(middle).iter().sum::<f64>() < old.iter().sum() {
            bracket.start = middle;
        } else {
            bracket.end = middle;
        }
    }
    state(bracket.start)
}

support::main!(run);
