//! Tests of interval analysis and bounds-check elimination. Each check whose message is "proved"
//! must be removed, and every other check must stay.

use super::{Numbers, assert_functions, kernel, variant_of};
use crate::{Facts, checks, each_function, proof};

const GIVEN: &str = "view @x: read u64 rank 1 view @shifted: read u64 rank 1 offset
    capture n: u64 capture c: bool capture probing: bool capture $given: u8[2] index i: u64
    var $s: u64 var $t: u64 var $a: u64[4] table $steps: i8[3] = [0, -1, 1]";

/// A launch of items 0 to 8, on Views of extent 10. The second View starts at index -1, and every
/// captured scalar is 10.
const LAUNCH: Numbers = Numbers { last: 8, extent: 10, origin: -1, scalar: 10 };

#[track_caller]
fn assert_proves(facts: Option<Facts<'_>>, functions: &str) {
    let mut kernel = kernel(&format!("{GIVEN} {functions}"));
    let (claims, _) = proof::prove(&kernel, &variant_of(&kernel), false, facts);
    each_function(&mut kernel, |_, function| checks::apply(function, &claims));
    let mut pieces: Vec<_> = functions.split(r#""proved""#).collect();
    let last = pieces.pop().unwrap();
    let before_checks = pieces.iter().map(|piece| piece.rsplit_once("check").unwrap().0);
    assert_functions(&kernel, &before_checks.chain([last]).collect::<String>());
}

/// Asserts that, at the marker `HERE` in `statements`, the analysis finds exactly the interval from
/// `low` to `high` for the `u64` named `v`.
#[track_caller]
fn assert_bounds(statements: &str, low: u64, high: u64) {
    let probes = format!(
        r#"p: bool = v >= {low}u64  check p "proved"  q: bool = v <= {high}u64  check q "proved"
           r: bool = v > {low}u64  if probing {{ check r "kept" }}
           u: bool = v < {high}u64  if probing {{ check u "kept" }}"#
    );
    let functions = format!("item() {{ {} }}", statements.replace("HERE", &probes));
    assert_proves(Some(&|input| LAUNCH.fact(input)), &functions);
}

#[test]
fn a_stencil_is_proved_exactly_to_the_edge_of_its_view() {
    let stencil = r#"item() {
        a: u64 = i + 1u64  wa: bool = within(a, @x, 0)  check wa "proved"
        b: u64 = i + 2u64  wb: bool = within(b, @x, 0)  check wb "kept"
        d: u64 = i - 1u64  wd: bool = within(d, @x, 0)  check wd "kept" }"#;
    assert_proves(Some(&|input| LAUNCH.fact(input)), stencil);
    assert_proves(None, &stencil.replace("proved", "kept"));
}

#[test]
fn the_indices_of_an_offset_view_start_at_its_origin() {
    assert_proves(
        Some(&|input| LAUNCH.fact(input)),
        r#"item() {
           k: i64 = cast(i)
           wk: bool = within(k, @shifted, 0)  check wk "proved"
           a: i64 = k - 1i64  wa: bool = within(a, @shifted, 0)  check wa "proved"
           b: u64 = cast(a)  wb: bool = within(b, @shifted, 0)  if c { check wb "kept" }
           d: i64 = k + 1i64  wd: bool = within(d, @shifted, 0)  if c { check wd "kept" }
           e: i64 = k - 2i64  we: bool = within(e, @shifted, 0)  if c { check we "kept" } }"#,
    );
}

#[test]
fn a_counter_lies_between_its_first_and_last_values() {
    assert_bounds("for '0 v: u64 = 2u64 < n by 1u64 { HERE }", 2, 9);
    assert_bounds("for '0 v: u64 = 2u64 <= n by 1u64 { HERE }", 2, 10);
    assert_bounds("for '0 v: u64 = n > 2u64 by 1u64 { HERE }", 3, 10);
    assert_bounds("for '0 v: u64 = n >= 2u64 by 1u64 { HERE }", 2, 10);
    assert_bounds("for '0 v: u64 = 0u64 < n by 4u64 { HERE }", 0, 8);
    assert_bounds("for '0 v: u64 = n > 0u64 by 4u64 { HERE }", 2, 10);
    assert_bounds("for '0 v: u64 = i < n by 4u64 { HERE }", 0, 9);
}

