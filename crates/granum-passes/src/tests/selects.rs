use super::{Pass, assert_keeps, assert_rewrites};

const APPLY: Pass = |kernel, function, _| crate::selects::apply(kernel, function);
const GIVEN: &str = "view @x: own u64 rank 1 capture c: bool capture at: u32 index i: u64
    var $s: u64 var $t: u64 var $f: f64 var $a: u64[4]";

#[test]
fn a_short_branch_becomes_one_select_for_each_variable() {
    assert_rewrites(
        APPLY,
        GIVEN,
        "item() { if c { a: u64 = i - 1u64  $s = a } else { $s = 0u64  $t = i } }",
        "item() {
           a: u64 = i - 1u64
           v0: u64 = select(c, a, 0u64)  $s = v0
           v1: u64 = $t  v2: u64 = select(c, v1, i)  $t = v2 }",
    );
}

#[test]
fn a_side_sees_its_own_assignments_and_not_those_of_the_other() {
    assert_rewrites(
        APPLY,
        GIVEN,
        "item() { if c { $s = i  a: u64 = $s  $t = a } else { b: u64 = $s  $t = b } }",
        "item() {
           a: u64 = cast(i)  b: u64 = $s
           v0: u64 = $s  v1: u64 = select(c, i, v0)  $s = v1
           v2: u64 = select(c, a, b)  $t = v2 }",
    );
}

#[test]
fn what_is_unsafe_or_costly_stays_under_its_condition() {
    for side in [
        "a: u64 = @x[i]  $s = a",
        "a: u64 = $a[at]  $s = a",
        "a: u64 = 8u64 / i  $s = a",
        "a: i32 = 1i32 + 1i32 exact",
        "a: f64 = sqrt(2.0f64)",
        "$f = 1.0f64",
        "$a[1] = i",
        "@x[i] = i",
        r#"check false "reached""#,
        &"$s = i ".repeat(25),
    ] {
        assert_keeps(APPLY, GIVEN, &format!("item() {{ if c {{ {side} }} }}"));
    }
}
