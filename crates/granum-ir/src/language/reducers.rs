//! The reducer traits and the built-in reducers, which define how the contributions of a reduction
//! or a scan are combined.

use granum_macros::{Value, device};
use num_complex::Complex;

use crate::trace::{self, Traced, op};
use crate::{Integer, Number, Numbers, Plain, ScalarType, Zip};

/// Defines how a reduction or a scan combines values of type `T`.
///
/// `join` must be associative. For a reduction it must also be commutative, because the backend
/// chooses the order. A tuple of reducers is a reducer too, and combines a tuple of values.
///
/// To write your own reducer, derive [`Value`](macro@granum_macros::Value) for a type, and put
/// [`#[device]`](macro@device) on its `impl Reducer`. The type's fields can hold parameters:
///
/// ```
/// use granum::prelude::*;
///
/// /// Multiplies integers modulo `modulus`.
/// #[derive(Clone, Copy, Value)]
/// struct ModularProduct {
///     modulus: u64,
/// }
///
/// #[device]
/// impl Reducer<u64> for ModularProduct {
///     fn identity(self) -> u64 {
///         1
///     }
///
///     fn join(self, left: u64, right: u64) -> u64 {
///         left * right % self.modulus
///     }
/// }
///
/// fn main() -> Result<()> {
///     // By Wilson's theorem, (p - 1)! is p - 1 modulo a prime p.
///     let reducer = ModularProduct { modulus: 101 };
///     let factorial = Threads::new()?.parallel_reduce("100!", 1..101u64, reducer, kernel!(|i| i))?;
///     assert_eq!(factorial, 100);
///     Ok(())
/// }
/// ```
#[device(crate = crate)]
#[diagnostic::on_unimplemented(message = "`{Self}` cannot combine values of type `{T}`")]
pub trait Reducer<T: Plain>: Plain {
    /// Returns the identity element of `join`, which is the result for no items.
    fn identity(self) -> T;

    /// Combines two contributions or partial results.
    fn join(self, left: T, right: T) -> T;
}

/// The bound on the reducer of a `parallel_reduce`.
///
/// Every [`Reducer`] implements this trait. So do the few built-in reducers whose partial or final
/// result has a different type from their contributions, such as [`MinMax`]. `Kind` only keeps
/// those two groups of implementations apart, and is always inferred.
///
/// Do not implement this trait. Implement [`Reducer`] instead.
#[device(crate = crate)]
#[diagnostic::on_unimplemented(message = "`{Self}` cannot reduce values of type `{T}`")]
pub trait Reduce<T, Kind>: Plain {
    #[doc(hidden)]
    type Partial: Plain;
    /// The type of the final result.
    type Output: Plain;

    #[doc(hidden)]
    fn start(self) -> Self::Partial;
    #[doc(hidden)]
    fn lift(self, contribution: T) -> Self::Partial;
    #[doc(hidden)]
    fn combine(self, left: Self::Partial, right: Self::Partial) -> Self::Partial;
    #[doc(hidden)]
    fn finish(self, total: Self::Partial) -> Self::Output;
}

/// The `Kind` of a [`Reducer`], whose contributions are partial results already.
#[derive(Debug)]
pub enum Direct {}

/// The `Kind` of a reducer that first converts (*lifts*) each contribution into a partial result.
#[derive(Debug)]
pub enum Lifted {}

#[device(crate = crate)]
impl<T: Plain, R: Reducer<T>> Reduce<T, Direct> for R {
    type Partial = T;
    type Output = T;

    fn start(self) -> T {
        <R as Reducer<T>>::identity(self)
    }

    fn lift(self, contribution: T) -> T {
        contribution
    }

    fn combine(self, left: T, right: T) -> T {
        <R as Reducer<T>>::join(self, left, right)
    }

    fn finish(self, total: T) -> T {
        total
    }
}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, Value)]
        #[granum(crate = crate)]
        pub struct $name;
    )*};
}
pub(super) use markers;

