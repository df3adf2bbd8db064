//! Tests the removal of bounds checks. A kernel that was optimised for the extents and scalars of
//! one launch must stay correct in every other launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use granum::prelude::*;
use granum::tools::{self, Event};

use crate::harness::Case;
use crate::support::{compiles, failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        a_later_launch_that_misses_is_caught,
        a_loop_that_outgrows_32_bits_counts_on,
        an_element_keeps_what_was_added_before_a_miss,
        an_invariant_check_needs_a_round,
    ];
    cases.extend(cases![[E]: new_sizes_and_values_compile_nothing].into_iter().map(Case::alone));
    cases
}

fn a_later_launch_that_misses_is_caught<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let sum = |length: usize, items: usize, width: usize, back: usize| {
        let x = exec.view_from_slice("x", &(0..length).collect::<Vec<_>>())?;
        let row = kernel!(|i: usize| {
            let mut sum = 0;
            for j in 0..width {
                sum += x[(i * width + j).wrapping_sub(back)];
            }
            sum
        });
        exec.parallel_reduce("rows", 1..items, Sum, row)
    };
    let miss =
        |length, items, width, back| message::<E>(&sum(length, items, width, back).unwrap_err());
    assert_eq!(sum(12, 4, 3, 0)?, (3..12).sum());
    assert_eq!(miss(11, 4, 3, 0), r#"kernel "rows" read "x" at index 11, but its extent is 11"#);
    assert_eq!(miss(12, 13, 1, 0), r#"kernel "rows" read "x" at index 12, but its extent is 12"#);
    assert_eq!(miss(13, 2, 7, 0), r#"kernel "rows" read "x" at index 13, but its extent is 13"#);
    let below = format!(r#"kernel "rows" read "x" at index {}, but its extent is 12"#, usize::MAX);
    assert_eq!(miss(12, 4, 3, 4), below);
    assert_eq!(sum(12, 4, 3, 3)?, (0..9).sum());
    assert_eq!(sum(0, 4, 0, 0)?, 0);
    Ok(())
}

fn a_loop_that_outgrows_32_bits_counts_on<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1u64, 10, 100, 1000, 10_000])?;
    for first in [7, i32::MAX as u64 - 4, u32::MAX.into(), 1 << 40, u64::MAX - 9] {
        let weights = kernel!(|_| {
            let mut sum = 0;
            for k in (first..=first + 9).step_by(4) {
                sum += x[k % 5];
            }
            sum
        });
        let expected: u64 =
            [0, 4, 8].map(|step| 10u64.pow(((first + step) % 5) as u32)).iter().sum();
        assert_eq!(exec.parallel_reduce("weights", 0..1, Sum, weights)?, expected, "from {first}");
    }
    Ok(())
}

fn an_element_keeps_what_was_added_before_a_miss<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1, 10, 100])?;
    let columns = exec.view_from_slice("columns", &[2, 0, 3, 1])?;
    let mut y = exec.view_from_slice("y", &[5000])?;
    let launched = exec.parallel_for(
        "gather",
        0..1,
        kernel!(|i| {
            for k in 0..columns.len() {
                y[i] += x[columns[k]];
            }
        }),
    );
    let expected = r#"kernel "gather" read "x" at index 3, but its extent is 3"#;
    assert_eq!(message::<E>(&failure(exec, launched)), expected);
    assert_eq!(y.to_vec()?, [5101]);
    Ok(())
}

fn an_invariant_check_needs_a_round<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let rows = exec.view_from_slice("rows", &[9])?;
    let a = exec.new_view::<i32, 2>("a", [2, 4])?;
    let mut y = exec.new_view::<i32, 2>("y", [1, 2])?;
    let mut launch = |rounds: i32| {
        let add = kernel!(|i| {
            let row: i32 = rows[i];
            for k in 0..rounds {
                y[[i, row]] += a[[row, k]];
            }
        });
        exec.parallel_for("add", 0..1, add)
    };
    launch(0)?;
    exec.fence("no round")?;
    let error = failure(exec, launch(1));
    assert!(
        matches!(&error, Error::OutOfBounds { view, index: 9, extent: 2, .. } if view == "a"),
        "{error}"
    );
    Ok(())
}

fn new_sizes_and_values_compile_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let compiled = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&compiled);
    let _tool = tools::attach(move |event: &Event<'_>| {
        let is_ours = matches!(event, Event::Compile { label: "window", .. });
        count.fetch_add(is_ours.into(), Ordering::Relaxed);
    });
    for (round, n) in [40u64, 1, 3, 100_000, 2, 777].into_iter().enumerate() {
        let x = exec.view_from_slice("x", &(0..n).collect::<Vec<_>>())?;
        let radius = round as u64 % 3;
        let seed = 1 << (12 * round);
        let is_periodic = round % 2 == 1;
        let window = kernel!(|i: u64| {
            let mut sum = i * i % 7 + seed % n;
            for k in 0..radius {
                sum += x[if is_periodic { (i + k) % n } else { (i + k).min(n - 1) }];
            }
            sum
        });
        let neighbour = |at: u64| if is_periodic { at % n } else { at.min(n - 1) };
        let item = |i: u64| i * i % 7 + seed % n + (i..i + radius).map(neighbour).sum::<u64>();
        assert_eq!(exec.parallel_reduce("window", 0..n, Sum, window)?, (0..n).map(item).sum());
    }
    assert_eq!(compiled.load(Ordering::Relaxed), usize::from(compiles::<E>()));
    Ok(())
}
