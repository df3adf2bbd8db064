//! Tests `match` and chains of `else if`. The macros nest a few arms but not many, so each
//! construct is tested at both sizes.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        few_arms_have_guards_bindings_and_jumps,
        many_arms_have_guards_bindings_and_jumps,
        few_else_ifs_have_bindings_and_jumps,
        many_else_ifs_have_bindings_and_jumps,
        a_later_condition_reads_only_if_it_is_reached,
    ]
}

/// Defines a test that `$body` has the same value in a kernel as in plain Rust, for each `$x`
/// below 40.
macro_rules! as_in_rust {
    ($test:ident, |$x:ident| $body:block) => {
        fn $test<E: ExecutionSpace>(exec: &E) -> Result<()> {
            #[device]
            fn device($x: u32) -> u32 $body

            fn plain($x: u32) -> u32 $body

            let results = tabulate!(exec, 40, |i| device(i as u32));
            assert_eq!(results, (0..40).map(plain).collect::<Vec<_>>());
            Ok(())
        }
    };
}

macro_rules! matching {
    ($test:ident, $($more:literal)*) => {
        as_in_rust!($test, |x| {
            let mut guards = 0;
            let mut total = 0;
            'rounds: for round in 0..4 {
                total += match (x + round, x.checked_sub(30)) {
                    (0 | 7, _) => continue,
                    (small @ 1..=11, _) if { guards += 1; small % 3 == 0 } => 10 * small,
                    $(($more, _) => $more * round + 1,)*
                    (13, _) => break 'rounds,
                    (17..=18, _) => return total + 7,
                    (_, Some(above)) if above > round => loop {
                        break above * 100;
                    },
                    (other, _) => other,
                };
            }
            total + 10_000 * guards
        });
    };
}

matching!(few_arms_have_guards_bindings_and_jumps,);
matching!(many_arms_have_guards_bindings_and_jumps, 4 5 21 22 23 25 26 28);

macro_rules! else_ifs {
    ($test:ident, $($more:literal)*) => {
        as_in_rust!($test, |x| {
            let mut tests = 0;
            let mut total = 0;
            for round in 0..4 {
                let value = x + round;
                if value == 3 {
                    continue;
                } else if let Some(value) = value.checked_sub(35) && value != 2 {
                    total += 100 * value;
                } $(else if { tests += 1; value } == $more {
                    total += $more * round;
                })* else if { tests += 1; value } == 13 {
                    break;
                } else if value == 18 {
                    return total + 7;
                }
                total += 1;
            }
            total + 10_000 * tests
        });
    };
}

else_ifs!(few_else_ifs_have_bindings_and_jumps, 5);
else_ifs!(many_else_ifs_have_bindings_and_jumps, 4 5 21 22 23 25 26 28);

/// The range is longer than `x`, so the launch would be rejected if every work item read `x[i]`.
fn a_later_condition_reads_only_if_it_is_reached<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[5, -5])?;
    let signs = tabulate!(exec, 4, |i| if i >= 2 {
        0
    } else if x[i] > 0 {
        1
    } else {
        -1
    });
    assert_eq!(signs, [1, -1, 0, 0]);
    Ok(())
}
