//! Tests the access modes, which determine what a kernel may write, and launches whose Views
//! overlap in memory.

use granum::AtomicNumber;
use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        shared_mode_scatters,
        atomic_additions_are_all_counted,
        fetch_add_hands_out_each_number_once,
        aliased_pointwise_product,
        an_aliased_read_sees_the_items_own_write,
        a_read_beside_shared_mode_is_shared,
        a_stencil_in_place_is_refused,
        unchecked_access_reaches_the_same_elements,
    ]
}

fn shared_mode_scatters<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let order = exec.view_from_slice("order", &[2i8, 0, 3, 1])?;
    let mut bytes = exec.view_from_slice("bytes", &[100u8; 4])?;
    let scattered = bytes.shared();
    exec.parallel_for("scatter", 0..4, kernel!(|i: u8| scattered[order[i]] += i))?;
    assert_eq!(bytes.to_vec()?, [101, 103, 100, 102]);
    Ok(())
}

fn atomic_additions_are_all_counted<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: AtomicNumber>(exec: &E, step: T) -> Result<()> {
        let mut bins = exec.new_view::<T, 1>("bins", 3)?;
        let atomic = bins.atomic();
        exec.parallel_for("count", 0..30_001, kernel!(|i| atomic.add(i % 3, step)))?;
        assert_eq!(
            bins.to_vec()?,
            [10_001, 10_000, 10_000].map(|count: i32| count.cast::<T>() * step)
        );
        Ok(())
    }

    check(exec, -3i32)?;
    check(exec, 1u64 << 40)?;
    check(exec, 0.5f32)?;
    check(exec, -0.25f64)
}

fn fetch_add_hands_out_each_number_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut counter = exec.new_view::<u32, 0>("counter", [])?;
    let mut tickets = exec.new_view("tickets", 5000)?;
    let next = counter.atomic();
    exec.parallel_for("draw", 0..5000, kernel!(|i| tickets[i] = next.fetch_add([], 1)))?;
    let mut drawn = tickets.to_vec()?;
    drawn.sort_unstable();
    assert!(drawn.into_iter().eq(0..5000));
    Ok(())
}

fn aliased_pointwise_product<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut w = exec.view_from_slice("w", &[2.0, 3.0])?;
    let x = w.clone();
    let y = w.clone();
    exec.parallel_for("product", 0..2, kernel!(|i| w[i] = x[i] * y[i]))?;
    assert_eq!(w.to_vec()?, [4.0, 9.0]);
    Ok(())
}

/// The kernel first runs on disjoint Views, for which a device may compile it on the assumption
/// that they do not alias. It then runs on aliased Views.
fn an_aliased_read_sees_the_items_own_write<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.new_view::<i32, 1>("y", 2)?;
    for (x, expected) in [(exec.view_from_slice("x", &[1, 2])?, [4, 7]), (y.clone(), [14, 23])] {
        exec.parallel_for(
            "twice",
            0..2,
            kernel!(|i| {
                y[i] = x[i] * 2 + 1;
                y[i] += x[i] - if x[i] > 2 { x[i] / 2 } else { 0 };
            }),
        )?;
        assert_eq!(y.to_vec()?, expected);
    }
    Ok(())
}

fn a_read_beside_shared_mode_is_shared<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut grid = exec.view_from_slice("grid", &[1, 0, 2, 0, 3, 0, 4])?;
    let before = grid.clone();
    let mut echo = exec.new_view("echo", 3)?;
    let after = grid.shared();
    exec.parallel_for(
        "odd points",
        0..3,
        kernel!(|i| {
            let old = before[2 * i + 1];
            after[2 * i + 1] = old + before[2 * i] + before[2 * i + 2];
            echo[i] = before[2 * i + 1];
        }),
    )?;
    assert_eq!((grid.to_vec()?, echo.to_vec()?), (vec![1, 3, 2, 5, 3, 7, 4], vec![3, 5, 7]));
    Ok(())
}

fn a_stencil_in_place_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.view_from_slice("u", &[1, 2, 3])?;
    let x = y.clone();
    let mut other = y.clone();
    let error = exec.parallel_for("shift", 0..2, kernel!(|i| y[i] = x[i + 1])).unwrap_err();
    assert!(
        error.to_string().starts_with(r#"kernel "shift" writes "u", and also uses those elements"#)
    );

    let shared = other.shared();
    let mixed = exec.parallel_for(
        "mixed",
        0..2,
        kernel!(|i| {
            y[i] = 0;
            shared[i + 1] = 0;
        }),
    );
    assert!(matches!(mixed, Err(Error::Overlap { .. })));
    assert_eq!(y.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn unchecked_access_reaches_the_same_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1, 2, 3])?;
    let mut y = exec.new_view("y", 3)?;
    let shared = y.shared();
    exec.parallel_for(
        "reverse",
        0..3,
        // SAFETY: `i` is in `0..3`, so both `i` and `2 - i` are in bounds for these Views of three
        // elements.
        kernel!(|i| unsafe { shared.set_unchecked(2 - i, x.get_unchecked(i)) }),
    )?;
    assert_eq!(y.to_vec()?, [3, 2, 1]);
    Ok(())
}
