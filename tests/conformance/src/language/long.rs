//! Tests that long expressions, long bodies and deep call trees have the same results as in plain
//! Rust. The build script generates them.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

#[allow(clippy::all, reason = "a build script writes it")]
mod programs {
    use granum::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/long.rs"));
}

macro_rules! compare {
    ($($test:ident: $device:ident, $plain:ident, $inputs:literal;)*) => {
        pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
            cases![[E]: $($test),*]
        }

        $(fn $test<E: ExecutionSpace>(exec: &E) -> Result<()> {
            let results = tabulate!(exec, $inputs, |i| programs::$device(i as u64));
            assert_eq!(results, (0..$inputs).map(programs::$plain).collect::<Vec<_>>());
            Ok(())
        })*
    };
}

compare! {
    a_sum_of_a_thousand_terms_is_evaluated_in_order: device_sum, plain_sum, 10;
    long_conditions_stop_at_the_term_that_decides: device_conditions, plain_conditions, 310;
    a_chain_of_a_thousand_methods_is_evaluated_in_order: device_methods, plain_methods, 10;
    names_and_jumps_reach_across_a_long_body: device_statements, plain_statements, 220;
    a_match_of_300_arms_takes_the_right_one: device_matching, plain_matching, 310;
    a_chain_of_300_else_ifs_takes_the_first_that_holds: device_else_if, plain_else_if, 310;
    calls_ten_deep_and_three_wide_are_made: device_tree_10, plain_tree_10, 3;
}
