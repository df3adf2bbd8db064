//! Tests the results on the host against known values, identities and finite differences.

use std::f64::consts::PI;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use granum_math::{Dual, Matrix, One, RealField, SpecialFunctions, Vector, Zero};
use space_core::{ExecutionSpace, Serial, Tolerance, Value, device};

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found}, not {expected}");
}

#[test]
fn special_functions_have_their_known_values() {
    assert_close(SpecialFunctions::erf(1.0), 0.842_700_792_949_714_9, 1e-15);
    assert_close(SpecialFunctions::erfc(10.0), 2.088_487_583_762_545e-45, 1e-15);
    assert_close(SpecialFunctions::gamma(-0.5), -2.0 * PI.sqrt(), 1e-15);
    assert_close(SpecialFunctions::ln_gamma(-0.5), (2.0 * PI.sqrt()).ln(), 1e-15);
    assert_eq!(SpecialFunctions::gamma(6f32), 120.0);
}

/// A wrapper of `f64` that implements only the required methods of `RealField`.
#[device(crate = space_core)]
#[derive(Clone, Copy, PartialEq, PartialOrd, Value)]
#[granum(crate = space_core)]
struct Bare(f64);

impl Zero for Bare {
    const ZERO: Self = Self(0.0);
}

impl One for Bare {
    const ONE: Self = Self(1.0);
}

macro_rules! bare {
    ($($role:ident $method:ident $assigning:ident $assign:ident $op:tt)*; $($function:ident)*) => {
        $(
            #[device(crate = space_core)]
            impl $role for Bare {
                type Output = Self;

                fn $method(self, other: Self) -> Self {
                    Self(self.0 $op other.0)
                }
            }

            #[device(crate = space_core)]
            impl $assigning for Bare {
                fn $assign(&mut self, other: Self) {
                    *self = *self $op other;
                }
            }
        )*

        #[device(crate = space_core)]
        impl RealField for Bare {
            const EPSILON: Self = Self(f64::EPSILON);

            fn from_f64(value: f64) -> Self {
                Self(value)
            }

            fn to_f64(&self) -> f64 {
                self.0
            }

            fn atan2(&self, other: Self) -> Self {
                Self(self.0.atan2(other.0))
            }

            $(fn $function(&self) -> Self {
                Self(self.0.$function())
            })*
        }
    };
}

bare! {
    Add add AddAssign add_assign + Sub sub SubAssign sub_assign -
    Mul mul MulAssign mul_assign * Div div DivAssign div_assign /;
    sqrt exp ln sin cos
}

