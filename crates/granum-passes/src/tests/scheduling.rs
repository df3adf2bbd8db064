use super::{assert_keeps, assert_rewrites};
use crate::scheduling::apply;

const GIVEN: &str =
    "view @x: read u64 rank 1 view @y: shared u64 rank 1 capture n: u64 index i: u64";

#[test]
fn a_check_passes_the_loads_that_it_does_not_need() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: u64 = @x[i]  b: u64 = a * a  j: u64 = i + n
           w: bool = within(j, @x, 0)  check w read(@x, 0, u64)  c: u64 = @x[j]  d: u64 = b + c  @y[i] = d }",
        "item() { j: u64 = i + n  w: bool = within(j, @x, 0)  check w read(@x, 0, u64)
           a: u64 = @x[i]  b: u64 = a * a  c: u64 = @x[j]  d: u64 = b + c  @y[i] = d }",
    );
}

#[test]
fn other_loads_start_while_a_check_waits_for_its_own() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: u64 = @x[i]  b: u64 = a * a  j: u64 = @x[n]
           w: bool = within(j, @y, 0)  check w write(@y, 0, u64)  @y[j] = b }",
        "item() { a: u64 = @x[i]  j: u64 = @x[n]
           w: bool = within(j, @y, 0)  check w write(@y, 0, u64)  b: u64 = a * a  @y[j] = b }",
    );
}

#[test]
fn a_check_passes_no_effect_and_no_load_that_may_race() {
    for first in ["@y[i] = n", "a: u64 = @y[i]", r#"a: bool = n < 5u64  check a "first""#] {
        assert_keeps(
            apply,
            GIVEN,
            &format!(r#"item() {{ {first}  c: bool = i < n  check c "late" }}"#),
        );
    }
}
