//! The twins (tracing versions) of the integer methods with explicit overflow behaviour, such as
//! `wrapping_add` and `checked_add`. They rely on the plain operators wrapping inside a twin.

use granum_macros::device;

use crate::Integer;

#[device(crate = crate, __twins = OverflowTwins)]
impl<T: Integer> T {
    fn wrapping_add(self, other: T) -> T {
        self + other
    }

    fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    fn wrapping_neg(self) -> T {
        T::ZERO - self
    }

    fn wrapping_abs(self) -> T {
        self.abs()
    }

    fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    fn wrapping_pow(self, exponent: u32) -> T {
        self.pow(exponent)
    }

    fn overflowing_add(self, other: T) -> (T, bool) {
        let sum = self + other;
        (sum, (sum < self) != (other < T::ZERO))
    }

    fn overflowing_sub(self, other: T) -> (T, bool) {
        let difference = self - other;
        (difference, (difference > self) != (other < T::ZERO))
    }

    // This divides the magnitudes, because a signed division here would become an instruction that
    // SYCL's compiler cannot translate.
    fn overflowing_mul(self, other: T) -> (T, bool) {
        let left = self.unsigned_abs();
        let right = other.unsigned_abs();
        let is_negative = (self < T::ZERO) != (other < T::ZERO);
        let limit = (if is_negative { T::LOWEST } else { T::HIGHEST }).unsigned_abs();
        let wraps = self != T::ZERO && left * right / left != right;
        (self * other, wraps || left * right > limit)
    }

    fn checked_add(self, other: T) -> Option<T> {
        let (sum, overflows) = self.overflowing_add(other);
        if overflows { None } else { Some(sum) }
    }

    fn checked_sub(self, other: T) -> Option<T> {
        let (difference, overflows) = self.overflowing_sub(other);
        if overflows { None } else { Some(difference) }
    }

    fn checked_mul(self, other: T) -> Option<T> {
        let (product, overflows) = self.overflowing_mul(other);
        if overflows { None } else { Some(product) }
    }

    fn checked_div(self, divisor: T) -> Option<T> {
        if divisor == T::ZERO || self < T::ZERO && self == T::LOWEST && divisor == !T::ZERO {
            None
        } else {
            Some(self / divisor)
        }
    }

    fn saturating_add(self, other: T) -> T {
        self.checked_add(other).unwrap_or(if other < T::ZERO { T::LOWEST } else { T::HIGHEST })
    }

    fn saturating_sub(self, other: T) -> T {
        if T::LOWEST == T::ZERO {
            // In this form, range analysis can see that the result does not wrap, so an index that
            // is clamped this way needs no bounds check.
            return self.max(other) - other;
        }
        self.checked_sub(other).unwrap_or(if other < T::ZERO { T::HIGHEST } else { T::LOWEST })
    }

    fn saturating_mul(self, other: T) -> T {
        self.checked_mul(other).unwrap_or(if (self < T::ZERO) != (other < T::ZERO) {
            T::LOWEST
        } else {
            T::HIGHEST
        })
    }

    fn wrapping_div(self, divisor: T) -> T {
        if divisor < T::ZERO && divisor == !T::ZERO { self.wrapping_neg() } else { self / divisor }
    }

    fn wrapping_rem(self, divisor: T) -> T {
        self - self.wrapping_div(divisor) * divisor
    }

    fn wrapping_add_signed(self, other: T::Signed) -> T {
        self + other.cast::<T>()
    }

    fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        let sum = self.wrapping_add_signed(other);
        ((sum < self) == other.is_negative()).then_some(sum)
    }

    fn saturating_add_signed(self, other: T::Signed) -> T {
        let limit = if other.is_negative() { T::LOWEST } else { T::HIGHEST };
        self.checked_add_signed(other).unwrap_or(limit)
    }

    fn checked_rem(self, divisor: T) -> Option<T> {
        self.checked_div(divisor).map(|quotient| self - quotient * divisor)
    }

    fn checked_neg(self) -> Option<T> {
        T::ZERO.checked_sub(self)
    }

    fn checked_abs(self) -> Option<T> {
        if self < T::ZERO { self.checked_neg() } else { Some(self) }
    }

    fn checked_shl(self, count: u32) -> Option<T> {
        (count < T::BITS).then_some(self << count)
    }

    fn checked_shr(self, count: u32) -> Option<T> {
        (count < T::BITS).then_some(self >> count)
    }

    fn unbounded_shl(self, count: u32) -> T {
        self.checked_shl(count).unwrap_or(T::ZERO)
    }

    fn unbounded_shr(self, count: u32) -> T {
        self.checked_shr(count).unwrap_or(self >> (T::BITS - 1) >> 1u32)
    }

    fn checked_pow(mut self, mut exponent: u32) -> Option<T> {
        let mut power = T::ONE;
        loop {
            if exponent & 1 == 1 {
                let Some(product) = power.checked_mul(self) else { return None };
                power = product;
            }
            exponent >>= 1;
            if exponent == 0 {
                return Some(power);
            }
            let Some(square) = self.checked_mul(self) else { return None };
            self = square;
        }
    }

    fn saturating_neg(self) -> T {
        T::ZERO.saturating_sub(self)
    }

    fn saturating_abs(self) -> T {
        self.checked_abs().unwrap_or(T::HIGHEST)
    }

    fn saturating_pow(self, exponent: u32) -> T {
        let limit = if self < T::ZERO && exponent & 1 == 1 { T::LOWEST } else { T::HIGHEST };
        self.checked_pow(exponent).unwrap_or(limit)
    }
}
