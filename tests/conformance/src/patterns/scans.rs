//! Tests prefix sums and other scans with `parallel_scan`.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        empty_and_shifted_scans,
        a_scan_in_place_emits_once_at_every_size,
        a_scan_keeps_the_order_of_what_does_not_commute,
        a_float_scan_repeats_bit_for_bit,
        a_fault_in_a_scan_is_an_error_and_the_next_one_works,
    ]
}

fn empty_and_shifted_scans<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut sums = exec.view_from_slice("sums", &[-1; 6])?;
    let mut scan = |range| {
        exec.parallel_scan(
            "sums",
            range,
            Sum,
            kernel!(|i: i32| i),
            kernel!(|i, before, _| sums[i] = before),
        )
    };
    assert_eq!((scan(4..4)?, scan(2..5)?), (0, 9));
    assert_eq!(sums.to_vec()?, [-1, -1, 0, 2, 5, -1]);
    Ok(())
}

fn a_scan_in_place_emits_once_at_every_size<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for n in [1, 255, 4096, 4097, 70_001, 1_100_003] {
        let mut x = exec.view_from_slice("x", &vec![3u64; n])?;
        let mut total = exec.new_view("total", [])?;
        let same = x.clone();
        let value = kernel!(|i| same[i]);
        let emit = kernel!(|i, before, _| x[i] += before);
        exec.parallel_scan_into("inclusive", 0..n, Sum, &mut total, value, emit)?;
        assert!(x.to_vec()?.into_iter().eq((1..=n as u64).map(|count| 3 * count)), "{n}");
        assert_eq!(total.value()?, 3 * n as u64);
    }
    Ok(())
}

fn a_scan_keeps_the_order_of_what_does_not_commute<E: ExecutionSpace>(exec: &E) -> Result<()> {
    /// A reducer that composes the maps `x -> a x + b`.
    #[derive(Clone, Copy, Value)]
    struct Compose;

    #[device]
    impl Reducer<(u64, u64)> for Compose {
        fn identity(self) -> (u64, u64) {
            (1, 0)
        }

        fn join(self, first: (u64, u64), then: (u64, u64)) -> (u64, u64) {
            (first.0.wrapping_mul(then.0), first.1.wrapping_mul(then.0).wrapping_add(then.1))
        }
    }

    let mut states = exec.new_view("states", 20_000)?;
    let emit = kernel!(|i, (_, state), _| states[i] = state);
    exec.parallel_scan("recurrence", 0..20_000u64, Compose, kernel!(|i| (2 * i + 3, i)), emit)?;
    let step = |state: &mut u64, i: u64| {
        Some(std::mem::replace(state, state.wrapping_mul(2 * i + 3).wrapping_add(i)))
    };
    assert!(states.to_vec()?.into_iter().eq((0..20_000).scan(0, step)));
    Ok(())
}

fn a_float_scan_repeats_bit_for_bit<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let scan = || {
        let mut sums = exec.new_view("sums", 300_000)?;
        let term = kernel!(|i| 1.0 / (i + 1) as f32);
        let emit = kernel!(|i, before, _| sums[i] = before);
        exec.parallel_scan("harmonic", 0..300_000, Sum, term, emit)?;
        sums.to_vec()
    };
    let first = scan()?;
    assert!((first[299_999] - 13.1887).abs() < 0.05);
    assert!(scan()? == first && scan()? == first);
    Ok(())
}

fn a_fault_in_a_scan_is_an_error_and_the_next_one_works<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1u32; 9000])?;
    let mut y = exec.new_view("y", 9000)?;
    let y = y.shared();
    let scan = |read: usize, written: usize| {
        let emit = kernel!(|i, before, _| y[if i == 8000 { written } else { i }] = before);
        exec.parallel_scan(
            "scan",
            0..9000,
            Sum,
            kernel!(|i| x[if i == 5 { read } else { i }]),
            emit,
        )
    };
    assert_eq!(
        message::<E>(&failure(exec, scan(9001, 0).map(drop))),
        "kernel \"scan\" read \"x\" at index 9001, but its extent is 9000"
    );
    assert_eq!(
        message::<E>(&scan(0, 9002).unwrap_err()),
        "kernel \"scan\" wrote \"y\" at index 9002, but its extent is 9000"
    );
    assert_eq!(scan(5, 8000)?, 9000);
    Ok(())
}
