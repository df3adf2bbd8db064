//! The twins (tracing versions) of `From` and `Into`.

use num_complex::Complex;

use super::{Castable, Receiver, Traced, cast, constant, from, join};
use crate::{Number, Scalar, Value};

/// The twin of `From`. It is a trait so that an inherent `from` takes precedence over it, as it
/// does over `From::from`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert a `{A}` into a `{Self}`",
    note = "put `#[device]` on the `impl` of `From`"
)]
pub trait FromTwin<A>: Sized {
    /// Traces `Self::from(value)`.
    fn from_on_device(value: Traced<A>) -> Traced<Self>;
}

/// The twin of `A: Into<Self>`. It is separate from [`FromTwin`] because generic code may have an
/// `Into` bound without a `From` bound.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert a `{A}` into a `{Self}`",
    note = "put `#[device]` on the `impl` of `From`"
)]
pub trait IntoTwin<A>: Sized {
    /// Traces `value.into()`.
    fn trace_into(value: Traced<A>) -> Traced<Self>;
}

/// Lets a tracing body find [`IntoTwin`] with the syntax of a method call.
pub trait IntoFinder: Value {
    /// Traces `value.into()`. The `Into` bound lets rustc infer the target type when only one
    /// conversion exists, as it does in the native body.
    fn into_in_kernel<B: IntoTwin<Self>>(self, value: Receiver) -> Traced<B>
    where
        Self: Into<B>,
    {
        B::trace_into(value.value())
    }
}

impl<T: Value> IntoFinder for T {}

#[diagnostic::do_not_recommend]
impl<N: Number + From<A>, A: Castable> FromTwin<A> for N {
    fn from_on_device(value: Traced<A>) -> Traced<N> {
        from(value)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Scalar, N: Number> IntoTwin<A> for N {
    fn trace_into(value: Traced<A>) -> Traced<N> {
        cast(value)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Number> FromTwin<T> for Complex<T> {
    fn from_on_device(re: Traced<T>) -> Traced<Self> {
        join::<Self>(Complex { re, im: constant(T::ZERO) })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Number> IntoTwin<T> for Complex<T> {
    fn trace_into(re: Traced<T>) -> Traced<Complex<T>> {
        Complex::from_on_device(re)
    }
}
