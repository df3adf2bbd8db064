//! Tests that operations take effect in program order, and that memory outlives the work that uses
//! it. This must hold across instances and threads, without any fence.

use std::thread;

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, compiles, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        a_read_follows_a_write_on_another_instance,
        a_write_follows_a_write_on_another_instance,
        a_write_follows_the_reads_on_other_instances,
        work_outlives_its_views_and_its_instance,
        threads_that_update_one_view_lose_nothing,
        threads_that_take_two_views_in_opposite_orders_finish,
    ];
    let alone = cases![[E]: a_reused_block_follows_its_last_reader];
    cases.extend(alone.into_iter().map(Case::alone));
    cases
}

fn add<E: ExecutionSpace>(exec: &E, y: &mut Vector<u64, E>, x: &Vector<u64, E>) -> Result<()> {
    exec.parallel_for("add", 0..y.len(), kernel!(|i| y[i] += x[i]))
}

/// Returns vectors of zeros. It also compiles the tests' kernels in advance, because the delay of a
/// compilation could hide a missing wait.
fn vectors<E: ExecutionSpace, const N: usize>(exec: &E) -> Result<[Vector<u64, E>; N]> {
    let new = || exec.new_view("vector", 1000).expect("a small View");
    slow_fill(exec, &mut new(), 0)?;
    add(exec, &mut new(), &new())?;
    exec.fill(&mut new(), 1)?;
    let vectors = std::array::from_fn(|_| new());
    exec.fence("prepared").map(|()| vectors)
}

fn a_read_follows_a_write_on_another_instance<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let [mut x, mut y] = vectors(exec)?;
    for round in 1..=3 {
        slow_fill(exec, &mut x, 7)?;
        add(&other, &mut y, &x)?;
        assert_eq!(y.to_vec()?, [7 * round; 1000]);
        exec.fill(&mut x, 0)?;
    }
    Ok(())
}

fn a_write_follows_a_write_on_another_instance<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let [mut x] = vectors(exec)?;
    slow_fill(exec, &mut x, 7)?;
    other.fill(&mut x, 8)?;
    other.fence("the later write")?;
    exec.fence("the earlier write")?;
    assert_eq!(x.to_vec()?, [8; 1000]);
    Ok(())
}

fn a_write_follows_the_reads_on_other_instances<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let readers = [exec.new_instance()?, exec.new_instance()?];
    let [mut x, first, second, first_delay, second_delay] = vectors(exec)?;
    exec.fill(&mut x, 5)?;
    let mut seen = [first, second];
    for ((reader, y), mut delay) in readers.iter().zip(&mut seen).zip([first_delay, second_delay]) {
        slow_fill(reader, &mut delay, 1)?;
        add(reader, y, &x)?;
    }
    exec.fill(&mut x, 6)?;
    assert_eq!(x.to_vec()?, [6; 1000]);
    assert_eq!([seen[0].to_vec()?, seen[1].to_vec()?], [[5; 1000]; 2]);
    Ok(())
}

fn work_outlives_its_views_and_its_instance<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let brief = exec.new_instance()?;
    let [mut x, mut y] = vectors(exec)?;
    slow_fill(&brief, &mut x, 3)?;
    add(&brief, &mut y, &x)?;
    drop((brief, x));
    assert_eq!(y.to_vec()?, [3; 1000]);
    Ok(())
}

fn a_reused_block_follows_its_last_reader<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let [mut x, mut y] = vectors(exec)?;
    slow_fill(exec, &mut x, 3)?;
    add(exec, &mut y, &x)?;
    let address = x.as_ptr();
    drop(x);
    let reused = other.new_view::<u64, 1>("reused", 1000)?;
    assert!(reused.as_ptr() == address || !compiles::<E>(), "the pool kept no block");
    assert_eq!((reused.to_vec()?, y.to_vec()?), (vec![0; 1000], vec![3; 1000]));
    Ok(())
}

fn threads_that_update_one_view_lose_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let [mut ones, total] = vectors(exec)?;
    exec.fill(&mut ones, 1)?;
    let instances = [exec.clone(), exec.clone(), exec.new_instance()?, exec.new_instance()?];
    thread::scope(|scope| {
        let spawned = instances.each_ref().map(|exec| {
            scope.spawn(|| {
                let mut total = total.clone();
                (0..50).try_for_each(|_| {
                    add(exec, &mut total, &ones)?;
                    // No thread may ever see another thread's update half done.
                    let spread = exec.parallel_reduce(
                        "spread",
                        0..1000,
                        Max,
                        kernel!(|i| total[i] ^ total[0]),
                    )?;
                    assert_eq!(spread, 0);
                    Ok(())
                })
            })
        });
        spawned.into_iter().try_for_each(|thread| -> Result<()> { thread.join().unwrap() })
    })?;
    assert_eq!(total.to_vec()?, [200; 1000]);
    Ok(())
}

fn threads_that_take_two_views_in_opposite_orders_finish<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let [mut a, mut b] = vectors(exec)?;
    exec.fill(&mut a, 1)?;
    exec.fill(&mut b, 2)?;
    let copy = |mut to: Vector<u64, E>, from| {
        let exec = exec.new_instance()?;
        (0..500).try_for_each(|_| exec.deep_copy(&mut to, from))
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| copy(a.clone(), &b));
        copy(b.clone(), &a).and(other.join().unwrap())
    })?;
    // Whichever copy ran first made the two vectors equal, and later copies change nothing.
    let a = a.to_vec()?;
    let b = b.to_vec()?;
    assert!(a == b && (a == [1; 1000] || a == [2; 1000]));
    Ok(())
}
