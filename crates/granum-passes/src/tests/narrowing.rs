//! Tests of integer narrowing, followed by the simplification that removes the casts between
//! narrowed operations.

use super::{Numbers, assert_functions, kernel, variant_of};
use crate::{dead_code, each_function, narrowing, numbering, proof};

const GIVEN: &str =
    "view @x: shared u64 rank 1 capture n: u64 capture c: bool index i: u64 var $s: u64";
const MOST: i128 = i32::MAX as i128;

/// Asserts the result of narrowing for a launch of the items from zero to `last`, in which `n`
/// is 1000.
#[track_caller]
fn assert_narrows(last: i128, before: &str, after: &str) {
    let mut kernel = kernel(&format!("{GIVEN} {before}"));
    let variant = variant_of(&kernel);
    let numbers = Numbers { last, extent: MOST, origin: 0, scalar: 1000 };
    let (claims, _) = proof::prove(&kernel, &variant, true, Some(&|input| numbers.fact(input)));
    each_function(&mut kernel, |kernel, function| {
        narrowing::apply(kernel, function, &claims);
        numbering::apply(kernel, function, &variant);
        dead_code::apply(function);
    });
    assert_functions(&kernel, after);
}

#[test]
fn an_index_is_narrowed_up_to_the_last_number_that_fits() {
    let before = "item() { a: u64 = i + 1u64  @x[a] = n }";
    assert_narrows(
        MOST - 1,
        before,
        "item() { v0: i32 = cast(i)  v1: i32 = v0 + 1i32 exact  @x[v1] = n }",
    );
    assert_narrows(MOST, before, before);
}

#[test]
fn a_division_is_narrowed_without_a_sign_and_a_comparison_follows_its_operands() {
    assert_narrows(
        99,
        "item() { a: u64 = i / n  b: bool = a < n  if b { @x[a] = n } }",
        "item() {
           v0: u32 = cast(i)  v1: u32 = cast(n)  v2: u32 = v0 / v1
           v3: i32 = cast(v2)  v4: i32 = cast(n)  b: bool = v3 < v4
           if b { @x[v2] = n } }",
    );
}

#[test]
fn a_loop_is_narrowed_only_if_its_last_step_fits_too() {
    let before = "item() { for '0 k: u64 = 0u64 <= i by 1u64 { @x[k] = n } }";
    let after =
        "item() { v0: i32 = cast(i)  for '0 k: i32 = 0i32 <= v0 by 1i32 exact { @x[k] = n } }";
    assert_narrows(MOST - 1, before, after);
    assert_narrows(MOST, before, before);
}

#[test]
fn a_variable_is_narrowed_if_all_that_is_read_from_it_fits() {
    assert_narrows(
        99,
        "item() { if c { $s = i }  a: u64 = $s  @x[a] = n }",
        "item() { if c { v0: i32 = cast(i)  $s = v0 }  v1: i32 = $s  @x[v1] = n }",
    );
    let loaded = "item() { if c { $s = i }  a: u64 = $s  b: u64 = @x[a]  if c { $s = b }  d: u64 = $s  @x[d] = n }";
    assert_narrows(99, loaded, loaded);
}

#[test]
fn data_and_what_may_wrap_stay_wide() {
    for statements in [
        "a: u64 = i * n  @x[i] = a",
        "a: u64 = i - 1u64  @x[a] = n",
        "a: u64 = i >> 32u64  @x[a] = n",
        "a: u64 = @x[i]  b: u64 = a % n  @x[b] = n",
    ] {
        let functions = format!("item() {{ {statements} }}");
        assert_narrows(99, &functions, &functions);
    }
}
