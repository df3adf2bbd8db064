//! The types that a kernel can compute with, and how each of them breaks down into scalars.

use std::mem::offset_of;
use std::ops::{Range, RangeFull};

use half::{bf16, f16};
use num_complex::Complex;

use crate::{Number, Scalar, ScalarType};

/// A type that a kernel can hold in a variable.
///
/// Numbers, `bool`, handles of Views and references are values. So are tuples, arrays, `Option`s
/// and `Complex` numbers of values, and structs and enums with `#[derive(Value)]`.
///
/// ```
/// use granum::prelude::*;
///
/// #[derive(Clone, Copy, Value)]
/// struct Line {
///     slope: f64,
///     intercept: f64,
/// }
///
/// fn main() -> Result<()> {
///     let line = Line { slope: 2.0, intercept: 1.0 };
///     let height = kernel!(|x| line.slope * f64::from(x) + line.intercept);
///     assert_eq!(Threads::new()?.parallel_reduce("heights", 0..3, Sum, height)?, 9.0);
///     Ok(())
/// }
/// ```
///
/// # Safety
///
/// Implement this trait only with `#[derive(Value)]`. Device code accesses the elements of Views at
/// the offsets that the hidden `shape` method reports, so for any type that a View can hold, those
/// offsets and scalar types must match the type's real layout.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    note = "put `#[derive(Value)]` on a struct or an enum of values",
    note = "put long data into a View"
)]
pub unsafe trait Value: Sized {
    #[doc(hidden)]
    fn shape() -> Shape;

    /// Returns an arbitrary value. A tracing body calls methods on it so that rustc finds their
    /// tracing versions.
    #[doc(hidden)]
    fn witness() -> Self;
}

/// A [`Value`] that contains no View handle and no reference.
///
/// A kernel captures a plain value by copy. Only a plain value can be reassigned, be reduced, or be
/// the result of an `if`, a `match` or a loop.
///
/// ```
/// use granum::prelude::*;
///
/// #[device]
/// fn choose<T: Plain>(condition: bool, then: T, otherwise: T) -> T {
///     if condition { then } else { otherwise }
/// }
///
/// fn main() -> Result<()> {
///     let parity = kernel!(|i| choose(i % 2 == 0, [1, 0], [0, 1]));
///     assert_eq!(Threads::new()?.parallel_reduce("parity", 0..5, Sum, parity)?, [3, 2]);
///     Ok(())
/// }
/// ```
///
/// # Safety
///
/// Implement this trait only with `#[derive(Value)]`, which adds it when all fields are plain. The
/// hidden items must list the same scalars as the shape of [`Value`], in the same order. For any
/// type that a View can hold, they must also report each scalar's real offset.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot copy a `{Self}`, or choose one at run time",
    note = "only numbers of at most 64 bits, and what is made of them alone, can be captured by \
            value, reassigned, or be the value of an `if`, a loop or a `return`",
    note = "such a struct derives `Clone`, `Copy` and `Value`; one that holds Views derives \
            `Capture`, and marks them `#[view]`"
)]
pub unsafe trait Plain: Value + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SCALARS: usize;

    /// Calls `put` with each scalar in the order of the shape, encoded by [`Scalar::to_word`].
    #[doc(hidden)]
    fn to_words(&self, put: &mut impl FnMut(u64));

    #[doc(hidden)]
    fn from_words(take: &mut impl FnMut() -> u64) -> Self;

    /// Calls `visit` with the offset and the type of each scalar, in the order of the shape. The
    /// result is meaningful only for a type that is `bytemuck::Pod`.
    #[doc(hidden)]
    fn each_field(offset: usize, visit: &mut impl FnMut(usize, ScalarType));
}

/// A [`Plain`] value that consists only of numbers. [`Sum`](crate::Sum), [`Min`](crate::Min) and
/// [`Max`](crate::Max) reduce such a value component by component.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of numbers alone",
    note = "implement `Reducer` to say how it combines"
)]
pub trait Numbers: Plain {
    #[doc(hidden)]
    fn zip<Z: Zip>(self, other: Self) -> Self;
}

/// The operation that [`Numbers::zip`] applies to each pair of corresponding components.
pub trait Zip {
    /// Combines two components.
    fn apply<N: Number>(left: N, right: N) -> N;
}

/// How a type breaks down into scalars.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A single scalar.
    Scalar(ScalarType),
    /// Fields with their offsets in bytes, in the order of their declaration.
    Fields(Vec<(usize, Shape)>),
    /// An array: the shape of its elements, the size of an element in bytes, and its length.
    Array(Box<Shape>, usize, usize),
    /// A View handle or a reference. It exists only during tracing, and has no scalars in the IR.
    Opaque,
}

