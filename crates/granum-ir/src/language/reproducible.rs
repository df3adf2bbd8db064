//! A floating-point sum whose result does not depend on the order of its terms: a binned summation
//! with integer accumulators.
//!
//! The bit positions of all floats are divided into *bins* of 24 bits, at fixed boundaries. A
//! term's *digit* in a bin is the integer that its bits in that bin form. A partial sum keeps five
//! integers: the sums of the digits in the highest bin that any term reaches, and in the four bins
//! below it. No carry moves between bins until the end. So the content of a bin does not depend on
//! when the lower bins were dropped.

use granum_macros::{Value, device};

use super::reducers::Lifted;
use crate::{Number, Real, Reduce};

/// The number of bits in a bin.
const WIDTH: u32 = 24;
/// The number of bins that a partial sum keeps.
const BINS: usize = 5;

/// A floating-point sum with bitwise identical results on every backend and for every number of
/// threads.
///
/// The sum keeps the bits of each term down to at least 96 bits below the largest term, and can
/// have up to 2^39 terms. The terms themselves are identical on every backend if the policy is
/// `strict`.
///
/// ```
/// use granum::ReproducibleSum;
/// use granum::prelude::*;
///
/// let exec = Threads::new()?;
/// let terms = exec.view_from_slice("terms", &[1e20, 1.0, -1e20])?;
/// // An ordinary sum would lose the 1.0 in most orders.
/// let sum = exec.parallel_reduce("sum", 0..3, ReproducibleSum, kernel!(|i| terms[i]))?;
/// assert_eq!(sum, 1.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, Value)]
#[granum(crate = crate)]
pub struct ReproducibleSum;

/// A partial sum.
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = crate)]
pub struct Bins {
    /// The number of the highest bin, whose sum is `digits[0]`. Bin 0 starts at 2^-1074.
    top: i32,
    digits: [i64; BINS],
    /// The sum of the infinities and NaNs.
    special: f64,
}

#[device(crate = crate)]
impl<T: Real> Reduce<T, Lifted> for ReproducibleSum {
    type Partial = Bins;
    type Output = T;

    fn start(self) -> Bins {
        Bins { top: 0, digits: [0; BINS], special: 0.0 }
    }

    fn lift(self, term: T) -> Bins {
        let term = term.cast::<f64>();
        let exponent = (term.to_bits() >> 52 & 0x7ff) as i32;
        let fraction = term.to_bits() & 0xf_ffff_ffff_ffff;
        if exponent == 0x7ff {
            return Bins { top: 0, digits: [0; BINS], special: term };
        }
        let (lowest, mantissa) =
            if exponent == 0 { (0, fraction) } else { (exponent - 1, fraction | 1 << 52) };
        let top = (lowest + 52) / WIDTH as i32;
        let mut digits = [0; BINS];
        for below in 0..BINS {
            let shift = (top - below as i32) * WIDTH as i32 - lowest;
            let digit = (if shift >= 0 {
                mantissa >> shift
            } else {
                mantissa << (-shift).min(WIDTH as i32)
            } & ((1 << WIDTH) - 1)) as i64;
            digits[below] = if term < 0.0 { -digit } else { digit };
        }
        Bins { top, digits, special: 0.0 }
    }

    fn combine(self, left: Bins, right: Bins) -> Bins {
        let (mut high, low) = if left.top >= right.top { (left, right) } else { (right, left) };
        let gap = (high.top - low.top) as usize;
        for bin in 0..BINS {
            let mut digit = 0;
            for source in 0..BINS {
                digit = if source + gap == bin { low.digits[source] } else { digit };
            }
            high.digits[bin] = high.digits[bin].wrapping_add(digit);
        }
        high.special += low.special;
        high
    }

    fn finish(self, total: Bins) -> T {
        if total.special != 0.0 {
            return if total.special.is_nan() { T::NAN } else { total.special.cast() };
        }
        // The carries are balanced: each digit is left within ±2^23. So no digit cancels the digits
        // above it, and each converts to a float exactly.
        let mut sum = 0.0;
        let mut carry = 0i64;
        for bin in (0..BINS).rev() {
            let digit = total.digits[bin].wrapping_add(carry);
            carry = digit.wrapping_add(1 << (WIDTH - 1)) >> WIDTH;
            sum = sum / (1 << WIDTH) as f64 + digit.wrapping_sub(carry << WIDTH) as f64;
        }
        let exponent = total.top * WIDTH as i32 - 1074;
        ((sum + carry as f64 * (1 << WIDTH) as f64)
            * power_of_two(exponent / 2)
            * power_of_two(exponent - exponent / 2))
        .cast()
    }
}

#[device(crate = crate)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
