use granum_ir::Captured;

use super::kernel;
use crate::{Definitions, steering_values};

/// Whether an address or a branch in these statements depends on the capture `n`.
fn steers(statements: &str) -> bool {
    let kernel = kernel(&format!(
        "view @y: shared u32 rank 1 capture n: u32 index i: u32 var $s: u32 var $a: u32[4]
         item() {{ {statements} }}"
    ));
    let Captured::Scalar(value) = kernel.captures[0] else { unreachable!() };
    steering_values(&kernel, &Definitions::of_kernel(&kernel)).contains(&value)
}

#[test]
fn what_an_address_or_a_branch_depends_on_steers() {
    assert!(steers("a: u32 = i + n  @y[a] = i"));
    assert!(steers("$a[n] = i"));
    assert!(steers("c: bool = i < n  if c {}"));
    assert!(steers("for '0 k: u32 = 0u32 < n by 1u32 {}"));
}

#[test]
fn a_divisor_and_the_argument_of_an_approximate_function_steer() {
    assert!(steers("a: u32 = i % n"));
    assert!(steers("a: f64 = cast(n)  b: f64 = exp(a)"));
}

#[test]
fn a_value_steers_through_a_variable() {
    assert!(steers("loop '0 { a: u32 = $s  @y[a] = i  $s = n }"));
}

#[test]
fn a_value_that_is_only_stored_does_not_steer() {
    assert!(!steers("a: u32 = i * n  $s = a  b: u32 = $s  @y[i] = b"));
}
