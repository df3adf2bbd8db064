use super::{Pass, assert_keeps, assert_rewrites};
use crate::lowering::lower_loops;

const ALL: Pass = |kernel, function, _| lower_loops(kernel, &mut function.body, &|_| true);
const GIVEN: &str = "capture a: i32 capture b: i32 capture step: u8";

#[test]
fn an_exact_loop_tests_its_counter_and_steps_before_its_body() {
    assert_rewrites(
        ALL,
        GIVEN,
        "item() { for '0 k: i32 = a < b by step exact { continue '0 } }",
        "item() { $v0 = a  loop '0 {
           k: i32 = $v0  v0: bool = k < b  if v0 {} else { break '0 }
           v1: i32 = cast(step)  v2: i32 = k + v1  $v0 = v2
           continue '0 } }",
    );
}

#[test]
fn any_other_goes_on_while_there_is_room_for_a_step() {
    assert_rewrites(
        ALL,
        GIVEN,
        "item() { for '0 k: i32 = a >= b by step { barrier } }",
        "item() { $v0 = a  v0: bool = a >= b  $v1 = v0  loop '0 {
           k: i32 = $v0  v1: bool = $v1
           v2: u64 = cast(k)  v3: u64 = cast(b)  v4: u64 = cast(step)
           v5: u64 = v2 - v3  v6: bool = v5 >= v4  $v1 = v6
           if v1 {} else { break '0 }
           v7: i32 = cast(step)  v8: i32 = k - v7  $v0 = v8
           barrier } }",
    );
}

#[test]
fn a_loop_that_is_not_wanted_stays() {
    let none: Pass = |kernel, function, _| lower_loops(kernel, &mut function.body, &|_| false);
    assert_keeps(none, GIVEN, "item() { for '0 k: i32 = a < b by step {} }");
}
