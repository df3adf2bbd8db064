//! The error function and the gamma function.

use granum_macros::device;

use crate::trace::math;
use crate::{MathFunction, Plain, Real, ScalarType};

/// The error function and the gamma function, on the host and in kernels.
///
/// The host computes them with the `libm` crate, and a device uses its vendor's library. The
/// standard library has unstable methods of the same names, so outside kernels rustc warns about
/// `x.erf()` on an `f32` or an `f64`. Write `SpecialFunctions::erf(x)` to avoid the warning.
///
/// ```
/// use granum::math::SpecialFunctions;
/// use granum::prelude::*;
///
/// // The gamma function of n + 1 is n!, so this is 1! + 2! + 3!.
/// let factorial = kernel!(|n| f64::from(n + 1).gamma());
/// let sum = Threads::new()?.parallel_reduce("factorials", 1..4u32, Sum, factorial)?;
/// assert!((sum - 9.0).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
#[device(crate = crate)]
pub trait SpecialFunctions: Plain {
    /// The error function.
    fn erf(self) -> Self;

    /// The complementary error function `1 - erf(x)`, computed without cancellation for a large
    /// `x`.
    fn erfc(self) -> Self;

    /// The gamma function.
    fn gamma(self) -> Self;

    /// The natural logarithm of the absolute value of the gamma function.
    fn ln_gamma(self) -> Self;
}

macro_rules! functions {
    ($($name:ident = $function:ident, $single:ident, $double:ident;)*) => {
        #[device(crate = crate)]
        impl<T: Real> SpecialFunctions for T {$(
            fn $name(self) -> T {
                __bodies!(
                    match T::TYPE {
                        ScalarType::F32 => crate::Number::cast(libm::$single(self.cast())),
                        _ => crate::Number::cast(libm::$double(self.cast())),
                    },
                    math(MathFunction::$function, &[self.retyped()])
                )
            }
        )*}
    };
}

functions! {
    erf = Erf, erff, erf;
    erfc = Erfc, erfcf, erfc;
    gamma = Gamma, tgammaf, tgamma;
    ln_gamma = LnGamma, lgammaf, lgamma;
}