impl Shape {
    /// Returns the offset in bytes and the type of each scalar.
    pub fn scalars(&self) -> Vec<(usize, ScalarType)> {
        let shifted = |by: usize, shape: &Self| {
            shape.scalars().into_iter().map(move |(offset, ty)| (by + offset, ty))
        };
        match self {
            Self::Scalar(ty) => vec![(0, *ty)],
            Self::Fields(fields) => {
                fields.iter().flat_map(|(offset, field)| shifted(*offset, field)).collect()
            }
            Self::Array(element, size, length) => {
                (0..*length).flat_map(|index| shifted(index * size, element)).collect()
            }
            Self::Opaque => Vec::new(),
        }
    }

    /// Returns the type of a scalar shape, or of the first scalar field of a struct.
    pub(crate) fn first_scalar(&self) -> ScalarType {
        match self {
            Self::Scalar(ty) => *ty,
            Self::Fields(fields) => fields[0].1.first_scalar(),
            _ => panic!("it does not start with a scalar"),
        }
    }

    /// Returns the number of scalars.
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Fields(fields) => fields.iter().map(|(_, field)| field.count()).sum(),
            Self::Array(element, _, length) => length * element.count(),
            Self::Opaque => 0,
        }
    }

    /// Returns whether the shape contains no View handle and no reference.
    pub(crate) fn is_plain(&self) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::Fields(fields) => fields.iter().all(|(_, field)| field.is_plain()),
            Self::Array(element, ..) => element.is_plain(),
            Self::Opaque => false,
        }
    }
}

/// Implements `Value` and `Plain` for types that are represented by one scalar, given the
/// conversions to and from that scalar.
macro_rules! scalars {
    ($($ty:ty),*: $as:ty, $to:expr, $from:expr) => {$(scalars!(@one $ty, $as, $to, $from);)*};
    ($($ty:ty),*) => {$(scalars!(@one $ty, $ty, std::convert::identity, std::convert::identity);)*};
    (@one $ty:ty, $as:ty, $to:expr, $from:expr) => {
        // SAFETY: the shape must match the layout. The type is the scalar `$as` itself, or, for
        // `f16` and `bf16`, a transparent wrapper of it.
        #[diagnostic::do_not_recommend]
        unsafe impl Value for $ty {
            fn shape() -> Shape {
                Shape::Scalar(<$as>::TYPE)
            }

            #[inline(always)]
            fn witness() -> Self {
                Self::default()
            }
        }

        // SAFETY: the methods must agree with the shape and the layout. Each of them handles
        // exactly one scalar of type `$as`, at offset zero.
        #[diagnostic::do_not_recommend]
        unsafe impl Plain for $ty {
            const SCALARS: usize = 1;

            #[inline(always)]
            fn to_words(&self, put: &mut impl FnMut(u64)) {
                put($to(*self).to_word());
            }

            #[inline(always)]
            fn from_words(take: &mut impl FnMut() -> u64) -> Self {
                $from(<$as>::from_word(take()))
            }

            #[inline(always)]
            fn each_field(offset: usize, visit: &mut impl FnMut(usize, ScalarType)) {
                visit(offset, <$as>::TYPE);
            }
        }
    };
}

scalars!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
scalars!(f16, bf16: u16, Self::to_bits, Self::from_bits);

/// Implements `Value`, `Plain` and `Numbers` for types whose fields are public.
macro_rules! structures {
    ($(
        [$($parameter:ident)*] $ty:ty { $($field:tt: $field_type:ty),* }
            = |$take:ident| $build:expr;
    )*) => {$(
        // SAFETY: the shape must match the layout. It lists every field with the field's own shape,
        // at the offset that `offset_of!` reports.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($parameter: Value),*> Value for $ty {
            fn shape() -> Shape {
                Shape::Fields(vec![$((offset_of!(Self, $field), <$field_type>::shape())),*])
            }

            #[inline(always)]
            #[allow(clippy::unused_unit, unused_macros)]
            fn witness() -> Self {
                macro_rules! $take { ($member:tt) => { Value::witness() } }
                $build
            }
        }

        // SAFETY: the methods must agree with the shape and the layout. They visit the same fields
        // in the same order as `shape`, at the offsets that `offset_of!` reports.
        #[diagnostic::do_not_recommend]
        #[allow(clippy::unused_unit, unused_macros, unused_variables)]
        unsafe impl<$($parameter: Plain),*> Plain for $ty {
            const SCALARS: usize = 0 $(+ <$field_type>::SCALARS)*;

            #[inline(always)]
            fn to_words(&self, put: &mut impl FnMut(u64)) {
                $(self.$field.to_words(put);)*
            }

            #[inline(always)]
            fn from_words(take: &mut impl FnMut() -> u64) -> Self {
                macro_rules! $take { ($member:tt) => { Plain::from_words(take) } }
                $build
            }

            #[inline(always)]
            fn each_field(offset: usize, visit: &mut impl FnMut(usize, ScalarType)) {
                $(<$field_type>::each_field(offset + offset_of!(Self, $field), visit);)*
            }
        }

        #[diagnostic::do_not_recommend]
        #[allow(clippy::unused_unit, unused_macros, unused_variables)]
        impl<$($parameter: Numbers),*> Numbers for $ty {
            #[inline(always)]
            fn zip<Z: Zip>(self, other: Self) -> Self {
                macro_rules! $take { ($member:tt) => { self.$member.zip::<Z>(other.$member) } }
                $build
            }
        }
    )*};
}

