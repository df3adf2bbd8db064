//! Makes an integer a `usize` if it indexes an array and nothing else determines its type.
//!
//! Ordinary Rust infers `usize` there, because only a `usize` can index an array. In a kernel any
//! integer can, so `usize` has to be a *preference*: a default that applies last, just before rustc
//! falls back to `i32`. Two behaviours of rustc make that possible:
//!
//! - rustc checks that the `x` of `[x; 2]` is `Copy` only at the end of the function, just before
//!   the fallback to `i32`. So the macros pass such a zero-sized array beside each index, and the
//!   preference is a bound on its `Copy` implementation.
//! - To prove `P: Prefers<I>` where `P` is an `impl Prefers<usize>`, rustc infers `I` from the
//!   declared bound if it can. If `I` is already another type, it uses the blanket implementation
//!   instead.
//!
//! An integer that is negated, or passed to `from`, cannot be a `usize`. Neither can an integer
//! from outside the kernel, because it may be negated where the macros cannot see it. Such integers
//! prefer `i32`. rustc proves bounds breadth first, so the preference for `i32` wins by needing
//! fewer proof steps.

use std::marker::PhantomData;

use crate::Scalar;
use crate::trace::{Subscript, Traced};

/// Implemented for all types. As the bound of an `impl Trait` type, it guides the inference of `T`.
pub trait Prefers<T> {}

impl<P, T> Prefers<T> for P {}

/// Applies the preference `P` to `Self`. rustc defers this bound while `Self` is not even known to
/// be an integer.
pub trait Settles<P> {}

impl<P: Prefers<T>, T> Settles<P> for T {}

/// Like [`Settles`], but delayed by one proof step for each level of tuple nesting in `Delay`.
pub trait SettlesLater<P, Delay = ((((((),),),),),)> {}

impl<P, T: Settles<P>> SettlesLater<P, ()> for T {}
impl<P, Delay, T: SettlesLater<P, Delay>> SettlesLater<P, (Delay,)> for T {}

/// Applies the preference `P` to each number in a captured value, or to the elements of a View.
pub trait SettlesWithin<P> {}

impl<P: Prefers<T>, T: Scalar> SettlesWithin<P> for T {}
impl<P, T: SettlesWithin<P>, const N: usize> SettlesWithin<P> for [T; N] {}

macro_rules! tuples {
    ($($($part:ident)*;)*) => {$(
        impl<P, $($part: SettlesWithin<P>),*> SettlesWithin<P> for ($($part,)*) {}
    )*};
}

tuples!(A B; A B C; A B C D;);

/// The type preference for an index of type `X` into a `B`.
#[derive(Debug)]
pub struct IndexFallback<P, B, X>(PhantomData<(P, B, X)>);

impl<P, B: Subscript<X>, X: SettlesLater<B::Preference<P>>> Copy for IndexFallback<P, B, X> {}

impl<P, B: Subscript<X>, X: SettlesLater<B::Preference<P>>> Clone for IndexFallback<P, B, X> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Returns the preference for `usize`, which the macros pass as `[index_fallback(); 2]`.
#[inline(always)]
pub fn index_fallback<B, X>() -> IndexFallback<impl Prefers<usize>, B, X> {
    IndexFallback::<(), B, X>(PhantomData)
}

/// The argument that accompanies an index: its type preference, or `()` if the syntax shows that
/// the index needs none.
pub trait Fallback<B, X> {}

impl<B, X> Fallback<B, X> for () {}
impl<P, B, X> Fallback<B, X> for [IndexFallback<P, B, X>; 2] {}

/// The type preference for a value that cannot be a `usize`.
#[derive(Debug)]
pub struct SignedFallback<P, T>(PhantomData<(P, T)>);

impl<P, T: Settles<P>> Copy for SignedFallback<P, T> {}

impl<P, T: Settles<P>> Clone for SignedFallback<P, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Returns the preference for `i32`, which the macros pass as `[signed_fallback(); 2]`.
#[inline(always)]
pub const fn signed_fallback<T>() -> SignedFallback<impl Prefers<i32>, T> {
    SignedFallback::<(), T>(PhantomData)
}

/// Returns `value`. If it is an integer whose type nothing else determines, the type becomes `i32`.
#[inline(always)]
pub const fn signed<T, P>(value: T, _: [SignedFallback<P, T>; 2]) -> T {
    value
}

/// The form of [`signed`] for a tracing body.
pub fn traced_signed<T, P>(value: Traced<T>, _: [SignedFallback<P, T>; 2]) -> Traced<T> {
    value
}

/// The type preference for the numbers in a capture.
#[derive(Debug)]
pub struct CaptureFallback<P, T>(PhantomData<(P, T)>);

impl<P, T: SettlesWithin<P>> Copy for CaptureFallback<P, T> {}

impl<P, T: SettlesWithin<P>> Clone for CaptureFallback<P, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: SettlesWithin<()>> Traced<T> {
    /// Returns the preference for `i32`, which the macros use as `[capture.granum_fallback(); 2]`.
    pub fn granum_fallback(self) -> CaptureFallback<impl Prefers<i32>, T> {
        CaptureFallback::<(), T>(PhantomData)
    }
}

/// Provides `granum_fallback` for the captures to which no preference applies.
pub trait NoFallback: Sized {
    /// Expresses no preference.
    fn granum_fallback(self) {}
}

impl<T> NoFallback for Traced<T> {}
