//! Tests atomic updates, the scatter access mode and `UniqueToken`.

use granum::prelude::*;
use granum::{Complex, UniqueToken};

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        complex_atomic_add,
        no_atomic_update_is_lost,
        a_scatter_adds_up_with_and_without_private_copies,
        no_two_running_items_share_a_token,
    ]
}

fn complex_atomic_add<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut wide = exec.new_view("wide", [])?;
    let mut narrow = exec.new_view("narrow", [])?;
    let z = wide.atomic();
    let w = narrow.atomic();
    let add = kernel!(|_| {
        z.add([], Complex::new(1.0f64, 2.0));
        w.add([], Complex::new(1.0f32, 2.0));
    });
    exec.parallel_for("add", 0..10_000, add)?;
    assert_eq!((wide.value()?, narrow.value()?), (Complex::new(1e4, 2e4), Complex::new(1e4, 2e4)));
    Ok(())
}

fn no_atomic_update_is_lost<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut integers = exec.view_from_slice("integers", &[0i64, 0, -1, 0, 0, 0, 0, 0])?;
    let mut floats = exec.view_from_slice("floats", &[f32::NAN, -1e9, 0.0])?;
    let n = integers.atomic();
    let x = floats.atomic();
    let update = kernel!(|i: i64| {
        n.fetch_min(0, 500 - i);
        n.fetch_max(1, 500 - i);
        n.fetch_and(2, !(1 << (i % 40)));
        n.fetch_or(3, 1 << (i % 40));
        n.fetch_xor(4, i);
        x.fetch_min(0, i as f32);
        x.fetch_max(1, if i == 7 { f32::NAN } else { -i as f32 });
        x.fetch_sub(2, 0.5);
        (n.fetch_sub(5, 1), n.swap(6, i), (n.compare_and_swap(7, 0, i) == 0) as u32)
    });
    let (tickets, swapped, winners) = exec.parallel_reduce("update", 1..=2000, Sum, update)?;
    let found = integers.to_vec()?;
    assert_eq!(found[..6], [-1500, 499, -1 << 40, (1 << 40) - 1, 2000, -2000]);
    assert_eq!((tickets, swapped + found[6], winners), (-1999 * 1000, 2001 * 1000, 1));
    assert_eq!(floats.to_vec()?, [1.0, -1.0, -1000.0]);
    Ok(())
}

fn a_scatter_adds_up_with_and_without_private_copies<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (bins, each) in [(7, 3000), (20_000, 2)] {
        let mut counts = exec.view_from_slice("counts", &vec![1u32; bins])?;
        let mut weights = exec.new_view::<[f64; 2], 1>("weights", bins)?;
        let count = counts.scatter();
        let weigh = weights.scatter();
        let add = kernel!(|i| {
            count.add(i % bins, 1);
            weigh.add(i % bins, [0.5, (i % bins) as f64]);
        });
        exec.parallel_for("scatter", 0..bins * each, add)?;
        assert_eq!(counts.to_vec()?, vec![1 + each as u32; bins]);
        assert!(
            weights
                .to_vec()?
                .into_iter()
                .eq((0..bins).map(|bin| [each as f64 / 2.0, (bin * each) as f64]))
        );
    }
    let mut few = exec.new_view::<u32, 1>("few", 4)?;
    let few = few.scatter();
    let launched =
        exec.parallel_for("miss", 0..5000, kernel!(|i| few.add(if i == 4321 { 4 } else { 0 }, 1)));
    assert_eq!(
        message::<E>(&failure(exec, launched)),
        "kernel \"miss\" wrote \"few\" at index 4, but its extent is 4"
    );
    Ok(())
}

fn no_two_running_items_share_a_token<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for token in [UniqueToken::with_size(3), UniqueToken::with_size(1500), UniqueToken::new(exec)] {
        let mut counts = exec.new_view::<u32, 1>("counts", token.size())?;
        let mine = counts.shared();
        exec.parallel_for("count", 0..30_000, kernel!(|_| mine[token.id()] += 1))?;
        assert_eq!(counts.to_vec()?.into_iter().sum::<u32>(), 30_000);
    }
    Ok(())
}
