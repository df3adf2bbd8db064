//! Tests arrays that a device keeps in memory rather than in registers: long local arrays, constant
//! tables and captured arrays.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{is_host, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_long_array_is_a_value,
        tables_hold_any_plain_value,
        captured_arrays_are_indexed_at_run_time,
        long_elements_are_copied_whole,
        arrays_beyond_the_limit_are_refused,
    ]
}

#[device]
fn scattered<const N: usize>(shift: usize) -> [u32; N] {
    let mut values = [1; N];
    for k in 0..N {
        values[(k * 7 + shift) % N] += k as u32;
    }
    values
}

#[device]
fn copies(i: usize) -> [u32; 4] {
    let mut first = scattered::<2000>(i);
    let before = first;
    first[i + 7] = 50;
    let mut second = if i == 0 { before } else { [9; 2000] };
    std::mem::swap(&mut first, &mut second);
    [before[i + 7], first[i + 14], second[i + 7], second[1999]]
}

fn a_long_array_is_a_value<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // Element 1999 is updated at `k = 857` or `k = 1714`, because 7 * 857 = 5999 and 7 * 1714 + 1
    // = 11999.
    assert_eq!(tabulate!(exec, 2, |i| copies(i)), [[2, 3, 50, 858], [2, 9, 50, 1715]]);
    Ok(())
}

#[derive(Clone, Copy, Value)]
struct Rule {
    weights: [f32; 2],
    is_open: bool,
    shift: i8,
}

const RULES: [Rule; 12] = {
    let mut rules = [Rule { weights: [f32::INFINITY, 0.5], is_open: false, shift: -3 }; 12];
    rules[5] = Rule { weights: [2.0, -0.25], is_open: true, shift: 4 };
    rules
};

static SQUARES: [[u16; 64]; 64] = {
    let mut squares = [[0; 64]; 64];
    let mut k = 0;
    while k < 4096 {
        squares[k / 64][k % 64] = (k * k % 1009) as u16;
        k += 1;
    }
    squares
};

#[device]
fn square(k: usize) -> u16 {
    let row = SQUARES[k / 64];
    row[k % 64]
}

fn tables_hold_any_plain_value<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let squares: Vec<_> = (0..4096usize).map(|k| (k * k % 1009) as u16).collect();
    assert_eq!(tabulate!(exec, 4096, |k| square(k)), squares);
    let weights = tabulate!(exec, 4, |i| {
        let mut rules = RULES;
        rules[4].shift = 1;
        let rule = rules[4 + i / 2];
        rule.weights[i % 2]
            * f32::from(if rule.is_open { rule.shift } else { RULES[i + 1].shift - rule.shift })
    });
    assert_eq!(weights, [f32::NEG_INFINITY, -2.0, 8.0, -1.0]);
    Ok(())
}

fn captured_arrays_are_indexed_at_run_time<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[10, 20, 30])?;
    let gather = |picks: [[i8; 10]; 2], scale: i32| {
        exec.parallel_reduce(
            "gather",
            0..20usize,
            Sum,
            kernel!(|k| scale * x[picks[k / 10][k % 10]]),
        )
    };
    assert_eq!(gather([[0; 10], [2; 10]], 2)?, 800);
    let mut picks = [[1; 10]; 2];
    picks[1][9] = -1;
    assert!(matches!(gather(picks, 1), Err(Error::OutOfBounds { index: -1, .. })));
    Ok(())
}

fn long_elements_are_copied_whole<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<[[u32; 100]; 9], 1>("y", 2)?;
    let fill = kernel!(|i| {
        y[i] = [scattered::<100>(i); 9];
        let before = y[i];
        y[i][8] = [0; 100];
        y[i][i][3] = before[8][7 + i] + 70;
    });
    exec.parallel_for("fill", 0..2usize, fill)?;
    for (i, element) in y.to_vec()?.into_iter().enumerate() {
        let mut expected = [scattered(i); 9];
        expected[8] = [0; 100];
        expected[i][3] = 72;
        assert_eq!(element, expected);
    }
    Ok(())
}

fn arrays_beyond_the_limit_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let sum = exec.parallel_reduce(
        "huge",
        0..1usize,
        Sum,
        kernel!(|i| {
            let mut values = [1u8; 300_000];
            values[i + 5] = 2;
            values[2 * i + 5]
        }),
    );
    if is_host::<E>() {
        assert_eq!(sum?, 2);
    } else {
        let error = sum.unwrap_err().to_string();
        assert!(
            error.contains("take 300000 bytes for each item, but a device allows 262144"),
            "{error}"
        );
    }
    Ok(())
}
