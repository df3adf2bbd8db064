//! A sum whose bits do not depend on the order of its terms.
//!
//! The real line is cut into bins of 24 bits at fixed places. A partial sum is five integers: the
//! sums of the terms' digits in the highest bin that any term reaches, and in the four below it.
//! No carry moves between bins, so what a bin holds does not depend on when the others were dropped.

use granum_macros::{Value, device};

use super::reducers::Lifted;
use crate::{Number, Real, Reduce};

const WIDTH: u32 = 24;
const BINS: usize = 5;

/// A sum of floats with the same bits on every backend and for every number of threads.
///
/// Each term is kept to 96 bits or more below the largest, and up to 2^39 terms are summed. The
/// terms themselves are the same everywhere if the policy is strict.
#[derive(Clone, Copy, Debug, Default, Value)]
#[granum(crate = crate)]
pub struct ReproducibleSum;

#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = crate)]
pub struct Bins {
    /// The number of the highest bin, whose digit is the first. Bin 0 starts at 2^-1074.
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
        // With balanced carries no digit cancels those above it, and each is an exact float.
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
