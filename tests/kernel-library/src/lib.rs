//! Device functions and types that the conformance suite imports from a separate crate. This crate
//! depends on Granum under the name `portable`, which tests the macros' `crate` option.

#![forbid(unsafe_code)]

mod models;
mod vector;

pub use self::finite_differences::second_difference as curvature;
pub use self::models::{Boundary, Harmonic, Potential, Table, TableInKernel};
pub use self::vector::Vector;

/// `n!` for `n` from 0 to 5.
pub const FACTORIALS: [u32; 6] = [1, 1, 2, 6, 24, 120];

mod finite_differences {
    use portable::{Number, Read, Real, device};

    /// `u[i - 1] - 2 u[i] + u[i + 1]`.
    #[device(crate = portable)]
    pub fn second_difference<T: Real>(u: Read<T, 1>, i: usize) -> T {
        u[i - 1] - 2.0.cast::<T>() * u[i] + u[i + 1]
    }
}

/// The greatest common divisor.
#[portable::device(crate = portable)]
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    loop {
        if b == 0 {
            return a;
        }
        let rest = a % b;
        a = b;
        b = rest;
    }
}

/// Simpson's rule on one interval, which is exact for cubics.
#[portable::device(crate = portable)]
pub fn simpson(from: f64, to: f64, function: impl Fn(f64) -> f64) -> f64 {
    (to - from) * (function(from) + 4.0 * function(from.midpoint(to)) + function(to)) / 6.0
}
