//! Tests partial unrolling for every kind of loop head at the limits of the counter's type. Random
//! kernels seldom have exactly the number of iterations that exposes a mistake there.

use granum_ir::ScalarType::{I32, I64, U32, U64};

use super::interpreter::run;
use super::launch::{Launch, Span};
use crate::schedule::rounds::apply;
use crate::tests::{kernel, variant_of};
use crate::{each_function, to_text};

const MOST_WIDTH: i128 = 7;

#[test]
fn an_unrolled_loop_runs_the_same_rounds_at_the_ends_of_its_type() {
    for (ty, name) in [(I32, "i32"), (U32, "u32"), (I64, "i64"), (U64, "u64")] {
        let (lowest, highest) = ty.limits();
        for width in 0..=MOST_WIDTH {
            for low in [lowest, lowest + 1, highest - width - 1, highest - width] {
                let high = low + width;
                for comparison in ["<", "<="] {
                    compare(name, low, comparison, high);
                }
                for comparison in [">", ">="] {
                    compare(name, high, comparison, low);
                }
            }
        }
    }
}

/// Compares a loop before and after unrolling, both without a check and with a check that fails in
/// the second iteration.
fn compare(ty: &str, start: i128, comparison: &str, limit: i128) {
    let items = vec![Span { first: 0, count: 1 }];
    let launch = Launch { items, scalars: Vec::new(), views: Vec::new(), storage: Vec::new() };
    for (step, most, has_check) in [(1, 2, false), (1, 3, false), (2, 2, false), (1, 2, true)] {
        let second = if comparison.starts_with('<') { start + step } else { start - step };
        let check =
            format!(r#"w: u64 = cast(k)  c: bool = w != {}u64  check c "fails""#, second as u64);
        let traced = kernel(&format!(
            "index i: u64 var $hash: {ty} item() {{
               for '0 k: {ty} = {start}{ty} {comparison} {limit}{ty} by {step}u64 {{
                 {}  a: {ty} = $hash  b: {ty} = a * 31{ty}  d: {ty} = b + k  e: {ty} = d + 1{ty}
                 $hash = e }}
               hash: {ty} = $hash  return hash }}",
            if has_check { &check } else { "" },
        ));
        let mut unrolled = traced.clone();
        let variant = variant_of(&traced);
        each_function(&mut unrolled, |kernel, function| apply(kernel, function, &variant, most));
        let [expected, found] = [&traced, &unrolled].map(|kernel| run(kernel, &launch, &[0], 20));
        assert_eq!(found, expected, "{}\nbecame\n{}", to_text(&traced), to_text(&unrolled));
    }
}
