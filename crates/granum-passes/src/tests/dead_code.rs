use super::{Pass, assert_keeps, assert_rewrites};

const APPLY: Pass = |_, function, _| crate::dead_code::apply(function);
const GIVEN: &str =
    "view @x: atomic u64 rank 1 capture c: bool index i: u64 var $s: u64 var $t: u64";

#[test]
fn what_no_effect_or_result_depends_on_goes() {
    assert_rewrites(
        APPLY,
        GIVEN,
        "item() {
           a: u64 = @x[i]  b: u64 = a + i  d: u64 = i * i
           if c { $t = b }
           for '0 k: u64 = 0u64 < i by 1u64 { old: u64 = $s  new: u64 = old + k  $s = new }
           return d }",
        "item() { d: u64 = i * i  return d }",
    );
}

#[test]
fn an_assignment_stays_if_a_later_round_reads_it() {
    assert_keeps(
        APPLY,
        GIVEN,
        "item() { for '0 k: u64 = 0u64 < i by 1u64 { a: u64 = $s  @x[k] = a  if c { $s = k } } }",
    );
}

#[test]
fn effects_and_loops_that_may_not_end_stay() {
    for statement in [
        "a: u64 = atomic add @x[i] (1u64)",
        "a: u64 = shuffle(i, 0u64)",
        r#"a: bool = i < 5u64  if c { check a "small" }"#,
        "exchange (a: u64 = i) from 0u64",
        "loop '0 {}",
    ] {
        assert_keeps(APPLY, GIVEN, &format!("item() {{ {statement} }}"));
    }
    assert_keeps(APPLY, GIVEN, "function0() { return 1u64 } item() { call function0() -> ($s) }");
}
