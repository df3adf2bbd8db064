//! Tests branches, loops, `break`, `continue` and `return` in kernels.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        branches_have_values_and_scopes,
        logic_short_circuits,
        while_loops_run_until_their_condition_fails,
        for_loops_take_every_form_of_range,
        for_loops_reach_the_limits_of_their_type,
        labelled_jumps_leave_nested_loops,
        loops_and_blocks_break_with_values,
        return_ends_one_item,
    ]
}

fn branches_have_values_and_scopes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = 1000;
    let results = tabulate!(exec, 4, |i| {
        let late;
        if i % 2 == 0 {
            let x = 10;
            late = x;
        } else {
            late = x;
        }
        let x = if i == 0 {
            1
        } else if i < 3 {
            2
        } else {
            x / 2
        };
        late + x
    });
    assert_eq!(results, [11, 1002, 12, 1500]);
    Ok(())
}

fn logic_short_circuits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[3, 0])?;
    let results =
        tabulate!(exec, 4, |i| (i < x.len() && x[i] > 0) as u8 + 2 * (i >= 2 || x[i] == 0) as u8);
    assert_eq!(results, [1, 2, 2, 2]);
    Ok(())
}

fn while_loops_run_until_their_condition_fails<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let collatz = tabulate!(exec, 27, |i| {
        let mut n = i + 1;
        let mut steps = 0u32;
        while n != 1 {
            steps += 1;
            if n % 2 == 0 {
                n /= 2;
                continue;
            }
            n = 3 * n + 1;
        }
        steps
    });
    assert_eq!((&collatz[..7], collatz[26]), (&[0, 1, 7, 2, 5, 8, 16][..], 111));
    Ok(())
}

/// For each `n` below `$count`, hashes the values of all the ranges both in a kernel and in plain
/// Rust, and asserts that the hashes are equal.
macro_rules! compare_ranges {
    ($exec:ident, $count:expr, |$n:ident: $ty:ty| [$($range:expr),* $(,)?]) => {{
        let got = tabulate!($exec, $count, |i| {
            let $n = i as $ty;
            let mut digest = 0i64;
            $(for value in $range {
                digest = digest.wrapping_mul(1009).wrapping_add(value as i64 + 500);
            })*
            digest
        });
        for ($n, got) in (0 as $ty..).zip(got) {
            let values = std::iter::empty()$(.chain(($range).map(|value| value as i64)))*;
            let expected = values.fold(0i64, |digest, value| digest.wrapping_mul(1009).wrapping_add(value + 500));
            assert_eq!(got, expected, "n = {}", $n);
        }
    }};
}

fn for_loops_take_every_form_of_range<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare_ranges!(exec, 12, |n: i32| [
        2..n,
        -2..=n - 4,
        (1..n).rev(),
        (-3..n).step_by(4),
        (0..=n).rev().step_by(3),
        (0..n).step_by(n as usize / 3 + 1).rev(),
    ]);
    Ok(())
}

fn for_loops_reach_the_limits_of_their_type<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare_ranges!(exec, 3, |n: u8| [
        250 + n..=255,
        (0..n).rev(),
        (n..=255).step_by(100),
        (n..200).step_by(1000)
    ]);
    compare_ranges!(exec, 2, |n: i8| [
        (-128 + n..=127).step_by(255),
        (-128..127 - n).rev().step_by(200)
    ]);
    Ok(())
}

fn labelled_jumps_leave_nested_loops<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let primes = tabulate!(exec, 6, |i| {
        let mut found = 0;
        let mut last = 0;
        'candidates: for candidate in 2..1000 {
            for divisor in 2..candidate {
                if candidate % divisor == 0 {
                    continue 'candidates;
                }
                if divisor * divisor > candidate {
                    break;
                }
                if found > i {
                    break 'candidates;
                }
            }
            if found > i {
                break;
            }
            found += 1;
            last = candidate;
        }
        last
    });
    assert_eq!(primes, [2, 3, 5, 7, 11, 13]);
    Ok(())
}

fn loops_and_blocks_break_with_values<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results = tabulate!(exec, 4, |i| {
        let mut power = 1;
        let above = loop {
            power = if power > 10 * i { break power } else { 2 * power };
        };
        let bonus = 'choice: {
            if i == 1 {
                break 'choice 1000;
            }
            0
        };
        above + bonus
    });
    assert_eq!(results, [1, 1016, 32, 32]);
    Ok(())
}

fn return_ends_one_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<usize, 1>("y", 3)?;
    exec.parallel_for(
        "guarded",
        0..1000,
        kernel!(|i| {
            if i >= y.len() || i == 1 {
                return;
            }
            y[i] = 7;
        }),
    )?;
    assert_eq!(y.to_vec()?, [7, 0, 7]);

    let sum = exec.parallel_reduce(
        "early",
        0..4,
        Sum,
        kernel!(|i| {
            for k in 0..10 {
                if k == i {
                    return 10 * k;
                }
            }
            -1
        }),
    )?;
    assert_eq!(sum, 60);
    Ok(())
}
