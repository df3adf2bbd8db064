use super::kernel;
use crate::{Definitions, walking_values};

const GIVEN: &str = "view @starts: read u64 rank 1 capture n: u64 index i: u64 var $at: u64";

/// Returns the names of the walking values in `statements`, which follow a load of the value
/// `first`.
fn walking(statements: &str) -> Vec<&'static str> {
    let kernel = kernel(&format!("{GIVEN} item() {{ first: u64 = @starts[i]  {statements} }}"));
    let definitions = Definitions::of_kernel(&kernel);
    let values = walking_values(&kernel, &definitions);
    let mut names: Vec<_> = values.filter_map(|value| kernel.values[value.0].name).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_counter_from_a_loaded_start_walks_and_so_do_its_sums() {
    let row = "for '0 k: u64 = first < n by 1u64 { next: u64 = k + 1u64  far: u64 = k * n }";
    assert_eq!(walking(row), ["k", "next"]);
    let by_lanes = "lane: u64 = lane()  from: u64 = first + lane  step: u64 = lanes()  for '0 k: u64 = from < n by step {}";
    assert_eq!(walking(by_lanes), ["k"]);
}

#[test]
fn a_variable_that_is_stepped_from_a_loaded_start_walks() {
    assert_eq!(
        walking("$at = first  loop '0 { k: u64 = $at  next: u64 = k + 1u64  $at = next }"),
        ["k", "next"]
    );
}

#[test]
fn other_loops_do_not() {
    for statements in [
        "for '0 k: u64 = i < first by 1u64 {}",
        "for '0 k: u64 = first > n by 1u64 {}",
        "for '0 k: u64 = first < n by 1000u64 {}",
        "for '0 k: u64 = first < n by n {}",
        "$at = first  loop '0 { k: u64 = $at  next: u64 = @starts[k]  $at = next }",
    ] {
        assert_eq!(walking(statements), [""; 0], "{statements}");
    }
}
