//! Tests the built-in and user-defined reducers, and reductions of tuples and arrays.

use granum::prelude::*;
use granum::{
    All, Any, BitAnd, BitOr, BitXor, Complex, MaxLoc, MinLoc, MinMax, MinMaxLoc, ReproducibleSum,
};

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        logical_and_bitwise_reducers_combine_as_a_tuple,
        the_first_location_of_an_extreme_wins,
        a_reducer_of_the_users_own_may_hold_values,
        long_arrays_and_run_time_lengths_reduce,
        a_reproducible_sum_has_the_same_bits_everywhere,
    ]
}

fn logical_and_bitwise_reducers_combine_as_a_tuple<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let each = kernel!(|i: u32| (i != 700, i == 999, i | 0x8000, i << 4, i));
    let reducers = (All, Any, BitAnd, BitOr, BitXor);
    assert_eq!(
        exec.parallel_reduce("bits", 1..1001, reducers, each)?,
        (false, true, 0x8000, 0x3ff0, 1000)
    );
    assert_eq!(exec.parallel_reduce("bits", 1..1, reducers, each)?, (true, false, !0, 0, 0));
    Ok(())
}

fn the_first_location_of_an_extreme_wins<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut values = vec![0.0; 9000];
    for (value, places) in [(-2.0, [8000, 4100]), (5.0, [77, 8999]), (f64::NAN, [0, 4101])] {
        places.into_iter().for_each(|place| values[place] = value);
    }
    let x = exec.view_from_slice("x", &values)?;
    let both = kernel!(|i| ((x[i], i), (x[i], i)));
    let located = kernel!(|i| (x[i], i));
    let expected = ((-2.0, 4100), (5.0, 77));
    assert_eq!(exec.parallel_reduce("each", 0..9000, (MinLoc, MaxLoc), both)?, expected);
    assert_eq!(exec.parallel_reduce("both", 0..9000, MinMaxLoc, located)?, expected);
    assert_eq!(exec.parallel_reduce("ends", 0..9000, MinMax, kernel!(|i| x[i]))?, (-2.0, 5.0));
    Ok(())
}

fn a_reducer_of_the_users_own_may_hold_values<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Clone, Copy, Value)]
    struct ProductModulo(u64);

    #[device]
    impl Reducer<u64> for ProductModulo {
        fn identity(self) -> u64 {
            1
        }

        fn join(self, left: u64, right: u64) -> u64 {
            left * right % self.0
        }
    }

    // For a prime p, (p - 1)! is p - 1 modulo p by Wilson's theorem. The second result is the
    // imaginary unit to the power p - 1.
    for (prime, power) in [(7, -1.0), (10_009, 1.0)] {
        let factors = kernel!(|i| (i, Complex::new(0.0, 1.0)));
        let found =
            exec.parallel_reduce("factorial", 1..prime, (ProductModulo(prime), Product), factors)?;
        assert_eq!(found, (prime - 1, Complex::new(power, 0.0)));
    }
    Ok(())
}

fn long_arrays_and_run_time_lengths_reduce<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let unit = kernel!(|i: usize| {
        let mut counts = [0u32; 100];
        counts[i % 100] = 1;
        counts
    });
    assert_eq!(exec.parallel_reduce("array", 0..3000, Sum, unit)?, [30; 100]);
    let mut moments = exec.new_view("moments", 4)?;
    exec.parallel_reduce_each(
        "moments",
        1..1001,
        Sum,
        &mut moments,
        kernel!(|[k, i]| i.pow(k as u32)),
    )?;
    assert_eq!(moments.to_vec()?, [1000, 500_500, 333_833_500, 500_500 * 500_500]);
    Ok(())
}

fn a_reproducible_sum_has_the_same_bits_everywhere<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let term = kernel!(|i: u64| {
        let x = granum::algorithms::Random::new(3, i).uniform::<f64>() - 0.5;
        (x * x * x + 0.1 * x) * (1u64 << (i % 60)) as f64
    });
    let policy = || (0..20_000).strict();
    let serial = Serial::new()?.parallel_reduce("serial", policy(), ReproducibleSum, term)?;
    assert_eq!(
        exec.parallel_reduce("here", policy(), ReproducibleSum, term)?.to_bits(),
        serial.to_bits()
    );

    let sum = |terms: &[f64]| {
        let x = exec.view_from_slice("x", terms)?;
        exec.parallel_reduce("sum", 0..x.len(), ReproducibleSum, kernel!(|i| x[i]))
    };
    assert_eq!(sum(&[1e20, 0.25, -1e20, 3.0].repeat(500))?, 1625.0);
    assert_eq!(
        [sum(&[])?, sum(&[5e-324; 3])?, sum(&[1.0, f64::INFINITY])?],
        [0.0, 1.5e-323, f64::INFINITY]
    );
    assert!(sum(&[f64::NEG_INFINITY, f64::INFINITY])?.is_nan());
    Ok(())
}
