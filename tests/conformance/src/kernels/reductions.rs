//! Tests `parallel_reduce`, which returns its result to the host, and `parallel_reduce_into`, which
//! stores the result in a View.

use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        sums_are_right_at_every_size,
        no_items_give_the_identity,
        small_types_reduce_and_wrap,
        extreme_values_reduce,
        a_float_sum_repeats_bit_for_bit,
        a_reduction_may_write,
        a_result_in_a_view_feeds_the_next_kernel,
        a_result_that_the_kernel_reads_is_refused,
    ]
}

fn sums_are_right_at_every_size<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for n in [1i64, 2, 15, 16, 17, 255, 257, 1024, 1025, 4099, 100_003, 2_000_003] {
        assert_eq!(
            exec.parallel_reduce("squares", 1..=n, Sum, kernel!(|i| i * i))?,
            n * (n + 1) / 2 * (2 * n + 1) / 3
        );
    }
    Ok(())
}

fn no_items_give_the_identity<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let value = kernel!(|i: i32| i as f32);
    assert_eq!(exec.parallel_reduce("sum", 3..3, Sum, value)?, 0.0);
    assert_eq!(exec.parallel_reduce("min", 3..3, Min, value)?, f32::INFINITY);
    let mut result = exec.new_view("result", [])?;
    exec.parallel_reduce_into("product", 3..3, Product, &mut result, value)?;
    assert_eq!(result.value()?, 1.0);
    Ok(())
}

fn small_types_reduce_and_wrap<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(
        exec.parallel_reduce("factorial", 1..=20u64, Product, kernel!(|i| i))?,
        2_432_902_008_176_640_000
    );
    assert_eq!(exec.parallel_reduce("bytes", 0..5000, Sum, kernel!(|_| 1u8))?, (5000 % 256) as u8);
    assert_eq!(exec.parallel_reduce("shorts", -3000..-5i16, Max, kernel!(|i| i))?, -6);
    Ok(())
}

fn extreme_values_reduce<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let extremes = |values: &[f64]| -> Result<_> {
        let x = exec.view_from_slice("x", values)?;
        let element = kernel!(|i: usize| x[i]);
        Ok((
            exec.parallel_reduce("min", 0..x.len(), Min, element)?,
            exec.parallel_reduce("max", 0..x.len(), Max, element)?,
        ))
    };
    assert_eq!(extremes(&[f64::INFINITY; 2])?, (f64::INFINITY, f64::INFINITY));
    assert_eq!(extremes(&[-3.0, -2.0])?, (-3.0, -2.0));
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        assert_eq!(extremes(&order.map(|position| [1.0, f64::NAN, 3.0][position]))?, (1.0, 3.0));
    }
    Ok(())
}

fn a_float_sum_repeats_bit_for_bit<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let harmonic =
        || exec.parallel_reduce("harmonic", 1..=300_000, Sum, kernel!(|i| 1.0 / i as f64));
    let first = harmonic()?;
    let n = 300_000f64;
    let euler = 0.577_215_664_901_532_9;
    assert!((first - (n.ln() + euler + 0.5 / n - 1.0 / (12.0 * n * n))).abs() < 1e-11);
    for _ in 0..10 {
        assert_eq!(harmonic()?.to_bits(), first.to_bits());
    }
    Ok(())
}

fn a_reduction_may_write<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut r = exec.view_from_slice("r", &[3.0; 5000])?;
    let norm = exec.parallel_reduce(
        "update",
        0..5000,
        Sum,
        kernel!(|i| {
            r[i] -= 1.0;
            r[i] * r[i]
        }),
    )?;
    assert_eq!((norm, r.to_vec()?), (20_000.0, vec![2.0; 5000]));
    Ok(())
}

fn a_result_in_a_view_feeds_the_next_kernel<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.view_from_slice("x", &[2.0; 4096])?;
    let mut total = exec.new_view("total", [])?;
    exec.parallel_reduce_into("total", 0..4096, Sum, &mut total, kernel!(|i| x[i]))?;
    exec.new_instance()?.parallel_for("normalise", 0..4096, kernel!(|i| x[i] /= total[[]]))?;
    assert_eq!((x.to_vec()?, total.value()?), (vec![1.0 / 4096.0; 4096], 8192.0));
    Ok(())
}

fn a_result_that_the_kernel_reads_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let total = exec.new_view::<f64, 0>("total", [])?;
    let launched =
        exec.parallel_reduce_into("total", 0..2, Sum, &mut total.clone(), kernel!(|_| total[[]]));
    assert!(matches!(launched, Err(Error::Overlap { .. })));
    Ok(())
}
