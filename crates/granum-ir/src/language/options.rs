//! The twins (tracing versions) of the methods of `Option` and `bool`, and of `==` on `Option`s,
//! arrays and tuples.

use granum_macros::device;

use crate::Plain;
use crate::trace::Equality;

#[device(crate = crate, __twins = OptionTwins)]
impl<T: Plain> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        !self.is_some()
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }

    fn unwrap_or(self, default: T) -> T {
        self.unwrap_or_else(|| default)
    }

    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn map<U: Plain>(self, function: impl FnOnce(T) -> U) -> Option<U> {
        self.and_then(|value| Some(function(value)))
    }

    fn map_or<U: Plain>(self, default: U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { default }
    }

    fn and_then<U: Plain>(self, function: impl FnOnce(T) -> Option<U>) -> Option<U> {
        self.map_or(None, function)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        self.and_then(|value| test(&value).then_some(value))
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }
}

#[device(crate = crate, __twins = BoolTwins)]
impl bool {
    fn then<T: Plain>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    fn then_some<T: Plain>(self, value: T) -> Option<T> {
        self.then(|| value)
    }
}

#[device(crate = crate, __twins = None)]
impl<T: Plain + PartialEq + Equality<T>> PartialEq for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Some(left), Some(right)) => left == right,
            (left, right) => left.is_none() && right.is_none(),
        }
    }
}

#[device(crate = crate, __twins = None)]
impl<T: Plain + PartialEq + Equality<T>, const N: usize> PartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        let mut equal = true;
        for position in 0..N {
            equal &= self[position] == other[position];
        }
        equal
    }
}

macro_rules! tuples {
    ($($($part:ident $member:tt)*;)*) => {$(
        #[device(crate = crate, __twins = None)]
        impl<$($part: Plain + PartialEq + Equality<$part>),*> PartialEq for ($($part,)*) {
            fn eq(&self, other: &Self) -> bool {
                $(self.$member == other.$member)&&*
            }
        }
    )*};
}

tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
}