#[test]
fn clamped_periodic_and_tabulated_indices_are_bounded() {
    assert_bounds("a: u64 = @x[i]  b: u64 = max(a, 3u64)  v: u64 = min(b, n)  HERE", 3, 10);
    assert_bounds("a: u64 = @x[i]  v: u64 = a % n  HERE", 0, 9);
    assert_bounds("a: u64 = @x[i]  v: u64 = a & 6u64  HERE", 0, 6);
    assert_bounds("a: bool = i == 0u64  b: u64 = i - 1u64  v: u64 = select(a, n, b)  HERE", 0, 10);
    assert_bounds(
        "k: u32 = cast(i)  a: i8 = $steps[k]  b: i8 = a + 2i8  v: u64 = cast(b)  HERE",
        1,
        3,
    );
    assert_bounds("a: u8 = $given[1]  b: u64 = cast(a)  v: u64 = b + i  HERE", 10, 18);
}

#[test]
fn what_wraps_or_comes_from_memory_may_be_anything() {
    assert_bounds("v: u64 = @x[i]  HERE", 0, u64::MAX);
    assert_bounds("$a[0] = 1u64  k: u32 = cast(i)  v: u64 = $a[k]  HERE", 0, u64::MAX);
    assert_bounds("a: u8 = cast(i)  b: u8 = a + 250u8  v: u64 = cast(b)  HERE", 0, 255);
    assert_bounds("a: f64 = cast(i)  v: u64 = cast(a)  HERE", 0, u64::MAX);
}

#[test]
fn a_condition_narrows_only_what_it_guards() {
    assert_bounds("v: u64 = @x[i]  a: bool = v < n  if a { HERE }", 0, 9);
    assert_bounds("v: u64 = @x[i]  a: bool = v < n  if a {} else { HERE }", 10, u64::MAX);
    assert_bounds("v: u64 = @x[i]  a: bool = v < n  if a {}  HERE", 0, u64::MAX);
    assert_bounds(r#"v: u64 = @x[i]  a: bool = within(v, @x, 0)  check a "kept"  HERE"#, 0, 9);
    assert_bounds("v: u64 = @x[i]  a: bool = v > n  block '0 { if a { break '0 }  HERE }", 0, 10);
    assert_bounds(
        "v: u64 = @x[i]  a: bool = v > n  block '0 { if a { break '0 } }  HERE",
        0,
        u64::MAX,
    );
    assert_bounds("v: u64 = @x[i]  a: bool = v < n  b: bool = a & c  if b { HERE }", 0, 9);
    assert_bounds("v: u64 = @x[i]  a: bool = v < n  b: bool = a | c  if b { HERE }", 0, u64::MAX);
}

#[test]
fn a_guard_on_a_sum_bounds_its_term_only_if_it_cannot_have_wrapped() {
    assert_bounds("v: u64 = cast(i)  a: u64 = v + 3u64  b: bool = a < n  if b { HERE }", 0, 6);
    assert_bounds("v: u64 = @x[i]  a: u64 = v + 3u64  b: bool = a < n  if b { HERE }", 0, u64::MAX);
    assert_bounds("v: u64 = @x[i]  a: u8 = cast(v)  b: bool = a < 9u8  if b { HERE }", 0, u64::MAX);
}

#[test]
fn a_variable_has_what_any_way_to_it_assigns() {
    assert_bounds("if c { $s = 3u64 } else { $s = n }  v: u64 = $s  HERE", 3, 10);
    assert_bounds(
        "$s = n  for '0 k: u64 = 0u64 < i by 1u64 { $s = 2u64 }  v: u64 = $s  HERE",
        2,
        10,
    );
    assert_bounds("block '0 { $s = n  if c { break '0 }  $s = 4u64 }  v: u64 = $s  HERE", 4, 10);
    assert_bounds(
        "loop '0 { v: u64 = $s  a: bool = v < n  if a {} else { break '0 }  HERE
           b: u64 = v + 1u64  $s = b }",
        0,
        9,
    );
    assert_proves(
        None,
        r#"function0() { return 9u64 }
           item() {
             loop '0 { a: u64 = $s  b: bool = a < 9u64  check b "kept"
               if c { $s = 9u64  continue '0 }  $s = 0u64  break '0 }
             call function0() -> ($t)  d: u64 = $t  e: bool = d < 9u64  check e "kept" }"#,
    );
}

