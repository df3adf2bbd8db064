//! Calls that resolve to different functions in the native body and the tracing body, in the cases
//! that the tracer cannot detect. `docs/limits.md` lists these cases.

use granum::Checks;
use granum::prelude::*;

use crate::{checked, found};

/// Asserts that `Checked` reports the call. The function that Rust selects must return -1, and the
/// function that a device runs must return 1.
macro_rules! assert_found {
    ($call:expr) => {
        found(checked().parallel_reduce("call", 0..1, Sum, kernel!(|_| $call)), Checks::NATIVE)
            .saying("gives 1 on a device, but -1 on the host");
    };
}

#[device]
trait Signed {
    fn required(&self) -> i64;
    fn generic<T: Number>(&self, argument: T) -> i64;

    fn provided(&self) -> i64 {
        1
    }
}

#[derive(Clone, Copy, Value)]
struct Concrete;

#[derive(Clone, Copy, Value)]
struct Generic<T>(T);

#[device]
impl Signed for Concrete {
    fn required(&self) -> i64 {
        1
    }

    fn generic<T: Number>(&self, _: T) -> i64 {
        1
    }
}

#[device]
impl<U: Number> Signed for Generic<U> {
    fn required(&self) -> i64 {
        1
    }

    fn generic<T: Number>(&self, _: T) -> i64 {
        1
    }
}

impl Concrete {
    fn generic<T>(&self, _: T) -> i64 {
        -1
    }

    fn provided(&self) -> i64 {
        -1
    }
}

impl<T> Generic<T> {
    fn required(&self) -> i64 {
        -1
    }
}

#[test]
fn an_inherent_method_hides_a_generic_or_a_provided_one() {
    assert_found!(Generic(0u8).required());
    assert_found!(Concrete.generic(0u8));
    assert_found!(Concrete.provided());
}

#[test]
fn a_plain_traits_method_is_found_before_one_that_borrows() {
    trait ByValue {
        fn required(self) -> i64;
    }

    impl ByValue for Concrete {
        fn required(self) -> i64 {
            -1
        }
    }

    assert_found!(Concrete.required());
}

#[test]
fn a_function_that_takes_a_closure_is_hidden() {
    #[device]
    fn at_one(function: impl Fn(i64) -> i64) -> i64 {
        function(1)
    }

    let at_one = |function: fn(i64) -> i64| -at_one(function);
    assert_found!(at_one(|x| x));
}
