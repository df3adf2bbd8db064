use super::{assert_keeps, assert_rewrites};
use crate::invariants::apply;

const GIVEN: &str = "view @x: read u64 rank 1 view @y: shared u64 rank 1
    capture c: bool capture n: u64 index i: u64 var $s: u64";

#[test]
fn leading_checks_are_made_once_if_the_loop_has_a_round() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { for '0 k: u64 = n > i by 1u64 {
           a: u64 = k + k  $s = a
           w: bool = within(i, @x, 0)  check w read(@x, 0, u64)  b: u64 = @x[i]
           z: bool = within(b, @y, 0)  check z write(@y, 0, u64)
           d: u64 = b * b  @y[b] = d } }",
        "item() { v0: bool = n > i  if v0 {
           w: bool = within(i, @x, 0)  check w read(@x, 0, u64)  b: u64 = @x[i]
           z: bool = within(b, @y, 0)  check z write(@y, 0, u64)
           for '0 k: u64 = n > i by 1u64 { a: u64 = k + k  $s = a  d: u64 = b * b  @y[b] = d } } }",
    );
}

#[test]
fn a_check_stays_behind_whatever_could_come_first_and_if_its_condition_could_change() {
    for body in [
        r#"@y[i] = k  check c "late""#,
        r#"a: bool = k < 5u64  check a "first"  check c "late""#,
        r#"a: bool = k < 5u64  if a { continue '0 }  check c "late""#,
        r#"barrier  check c "late""#,
        r#"a: u64 = $s  b: bool = a < n  check b "changes"  $s = k"#,
        r#"a: u64 = @y[i]  b: bool = a < n  check b "changes""#,
    ] {
        let functions = format!("item() {{ for '0 k: u64 = 0u64 < n by 1u64 {{ {body} }} }}");
        assert_keeps(apply, GIVEN, &functions);
    }
}
