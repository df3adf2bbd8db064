//! Makes `Ordering` usable in kernels, and defines the twins (tracing versions) of `PartialOrd` and
//! `Ord` for the standard types.

use std::cmp::Ordering;

use granum_macros::device;

use crate::trace::{
    Castable, Comparable, Discrete, Equality, Ordered, Receiver, Traced, dereference, expect, op,
    primitive,
};
use crate::{Integer, Number, Plain, Real, ScalarType, Shape, Value};

// SAFETY: the shape must match the layout only for a type that a View can hold. `Ordering` is not
// `Pod`, so no View holds it, and a kernel may represent its discriminant as an `i32`.
#[diagnostic::do_not_recommend]
unsafe impl Value for Ordering {
    fn shape() -> Shape {
        i32::shape()
    }

    #[inline(always)]
    fn witness() -> Self {
        Self::Equal
    }
}

// SAFETY: the methods must list the scalars of the shape, and they convert to and from its one
// `i32`. No offsets are needed, because `Ordering` is not `Pod` and no View holds it.
#[diagnostic::do_not_recommend]
unsafe impl Plain for Ordering {
    const SCALARS: usize = 1;

    #[inline(always)]
    fn to_words(&self, put: &mut impl FnMut(u64)) {
        (*self as i32).to_words(put);
    }

    #[inline(always)]
    fn from_words(take: &mut impl FnMut() -> u64) -> Self {
        i32::from_words(take).cmp(&0)
    }

    fn each_field(_: usize, _: &mut impl FnMut(usize, ScalarType)) {}
}

impl Discrete for Ordering {}

impl Castable for Ordering {
    const VARIANTS: &'static [Self] = &[Self::Less, Self::Equal, Self::Greater];
}

impl Equality<Self> for Ordering {
    fn trace(left: Traced<&Self>, right: Traced<&Self>) -> Traced<bool> {
        primitive(op::Eq, dereference(left), dereference(right))
    }
}

macro_rules! tests {
    ($($name:ident $operator:tt)*) => {
        #[device(crate = crate, __twins = OrderingTwins)]
        impl Ordering {
            $(fn $name(self) -> bool {
                (self as i32) $operator 0
            })*

            fn reverse(self) -> Ordering {
                __bodies!(primitive(op::Sub, crate::trace::constant(0i32), self))
            }

            fn then(self, other: Ordering) -> Ordering {
                if self.is_eq() { other } else { self }
            }

            fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
                if self.is_eq() { other() } else { self }
            }
        }
    };
}

tests!(is_eq == is_ne != is_lt < is_le <= is_gt > is_ge >=);

/// Lets a tracing body find the twin of `PartialOrd::partial_cmp` with the syntax of a method call.
pub trait PartialOrdTwins<B>: Comparable<B> {
    /// Traces `partial_cmp`.
    fn partial_cmp_in_kernel(&self, left: Receiver, right: Traced<&B>) -> Traced<Option<Ordering>> {
        Self::trace_partial_cmp(left.shared(), right)
    }
}

impl<A: Value + Comparable<B>, B> PartialOrdTwins<B> for A {}

/// Lets a tracing body find the twin of `Ord::cmp` with the syntax of a method call.
pub trait OrdTwins: Ordered {
    /// Traces `cmp`.
    fn cmp_in_kernel(&self, left: Receiver, right: Traced<&Self>) -> Traced<Ordering> {
        Self::trace_cmp(left.shared(), right)
    }
}

impl<T: Value + Ordered> OrdTwins for T {}

/// The twin of a `cmp` that agrees with `partial_cmp`, as a derived one does.
pub fn total<T: Comparable<T>>(left: Traced<&T>, right: Traced<&T>) -> Traced<Ordering> {
    expect(T::trace_partial_cmp(left, right), "two values of a type with `Ord` are not ordered")
}

macro_rules! totally {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Ordered for $ty
        where
            Self: Ord + Comparable<Self>,
        {
            fn trace_cmp(left: Traced<&Self>, right: Traced<&Self>) -> Traced<Ordering> {
                total(left, right)
            }
        }
    )*};
}

totally! {
    [I: Integer] I;
    [] bool;
    [T] Option<T>;
    [T, const N: usize] [T; N];
    [A, B] (A, B);
    [A, B, C] (A, B, C);
    [A, B, C, D] (A, B, C, D);
}

#[device(crate = crate, __twins = TotalOrderTwins)]
impl<T: Real> T {
    fn total_cmp(&self, other: &T) -> Ordering {
        place_in_order(*self).cmp(&place_in_order(*other))
    }
}

/// Maps a float to an integer, such that the integers are ordered by IEEE 754's `totalOrder`.
#[device(crate = crate)]
#[expect(dead_code, reason = "only its twin is used")]
fn place_in_order<T: Real>(value: T) -> i64 {
    let bits = (value.to_bits().cast::<u64>() << (64 - <T::Bits as Integer>::BITS)) as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[device(crate = crate, __twins = None)]
impl<T: Plain + PartialOrd + Comparable<T>> PartialOrd for Option<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Some(left), Some(right)) => left.partial_cmp(&right),
            (left, right) => left.is_some().partial_cmp(&right.is_some()),
        }
    }
}

#[device(crate = crate, __twins = None)]
impl<T: Plain + PartialOrd + Comparable<T>, const N: usize> PartialOrd for [T; N] {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let mut order = Some(Ordering::Equal);
        for position in 0..N {
            if let Some(Ordering::Equal) = order {
                order = self[position].partial_cmp(&other[position]);
            }
        }
        order
    }
}

macro_rules! tuples {
    ($($($part:ident $member:tt)*;)*) => {$(
        #[device(crate = crate, __twins = None)]
        impl<$($part: Plain + PartialOrd + Comparable<$part>),*> PartialOrd for ($($part,)*) {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                let mut order = Some(Ordering::Equal);
                $(if let Some(Ordering::Equal) = order {
                    order = self.$member.partial_cmp(&other.$member);
                })*
                order
            }
        }
    )*};
}

tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
}
