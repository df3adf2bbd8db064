//! The twins (tracing versions) of the methods that all numbers have, and of the methods of
//! integers.
//!
//! A twin may be defined for more types than the real method. That is harmless, because the native
//! body does not compile if the type lacks the method.

use granum_macros::device;

use crate::trace::{cast, math, op, overflow_as_caller, primitive};
use crate::{Integer, MathFunction, Number};

#[device(crate = crate, __twins = NumberTwins)]
impl<T: Number> T {
    fn cast<U: Number>(self) -> U {
        __bodies!(cast(self))
    }

    fn default() -> T {
        T::ZERO
    }

    fn midpoint(self, other: T) -> T {
        __bodies!(if T::TYPE.is_float() {
            (middle_of_floats {}).granum_twin(self, other)
        } else if T::TYPE.is_signed() {
            cast((middle_of_integers {}).granum_twin::<i64>(cast(self), cast(other)))
        } else {
            cast((middle_of_integers {}).granum_twin::<u64>(cast(self), cast(other)))
        })
    }

    fn clamp(self, min: T, max: T) -> T {
        __bodies!({
            use crate::trace::{branch, check};
            check(primitive(op::Le, min, max), "the bounds of `clamp` are reversed, or NaN");
            let raised = branch(primitive(op::Lt, self, min)).then(min).otherwise(self);
            branch(primitive(op::Gt, raised, max)).then(max).otherwise(raised)
        })
    }

    fn rem_euclid(self, divisor: T) -> T {
        let rest = self % divisor;
        if rest < T::ZERO {
            rest + __bodies!(math::<T>(MathFunction::Abs, &[divisor.retyped()]))
        } else {
            rest
        }
    }

    fn div_euclid(self, divisor: T) -> T {
        let exact = self / divisor;
        let quotient = __bodies!(if T::TYPE.is_float() {
            math::<T>(MathFunction::Trunc, &[exact.retyped()])
        } else {
            exact
        });
        match (self % divisor < T::ZERO, divisor > T::ZERO) {
            (true, true) => quotient - T::ONE,
            (true, false) => quotient + T::ONE,
            _ => quotient,
        }
    }
}

#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is used")]
fn middle_of_floats<T: Number>(left: T, right: T) -> T {
    let sum = left + right;
    let two = T::ONE + T::ONE;
    if T::LOWEST < sum && sum < T::HIGHEST { sum / two } else { left / two + right / two }
}

/// Returns the midpoint of two integers, rounded towards zero.
#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is used")]
fn middle_of_integers<T: Integer>(left: T, right: T) -> T {
    let floor = (left & right) + ((left ^ right) >> 1u32);
    if floor < T::ZERO { floor + ((left ^ right) & T::ONE) } else { floor }
}

/// Returns the bits of an integer, zero-extended to 64 bits.
#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is used")]
fn word<T: Integer>(value: T) -> u64 {
    value.cast::<T::Unsigned>().cast()
}

// Arithmetic in a twin wraps, as it does in a release build, unless the twin calls
// `overflow_as_caller`.
#[device(crate = crate, __twins = IntegerTwins)]
impl<T: Integer> T {
    fn pow(mut self, mut exponent: u32) -> T {
        __bodies!(overflow_as_caller());
        let mut power = T::ONE;
        while exponent != 0 {
            if exponent & 1 == 1 {
                power *= self;
            }
            exponent >>= 1;
            if exponent != 0 {
                self *= self;
            }
        }
        power
    }

    fn unsigned_abs(self) -> T::Unsigned {
        self.abs().cast()
    }

    fn abs_diff(self, other: T) -> T::Unsigned {
        (self.max(other) - self.min(other)).cast()
    }

    fn cast_signed(self) -> T::Signed {
        self.cast()
    }

    fn cast_unsigned(self) -> T::Unsigned {
        self.cast()
    }

