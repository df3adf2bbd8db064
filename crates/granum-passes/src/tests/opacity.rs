use super::{Pass, assert_keeps, assert_rewrites};
use crate::opacity::apply;

const PASS: Pass = |kernel, function, _| apply(kernel, function);
const GIVEN: &str = "view @x: read f64 rank 1 view @y: own f64 rank 1 view @counts: read i32 rank 1
    capture c: bool capture n: i32 capture scale: f64 index i: u64 var $s: f64";

/// Asserts that the pass hides the value `a`, which `statements` define, when it is the argument of
/// `exp`.
#[track_caller]
fn assert_hides(statements: &str) {
    assert_rewrites(
        PASS,
        GIVEN,
        &format!("item() {{ {statements}  e: f64 = exp(a) }}"),
        &format!(
            "item() {{ {statements}  v0: u64 = zero()  v1: u64 = cast(v0)  v2: u64 = bits(a)
               v3: u64 = v2 | v1  v4: f64 = bits(v3)  e: f64 = exp(v4) }}"
        ),
    );
}

#[test]
fn an_argument_that_a_schedule_could_make_constant_is_hidden() {
    assert_hides("a: f64 = cast(n)");
    assert_hides("m: u64 = extent(@x, 0)  a: f64 = cast(m)");
    assert_hides("a: f64 = $s");
    assert_hides("a: f64 = @y[i]");
    assert_hides("b: f64 = @x[i]  a: f64 = select(c, b, 0.3f64)");
}

#[test]
fn data_that_a_known_integer_could_cancel_is_hidden() {
    assert_hides("b: i32 = @counts[i]  d: i32 = b * n  a: f64 = cast(d)");
    assert_hides("b: i32 = @counts[i]  d: i32 = @counts[n]  f: i32 = b - d  a: f64 = cast(f)");
    assert_hides("a: f64 = powi(scale, n)");
}

#[test]
fn an_argument_that_is_constant_in_all_schedules_or_in_none_stays() {
    for statements in [
        "a: f64 = 0.5f64 * 3.0f64",
        "a: f64 = @x[i]",
        "b: f64 = cast(n)  a: f64 = b * scale",
        "b: i32 = @counts[i]  d: i32 = b + 1i32  a: f64 = cast(d)",
        "b: f64 = @x[i]  a: f64 = select(c, b, scale)",
    ] {
        assert_keeps(PASS, GIVEN, &format!("item() {{ {statements}  e: f64 = exp(a) }}"));
    }
}

#[test]
fn the_argument_of_an_exactly_rounded_function_stays() {
    assert_keeps(PASS, GIVEN, "item() { a: f64 = cast(n)  b: f64 = sqrt(a)  d: f64 = abs(a) }");
}

#[test]
fn each_argument_is_hidden_by_itself_in_a_word_of_its_size() {
    assert_rewrites(
        PASS,
        GIVEN,
        "item() { a: f32 = cast(n)  e: f32 = powf(2.0f32, a) }",
        "item() { a: f32 = cast(n)  v0: u64 = zero()  v1: u32 = cast(v0)  v2: u32 = bits(a)
           v3: u32 = v2 | v1  v4: f32 = bits(v3)  e: f32 = powf(2.0f32, v4) }",
    );
}
