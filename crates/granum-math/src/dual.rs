//! Dual numbers and their arithmetic.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use space_core::{Value, device};

use crate::{Matrix, One, RealField, Vector, Zero};

/// A dual number: a value with its partial derivatives with respect to `N` variables, for
/// forward-mode automatic differentiation.
///
/// Code that is generic over [`RealField`] computes the value and the derivatives together.
/// Comparisons use only the values, so the derivative of a branch is that of the side that is
/// taken. A `Dual<Dual<f64>>` computes second derivatives. A `Dual` can be the element of a View.
///
/// ```
/// # use granum_math::{Dual, RealField};
/// fn energy<T: RealField>(x: T, y: T) -> T {
///     x * x * y + y.sqrt()
/// }
///
/// let [x, y] = Dual::variables([3.0, 4.0]);
/// let result = energy(x, y);
/// assert_eq!(result.value, 38.0);
/// assert_eq!(result.derivatives, [24.0, 9.25]);
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
#[repr(C)]
pub struct Dual<T, const N: usize = 1> {
    /// The value.
    pub value: T,
    /// The partial derivative of the value with respect to each variable.
    pub derivatives: [T; N],
}

// SAFETY: `Zeroable` requires that all-zero bytes are a valid value. The struct consists only of
// values of `T`, which is `Zeroable`.
unsafe impl<T: bytemuck::Zeroable, const N: usize> bytemuck::Zeroable for Dual<T, N> {}
// SAFETY: `Pod` requires a defined layout without padding, in which every bit pattern is valid. The
// struct is `repr(C)` and consists of `N + 1` consecutive values of `T`, which is `Pod`.
unsafe impl<T: bytemuck::Pod, const N: usize> bytemuck::Pod for Dual<T, N> {}

impl<T: RealField, const N: usize> Zero for Dual<T, N> {
    const ZERO: Self = Self { value: T::ZERO, derivatives: [T::ZERO; N] };
}

