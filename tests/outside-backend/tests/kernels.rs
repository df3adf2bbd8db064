//! Tests behaviour of the backend that the conformance suite does not cover.

use std::env;
use std::process::Command;

use granum::prelude::*;
use outside_backend::Vault;

/// Prints a harmonic sum, whose last bits depend on the order in which its terms are added.
#[test]
#[ignore = "the other tests run it in another environment"]
fn print_a_sum() -> Result<()> {
    let sum: f64 =
        Vault::new()?.parallel_reduce("sum", 1..100_001, Sum, kernel!(|i| 1.0 / i as f64))?;
    println!("the sum is {sum:?} exactly");
    Ok(())
}

fn output_with(variable: &str, value: &str) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "print_a_sum"]).env(variable, value);
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_reduction_has_the_same_bits_on_any_number_of_threads() {
    let sums = ["1", "3", "300"].map(|threads| {
        let output = output_with("OMP_NUM_THREADS", threads);
        let (_, rest) = output.split_once("the sum is ").expect(&output);
        rest.split(' ').next().unwrap().parse::<f64>().unwrap()
    });
    // ln n + γ + 1/2n - 1/12n²
    assert!((sums[0] - 12.090_146_129_863_428).abs() < 1e-12, "{sums:?}");
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
fn without_a_compiler_the_error_says_what_to_install() {
    let output = output_with("PATH", "/nonexistent");
    assert!(output.contains("cannot run g++") && output.contains("install GCC"), "{output}");
}
