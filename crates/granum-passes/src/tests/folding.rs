//! Tests of constant folding. They run value numbering, which calls the folder.

use super::{assert_functions, assert_keeps, assert_rewrites, kernel, variant_of};
use crate::each_function;
use crate::numbering::apply;

const GIVEN: &str = "view @x: read u64 rank 1 size 16 view @shifted: read u64 rank 1 offset
    capture c: bool capture d: bool capture k: i32 capture f: f64 index i: u64
    var $a: u64[4] table $t: i8[3] = [4, -5, 6]";

#[test]
fn constants_and_identities_fold() {
    for (definition, result) in [
        ("u8 = 200u8 + 100u8", "44u8"),
        ("i8 = negate(-128i8)", "-128i8"),
        ("i8 = abs(-128i8)", "-128i8"),
        ("i32 = -7i32 / 2i32", "-3i32"),
        ("i32 = -7i32 % 2i32", "-1i32"),
        ("i32 = -8i32 >> 33u8", "-4i32"),
        ("bool = 18446744073709551615u64 > 1u64", "true"),
        ("bool = not(true)", "false"),
        ("u16 = cast(-1i8)", "65535u16"),
        ("i64 = min(-1i64, 1i64)", "-1i64"),
        ("i8 = $t[1u32]", "-5i8"),
        ("i64 = origin(@x, 0)", "0i64"),
        ("bool = below(3u8, 4u64)", "true"),
        ("f64 = 0.1f64 + 0.2f64", "0.30000000000000004f64"),
        ("f32 = 16777216.0f32 - -1.0f32", "16777216.0f32"),
        ("f64 = -0.5f64 * 0.0f64", "-0.0f64"),
        ("u64 = 0u64 + i", "i"),
        ("u64 = i / 1u64", "i"),
        ("u64 = i * 0u64", "0u64"),
        ("bool = c & true", "c"),
        ("bool = c | true", "true"),
        ("u64 = select(false, 1u64, i)", "i"),
        ("u64 = select(c, i, i)", "i"),
    ] {
        let before = format!("item() {{ a: {definition}  return a }}");
        assert_rewrites(apply, GIVEN, &before, &format!("item() {{ return {result} }}"));
    }
}

#[test]
fn what_only_looks_like_an_identity_stays() {
    for definition in [
        "u64 = 0u64 - i",
        "u64 = 1u64 / i",
        "u64 = i & 1u64",
        "u64 = i | 1u64",
        "u64 = 1u64 / 0u64",
        "f64 = f + 0.0f64",
        "f64 = f * 0.0f64",
        "f32 = 1.0f32 / 3.0f32",
        "f32 = 1e-30f32 * 1e-10f32",
        "f32 = 1e30f32 * 1e30f32",
        "u8 = select(c, 1u8, 0u8)",
        "i64 = origin(@shifted, 0)",
        "bool = below(4u8, 4u64)",
        "bool = below(-1i8, 4u64)",
        "i8 = $t[3u32]",
        "u64 = @x[i][16u32]",
    ] {
        assert_keeps(apply, GIVEN, &format!("item() {{ a: {definition}  return a }}"));
    }
}

#[test]
fn a_choice_of_conditions_becomes_logic() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: bool = select(c, d, false)  b: bool = select(c, true, d) }",
        "item() { a: bool = c & d  b: bool = c | d }",
    );
}

#[test]
fn two_casts_become_one_unless_the_first_loses_what_the_second_keeps() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: u64 = cast(k)  b: i32 = cast(a)  e: u8 = cast(a)  return b }",
        "item() { a: u64 = cast(k)  e: u8 = cast(k)  return k }",
    );
    assert_keeps(apply, GIVEN, "item() { a: u32 = cast(k)  b: u64 = cast(a) }");
    assert_keeps(apply, GIVEN, "item() { a: i32 = cast(f)  b: u8 = cast(a) }");
}

#[test]
fn a_constant_displacement_becomes_static() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: u64 = @x[i][8u32]  $a[1 + 2u32] = a }",
        "item() { a: u64 = @x[i][8]  $a[3] = a }",
    );
}

#[test]
fn an_index_loses_its_widening_unless_a_negative_one_could_be_valid() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { a: u64 = cast(k)  b: bool = within(a, @x, 0)  e: bool = within(a, @shifted, 0) }",
        "item() { a: u64 = cast(k)  b: bool = within(k, @x, 0)  e: bool = within(a, @shifted, 0) }",
    );
}

#[test]
fn the_variant_settles_covered_indices_and_the_extents_of_scratch() {
    let mut kernel = kernel(&format!(
        "{GIVEN} item() {{
           a: bool = within(i, @x, 0)  b: bool = within(k, @x, 0)  e: u64 = extent(@shifted, 0)
           return a, b, e }}"
    ));
    let mut variant = variant_of(&kernel);
    variant.views[0].covered = true;
    variant.shapes = vec![None, Some((0, vec![12]))];
    each_function(&mut kernel, |kernel, function| apply(kernel, function, &variant));
    assert_functions(&kernel, "item() { b: bool = within(k, @x, 0)  return true, b, 12u64 }");
}
