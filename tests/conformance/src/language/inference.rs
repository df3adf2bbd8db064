//! Tests that an integer without a type annotation gets the type that Rust infers, and that an
//! integer of any type can index an array.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        an_integer_that_indexes_an_array_is_a_usize,
        an_index_into_any_array_is_a_usize_and_one_into_a_view_is_not,
        negative_integers_from_outside_a_kernel_index_its_arrays,
        an_index_that_cannot_be_a_usize_keeps_its_type,
        a_literal_gets_its_type_from_a_cast_or_a_pattern,
    ]
}

#[device]
fn lehmer(rounds: usize) -> i64 {
    let table = [0, 1, 2, 3, 4, 5, 6, 7];
    let mut state = 7;
    for _ in 0..rounds {
        state = state * 48271 % 2_147_483_647;
    }
    table[state & 7]
}

fn an_integer_that_indexes_an_array_is_a_usize<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!([1, 2, 3, 4, 5].map(lehmer), [1, 6, 6, 1, 5]);
    assert_eq!(tabulate!(exec, 5, |i| lehmer(i + 1)), [1, 6, 6, 1, 5]);
    Ok(())
}

fn an_index_into_any_array_is_a_usize_and_one_into_a_view_is_not<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let pairs = exec.view_from_slice("pairs", &[[10u64, 20]])?;
    let table = [1u64, 2];
    let results = tabulate!(exec, 1, |i| {
        let of_a_capture = 0;
        let of_an_element = 1;
        let of_a_view = 0;
        // The complement of a small `i32` is negative, and a shift keeps that sign.
        [
            (!of_a_capture >> 28) as u64,
            (!of_an_element >> 28) as u64,
            (!of_a_view >> 28) as u64,
            table[of_a_capture] + pairs[of_a_view][of_an_element],
        ]
    });
    assert_eq!(results, [[u64::MAX >> 28, u64::MAX >> 28, u64::MAX, 21]]);
    Ok(())
}

fn negative_integers_from_outside_a_kernel_index_its_arrays<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let weights = [1u64, 10, 100];
    let shift = -1;
    let stencil = [[(-1, 1000u64), (1, 2000)]];
    let offsets = exec.view_from_slice("offsets", &[-1, 1])?;
    let sums = exec.parallel_reduce(
        "outside",
        -1..0,
        Sum,
        kernel!(|item| {
            let mut sum = 0;
            for (offset, factor) in stencil[0] {
                sum += weights[offset + 1] * factor;
            }
            [weights[item + 1], weights[shift + 2], weights[offsets[1] + 1], sum]
        }),
    )?;
    assert_eq!(sums, [1, 10, 100, 201_000]);
    Ok(())
}

/// The macro's rewriting must keep a function with a negation `const`, and a borrowed array of
/// literals `'static`.
#[device]
const fn offsets(sign: i32) -> (&'static [i32; 2], i32) {
    (&[-1, 1], -sign)
}

#[device]
fn other_indices(narrow: u8) -> [f64; 6] {
    let weights = [1.0, 10.0, 100.0];
    let mut sums = [0.0; 6];
    for offset in -1..=1 {
        sums[0] += weights[offset + 1] * offset as f64;
    }
    for converted in 0..3 {
        sums[1] += weights[converted] * f64::from(converted);
    }
    for converted in 0..3 {
        let factor: f64 = converted.into();
        sums[2] += weights[converted] * factor;
    }
    for matched in 0..3 {
        sums[3] += match matched - 1 {
            -1 => 0.0,
            _ => weights[matched],
        };
    }
    let mut typed_later = 1;
    sums[4] = weights[typed_later];
    typed_later = !narrow;
    sums[4] += typed_later as f64;
    for borrowed in &[0, 1] {
        sums[5] += weights[borrowed + 1];
    }
    sums
}

fn an_index_that_cannot_be_a_usize_keeps_its_type<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let sums = tabulate!(exec, 1, |i| other_indices(i as u8));
    assert_eq!(sums, [[99.0, 210.0, 210.0, 110.0, 265.0, 110.0]]);

    assert_eq!(const { offsets(1) }, (&[-1, 1], -1));

    let table = [5, 7];
    let typed_after_the_kernel = 1;
    assert_eq!(tabulate!(exec, 1, |i| table[typed_after_the_kernel]), [7]);
    let _: i8 = typed_after_the_kernel;
    Ok(())
}

#[allow(clippy::unnecessary_cast, reason = "the casts are what is tested")]
fn a_literal_gets_its_type_from_a_cast_or_a_pattern<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const WIDE: u64 = 0;
    let results = tabulate!(exec, 1, |i| {
        let mut count = 0u64;
        let cast = {
            count += 1;
            5_000_000_000
        } as u64;
        let matched = 1 << (40 + i);
        [cast, count, if let WIDE = matched { 0 } else { matched as u64 }]
    });
    assert_eq!(results, [[5_000_000_000, 1, 1 << 40]]);
    Ok(())
}
