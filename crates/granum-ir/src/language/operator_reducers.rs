//! The reducers that use a type's own operators. In contrast, `Sum` and `Max` work component by
//! component.

use std::ops::{Add, Mul};

use granum_macros::{Value, device};

use super::identities::{One, Zero};
use super::reducers::{Lifted, markers};
use crate::trace::{Binary, Comparable, op};
use crate::{Plain, Reduce, Reducer};

markers! {
    /// Reduces with the type's own `+`, starting from [`Zero::ZERO`].
    ///
    /// ```
    /// use granum::math::{SumByAdd, Zero};
    /// use granum::prelude::*;
    /// use std::ops::Add;
    ///
    /// /// An hour on a 12-hour clock.
    /// #[derive(Clone, Copy, Value)]
    /// struct Hour(u32);
    ///
    /// impl Zero for Hour {
    ///     const ZERO: Self = Hour(0);
    /// }
    ///
    /// #[device]
    /// impl Add for Hour {
    ///     type Output = Hour;
    ///
    ///     fn add(self, other: Hour) -> Hour {
    ///         Hour((self.0 + other.0) % 12)
    ///     }
    /// }
    ///
    /// fn main() -> Result<()> {
    ///     let total = Threads::new()?.parallel_reduce("hours", 0..6, SumByAdd, kernel!(|i| Hour(i)))?;
    ///     assert_eq!(total.0, 3);
    ///     Ok(())
    /// }
    /// ```
    SumByAdd;
    /// Reduces with the type's own `*`, starting from [`One::ONE`]. In a reduction the `*` must be
    /// commutative. A scan keeps the order of the factors.
    ProductByMul;
    /// Finds the minimum by the type's own `<`, or `None` for no items. A value that is not ordered
    /// with itself, such as NaN, is skipped. If several values are equally small, the result may be
    /// any of them.
    MinByOrd;
    /// Finds the maximum by the type's own `<`, or `None` for no items. Unordered and equal values
    /// are treated as in [`MinByOrd`].
    MaxByOrd;
}

#[device(crate = crate)]
impl<T: Zero + Add<Output = T> + Binary<op::Add, T, T>> Reducer<T> for SumByAdd {
    fn identity(self) -> T {
        T::ZERO
    }

    fn join(self, left: T, right: T) -> T {
        left + right
    }
}

#[device(crate = crate)]
impl<T: One + Mul<Output = T> + Binary<op::Mul, T, T>> Reducer<T> for ProductByMul {
    fn identity(self) -> T {
        T::ONE
    }

    fn join(self, left: T, right: T) -> T {
        left * right
    }
}

macro_rules! extremes {
    ($($name:ident: |$kept:ident, $other:ident| $is_better:expr;)*) => {$(
        #[device(crate = crate)]
        impl<T: Plain + PartialOrd + Comparable<T>> Reduce<T, Lifted> for $name {
            type Partial = Option<T>;
            type Output = Option<T>;

            fn start(self) -> Option<T> {
                None
            }

            #[allow(clippy::eq_op, reason = "NaN is not ordered with itself")]
            fn lift(self, contribution: T) -> Option<T> {
                (contribution <= contribution).then_some(contribution)
            }

            fn combine(self, left: Option<T>, right: Option<T>) -> Option<T> {
                match (left, right) {
                    (Some($kept), Some($other)) if $is_better => right,
                    _ => left.or(right),
                }
            }

            fn finish(self, total: Option<T>) -> Option<T> {
                total
            }
        }
    )*};
}

extremes! {
    MinByOrd: |kept, other| other < kept;
    MaxByOrd: |kept, other| kept < other;
}
