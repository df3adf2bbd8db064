//! Tests the loops that the macros rewrite for the host, for example by peeling, unrolling or
//! fission. Each must behave exactly like the loop as it was written.

use granum::Complex;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        inclusive_and_stepped_loops_reach_the_ends_of_their_type,
        an_element_accumulates_over_any_number_of_rounds,
        a_recurrence_reads_the_round_before,
        a_sum_of_costly_terms_keeps_its_order_and_its_miss,
        a_nested_sum_of_floats_has_every_term,
        a_loop_over_a_table_of_offsets_has_every_round,
    ]
}

fn inclusive_and_stepped_loops_reach_the_ends_of_their_type<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let sums = tabulate!(exec, 1, |_i| {
        let mut sums = [0i64; 4];
        for k in 250..=u8::MAX {
            sums[0] += k as i64;
        }
        for k in (i8::MIN..=-126).rev() {
            sums[1] = sums[1] * 1000 + k as i64;
        }
        for k in (i8::MIN..i8::MAX).step_by(100).rev() {
            sums[2] = sums[2] * 1000 + k as i64;
        }
        for k in (0..=u64::MAX).rev().step_by(1 << 63) {
            sums[3] = sums[3] * 10 + (k >> 62) as i64;
        }
        sums
    });
    assert_eq!(sums, [[1515, -126_127_128, 71_971_872, 31]]);
    Ok(())
}

fn an_element_accumulates_over_any_number_of_rounds<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1, 20, 300])?;
    let mut y = exec.new_view::<i32, 1>("y", 5)?;
    let mut accumulate = |items: usize| {
        let sum = kernel!(|i| {
            for k in 0..i {
                y[i] += x[k];
            }
        });
        exec.parallel_for("accumulate", 0..items, sum).and_then(|()| y.to_vec())
    };
    assert_eq!(accumulate(4)?, [0, 1, 21, 321, 0]);
    let expected = r#"kernel "accumulate" read "x" at index 3, but its extent is 3"#;
    assert_eq!(message::<E>(&accumulate(5).unwrap_err()), expected);
    Ok(())
}

fn a_recurrence_reads_the_round_before<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<i32, 2>("y", [1, 5])?;
    exec.fill(&mut y, 1)?;
    let sweep = kernel!(|i| {
        for k in (0..=3).rev() {
            y[[i, k]] += 2 * y[[i, k + 1]];
        }
    });
    exec.parallel_for("sweep", 0..1, sweep)?;
    assert_eq!(y.to_vec()?, [31, 15, 7, 3, 1]);
    Ok(())
}

fn a_sum_of_costly_terms_keeps_its_order_and_its_miss<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let values: Vec<f32> = (1..=600u16).map(f32::from).collect();
    let x = exec.view_from_slice("x", &values)?;
    let mut sums = exec.new_view::<[f32; 4], 1>("sums", 602)?;
    let mut add_up = |items: usize| {
        let sum = kernel!(|i| {
            let mut roots = 0.0;
            let mut rest = 1.0;
            for k in 0..i {
                let root = x[k].sqrt();
                roots += root;
                rest -= 1.0 / root;
                roots -= 0.1;
            }
            // These terms are too large for the batches that loop fission uses on the host.
            let mut wide = Complex::new(0.0, 0.0);
            for k in 0..i {
                let term = Complex { re: 1.0 / x[k] as f64, im: 1.0 };
                wide += term;
            }
            sums[i] = [roots, rest, wide.re as f32, wide.im as f32];
        });
        exec.parallel_for("add up", (0..items).strict(), sum).and_then(|()| sums.to_vec())
    };
    let mut roots = 0.0;
    let mut rest = 1.0;
    let mut harmonic = 0.0;
    for (count, (found, value)) in add_up(601)?.into_iter().zip(&values).enumerate() {
        assert_eq!(found, [roots, rest, harmonic as f32, count as f32]);
        roots = roots + value.sqrt() - 0.1;
        rest -= 1.0 / value.sqrt();
        harmonic += 1.0 / f64::from(*value);
    }
    let expected = r#"kernel "add up" read "x" at index 600, but its extent is 600"#;
    assert_eq!(message::<E>(&add_up(602).unwrap_err()), expected);
    Ok(())
}

fn a_nested_sum_of_floats_has_every_term<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &Vec::from_iter((0..40).map(f64::from)))?;
    let mut sums = exec.new_view::<f64, 1>("sums", 42)?;
    let mut add_up = |teams: usize| {
        let out = sums.shared();
        let sum = kernel!(|team: Team| {
            let end = team.league_rank();
            let sum = team.parallel_reduce(0..end, Sum, |k| x[k]);
            team.single(|| out[end] = sum);
        });
        exec.parallel_for("add up", TeamPolicy::new(teams), sum)
    };
    let expected = r#"kernel "add up" read "x" at index 40, but its extent is 40"#;
    assert_eq!(message::<E>(&failure(exec, add_up(42))), expected);
    add_up(41)?;
    let triangles = Vec::from_iter((0..41).map(|end| f64::from(end * (end - 1) / 2)));
    assert_eq!(sums.to_vec()?[..41], triangles);
    Ok(())
}

const OFFSETS: [usize; 30] =
    [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4, 3, 3, 8, 3, 2, 7];

fn a_loop_over_a_table_of_offsets_has_every_round<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const FEW: usize = 2;
    const ALL: usize = 30;
    let x = exec.view_from_slice("x", &Vec::from_iter(0..10usize))?;
    let sums = |shift: usize| {
        let sums = kernel!(|_| {
            let mut sums = [0; 3];
            for k in 1..12 {
                sums[0] += k * x[OFFSETS[k] + shift];
            }
            for k in 0..FEW {
                sums[1] += x[OFFSETS[k]];
            }
            for k in 0..ALL {
                sums[2] += x[OFFSETS[k]];
            }
            sums
        });
        exec.parallel_reduce("table", 0..1, Sum, sums)
    };
    let weighted = (1..12).map(|k| k * OFFSETS[k]).sum();
    assert_eq!(sums(0)?, [weighted, 4, OFFSETS.iter().sum()]);
    let expected = r#"kernel "table" read "x" at index 10, but its extent is 10"#;
    assert_eq!(message::<E>(&sums(1).unwrap_err()), expected);
    Ok(())
}
