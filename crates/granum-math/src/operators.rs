//! The arithmetic operators of vectors and matrices. Each sum adds its terms in index order.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use space_core::{Arithmetic, device};

use crate::{Matrix, Vector, Zero};

/// Implements the elementwise operators for a type whose `from_fn` takes the given indices. In the
/// internal rules, `each` pairs the elements of two operands, and `all` applies one scalar to all.
macro_rules! elementwise {
    ($ty:ty, $sizes:tt, $indices:tt) => {
        elementwise!(@one $ty, $sizes, $indices, Add add, AddAssign add_assign, +, Self, each);
        elementwise!(@one $ty, $sizes, $indices, Sub sub, SubAssign sub_assign, -, Self, each);
        elementwise!(@one $ty, $sizes, $indices, Mul mul, MulAssign mul_assign, *, T, all);
        elementwise!(@one $ty, $sizes, $indices, Div div, DivAssign div_assign, /, T, all);
        elementwise!(@rest $ty, $sizes);
    };
    (@one $ty:ty, $sizes:tt, [$($index:ident)*], $role:ident $method:ident,
        $assigning:ident $assign:ident, $op:tt, $right:ty, each) => {
        elementwise!(@both $ty, $sizes, $role $method, $assigning $assign, $op, |a, b: $right| {
            Self::from_fn(|$($index),*| a.0 $([$index])* $op b.0 $([$index])*)
        });
    };
    (@one $ty:ty, $sizes:tt, $indices:tt, $role:ident $method:ident,
        $assigning:ident $assign:ident, $op:tt, $right:ty, all) => {
        elementwise!(@both $ty, $sizes, $role $method, $assigning $assign, $op, |a, b: $right| {
            a.map(|element| element $op b)
        });
    };
    (@both $ty:ty, [$($size:ident)*], $role:ident $method:ident, $assigning:ident $assign:ident,
        $op:tt, |$a:ident, $b:ident: $right:ty| { $result:expr }) => {
        #[device(crate = space_core)]
        impl<T: Arithmetic, $(const $size: usize),*> $role<$right> for $ty {
            type Output = Self;

            fn $method(self, $b: $right) -> Self {
                let $a = self;
                $result
            }
        }

        #[device(crate = space_core)]
        impl<T: Arithmetic, $(const $size: usize),*> $assigning<$right> for $ty {
            fn $assign(&mut self, other: $right) {
                *self = *self $op other;
            }
        }
    };
    (@rest $ty:ty, [$($size:ident)*]) => {
        #[device(crate = space_core)]
        impl<T: Arithmetic, $(const $size: usize),*> Neg for $ty {
            type Output = Self;

            fn neg(self) -> Self {
                self.map(|element| -element)
            }
        }

        impl<T: Arithmetic + Zero, $(const $size: usize),*> std::iter::Sum for $ty {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::ZERO, Add::add)
            }
        }
    };
}

elementwise!(Vector<T, N>, [N], [k]);
elementwise!(Matrix<T, R, C>, [R C], [i j]);

/// Implements multiplication with a float on the left, as in `2.0 * v`.
macro_rules! scaled {
    ($($ty:ty),*) => {$(
        #[device(crate = space_core)]
        impl<const N: usize> Mul<Vector<$ty, N>> for $ty {
            type Output = Vector<$ty, N>;

            fn mul(self, vector: Vector<$ty, N>) -> Vector<$ty, N> {
                vector * self
            }
        }

        #[device(crate = space_core)]
        impl<const R: usize, const C: usize> Mul<Matrix<$ty, R, C>> for $ty {
            type Output = Matrix<$ty, R, C>;

            fn mul(self, matrix: Matrix<$ty, R, C>) -> Matrix<$ty, R, C> {
                matrix * self
            }
        }
    )*};
}

scaled!(f32, f64);

#[device(crate = space_core)]
impl<T: Arithmetic + Zero, const R: usize, const C: usize> Mul<Vector<T, C>> for Matrix<T, R, C> {
    type Output = Vector<T, R>;

    fn mul(self, vector: Vector<T, C>) -> Vector<T, R> {
        Vector::from_fn(|i| (0..C).map(|j| self.0[i][j] * vector.0[j]).sum())
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic + Zero, const R: usize, const K: usize, const C: usize> Mul<Matrix<T, K, C>>
    for Matrix<T, R, K>
{
    type Output = Matrix<T, R, C>;

    fn mul(self, other: Matrix<T, K, C>) -> Matrix<T, R, C> {
        Matrix::from_fn(|i, j| (0..K).map(|k| self.0[i][k] * other.0[k][j]).sum())
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic + Zero, const R: usize, const C: usize> MulAssign<Matrix<T, C, C>>
    for Matrix<T, R, C>
{
    fn mul_assign(&mut self, other: Matrix<T, C, C>) {
        *self = *self * other;
    }
}
