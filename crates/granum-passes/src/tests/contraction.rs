use super::{Numbers, Pass, assert_keeps, assert_rewrites, kernel, variant_of};
use crate::{Target, contraction, optimize, to_text};

const GIVEN: &str = "capture a: f64 capture b: f64 capture c: f64 index i: u64";
const APPLY: Pass = |kernel, function, _| contraction::apply(kernel, function);

#[test]
fn a_product_is_fused_on_either_side_of_a_sum_or_a_difference() {
    for (sum, fused) in [
        ("p + c", "s: f64 = muladd(a, b, c)"),
        ("c + p", "s: f64 = muladd(a, b, c)"),
        ("p - c", "v0: f64 = negate(c)  s: f64 = muladd(a, b, v0)"),
        ("c - p", "v0: f64 = negate(a)  s: f64 = muladd(v0, b, c)"),
    ] {
        let before = format!("item() {{ p: f64 = a * b  s: f64 = {sum}  return s }}");
        assert_rewrites(
            APPLY,
            GIVEN,
            &before,
            &format!("item() {{ p: f64 = a * b  {fused}  return s }}"),
        );
    }
    assert_keeps(APPLY, GIVEN, "item() { p: u64 = i * i  s: u64 = p + i  return s }");
}

#[test]
fn the_product_with_fewer_uses_is_fused() {
    let products = "p: f64 = a * b  q: f64 = p * c";
    assert_rewrites(
        APPLY,
        GIVEN,
        &format!("item() {{ {products}  s: f64 = p + q  return s }}"),
        &format!("item() {{ {products}  s: f64 = muladd(p, c, p)  return s }}"),
    );
}

#[test]
fn fusing_does_not_depend_on_the_checks_that_remain_and_strict_forbids_it() {
    let traced = kernel(&format!(
        r#"{GIVEN} item() {{ p: f64 = a * b  d: bool = i < 9u64  check d "far"  s: f64 = p + c  return s }}"#
    ));
    for (last, strict) in [(5, false), (50, false), (5, true)] {
        let mut kernel = traced.clone();
        let variant = granum_ir::Variant { strict, ..variant_of(&kernel) };
        let numbers = Numbers { last, extent: 0, origin: 0, scalar: 0 };
        optimize(&mut kernel, &variant, Target::Gpu, Some(&|input| numbers.fact(input))).unwrap();
        let text = to_text(&kernel);
        assert_eq!(
            [text.contains("muladd(a, b, c)"), text.contains("check")],
            [!strict, last == 50],
            "{text}"
        );
    }
}