macro_rules! tuples {
    ($($($part:ident $member:tt)*;)*) => {
        structures! {$(
            [$($part)*] ($($part,)*) { $($member: $part),* } = |field| ($(field!($member),)*);
        )*}
    };
}

tuples! {
    ;
    A 0;
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

structures! {
    [T] Complex<T> { re: T, im: T } = |field| Complex { re: field!(re), im: field!(im) };
}

// SAFETY: the shape must match the layout. An array stores its `N` elements contiguously,
// `size_of::<T>()` bytes apart, which is what the shape says.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    fn shape() -> Shape {
        Shape::Array(Box::new(T::shape()), size_of::<T>(), N)
    }

    #[inline(always)]
    fn witness() -> Self {
        std::array::from_fn(|_| T::witness())
    }
}

// SAFETY: the methods must agree with the shape and the layout. They visit the `N` elements in
// order, and element `index` is at offset `index * size_of::<T>()`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const SCALARS: usize = N * T::SCALARS;

    #[inline(always)]
    fn to_words(&self, put: &mut impl FnMut(u64)) {
        self.iter().for_each(|element| element.to_words(put));
    }

    #[inline(always)]
    fn from_words(take: &mut impl FnMut() -> u64) -> Self {
        std::array::from_fn(|_| T::from_words(take))
    }

    #[inline(always)]
    fn each_field(offset: usize, visit: &mut impl FnMut(usize, ScalarType)) {
        for index in 0..N {
            T::each_field(offset + index * size_of::<T>(), visit);
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Numbers, const N: usize> Numbers for [T; N] {
    #[inline(always)]
    fn zip<Z: Zip>(mut self, other: Self) -> Self {
        for index in 0..N {
            self[index] = self[index].zip::<Z>(other[index]);
        }
        self
    }
}

// SAFETY: the shape must match the layout only for a type that a View can hold. An `Option` is not
// `Pod`, so no View holds one, and the offsets are never used. A kernel represents an `Option` as a
// flag followed by the payload.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Value for Option<T> {
    fn shape() -> Shape {
        <(bool, T)>::shape()
    }

    #[inline(always)]
    fn witness() -> Self {
        None
    }
}

// SAFETY: the methods must list the scalars of the shape, and they do so by converting to and from
// `(bool, T)`. No offsets are needed, because an `Option` is not `Pod` and no View holds one.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Plain for Option<T> {
    const SCALARS: usize = 1 + T::SCALARS;

    #[inline(always)]
    fn to_words(&self, put: &mut impl FnMut(u64)) {
        (self.is_some(), self.unwrap_or_else(T::witness)).to_words(put);
    }

    #[inline(always)]
    fn from_words(take: &mut impl FnMut() -> u64) -> Self {
        let (is_some, value) = <(bool, T)>::from_words(take);
        is_some.then_some(value)
    }

    fn each_field(_: usize, _: &mut impl FnMut(usize, ScalarType)) {}
}

/// Implements `Value` for types that are never stored in memory, given a shape and a witness.
macro_rules! transient {
    ($([$($generics:tt)*] $ty:ty = $shape:expr, $witness:expr;)*) => {$(
        // SAFETY: the shape must match the layout only for a type that a View can hold. These types
        // are not `Plain`, so no View holds them and no memory is accessed through the shape.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Value for $ty {
            fn shape() -> Shape {
                $shape
            }

            fn witness() -> Self {
                $witness
            }
        }
    )*};
}

// The witness of a reference is leaked. That costs little, because witnesses are made only during
// tracing, which happens once for each variant.
transient! {
    [T: Value] &T = Shape::Opaque, Box::leak(Box::new(T::witness()));
    [T: Value] &mut T = Shape::Opaque, Box::leak(Box::new(T::witness()));
    [T: Plain] Range<T> = <(T, T)>::shape(), T::witness()..T::witness();
    [] RangeFull = <()>::shape(), ..;
}
