//! Tests `granum::math` in kernels: user-defined scalar types, dual numbers and small matrices.

use std::ops::{Add, Mul};

use granum::math::{
    Dual, Matrix, MaxByOrd, MinByOrd, One, ProductByMul, RealField, SpecialFunctions, SumByAdd,
    Vector, Zero,
};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        reducers_use_the_operators_of_the_type,
        dual_numbers_give_the_derivatives_of_generic_code,
        small_systems_are_solved_and_diagonalised,
    ]
}

/// A double-double number, which is the unevaluated sum of two floats.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Value)]
struct Wide(f64, f64);

impl Zero for Wide {
    const ZERO: Self = Self(0.0, 0.0);
}

#[device]
impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let two_sum = |a: f64, b: f64| {
            let sum = a + b;
            let part = sum - a;
            Self(sum, (a - (sum - part)) + (b - part))
        };
        let Self(high, error) = two_sum(self.0, other.0);
        two_sum(high, error + self.1 + other.1)
    }
}

/// A residue modulo 101.
#[derive(Clone, Copy, Value)]
struct Residue(u32);

impl One for Residue {
    const ONE: Self = Self(1);
}

#[device]
impl Mul for Residue {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 % 101)
    }
}

fn reducers_use_the_operators_of_the_type<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1e20, 1.0, -1e20, f64::NAN])?;
    let sum = exec.parallel_reduce("sum", 0..3, SumByAdd, kernel!(|i| Wide(x[i], 0.0)))?;
    assert_eq!(sum, Wide(1.0, 0.0));
    let least =
        exec.parallel_reduce("least", 0..4, MinByOrd, kernel!(|i| Wide(x[i].abs(), -x[i])))?;
    assert_eq!(least, Some(Wide(1.0, -1.0)));
    let dual = kernel!(|i| Dual { value: x[i], derivatives: [-x[i]] });
    let most = exec.parallel_reduce("most", 0..4, MaxByOrd, dual)?;
    assert_eq!(most.map(|dual| dual.derivatives), Some([-1e20]));
    // By Wilson's theorem, 100! is congruent to -1 modulo the prime 101.
    let factorial =
        exec.parallel_reduce("product", 1..101u32, ProductByMul, kernel!(|i| Residue(i)))?;
    assert_eq!(factorial.0, 100);
    Ok(())
}

#[device]
fn screened<T: RealField + SpecialFunctions>(at: Vector<T, 2>) -> T {
    let distance = at.norm();
    let core = if distance < T::ONE { distance.powi(3) } else { T::ONE };
    core * distance.erfc() / distance + (at[0] * T::from_f64(0.5)).sin()
}

fn dual_numbers_give_the_derivatives_of_generic_code<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let points = [[0.3, 0.4], [-1.2, 0.5]];
    let results = tabulate!(exec, 2, |i| screened(Vector(Dual::variables(points[i]))));
    for (point, result) in points.map(Vector).into_iter().zip(results) {
        assert!((result.value - screened(point)).abs() < 1e-14);
        for (axis, derivative) in result.derivatives.into_iter().enumerate() {
            let step = Vector::from_fn(|k| if k == axis { 1e-6 } else { 0.0 });
            let quotient = (screened(point + step) - screened(point - step)) / 2e-6;
            assert!((derivative - quotient).abs() < 1e-8, "{derivative} against {quotient}");
        }
    }
    Ok(())
}

fn small_systems_are_solved_and_diagonalised<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let matrices = [
        [[2.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 2.0]],
        [[0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 0.0]],
        [[1.0; 3]; 3],
    ];
    let mut a = exec.view_from_slice("a", &matrices.map(Matrix))?;
    let mut found = exec.new_view::<[Vector<f64, 3>; 5], 1>("found", 3)?;
    let x = Vector([1.0, -2.0, 3.0]);
    exec.parallel_for(
        "systems",
        0..3,
        kernel!(|i| {
            let b = a[i] * x;
            let none = Vector::<f64, 3>::zeros();
            let eigen = a[i].symmetric_eigen();
            let rebuilt =
                eigen.vectors * Matrix::from_diagonal(eigen.values) * eigen.vectors.transpose();
            found[i][0] = a[i].solve(b).unwrap_or(none);
            found[i][1] = a[i].cholesky().map_or(none, |factor| factor.solve(b));
            found[i][2] = a[i].inverse().map_or(none, |inverse| inverse * b);
            found[i][3] = eigen.values;
            found[i][4][0] = a[i].determinant();
            found[i][4][1] = (rebuilt - a[i]).norm();
            found[i][4][2] = b.iter().sum();
            a[i][[0, 2]] = a[i][(1, 1)] + 5.0;
        }),
    )?;
    let (x, none, root) = (x.0, [0.0; 3], 2f64.sqrt());
    let expected = [
        [x, x, x, [2.0 - root, 2.0, 2.0 + root], [4.0, 0.0, 4.0]],
        [x, none, x, [-1.0, -1.0, 2.0], [2.0, 0.0, 4.0]],
        [none, none, none, [0.0, 0.0, 3.0], [0.0, 0.0, 6.0]],
    ];
    for (found, expected) in found.to_vec()?.into_iter().zip(expected) {
        assert!((Matrix::from_rows(found) - Matrix(expected)).norm() < 1e-13, "{found:?}");
    }
    let corners: Vec<_> = a.to_vec()?.iter().map(|a| a.0[0]).collect();
    assert_eq!(corners, [[2.0, -1.0, 7.0], [0.0, 1.0, 5.0], [1.0, 1.0, 6.0]]);
    Ok(())
}
