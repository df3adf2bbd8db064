//! A small vector, with operators.

use std::array;
use std::ops::{Add, AddAssign, Mul, Neg};

use bytemuck::{Pod, Zeroable};
use portable::{Real, Value, device};

/// A vector of `N` components.
#[derive(Clone, Copy, Debug, Pod, Value, Zeroable)]
#[granum(crate = portable)]
#[repr(transparent)]
pub struct Vector<T, const N: usize>(pub [T; N]);

#[device(crate = portable)]
impl<T: Real, const N: usize> Vector<T, N> {
    /// The vector whose components are all `value`.
    pub fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// The inner product.
    pub fn dot(&self, other: &Self) -> T {
        let mut sum = T::ZERO;
        for k in 0..N {
            sum += self.0[k] * other.0[k];
        }
        sum
    }
}

#[device(crate = portable)]
impl<T: Real, const N: usize> Add for Vector<T, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Vector(array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

#[device(crate = portable)]
impl<T: Real, const N: usize> AddAssign for Vector<T, N> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device(crate = portable)]
impl<T: Real, const N: usize> Mul<T> for Vector<T, N> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Self(self.0.map(|component| component * factor))
    }
}

#[device(crate = portable)]
impl<T: Real, const N: usize> Neg for Vector<T, N> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -T::ONE
    }
}

#[device(crate = portable)]
impl<T: Real, const N: usize> PartialEq for Vector<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
