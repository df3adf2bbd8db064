//! Tolerances, and the test of whether one element is close to another.

use std::cmp::Ordering;

use granum_ir::{Complex, Number, Real, bf16, f16};

use crate::array::Element;
use crate::error::{Error, Result};

/// How far an element may be from the expected one in [`compare`](crate::ConstView::compare).
///
/// An element is close if `|actual - expected| <= absolute + relative * |expected|`, as in NumPy's
/// `isclose`. An infinity is close only to an equal infinity, and by default a NaN is close to
/// nothing.
///
/// ```
/// # use space_core::*;
/// let tolerance = Tolerance::relative(1e-6).with_absolute(1e-12);
/// assert!(f64::deviation(1000.0001, 1000.0, tolerance).is_close());
/// assert!(!f64::deviation(1e-9, 0.0, tolerance).is_close());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Tolerance {
    absolute: f64,
    relative: f64,
    equal_nans: bool,
}

impl Tolerance {
    /// The tolerance under which only equal values are close.
    pub const EXACT: Self = Self { absolute: 0.0, relative: 0.0, equal_nans: false };

    /// Returns a tolerance that allows the distance `absolute`.
    pub const fn absolute(absolute: f64) -> Self {
        Self { absolute, ..Self::EXACT }
    }

    /// Returns a tolerance that allows the fraction `relative` of the expected value's magnitude.
    /// It allows no distance where the expected value is zero.
    pub const fn relative(relative: f64) -> Self {
        Self { relative, ..Self::EXACT }
    }

    /// Sets the absolute tolerance, and keeps the other settings.
    pub const fn with_absolute(self, absolute: f64) -> Self {
        Self { absolute, ..self }
    }

    /// Counts two NaNs as equal. A complex number is a NaN if either part is.
    pub const fn with_equal_nans(self) -> Self {
        Self { equal_nans: true, ..self }
    }

    pub(super) fn validate(self) -> Result<()> {
        for (name, value) in [("absolute", self.absolute), ("relative", self.relative)] {
            if !(0.0..f64::INFINITY).contains(&value) {
                return Err(Error::Setting {
                    name: format!("the {name} tolerance"),
                    value: format!("{value:?}"),
                    expected: "finite and not negative",
                });
            }
        }
        Ok(())
    }

    /// Returns the allowed distance from a finite expected value. The real and imaginary parts are
    /// scaled before the magnitude is taken, because the unscaled magnitude may overflow.
    fn allowed(self, expected: Complex<f64>) -> f64 {
        (self.absolute + expected.scale(self.relative).norm()).min(f64::MAX)
    }
}

/// The distance of an element from the expected element, and the distance that is allowed.
#[derive(Clone, Copy, Debug)]
pub struct Deviation {
    distance: f64,
    allowed: f64,
}

impl Deviation {
    const NONE: Self = Self { distance: 0.0, allowed: 0.0 };

    /// Returns `|actual - expected|`. The distance is zero for values that count as equal.
    /// Otherwise it is NaN if either value is NaN.
    pub fn distance(self) -> f64 {
        self.distance
    }

    /// Returns the distance that the tolerance allows for this element, which is zero if either
    /// value is not finite.
    pub fn allowed(self) -> f64 {
        self.allowed
    }

    /// Returns whether the distance is within the tolerance.
    pub fn is_close(self) -> bool {
        self.distance <= self.allowed
    }

    /// Returns whether this deviation is worse than `other`.
    ///
    /// A NaN is the worst deviation. Otherwise the worse deviation is the larger multiple of its
    /// allowed distance. If the multiples are equal, the larger distance is worse.
    pub fn is_worse_than(self, other: Self) -> bool {
        self.severity().partial_cmp(&other.severity()) == Some(Ordering::Greater)
    }

    fn severity(self) -> (u8, f64, f64) {
        match self.distance {
            0.0 => (0, 0.0, 0.0),
            distance if distance.is_nan() => (2, 0.0, 0.0),
            distance => (u8::from(!self.is_close()), distance / self.allowed, distance),
        }
    }

    fn between(actual: Complex<f64>, expected: Complex<f64>, tolerance: Tolerance) -> Self {
        if actual.is_finite() && expected.is_finite() {
            return Self {
                distance: (actual - expected).norm(),
                allowed: tolerance.allowed(expected),
            };
        }
        let distance = match [actual.is_nan(), expected.is_nan()] {
            [true, true] if tolerance.equal_nans => 0.0,
            [true, _] | [_, true] => f64::NAN,
            _ if actual == expected => 0.0,
            _ => f64::INFINITY,
        };
        Self { distance, ..Self::NONE }
    }
}

/// An element type that [`compare`](crate::ConstView::compare) accepts: a real number, a complex
/// number, an integer, or an array of these. The deviation of an array is the deviation of its
/// worst element.
///
/// To implement the trait for a struct, put the fields in an array and return the array's
/// deviation.
pub trait Comparable: Element {
    /// Returns how far `actual` is from `expected`, and how far `tolerance` allows it to be.
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation;
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Comparable for $real {
            fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
                Deviation::between(f64::from(actual).into(), f64::from(expected).into(), tolerance)
            }
        }
    )*};
}
reals!(f16, bf16, f32, f64);

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Comparable for $integer {
            fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
                // Subtract before converting, because neighbouring integers may round to the same
                // float.
                let distance = actual.abs_diff(expected) as f64;
                Deviation { distance, allowed: tolerance.allowed((expected as f64).into()) }
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

impl<T: Real> Comparable for Complex<T> {
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
        let wide = |value: Self| Complex::new(Number::cast(value.re), Number::cast(value.im));
        Deviation::between(wide(actual), wide(expected), tolerance)
    }
}

impl<T: Comparable, const N: usize> Comparable for [T; N] {
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
        (actual.into_iter().zip(expected))
            .map(|(actual, expected)| T::deviation(actual, expected, tolerance))
            .reduce(|worst, next| if next.is_worse_than(worst) { next } else { worst })
            .unwrap_or(Deviation::NONE)
    }
}
