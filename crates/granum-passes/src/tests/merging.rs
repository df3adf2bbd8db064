use super::{Pass, assert_keeps, assert_rewrites};
use crate::merging::apply;

const PASS: Pass = |kernel, function, _| apply(kernel, function);
const GIVEN: &str = "view @x: read u64 rank 1 view @y: own u64 rank 1
    capture c: bool capture d: bool capture n: i32 index i: u64";

#[test]
fn neighbouring_checks_are_made_in_order_behind_one_branch() {
    assert_rewrites(
        PASS,
        GIVEN,
        r#"item() { check c "first"  check d "second" }"#,
        r#"item() { v0: bool = c & d  if v0 {} else { check c "first"  check d "second" } }"#,
    );
}

#[test]
fn an_exact_index_between_them_wraps_where_it_is_computed_early() {
    assert_rewrites(
        PASS,
        GIVEN,
        r#"item() { check c "first"  v0: i32 = n + 1i32 exact  v1: bool = within(v0, @x, 0)
             check v1 read(@x, 0, i32)  a: u64 = @x[v0] }"#,
        r#"item() { v0: i32 = n + 1i32  v1: bool = within(v0, @x, 0)  v2: bool = c & v1
             if v2 {} else { check c "first"  check v1 read(@x, 0, i32) }
             v3: i32 = n + 1i32 exact  v4: bool = within(v3, @x, 0)  a: u64 = @x[v3] }"#,
    );
}

#[test]
fn a_retreat_from_a_loop_is_merged_like_a_check() {
    assert_rewrites(
        PASS,
        GIVEN,
        r#"item() { loop '0 { if c {} else { break '0 }  check d "second" } }"#,
        r#"item() { loop '0 { v0: bool = c & d
             if v0 {} else { if c {} else { break '0 }  check d "second" } } }"#,
    );
}

#[test]
fn a_load_a_store_or_a_division_keeps_checks_apart() {
    for between in
        ["a: u64 = @x[i]", "@y[i] = i", "a: i32 = 1i32 / n", "if c {} else { @y[i] = i }"]
    {
        let functions = format!(r#"item() {{ check c "first"  {between}  check d "second" }}"#);
        assert_keeps(PASS, GIVEN, &functions);
    }
}

#[test]
fn among_collectives_only_guarded_checks_are_merged() {
    let checks = r#"check c "first"  check d "second""#;
    assert_rewrites(
        PASS,
        GIVEN,
        &format!("item() {{ {checks}  barrier  guarded {{ {checks} }} }}"),
        &format!(
            "item() {{ {checks}  barrier  guarded {{ v0: bool = c & d  if v0 {{}} else {{ {checks} }} }} }}"
        ),
    );
}
