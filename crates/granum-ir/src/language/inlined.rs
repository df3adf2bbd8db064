//! Versions of `array::from_fn` and `map` that are always inlined, for use in native bodies.
//!
//! The compiler often leaves the standard library's versions as calls. A called function gets
//! neither the vector instructions nor the constants of the loop around it. Unlike the standard
//! versions, these drop no element if a closure panics.

use std::mem::{ManuallyDrop, MaybeUninit};

use super::indexing::vectorise_within_rows;

/// An always-inlined `array::from_fn`.
#[inline(always)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    let first = array.as_mut_ptr().cast::<T>();
    for position in 0..N {
        vectorise_within_rows::<T, N>();
        // SAFETY: the pointer must be in bounds, aligned and writable. `first` points to the local
        // array of `N` elements of type `T`, and `position < N`.
        unsafe { first.add(position).write(element(position)) };
    }
    // SAFETY: the array must be fully initialised, and the loop has written all `N` elements.
    unsafe { array.assume_init() }
}

/// Provides an array's `map` under the name that native bodies call.
pub trait MapArray<T, const N: usize> {
    /// An always-inlined `map`.
    fn granum_map<F: FnMut(T) -> U, U>(self, function: F) -> [U; N];
}

impl<T, const N: usize> MapArray<T, N> for [T; N] {
    #[inline(always)]
    fn granum_map<F: FnMut(T) -> U, U>(self, mut function: F) -> [U; N] {
        let elements = ManuallyDrop::new(self);
        from_fn(
            #[inline(always)]
            // SAFETY: `read` moves the element out, so it must not be used or dropped again.
            // `from_fn` passes each position once, and `ManuallyDrop` keeps the array from dropping
            // its elements.
            |position| function(unsafe { std::ptr::read(&elements[position]) }),
        )
    }
}

/// Provides an `Option`'s `map` under the name that native bodies call.
pub trait MapOption<T> {
    /// An always-inlined `map`.
    fn granum_map<U, F: FnOnce(T) -> U>(self, function: F) -> Option<U>;
}

impl<T> MapOption<T> for Option<T> {
    #[inline(always)]
    fn granum_map<U, F: FnOnce(T) -> U>(self, function: F) -> Option<U> {
        Some(function(self?))
    }
}