markers! {
    /// Adds the contributions. An array, a tuple or a struct of numbers is added component by
    /// component. Integers wrap on overflow.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let sums = Threads::new()?.parallel_reduce("sums", 1..4, Sum, kernel!(|i| [i, i * i]))?;
    /// assert_eq!(sums, [6, 14]);
    /// # Ok::<(), Error>(())
    /// ```
    Sum;
    /// Finds the minimum, component by component, and skips NaN. The result for no items is
    /// [`Number::HIGHEST`].
    Min;
    /// Finds the maximum, component by component, and skips NaN. The result for no items is
    /// [`Number::LOWEST`].
    Max;
    /// Multiplies real or complex contributions. Integers wrap on overflow.
    Product;
    /// Finds both the [`Min`] and the [`Max`], and returns them as a pair.
    MinMax;
    /// Finds the minimum and its location, among contributions of the form `(value, location)`.
    ///
    /// If several values are equally small, the smallest location wins. NaN is skipped. For no
    /// items, both parts of the result are [`Number::HIGHEST`].
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let exec = Threads::new()?;
    /// let x = exec.view_from_slice("x", &[4.0, 1.0, 7.0, 1.0])?;
    /// let lowest = exec.parallel_reduce("lowest", 0..x.len(), MinLoc, kernel!(|i| (x[i], i)))?;
    /// assert_eq!(lowest, (1.0, 1));
    /// # Ok::<(), Error>(())
    /// ```
    MinLoc;
    /// Finds the maximum and its location, in the same way as [`MinLoc`]. For no items, the value
    /// is [`Number::LOWEST`] and the location is [`Number::HIGHEST`].
    MaxLoc;
    /// Finds both the [`MinLoc`] and the [`MaxLoc`], and returns them as a pair of pairs.
    MinMaxLoc;
    /// Tests whether all contributions are true.
    All;
    /// Tests whether any contribution is true.
    Any;
    /// The bitwise AND of the contributions.
    BitAnd;
    /// The bitwise OR of the contributions.
    BitOr;
    /// The bitwise exclusive OR of the contributions.
    BitXor;
}

/// Implements the reducers that work component by component, given their identity and their `join`
/// in native and in traced form.
macro_rules! number_by_number {
    ($($name:ident: $identity:ident, |$a:ident, $b:ident| $native:expr, $traced:expr;)*) => {$(
        const _: () = {
            enum Identity {}
            enum Join {}

            impl Zip for Identity {
                #[inline(always)]
                fn apply<N: Number>(_: N, _: N) -> N {
                    N::$identity
                }
            }

            impl Zip for Join {
                #[inline(always)]
                fn apply<N: Number>($a: N, $b: N) -> N {
                    $native
                }
            }

            #[device(crate = crate)]
            impl<T: Numbers> Reducer<T> for $name {
                fn identity(self) -> T {
                    __bodies!(
                        T::witness().zip::<Identity>(T::witness()),
                        trace::constant(T::witness().zip::<Identity>(T::witness()))
                    )
                }

                fn join(self, left: T, right: T) -> T {
                    __bodies!(left.zip::<Join>(right), trace::zip(left, right, |$a, $b| $traced))
                }
            }
        };
    )*};
}

number_by_number! {
    Sum: ZERO,
        |a, b| match N::TYPE.is_float() {
            true => a + b,
            false => N::from_word(a.to_word().wrapping_add(b.to_word())),
        },
        trace::primitive(op::Add, a, b);
    Min: HIGHEST,
        |a, b| if b < a || is_nan(a) { b } else { a },
        keep_or_take(a, b, trace::primitive(op::Lt, b, a));
    Max: LOWEST,
        |a, b| if b > a || is_nan(a) { b } else { a },
        keep_or_take(a, b, trace::primitive(op::Gt, b, a));
}

#[inline(always)]
fn is_nan<N: Number>(value: N) -> bool {
    matches!(N::TYPE, ScalarType::F32 | ScalarType::F64) && value.partial_cmp(&value).is_none()
}

/// Returns `taken` if it is `better` or if `kept` is NaN, and otherwise `kept`.
fn keep_or_take(kept: Traced<()>, taken: Traced<()>, better: Traced<bool>) -> Traced<()> {
    trace::select(trace::any([better, trace::primitive(op::Ne, kept, kept)]), taken, kept)
}

