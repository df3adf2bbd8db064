//! Small vectors whose length is fixed at compile time.

use std::ops::{Index, IndexMut};

use granum_ir::__private::iterators::Sequence;
use space_core::{Arithmetic, Plain, Value, device};

use crate::{Matrix, RealField, Zero};

/// A column vector of `N` scalars. It has the layout of `[T; N]`, and can be the element of a View.
///
/// ```
/// # use granum_math::Vector;
/// let v = Vector([3.0, 0.0, 4.0]);
/// let up = Vector([0.0, 1.0, 0.0]);
/// assert_eq!(v.norm(), 5.0);
/// assert_eq!(v.dot(up), 0.0);
/// assert_eq!(v.cross(up) * 2.0, Vector([-8.0, 0.0, 6.0]));
/// ```
#[device(crate = space_core)]
#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[granum(crate = space_core)]
#[repr(transparent)]
pub struct Vector<T, const N: usize>(pub [T; N]);

// SAFETY: `Zeroable` requires that all-zero bytes are a valid value. The struct is a transparent
// wrapper of `[T; N]`, and `T` is `Zeroable`.
unsafe impl<T: bytemuck::Zeroable, const N: usize> bytemuck::Zeroable for Vector<T, N> {}
// SAFETY: `Pod` requires a defined layout without padding, in which every bit pattern is valid. The
// struct is a transparent wrapper of `[T; N]`, and an array of `Pod` values is `Pod`.
unsafe impl<T: bytemuck::Pod, const N: usize> bytemuck::Pod for Vector<T, N> {}

impl<T: Zero, const N: usize> Zero for Vector<T, N> {
    const ZERO: Self = Self([T::ZERO; N]);
}

impl<T, const N: usize> Vector<T, N> {
    /// Returns an iterator over the elements.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    /// Returns an iterator that allows modifying the elements.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.0.iter_mut()
    }
}

#[device(crate = space_core)]
impl<T: Plain, const N: usize> Vector<T, N> {
    /// Creates the vector whose element `k` is `element(k)`.
    pub fn from_fn(element: impl FnMut(usize) -> T) -> Self {
        Self(std::array::from_fn(element))
    }

    /// Applies a function to each element.
    pub fn map<U: Plain>(self, mut function: impl FnMut(T) -> U) -> Vector<U, N> {
        Vector::from_fn(|k| function(self.0[k]))
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic + Zero, const N: usize> Vector<T, N> {
    /// The vector of zeros.
    pub fn zeros() -> Self {
        Self::ZERO
    }

    /// The dot product, summed in index order. Complex elements are not conjugated.
    pub fn dot(self, other: Self) -> T {
        (0..N).map(|k| self.0[k] * other.0[k]).sum()
    }

    /// The outer product: the matrix whose element `(i, j)` is `self[i] * other[j]`.
    pub fn outer<const C: usize>(self, other: Vector<T, C>) -> Matrix<T, N, C> {
        Matrix::from_fn(|i, j| self.0[i] * other.0[j])
    }
}

#[device(crate = space_core)]
impl<T: Arithmetic> Vector<T, 3> {
    /// The cross product.
    pub fn cross(self, other: Self) -> Self {
        let [a, b, c] = self.0;
        let [x, y, z] = other.0;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }
}

#[device(crate = space_core)]
impl<T: RealField, const N: usize> Vector<T, N> {
    /// The square of the Euclidean norm.
    pub fn norm_squared(self) -> T {
        self.dot(self)
    }

    /// The Euclidean norm. It is computed as the square root of
    /// [`norm_squared`](Self::norm_squared), which may overflow.
    pub fn norm(self) -> T {
        self.norm_squared().sqrt()
    }

    /// Returns the vector divided by its norm. For the zero vector, the elements of the result are
    /// NaN.
    pub fn normalize(self) -> Self {
        self / self.norm()
    }
}

#[device(crate = space_core)]
impl<T: Zero, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::ZERO
    }
}

#[device(crate = space_core)]
impl<T: Plain, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(elements: [T; N]) -> Self {
        Self(elements)
    }
}

#[device(crate = space_core)]
impl<T: Plain, const N: usize> From<Vector<T, N>> for [T; N] {
    fn from(vector: Vector<T, N>) -> Self {
        vector.0
    }
}

#[device(crate = space_core)]
impl<T: Plain, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.0[position]
    }
}

#[device(crate = space_core)]
impl<T: Plain, const N: usize> IndexMut<usize> for Vector<T, N> {
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut self.0[position]
    }
}

#[device(crate = space_core)]
#[doc(hidden)]
impl<T: Plain, const N: usize> Sequence for Vector<T, N> {
    type Index = usize;

    fn indices(&self) -> (usize, usize) {
        (0, N)
    }
}