#[device(crate = space_core)]
impl Neg for Bare {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

fn functions<T: RealField>(x: T) -> [T; 24] {
    let other = x * x + T::from_f64(0.7);
    [
        x.abs(),
        x.min(other),
        x.max(other),
        x.recip(),
        x.mul_add(other, other),
        x.powi(5),
        x.powi(-2),
        other.powf(x),
        x.cbrt(),
        x.hypot(other),
        x.tan(),
        x.asin(),
        x.acos(),
        x.atan(),
        x.exp_m1(),
        x.ln_1p(),
        x.sinh(),
        x.cosh(),
        x.tanh(),
        other.sqrt(),
        other.ln(),
        x.exp() / other,
        x.sin() - x.cos(),
        x.atan2(-other),
    ]
}

#[test]
fn the_provided_methods_agree_with_those_of_f64() {
    for x in [-0.9, -1e-9, 1e-20, 0.3, 0.999] {
        for (found, expected) in functions(Bare(x)).into_iter().zip(functions(x)) {
            assert_close(found.0, expected, 1e-14);
        }
    }
    for (base, exponent) in [(0.0, 2.0), (0.0, 0.0), (-2.0, 3.0), (-0.5, -2.0)] {
        assert_close(Bare(base).powf(Bare(exponent)).0, f64::powf(base, exponent), 1e-15);
    }
    assert!(Bare(-2.0).powf(Bare(0.5)).is_nan());
    assert_close(Bare(3e300).hypot(Bare(4e300)).0, 5e300, 1e-15);
    assert_eq!([Bare(800.0).tanh().0, Bare(f64::NAN).max(Bare(1.0)).0], [1.0, 1.0]);
}

#[test]
fn derivatives_agree_with_difference_quotients() {
    fn special<T: SpecialFunctions>(x: T) -> [T; 4] {
        [x.erf(), x.erfc(), x.gamma(), x.ln_gamma()]
    }

    fn check<const N: usize>(
        x: f64,
        dual: fn(Dual<f64>) -> [Dual<f64>; N],
        plain: fn(f64) -> [f64; N],
    ) {
        for (k, result) in dual(Dual::variable(x, 0)).into_iter().enumerate() {
            assert_close(result.value, plain(x)[k], 1e-15);
            assert_close(
                result.derivatives[0],
                (plain(x + 1e-6)[k] - plain(x - 1e-6)[k]) / 2e-6,
                1e-7,
            );
        }
    }

    for x in [-0.6, 0.3] {
        check(x, functions, functions);
        check(x, special, special);
    }
}

#[test]
fn the_derivatives_of_ln_gamma_at_one_are_known_constants() {
    let x = Dual::<Dual<f64>>::variable(Dual::variable(1.0, 0), 0);
    let [slope] = x.ln_gamma().derivatives;
    assert_close(slope.value, -0.577_215_664_901_532_9, 1e-14);
    assert_close(slope.derivatives[0], PI * PI / 6.0, 1e-14);
}

#[test]
fn a_constant_has_no_derivative_where_the_slope_is_undefined() {
    assert_eq!(Dual::<f64>::constant(0.0).sqrt().derivatives, [0.0]);
    let square = Dual::<f64>::variable(-3.0, 0).powf(Dual::constant(2.0));
    assert_eq!((square.value, square.derivatives), (9.0, [-6.0]));
}

fn check_size<const N: usize>() {
    let a = Matrix::<f64, N, N>::from_fn(|i, j| ((i * 7 + j * j * 3 + i * j + 1) as f64).sin());
    let identity = Matrix::identity();
    assert!((a * a.inverse().unwrap() - identity).norm() < 1e-11);
    assert!((a * a.lu().unwrap().inverse() - identity).norm() < 1e-11);
    assert_close(a.determinant(), a.lu().unwrap().determinant(), 1e-11);

    let square = a * a.transpose();
    let factor = square.cholesky().unwrap();
    assert!((factor.lower() * factor.lower().transpose() - square).norm() < 1e-13);
    assert_close(factor.determinant(), a.determinant().powi(2), 1e-9);
    let b = Vector::from_fn(|k| k as f64 + 1.0);
    assert!((square * factor.solve(b) - b).norm() < 1e-9);
    assert!((-square).cholesky().is_none());

    for scale in [1e-150, 1.0, 1e150] {
        let eigen = (square * scale).symmetric_eigen();
        let values = Matrix::from_diagonal(eigen.values / scale);
        assert!(eigen.values.0.is_sorted());
        assert!((square * eigen.vectors - eigen.vectors * values).norm() < 1e-13);
        assert!((eigen.vectors.transpose() * eigen.vectors - identity).norm() < 1e-14);
    }

    let zeros = Matrix::<f64, N, N>::zeros();
    assert!(zeros.inverse().is_none() && zeros.determinant() == 0.0);
    assert!(zeros.map(|_| f64::NAN).inverse().is_none());
}

#[test]
fn factorisations_reproduce_their_matrix_at_every_size() {
    check_size::<1>();
    check_size::<2>();
    check_size::<3>();
    check_size::<4>();
    check_size::<7>();
}

#[test]
fn an_exchange_of_rows_changes_the_sign_of_the_determinant() {
    let cycle = Matrix::<f64, 4, 4>::from_fn(|i, j| f64::from(j == (i + 1) % 4));
    assert_eq!(cycle.determinant(), -1.0);
}

#[test]
fn eigenvectors_of_a_diagonal_matrix_have_derivatives() {
    let t = Dual::<f64>::variable(0.0, 0);
    let eigen = Matrix([[Dual::ONE, t], [t, Dual::constant(3.0)]]).symmetric_eigen();
    // To first order, the eigenvector of 1 is (1, t / (1 - 3)).
    assert_eq!(eigen.vectors[[1, 0]].derivatives, [-0.5]);
}

#[test]
fn products_of_vectors_follow_their_definitions() {
    let a = Vector([1, 2, 3]);
    let b = Vector([4, 5, 7]);
    assert_eq!((a.dot(b), a.cross(b)), (35, Vector([-1, 5, -3])));
    assert_eq!(a.outer(Vector([1, -1])), Matrix([[1, -1], [2, -2], [3, -3]]));
}

#[test]
fn the_determinant_of_a_singular_matrix_has_a_derivative() {
    fn slope<const N: usize>() -> f64 {
        let mut a = Matrix::from_diagonal(Vector::<_, N>::from_fn(|k| Dual::constant(k as f64)));
        a[[0, 1]] = Dual::constant(5.0);
        a[[1, 0]] = Dual::<f64>::variable(0.0, 0);
        a.determinant().derivatives[0]
    }

    assert_eq!([slope::<3>(), slope::<4>(), slope::<5>()], [-10.0, -30.0, -120.0]);
}

#[test]
fn views_of_them_are_printed_and_compared() -> space_core::Result<()> {
    let exec = Serial::new()?;
    let matrices = exec.view_from_slice("a", &[Matrix([[1.0, 2.0], [3.0, 4.0]])])?;
    assert_eq!(format!("{matrices:.1}"), "[[[1.0, 2.0], [3.0, 4.0]]]");
    let variable = exec.view_from_slice("x", &[Dual::<f64>::variable(2.0, 0)])?;
    let constant = exec.view_from_slice("c", &[Dual::<f64>::constant(2.0)])?;
    assert_eq!(variable.to_string(), "[2 + [1]ε]");
    assert!(variable.compare(&variable, Tolerance::relative(0.0))?.is_close());
    assert!(!variable.compare(&constant, Tolerance::relative(0.5))?.is_close());
    Ok(())
}
