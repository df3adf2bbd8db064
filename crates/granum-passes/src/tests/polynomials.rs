use super::{Pass, assert_keeps, assert_rewrites};
use crate::schedule::polynomials::apply;

const PASS: Pass = |_, function, _| apply(function);
const GIVEN: &str = "capture c: bool capture n: i32 index i: i32";

#[test]
fn a_product_of_a_sum_equals_the_sum_of_the_products() {
    let first = "a: i32 = i + 1i32 exact  b: i32 = a * n exact  d: i32 = n * i exact";
    assert_rewrites(
        PASS,
        GIVEN,
        &format!("item() {{ {first}  e: i32 = d + n exact }}"),
        &format!("item() {{ {first}  e: i32 = cast(b) }}"),
    );
}

#[test]
fn a_step_and_a_step_back_give_the_operand() {
    assert_rewrites(
        PASS,
        GIVEN,
        "item() { a: i32 = i + n exact  if c { b: i32 = a - n exact } }",
        "item() { a: i32 = i + n exact  if c { b: i32 = cast(i) } }",
    );
}

#[test]
fn a_value_is_not_shared_outside_its_block() {
    assert_keeps(PASS, GIVEN, "item() { if c { a: i32 = i + n exact }  b: i32 = n + i exact }");
}

#[test]
fn arithmetic_that_may_wrap_has_no_polynomial() {
    assert_keeps(PASS, GIVEN, "item() { a: i32 = i + n  b: i32 = a - n exact }");
}

#[test]
fn a_value_of_a_high_degree_stands_for_itself() {
    assert_keeps(
        PASS,
        GIVEN,
        "item() { a: i32 = i * i exact  b: i32 = a * a exact  d: i32 = b * b exact
           e: i32 = b * a exact  f: i32 = e * a exact }",
    );
}
