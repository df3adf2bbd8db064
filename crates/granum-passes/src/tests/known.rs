use granum_ir::ViewId;

use super::{assert_functions, kernel, variant_of};
use crate::schedule::known::apply;
use crate::{Input, Known, Number, each_function, numbers};

const X: ViewId = ViewId(0);
const GIVEN: &str = "view @x: read u64 rank 2 offset
    capture n: i32 capture m: u64 capture scale: f64 index i: u64";

#[track_caller]
fn assert_specialises(inputs: &[(Input, i128)], before: &str, after: &str) {
    let known: Known = inputs.iter().map(|(input, word)| (Number::Input(*input), *word)).collect();
    let mut kernel = kernel(&format!("{GIVEN} {before}"));
    each_function(&mut kernel, |kernel, function| apply(kernel, function, &known));
    assert_functions(&kernel, after);
}

#[test]
fn a_known_capture_becomes_a_literal_of_its_type_in_every_function() {
    assert_specialises(
        &[(Input::Scalar(0), u64::MAX.into())],
        "function0() { a: i32 = n + n } item() { loop '0 { b: u64 = @x[n, m] } }",
        "function0() { a: i32 = -1i32 + -1i32 } item() { loop '0 { b: u64 = @x[-1i32, m] } }",
    );
}

#[test]
fn only_the_known_extents_and_origins_become_literals() {
    assert_specialises(
        &[(Input::Extent(X, 0), 7), (Input::Origin(X, 1), -2)],
        "item() { a: u64 = extent(@x, 0)  b: u64 = extent(@x, 1)  c: i64 = origin(@x, 0)
           d: i64 = origin(@x, 1)  e: u64 = a + b  f: i64 = c + d }",
        "item() { b: u64 = extent(@x, 1)  c: i64 = origin(@x, 0)  e: u64 = 7u64 + b  f: i64 = c + -2i64 }",
    );
}

#[test]
fn a_capture_is_worth_knowing_only_if_it_is_an_integer_that_steers() {
    let kernel = kernel(&format!(
        "{GIVEN} item() {{ a: u64 = @x[i, n]  b: u64 = a + m  c: bool = scale < 1.0f64  if c {{}} }}"
    ));
    let numbers = numbers(&kernel, &variant_of(&kernel));
    let has = |position| numbers.contains(&Number::Input(Input::Scalar(position)));
    assert_eq!([0, 1, 2].map(has), [true, false, false]);
}

#[test]
fn the_address_of_scratch_is_not_worth_knowing() {
    let kernel = kernel(&format!("{GIVEN} item() {{}}"));
    let mut variant = variant_of(&kernel);
    assert!(numbers(&kernel, &variant).contains(&Number::Misalignment(X)));
    variant.views[0].scratch = Some(0);
    assert!(!numbers(&kernel, &variant).contains(&Number::Misalignment(X)));
}
