//! Tests the sorting, the elementwise algorithms and the random numbers of `granum::algorithms`.

use granum::algorithms::{self, Random};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        sorting_agrees_with_the_standard_library,
        sorting_by_key_is_stable_and_orders_floats_totally,
        elementwise_algorithms_call_the_users_kernel,
        a_called_kernel_has_no_item_of_its_own,
        random_numbers_are_the_hosts,
    ]
}

fn sorting_agrees_with_the_standard_library<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (n, mask) in [(0, 0), (1, !0), (33, !0), (5377, 0xff00), (12_001, !0)] {
        let mut keys: Vec<_> = (0..n).map(|i| Random::new(1, i).bits() as i32 & mask).collect();
        let mut view = exec.view_from_slice("keys", &keys)?;
        algorithms::sort(exec, &mut view)?;
        keys.sort();
        assert!(view.to_vec()? == keys, "{n}");
    }
    Ok(())
}

fn sorting_by_key_is_stable_and_orders_floats_totally<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let special = [f64::NAN, -0.0, 0.0, f64::NEG_INFINITY, 5e-324, -1.5, 1.5, -f64::NAN];
    // The keys of the second set differ in three bytes, so the radix sort makes an odd number of
    // passes and ends in its temporary buffer.
    for choices in [special.to_vec(), vec![1.0, 1.0 + f64::EPSILON, 2.0]] {
        let pair =
            |i| (choices[Random::new(2, i).below(choices.len() as u64) as usize], [i as u16; 3]);
        let mut pairs: Vec<_> = (0..2500).map(pair).collect();
        let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let mut keys = exec.view_from_slice("keys", &keys)?;
        let mut values = exec.view_from_slice("values", &values)?;
        algorithms::sort_by_key(exec, &mut keys, &mut values)?;
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bits = |(key, value): (f64, [u16; 3])| (key.to_bits(), value);
        assert!(
            keys.to_vec()?
                .into_iter()
                .zip(values.to_vec()?)
                .map(bits)
                .eq(pairs.into_iter().map(bits))
        );
        let error =
            algorithms::sort_by_key(exec, &mut keys, &mut values.subview(1..)?).unwrap_err();
        assert_eq!(
            error.to_string(),
            "\"values\": its length is 2499, but that of \"keys\" is 2500"
        );
    }
    Ok(())
}

fn elementwise_algorithms_call_the_users_kernel<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.new_view::<u32, 1>("x", 6)?;
    let table = exec.view_from_slice("table", &[7u32, 2, 9])?;
    exec.fill(&mut x, 1)?;
    let codes = exec.view_from_slice("codes", &[2u8, 0, 1, 1, 2])?;
    algorithms::transform(exec, &mut x.subview(1..)?, &codes, kernel!(|code| table[code]))?;
    assert_eq!(x.to_vec()?, [1, 9, 7, 2, 2, 9]);

    let above = |limit: u32| kernel!(|value: u32| value > limit);
    assert_eq!(algorithms::count_if(exec, &x, above(2))?, 3);
    assert_eq!(
        (algorithms::find_if(exec, &x, above(7))?, algorithms::find_if(exec, &x, above(9))?),
        (Some(1), None)
    );
    let mut kept = exec.new_view("kept", 4)?;
    assert_eq!(
        (algorithms::copy_if(exec, &mut kept, &x, above(2))?, kept.to_vec()?),
        (3, vec![9, 7, 9, 0])
    );
    assert!(matches!(
        algorithms::copy_if(exec, &mut kept, &x, above(0)),
        Err(Error::OutOfBounds { .. })
    ));
    Ok(())
}

fn a_called_kernel_has_no_item_of_its_own<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.view_from_slice("x", &[1usize, 0, 2])?;
    let short = exec.new_view::<usize, 1>("short", 2)?;
    let same = x.clone();
    let raced = algorithms::transform(exec, &mut x, &same, kernel!(|at| same[at]));
    assert!(matches!(raced, Err(Error::Overlap { .. })));
    let missed = algorithms::transform(exec, &mut x, &same, kernel!(|at| short[at]));
    assert!(matches!(
        missed.and_then(|()| exec.fence("miss")),
        Err(Error::OutOfBounds { index: 2, .. })
    ));
    Ok(())
}

fn random_numbers_are_the_hosts<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn draw(stream: usize) -> [f64; 4] {
        let mut random = Random::new(42, stream as u64);
        [
            random.uniform::<f64>(),
            random.uniform::<f32>() as f64,
            random.below(6) as f64,
            random.normal::<f64>(),
        ]
    }
    let drawn = tabulate!(exec, 20_000, |i| draw(i));
    for (i, found) in drawn.iter().enumerate() {
        assert!(found[..3] == draw(i)[..3] && (found[3] - draw(i)[3]).abs() < 1e-13, "{i}");
    }
    for (column, (mean, variance)) in
        [(0.5, 1.0 / 12.0), (0.5, 1.0 / 12.0), (2.5, 35.0 / 12.0), (0.0, 1.0)]
            .into_iter()
            .enumerate()
    {
        let moment = |power| {
            drawn.iter().map(|row| (row[column] - mean).powi(power)).sum::<f64>() / 20_000.0
        };
        assert!(
            moment(1).powi(2) < 1e-3 * variance && (moment(2) / variance - 1.0).abs() < 0.04,
            "{column}"
        );
    }
    Ok(())
}
