//! Integer overflows, which wrap silently on a device.

use granum::Checks;
use granum::prelude::*;

use crate::{checked, found};

#[test]
fn a_flat_index_outgrows_32_bits() {
    let width = 70_000;
    let flatten = kernel!(|i: i32| i64::from(i * width + 1));
    found(checked().parallel_reduce("flatten", 0..40_000, Max, flatten), Checks::OVERFLOW)
        .by(&[(&[30_679], "i * width")])
        .saying("overflowed a signed integer of 32 bits with 30679 * 70000");
}

#[test]
fn the_first_item_looks_to_its_left() -> Result<()> {
    let exec = checked();
    let unguarded = kernel!(|i: usize| (i - 1) % 8);
    found(exec.parallel_reduce("left", 0..8, Sum, unguarded), Checks::OVERFLOW)
        .by(&[(&[0], "(i - 1) % 8")])
        .saying("0 - 1");
    let guarded = kernel!(|i: usize| if i > 0 { i - 1 } else { 7 });
    assert_eq!(exec.parallel_reduce("guarded", 0..8, Sum, guarded)?, 28);
    let lenient = exec.with_checks(Checks::DEFAULT.without(Checks::OVERFLOW | Checks::NATIVE));
    assert_eq!(lenient.parallel_reduce("left", 0..8, Sum, unguarded)?, 28);
    Ok(())
}

#[device]
fn triangular(n: u8) -> u8 {
    let mut sum = 0;
    for k in (1..=n).rev() {
        sum += k;
    }
    sum
}

#[test]
fn a_helpers_sum_outgrows_a_byte() {
    found(
        checked().parallel_reduce("sums", 0..30, Max, kernel!(|n| triangular(n))),
        Checks::OVERFLOW,
    )
    .by(&[(&[29], "sum += k")]);
}

#[test]
fn a_shift_is_as_long_as_its_type() {
    let mask = kernel!(|bits: u32| (1u32 << bits) - 1);
    found(checked().parallel_reduce("mask", 0..=32, Max, mask), Checks::OVERFLOW)
        .by(&[(&[32], "<< bits")]);
}

#[test]
fn the_smallest_integer_is_negated() {
    let exec = checked();
    let lowest = i64::MIN..i64::MIN + 2;
    found(exec.parallel_reduce("negate", lowest.clone(), Max, kernel!(|i| -i)), Checks::OVERFLOW);
    found(exec.parallel_reduce("abs", lowest, Max, kernel!(|i: i64| i.abs())), Checks::OVERFLOW)
        .by(&[(&[i64::MIN.into()], "i.abs()")]);
}

#[test]
fn a_power_is_too_large() -> Result<()> {
    let exec = checked();
    let power = kernel!(|n: u32| 10u64.pow(n));
    assert_eq!(exec.parallel_reduce("fits", 0..20, Max, power)?, 10u64.pow(19));
    found(exec.parallel_reduce("power", 0..21, Max, power), Checks::OVERFLOW)
        .by(&[(&[20], "pow(n)")]);
    Ok(())
}

#[test]
fn what_rust_lets_wrap_is_no_overflow() -> Result<()> {
    #[device]
    fn mix(x: i8) -> i8 {
        let wrapped =
            x.wrapping_mul(77).wrapping_neg().wrapping_abs().wrapping_pow(9).wrapping_shl(40);
        wrapped
            ^ x.saturating_sub(100)
            ^ x.rem_euclid(i8::MIN)
            ^ (i32::from(x) * 999) as i8
            ^ x.unsigned_abs() as i8
    }

    let expected = (i8::MIN..=i8::MAX).map(mix).fold(0, i8::wrapping_add);
    assert_eq!(
        checked().parallel_reduce("mix", i8::MIN..=i8::MAX, Sum, kernel!(|x| mix(x)))?,
        expected
    );
    Ok(())
}