    fn is_positive(self) -> bool {
        self > T::ZERO
    }

    fn is_negative(self) -> bool {
        self < T::ZERO
    }

    fn div_ceil(self, divisor: T) -> T {
        self / divisor + u8::from(self % divisor != T::ZERO).cast::<T>()
    }

    fn next_multiple_of(self, factor: T) -> T {
        __bodies!(overflow_as_caller());
        let rest = self % factor;
        if rest == T::ZERO { self } else { self + (factor - rest) }
    }

    fn is_multiple_of(self, factor: T) -> bool {
        if factor == T::ZERO { self == T::ZERO } else { self % factor == T::ZERO }
    }

    fn count_ones(self) -> u32 {
        // A parallel (SWAR) population count: sums of 2, 4 and 8 bits, and then of all bytes.
        let bits = word(self);
        let pairs = bits - (bits >> 1 & 0x5555_5555_5555_5555);
        let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
        (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f) * 0x0101_0101_0101_0101 >> 56) as u32
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    fn leading_zeros(self) -> u32 {
        let mut bits = word(self);
        for step in 0..6u32 {
            bits |= bits >> (1u32 << step);
        }
        T::BITS - bits.count_ones()
    }

    fn trailing_zeros(self) -> u32 {
        (!self & (self - T::ONE)).count_ones()
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn rotate_left(self, count: u32) -> T {
        let bits = self.cast_unsigned();
        (bits << count | bits >> count.wrapping_neg()).cast()
    }

    fn rotate_right(self, count: u32) -> T {
        self.rotate_left(count.wrapping_neg())
    }

    fn swap_bytes(self) -> T {
        let mut swapped = 0u64;
        for byte in 0..T::BITS / 8 {
            swapped = swapped << 8 | word(self) >> (8 * byte) & 0xff;
        }
        swapped.cast()
    }

    fn to_be(self) -> T {
        self.swap_bytes()
    }

    fn from_be(value: T) -> T {
        value.swap_bytes()
    }

    fn to_le(self) -> T {
        self
    }

    fn from_le(value: T) -> T {
        value
    }

    fn reverse_bits(self) -> T {
        let mut bits = word(self.swap_bytes());
        for (distance, mask) in [
            (4u32, 0x0f0f_0f0f_0f0f_0f0fu64),
            (2, 0x3333_3333_3333_3333),
            (1, 0x5555_5555_5555_5555),
        ] {
            bits = (bits & mask) << distance | bits >> distance & mask;
        }
        bits.cast()
    }

    fn is_power_of_two(self) -> bool {
        self != T::ZERO && self & (self - T::ONE) == T::ZERO
    }

    fn next_power_of_two(self) -> T {
        __bodies!(overflow_as_caller());
        if self <= T::ONE {
            T::ONE
        } else {
            (T::HIGHEST >> (self - T::ONE).leading_zeros()) + T::ONE
        }
    }

    fn ilog2(self) -> u32 {
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        T::BITS - 1 - self.leading_zeros()
    }

    fn checked_ilog2(self) -> Option<u32> {
        (self > T::ZERO).then(|| self.ilog2())
    }

    fn ilog(mut self, base: T) -> u32 {
        assert!(base > T::ONE, "base of integer logarithm must be at least 2");
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        let mut logarithm = 0;
        while self >= base {
            self /= base;
            logarithm += 1;
        }
        logarithm
    }

    fn ilog10(self) -> u32 {
        self.ilog(10u8.cast())
    }

    fn isqrt(self) -> T {
        assert!(self >= T::ZERO, "argument of integer square root cannot be negative");
        // The floating-point square root is off by at most one, which the comparisons below
        // correct.
        let square = word(self);
        let root = (self.cast::<f64>().sqrt() as u64).min(0xffff_ffff);
        (if root * root > square {
            root - 1
        } else {
            root + u64::from(square - root * root > 2 * root)
        })
        .cast()
    }
}
