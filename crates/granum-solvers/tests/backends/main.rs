//! The tests whose results depend on the backend. Each function of the modules runs as a test on
//! every backend that is built.

mod assembly;
#[path = "../../examples/elasticity/main.rs"]
#[allow(dead_code, reason = "it is also a program, with its own `main`")]
mod elasticity;
mod krylov;
mod preconditioners;
mod products;
#[path = "../support/mod.rs"]
mod support;

use self::assembly::*;
use self::krylov::*;
use self::preconditioners::*;
use self::products::*;

fn the_elasticity_example_assembles_solves_and_reassembles(
    exec: &impl granum::ExecutionSpace,
) -> Result<(), granum_solvers::Error> {
    let iterations = elasticity::run(exec, [8, 2, 2])?;
    assert!(iterations.iter().all(|count| (2..=20).contains(count)), "{iterations:?}");
    Ok(())
}

#[test]
fn checked_finds_two_items_that_share_an_entry_of_an_exclusive_assembler() {
    use granum::prelude::*;

    let exec = granum::Checked::new().unwrap().new_instance().unwrap();
    let source = granum_solvers::poisson::<_, f64>(&exec, 1).unwrap();
    let mut matrix = granum_solvers::AssembledMatrix::new(&exec, source.pattern()).unwrap();
    let sums = matrix.exclusive_assembler();
    let launched = exec.parallel_for("both", 0..2, kernel!(|_| sums.sum_into(0, 0, 1.0f64)));
    let error = launched.and_then(|()| exec.fence("both")).unwrap_err().to_string();
    assert!(error.contains("data race"), "{error}");
}

support::on_backends! {
    products_suit_short_and_very_long_rows,
    assembly_has_the_bits_of_the_host,
    iterations_are_those_of_one_thread,
    a_singular_matrix_is_a_breakdown,
    elements_sum_to_the_matrix_of_their_triplets,
    an_entry_outside_the_pattern_is_a_fault,
    dirichlet_rows_keep_symmetry_and_give_their_values,
    patterns_are_made_from_views_and_checked,
    sparse_products_and_transposes_are_exact,
    the_numeric_phase_takes_new_values_of_the_same_patterns,
    multigrid_is_that_of_one_thread,
    incomplete_factors_reproduce_the_matrix_on_its_pattern,
    the_elasticity_example_assembles_solves_and_reassembles
}