#[test]
fn a_value_that_takes_many_rounds_to_arrive_is_not_missed() {
    let variables: String = (0..=12).map(|link| format!("var $c{link}: u8 ")).collect();
    let shifts: String =
        (0..12).map(|link| format!("t{link}: u8 = $c{}  $c{link} = t{link} ", link + 1)).collect();
    let functions = format!(
        r#"item() {{ loop '0 {{ a: u8 = $c0  b: bool = a == 0u8  check b "kept"  {shifts} $c12 = 1u8 }} }}"#
    );
    let kernel = kernel(&format!("{variables} {functions}"));
    assert!(proof::prove(&kernel, &variant_of(&kernel), false, None).0.is_empty());
}

#[test]
fn a_condition_must_hold_at_every_check_of_it() {
    assert_proves(
        Some(&|input| LAUNCH.fact(input)),
        r#"item() { a: bool = i < 5u64  b: bool = i < 3u64  if b { check a "kept" }  check a "kept" }"#,
    );
}

#[test]
fn a_captured_condition_must_hold_in_every_function_that_checks_it() {
    let guarded = r#"{ a: bool = c & probing  if a { check c "kept" } }"#;
    let bare = r#"{ check c "kept" }"#;
    assert_proves(None, &format!("function0() {guarded} item() {bare}"));
    assert_proves(None, &format!("function0() {bare} item() {guarded}"));
}

#[test]
fn a_reducer_and_what_it_calls_rely_on_no_launch() {
    let indexes = r#"w: bool = below(n, 16u64)  check w "kept"
        k: u64 = n & 15u64  z: bool = below(k, 16u64)  check z "proved""#;
    let reducer =
        |finish: &str| format!("reduction [] identity() {{}} join() {{}} finish() {{ {finish} }}");
    let facts: Facts<'_> = &|input| LAUNCH.fact(input);
    assert_proves(Some(facts), &format!("item() {{}} {}", reducer(indexes)));

    let call = "call function0() -> ()";
    assert_proves(
        Some(facts),
        &format!("function0() {{ {indexes} }} item() {{}} {}", reducer(call)),
    );
    let proved = indexes.replace("kept", "proved");
    assert_proves(
        Some(facts),
        &format!("function0() {{ {proved} }} item() {{ {call} }} {}", reducer("")),
    );
}

#[test]
fn a_sum_or_a_difference_is_bounded_by_the_loop_or_the_guard_that_relates_its_operands() {
    for (statements, low, high) in [
        ("for '0 j: u64 = 0u64 < i by 1u64 { v: u64 = i - j  HERE }", 1, 8),
        ("for '0 j: u64 = i < n by 1u64 { v: u64 = j - i  HERE }", 0, 9),
        ("for '0 j: u64 = n >= i by 1u64 { v: u64 = j - i  HERE }", 0, 10),
        ("a: u64 = i + 1u64  for '0 j: u64 = a < n by 1u64 { v: u64 = j - i  HERE }", 1, 9),
        ("a: u64 = n - i  for '0 j: u64 = 0u64 < a by 1u64 { v: u64 = j + i  HERE }", 0, 9),
        ("a: u64 = min(i, 3u64)  for '0 j: u64 = 0u64 <= a by 1u64 { v: u64 = i - j  HERE }", 0, 8),
        (
            "for '0 j: u64 = 0u64 < n by 1u64 { a: bool = j > i  if a { v: u64 = j - i  HERE } }",
            1,
            9,
        ),
    ] {
        assert_bounds(statements, low, high);
    }
    // A bound that may have wrapped says nothing about its operands, and a relation ends with its block.
    let unrelated = r#"item() {
        a: u64 = i - 1u64
        for '0 j: u64 = 0u64 < a by 1u64 { v: u64 = i - j  w: bool = within(v, @x, 0)  check w "kept" }
        for '1 k: u64 = 0u64 < n by 1u64 {
            b: bool = k < i  if b { $s = k }
            d: u64 = i - k  z: bool = within(d, @x, 0)  check z "kept" } }"#;
    assert_proves(Some(&|input| LAUNCH.fact(input)), unrelated);
}