impl<T: RealField, const N: usize> One for Dual<T, N> {
    const ONE: Self = Self { value: T::ONE, derivatives: [T::ZERO; N] };
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Dual<T, N> {
    /// Creates a constant, whose derivatives are all zero.
    pub fn constant(value: T) -> Self {
        Self { value, derivatives: [T::ZERO; N] }
    }

    /// Creates the independent variable with index `number`. Its derivative with respect to itself
    /// is one, and its other derivatives are zero.
    ///
    /// # Panics
    ///
    /// Panics if `number` is not less than `N`.
    pub fn variable(value: T, number: usize) -> Self {
        let mut derivatives = [T::ZERO; N];
        derivatives[number] = T::ONE;
        Self { value, derivatives }
    }

    /// Creates all `N` independent variables, with the values in `point`.
    pub fn variables(point: [T; N]) -> [Self; N] {
        std::array::from_fn(|number| Self::variable(point[number], number))
    }

    /// Splits `M` results into the vector of their values and their Jacobian matrix, which has a
    /// row for each result and a column for each variable.
    pub fn jacobian<const M: usize>(results: [Self; M]) -> (Vector<T, M>, Matrix<T, M, N>) {
        (Vector::from_fn(|i| results[i].value), Matrix::from_fn(|i, k| results[i].derivatives[k]))
    }

    /// Applies the chain rule for a function `f` of your own. Returns `f(self)`, given that `f` has
    /// the value `value` and the derivative `slope` at `self.value`.
    ///
    /// A derivative that is zero stays zero, even if `slope` is not finite.
    pub fn chain(&self, value: T, slope: T) -> Self {
        let is_finite = slope.is_finite();
        let derivatives = std::array::from_fn(|k| {
            let derivative = self.derivatives[k];
            if !is_finite && derivative == T::ZERO { T::ZERO } else { derivative * slope }
        });
        Self { value, derivatives }
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Default for Dual<T, N> {
    fn default() -> Self {
        Self::ZERO
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> From<T> for Dual<T, N> {
    fn from(value: T) -> Self {
        Self::constant(value)
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> PartialEq for Dual<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> PartialOrd for Dual<T, N> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }

    fn lt(&self, other: &Self) -> bool {
        self.value < other.value
    }

    fn le(&self, other: &Self) -> bool {
        self.value <= other.value
    }

    fn gt(&self, other: &Self) -> bool {
        self.value > other.value
    }

    fn ge(&self, other: &Self) -> bool {
        self.value >= other.value
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Neg for Dual<T, N> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, derivatives: std::array::from_fn(|k| -self.derivatives[k]) }
    }
}

/// Implements each operator and its compound assignment, given the formulas for the result's value
/// and for its derivative with index `k`.
macro_rules! operators {
    ($(
        $role:ident $method:ident, $assigning:ident $assign:ident:
        |$a:ident, $b:ident: $right:ty| $value:ident = $result:expr, |$k:ident| $derivative:expr;
    )*) => {$(
        #[device(crate = space_core)]
        #[allow(clippy::suspicious_arithmetic_impl, reason = "these are the rules of differentiation")]
        impl<T: RealField, const N: usize> $role<$right> for Dual<T, N> {
            type Output = Self;

            fn $method(self, $b: $right) -> Self {
                let $a = self;
                let $value = $result;
                Self { value: $value, derivatives: std::array::from_fn(|$k| $derivative) }
            }
        }

        #[device(crate = space_core)]
        #[allow(clippy::suspicious_op_assign_impl, reason = "these are the rules of differentiation")]
        impl<T: RealField, const N: usize> $assigning<$right> for Dual<T, N> {
            fn $assign(&mut self, $b: $right) {
                let $a = *self;
                let $value = $result;
                *self = Self { value: $value, derivatives: std::array::from_fn(|$k| $derivative) };
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign: |a, b: Self|
        sum = a.value + b.value, |k| a.derivatives[k] + b.derivatives[k];
    Sub sub, SubAssign sub_assign: |a, b: Self|
        difference = a.value - b.value, |k| a.derivatives[k] - b.derivatives[k];
    Mul mul, MulAssign mul_assign: |a, b: Self|
        product = a.value * b.value, |k| a.derivatives[k] * b.value + a.value * b.derivatives[k];
    Div div, DivAssign div_assign: |a, b: Self|
        quotient = a.value / b.value, |k| (a.derivatives[k] - quotient * b.derivatives[k]) / b.value;
    Add add, AddAssign add_assign: |a, b: T| sum = a.value + b, |k| a.derivatives[k];
    Sub sub, SubAssign sub_assign: |a, b: T| difference = a.value - b, |k| a.derivatives[k];
    Mul mul, MulAssign mul_assign: |a, b: T| product = a.value * b, |k| a.derivatives[k] * b;
    Div div, DivAssign div_assign: |a, b: T| quotient = a.value / b, |k| a.derivatives[k] / b;
}

/// Implements the four arithmetic operators with a float on the left and a dual number on the
/// right.
macro_rules! on_the_left {
    ($($ty:ty),*) => {$(
        on_the_left!(@one $ty, Add add: |a, b| b + a);
        on_the_left!(@one $ty, Sub sub: |a, b| -b + a);
        on_the_left!(@one $ty, Mul mul: |a, b| b * a);
        on_the_left!(@one $ty, Div div: |a, b| Dual::<$ty, N>::constant(a) / b);
    )*};
    (@one $ty:ty, $role:ident $method:ident: |$a:ident, $b:ident| $result:expr) => {
        #[device(crate = space_core)]
        #[allow(clippy::suspicious_arithmetic_impl, reason = "a difference is a sum")]
        impl<const N: usize> $role<Dual<$ty, N>> for $ty {
            type Output = Dual<$ty, N>;

            fn $method(self, $b: Dual<$ty, N>) -> Dual<$ty, N> {
                let $a = self;
                $result
            }
        }
    };
}

on_the_left!(f32, f64);
