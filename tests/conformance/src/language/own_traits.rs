//! Tests that a user's trait may have methods with the same names as the standard methods of
//! numbers.

use granum::prelude::*;
use granum::{Arithmetic, Complex};

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: generic_code_gets_the_traits_method_and_concrete_code_the_inherent_one]
}

/// Each method returns something different from the standard one, so that a result shows which
/// method ran.
#[device]
trait Scalar: Arithmetic {
    fn exp(self) -> Self;

    fn abs(self) -> Self {
        self + self
    }
}

#[device]
impl Scalar for f64 {
    fn exp(self) -> f64 {
        f64::exp(self) + Self::exp(self) + <f64>::exp(self) + self.exp()
    }
}

#[device]
impl Scalar for Complex<f64> {
    fn exp(self) -> Self {
        self.exp() * 4.0 + Complex::exp(self)
    }
}

#[device]
impl Scalar for i32 {
    fn exp(self) -> i32 {
        i32::abs(self) + self.abs()
    }
}

#[device]
fn through_the_trait<T: Scalar>(x: T) -> [T; 2] {
    [x.exp(), T::exp(x).abs()]
}

#[device]
fn through_real<T: Real>(x: T) -> [T; 2] {
    [x.exp(), (-x.exp()).abs()]
}

fn generic_code_gets_the_traits_method_and_concrete_code_the_inherent_one<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let results = tabulate!(exec, 1, |i| {
        let zero = i as f64;
        [
            through_the_trait(zero),
            through_the_trait(Complex::new(zero, zero)).map(|z| z.re),
            through_the_trait(-3i32).map(|k| f64::from(k)),
            through_real(zero),
            [zero.exp(), (zero - 3.0).abs()],
        ]
    });
    assert_eq!(results, [[[4.0, 8.0], [5.0, 10.0], [6.0, 12.0], [1.0, 1.0], [1.0, 3.0]]]);
    Ok(())
}
