//! Tests which later launches may use code that was optimised for an earlier launch.

use super::{Numbers, assert_functions, kernel, variant_of};
use crate::{Proof, Target, optimize};

const GIVEN: &str =
    "view @x: read f64 rank 1 view @y: shared f64 rank 1 capture n: u64 index i: u64";
const FIRST: Numbers = Numbers { last: 7, extent: 10, origin: 0, scalar: 2 };

#[track_caller]
fn proof_of(target: Target, before: &str, after: &str) -> Proof {
    let mut kernel = kernel(&format!("{GIVEN} {before}"));
    let variant = variant_of(&kernel);
    let proof = optimize(&mut kernel, &variant, target, Some(&|input| FIRST.fact(input))).unwrap();
    assert_functions(&kernel, after);
    proof
}

fn accepts(proof: &Proof, numbers: Numbers) -> bool {
    proof.holds(&|input| numbers.fact(input))
}

#[test]
fn a_launch_is_accepted_just_if_the_removed_check_holds_in_it() {
    let proof = proof_of(
        Target::Processor,
        "item() { k: u64 = i + n  w: bool = within(k, @x, 0)  check w read(@x, 0, u64)
           a: f64 = @x[k]  return a }",
        "item() { k: u64 = i + n  a: f64 = @x[k]  return a }",
    );
    // There are more distinct launches than the proof caches, and each is repeated.
    for case in (0..2 * 216).map(|case| case / 2).chain(0..216) {
        let last = case % 6;
        let scalar = case / 6 % 6;
        let extent = case / 36 * 2;
        let numbers = Numbers { last, scalar, extent, ..FIRST };
        assert_eq!(accepts(&proof, numbers), last + scalar < extent, "{numbers:?}");
    }
    assert!(!accepts(&proof, Numbers { scalar: u64::MAX.into(), ..FIRST }));
}

#[test]
fn a_launch_is_refused_if_narrowed_arithmetic_would_overflow() {
    let proof = proof_of(
        Target::Gpu,
        "item() { k: u64 = i + n  @y[k] = 0.0f64 }",
        "item() { v0: i32 = cast(i)  v1: i32 = cast(n)  v2: i32 = v0 + v1 exact  @y[v2] = 0.0f64 }",
    );
    let most = i128::from(i32::MAX) - FIRST.last;
    assert!(accepts(&proof, Numbers { scalar: most, ..FIRST }));
    assert!(!accepts(&proof, Numbers { scalar: most + 1, ..FIRST }));
}

#[test]
fn a_launch_that_never_gets_to_the_check_is_accepted() {
    let proof = proof_of(
        Target::Processor,
        "item() { for '0 k: u64 = 0u64 < n by 1u64 {
           w: bool = within(i, @y, 0)  check w write(@y, 0, u64)  @y[i] = 0.0f64 } }",
        "item() { for '0 k: u64 = 0u64 < n by 1u64 { @y[i] = 0.0f64 } }",
    );
    assert!(accepts(&proof, Numbers { extent: 0, scalar: 0, ..FIRST }));
    assert!(!accepts(&proof, Numbers { extent: 0, scalar: 1, ..FIRST }));
}

#[test]
fn what_holds_in_every_launch_asks_nothing_of_one() {
    let proof = proof_of(
        Target::Gpu,
        r#"item() { k: u64 = i & 3u64  w: bool = below(k, 4u64)  check w "outside" }"#,
        "item() {}",
    );
    assert!(proof.holds(&|input| panic!("it asked for {input:?}")));
}
