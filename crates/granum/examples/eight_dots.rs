//! The dot products of one vector with eight others, in a single reduction. The kernel captures an
//! array of Views, and returns an array of contributions.

mod support;

use granum::prelude::*;

fn dots<E: ExecutionSpace, const N: usize>(
    exec: &E,
    x: &ConstView<f64, 1, E::Memory>,
    others: [&View<f64, 1, E::Memory>; N],
) -> Result<[f64; N]> {
    let products = kernel!(|i| {
        let mut products = [0.0; N];
        for k in 0..N {
            products[k] = x[i] * others[k][i];
        }
        products
    });
    exec.parallel_reduce("dots", 0..x.len(), Sum, products)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // Sampled waves of different frequencies are orthogonal.
    let wave = |frequency: usize| {
        let sample = |i| (std::f64::consts::TAU * (frequency * i) as f64 / 10_000.0).sin();
        exec.view_from_slice("wave", &(0..10_000).map(sample).collect::<Vec<_>>())
    };
    let waves = (1..=8).map(wave).collect::<Result<Vec<_>>>()?;
    let found: [_; 8] = dots(exec, &waves[2], std::array::from_fn(|k| &waves[k]))?;
    let expected = [0.0, 0.0, 5000.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9));
    println!("{found:.3?}");
    Ok(())
}

support::main!(run);