macro_rules! reducers {
    ($([$($generics:tt)*] $name:ty, $ty:ty: $identity:expr, |$a:ident, $b:ident| $join:expr;)*) => {$(
        #[device(crate = crate)]
        impl<$($generics)*> Reducer<$ty> for $name {
            fn identity(self) -> $ty {
                $identity
            }

            fn join(self, $a: $ty, $b: $ty) -> $ty {
                $join
            }
        }
    )*};
}

reducers! {
    [] All, bool: true, |a, b| a & b;
    [] Any, bool: false, |a, b| a | b;
    [I: Integer] BitAnd, I: !I::ZERO, |a, b| a & b;
    [I: Integer] BitOr, I: I::ZERO, |a, b| a | b;
    [I: Integer] BitXor, I: I::ZERO, |a, b| a ^ b;
    [T: Number] Product, T: T::ONE, |a, b| __bodies!(
        match T::TYPE.is_float() {
            true => a * b,
            false => T::from_word(a.to_word().wrapping_mul(b.to_word())),
        },
        trace::primitive(op::Mul, a, b)
    );
    [T: crate::Real] Product, Complex<T>: Complex { re: T::ONE, im: T::ZERO },
        |a, b| Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re };
    [T: Number, I: Integer] MinLoc, (T, I): (T::HIGHEST, I::HIGHEST),
        |a, b| if b.0 < a.0 || ties(a, b) { b } else { a };
    [T: Number, I: Integer] MaxLoc, (T, I): (T::LOWEST, I::HIGHEST),
        |a, b| if b.0 > a.0 || ties(a, b) { b } else { a };
}

/// Returns whether `b` wins although its value is not better: either the values are equal and `b`
/// has the smaller location, or the value of `a` is NaN.
#[device(crate = crate)]
fn ties<T: Number, I: Integer>(a: (T, I), b: (T, I)) -> bool {
    let is_number = a.0 <= T::HIGHEST;
    !is_number || b.0 == a.0 && b.1 < a.1
}

macro_rules! tuples {
    ($($($reducer:ident $ty:ident $member:tt)*;)*) => {$(
        #[device(crate = crate)]
        #[diagnostic::do_not_recommend]
        impl<$($ty: Plain, $reducer: Reducer<$ty>),*> Reducer<($($ty,)*)> for ($($reducer,)*) {
            fn identity(self) -> ($($ty,)*) {
                ($(<$reducer as Reducer<$ty>>::identity(self.$member),)*)
            }

            fn join(self, left: ($($ty,)*), right: ($($ty,)*)) -> ($($ty,)*) {
                ($(<$reducer as Reducer<$ty>>::join(self.$member, left.$member, right.$member),)*)
            }
        }
    )*};
}

tuples! {
    RA A 0 RB B 1;
    RA A 0 RB B 1 RC C 2;
    RA A 0 RB B 1 RC C 2 RD D 3;
    RA A 0 RB B 1 RC C 2 RD D 3 RE E 4;
    RA A 0 RB B 1 RC C 2 RD D 3 RE E 4 RF F 5;
}

/// Implements the reducers that pass each contribution to both a minimum and a maximum reducer.
macro_rules! both_ends {
    ($([$($generics:tt)*] $name:ident, $ty:ty: $low:ident, $high:ident;)*) => {$(
        #[device(crate = crate)]
        impl<$($generics)*> Reduce<$ty, Lifted> for $name {
            type Partial = ($ty, $ty);
            type Output = ($ty, $ty);

            fn start(self) -> ($ty, $ty) {
                ($low, $high).identity()
            }

            fn lift(self, contribution: $ty) -> ($ty, $ty) {
                (contribution, contribution)
            }

            fn combine(self, left: ($ty, $ty), right: ($ty, $ty)) -> ($ty, $ty) {
                ($low, $high).join(left, right)
            }

            fn finish(self, total: ($ty, $ty)) -> ($ty, $ty) {
                total
            }
        }
    )*};
}

both_ends! {
    [T: Numbers] MinMax, T: Min, Max;
    [T: Number, I: Integer] MinMaxLoc, (T, I): MinLoc, MaxLoc;
}
