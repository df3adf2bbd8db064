//! The kernel language's versions of the standard library's free functions. The macros redirect
//! calls such as `mem::swap` to this module.

#![allow(missing_docs, reason = "each is the function of that name")]

use granum_macros::device;

use crate::trace::{array, constant};
use crate::{Integer, Plain};

#[device(crate = crate)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    __bodies!(
        super::inlined::from_fn(&mut element),
        array(std::array::from_fn(|position| element(constant(position))))
    )
}

#[device(crate = crate)]
pub fn max<T: Integer>(left: T, right: T) -> T {
    left.max(right)
}

#[device(crate = crate)]
pub fn min<T: Integer>(left: T, right: T) -> T {
    left.min(right)
}

#[device(crate = crate)]
pub fn replace<T: Plain>(place: &mut T, value: T) -> T {
    let before = *place;
    *place = value;
    before
}

#[device(crate = crate)]
pub fn swap<T: Plain>(left: &mut T, right: &mut T) {
    *left = replace(right, *left);
}
