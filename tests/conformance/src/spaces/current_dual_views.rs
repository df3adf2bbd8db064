//! Tests that a `DualView` is up to date through every clone, subview and graph that uses it, and
//! that it copies only when necessary.

use std::sync::mpsc;
use std::thread;

use granum::Side;
use granum::prelude::*;

use super::dual_views::{Dual, assert_copies};
use crate::harness::Case;
use crate::support::{increment, is_host};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_replay_reads_what_the_host_has_written_since,
        a_kept_view_sees_a_write_through_a_clone,
        a_write_only_step_changes_nothing_until_it_is_replayed,
        each_replay_marks_a_pair_of_subviews,
        two_dual_views_over_one_allocation_agree,
        a_graph_may_use_both_sides,
        a_recorded_sync_is_repeated_by_each_replay,
        a_guard_holds_its_elements_on_both_sides,
        a_lease_syncs_and_marks,
        unsynced_views_see_each_side_as_it_stands,
        no_handle_reads_a_side_while_both_are_modified,
        changes_outlive_the_dual_view,
        a_hook_may_use_the_view_that_was_synced,
        threads_on_both_sides_lose_no_write,
    ]
}

fn a_replay_reads_what_the_host_has_written_since<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut dt = Dual::<E>::new("dt", 1)?;
    let mut out = exec.new_view::<u64, 1>("out", 1)?;
    let graph = exec.record("step", |exec| exec.deep_copy(&mut out, dt.device()?))?;
    for value in [5, 6] {
        dt.host_mut()?.write()?[0] = value;
        graph.launch()?;
        graph.launch()?;
        assert_eq!(out.to_vec()?, [value]);
    }
    assert_copies::<E>(&dt, [0, 2], 8);
    Ok(())
}

fn a_kept_view_sees_a_write_through_a_clone<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 2)?;
    let other = x.clone();
    let host = other.host()?;
    let last = other.device()?.subview(1..)?;
    exec.fill(x.device_mut()?, 5)?;
    assert_eq!(*host.read()?, [5, 5]);
    x.host_mut()?.write()?[1] = 6;
    assert_eq!(last.to_vec()?, [6]);
    assert_eq!(*host.read()?, [5, 6]);
    assert_copies::<E>(&x, [1, 1], 16);
    Ok(())
}

fn a_write_only_step_changes_nothing_until_it_is_replayed<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let mut z = Dual::<E>::new("z", 1)?;
    z.host_mut()?.write()?[0] = 5;
    let graph = exec.record("later", |exec| exec.fill(z.device_write_only()?, 1))?;
    assert_eq!(*z.host()?.read()?, [5]);

    let taken_before = z.device_write_only()?;
    exec.record("never", |exec| exec.fill(taken_before, 2))?;
    assert_eq!(*z.host()?.read()?, [5]);

    let failed = exec.record("failed", |exec| z.device_write_only().and_then(|_| exec.fence("no")));
    assert!(failed.is_err());
    assert!(!z.need_sync(Side::Host));
    assert_copies::<E>(&z, [0, 0], 8);

    graph.launch()?;
    assert_eq!(*z.host()?.read()?, [1]);
    assert_copies::<E>(&z, [1, 0], 8);
    Ok(())
}

fn each_replay_marks_a_pair_of_subviews<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let whole = exec.new_view::<u64, 1>("whole", 4)?;
    let middle = whole.subview(1..3)?;
    let mut x = DualView::from_views(middle.mirror_view()?, middle)?;
    let graph = exec.record("add", |exec| increment(exec, x.device_mut()?))?;
    for count in [1, 2] {
        graph.launch()?;
        assert_eq!(*x.host()?.read()?, [count; 2]);
    }
    increment(exec, &mut whole.subview(3..)?)?;
    assert!(!x.need_sync(Side::Host), "a write beside it is none of its own");
    assert_copies::<E>(&x, [2, 0], 16);
    Ok(())
}

fn two_dual_views_over_one_allocation_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let whole = exec.new_view::<u64, 1>("whole", 3)?;
    let pair = |part: View<u64, 1, E::Memory>| DualView::from_views(part.mirror_view()?, part);
    let mut front = pair(whole.subview(..2)?)?;
    let mut back = pair(whole.subview(1..)?)?;
    front.host_mut()?.fill(1)?;
    back.host_mut()?.write()?[0] += 2;
    assert_eq!(*front.host()?.read()?, [1, 3]);
    assert_eq!(whole.to_vec()?, [1, 3, 0]);
    Ok(())
}

fn a_graph_may_use_both_sides<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 2)?;
    let mut seen = exec.new_view::<u64, 1>("seen", 2)?;
    let graph = exec.record("both", |exec| {
        increment(exec, x.device_mut()?)?;
        exec.deep_copy(&mut seen, x.host()?)?;
        increment(exec, x.device_mut()?)
    })?;
    graph.launch()?;
    let guard = x.host()?.read()?;
    assert!(matches!(graph.launch(), Err(Error::Guarded { .. })));
    drop(guard);
    graph.launch()?;
    assert_eq!(seen.to_vec()?, [3, 3]);
    assert_eq!(*x.host()?.read()?, [4, 4]);
    Ok(())
}

fn a_recorded_sync_is_repeated_by_each_replay<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 1)?;
    let graph = exec.record("by hand", |exec| {
        x.sync_device(exec)?;
        increment(exec, &mut x.unsynced().1.clone())
    })?;
    x.host_mut()?.fill(5)?;
    graph.launch()?;
    assert_eq!(*x.host()?.read()?, [6]);
    Ok(())
}

/// On a device the two sides have different layouts, so the same element has a different offset on
/// each side.
fn a_guard_holds_its_elements_on_both_sides<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let device = exec.new_view::<u64, 2>("x", [5, 7])?;
    let host = if is_host::<E>() {
        device.mirror_view()?
    } else {
        View::builder("x", [5, 7]).layout(Layout::Right).zeroed()?
    };
    let x = DualView::from_views(host, device.clone())?;
    let row = x.host()?.subview((2, 1..4))?;
    let guard = row.read()?;
    for column in 0..7 {
        let filled = exec.fill(&mut device.subview((.., column))?, 0);
        let is_refused = matches!(filled, Err(Error::Guarded { .. }));
        assert_eq!(is_refused, (1..4).contains(&column), "column {column}: {filled:?}");
    }
    exec.fill(&mut device.subview((1, 2))?, 0)?;
    drop(guard);
    exec.fill(&mut device.subview((2, 2))?, 9)?;
    assert_eq!(row.to_vec()?, [0, 9, 0]);
    Ok(())
}

fn a_lease_syncs_and_marks<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 1)?;
    let mut device = x.device_mut()?.clone();
    let mut host = x.host_mut()?.clone();
    host.fill(5)?;
    let lease = exec.lease(&device)?;
    assert_eq!(x.unsynced().1.to_vec()?, [5]);
    assert!(matches!(host.fill(6), Err(Error::Guarded { .. })));
    drop(lease);
    let lease = exec.lease_mut(&mut device)?;
    assert!(matches!(host.read(), Err(Error::Guarded { .. })));
    drop(lease);
    assert_eq!(x.need_sync(Side::Host), !is_host::<E>());
    Ok(())
}

fn unsynced_views_see_each_side_as_it_stands<E: ExecutionSpace>(exec: &E) -> Result<()> {
    if is_host::<E>() {
        return Ok(());
    }
    let mut x = Dual::<E>::new("x", 2)?;
    let old = x.unsynced().0.subview(1..)?;
    let guard = old.read()?;
    increment(exec, x.device_mut()?)?;
    drop(guard);
    assert_eq!(*old.read()?, [0]);
    assert_copies::<E>(&x, [0, 0], 16);
    Ok(())
}

fn no_handle_reads_a_side_while_both_are_modified<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 1)?;
    let host = x.host()?.clone();
    let graph = exec.record("add", |exec| increment(exec, x.device_mut()?))?;
    graph.launch()?;
    x.unsynced().0.clone().fill(5)?;
    for outcome in [host.read().map(drop), graph.launch()] {
        assert_eq!(matches!(outcome, Err(Error::BothModified { .. })), !is_host::<E>());
    }
    x.host_write_only()?.fill(7)?;
    graph.launch()?;
    assert_eq!(*host.read()?, [8]);
    Ok(())
}

fn changes_outlive_the_dual_view<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("kept by a View", 1)?;
    let host = x.host()?.clone();
    let graph = exec.record("add", |exec| increment(exec, x.device_mut()?))?;
    drop(x);
    graph.launch()?;
    drop(graph);
    assert_eq!(*host.read()?, [1]);

    let whole = exec.new_view::<u64, 1>("whole", 1)?;
    let mut x = DualView::from_views(whole.mirror_view()?, whole.clone())?;
    x.host_mut()?.fill(5)?;
    drop(x);
    assert_eq!(whole.to_vec()?, [5]);

    // The pairing ends if the mirror is unreachable and has no changes left to copy.
    let x = Dual::<E>::new("x", 1)?;
    let device = x.device()?.clone();
    drop(x);
    assert_eq!(device.use_count(), 1);
    Ok(())
}

fn a_hook_may_use_the_view_that_was_synced<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = Dual::<E>::new("x", 1)?;
    let mut device = x.device_mut()?.clone();
    x.host_write_only()?.fill(5)?;
    let (sender, seen) = mpsc::channel();
    let watched = x.unsynced().1.clone();
    x.on_transfer(move |_, _| sender.send(watched.to_vec()).unwrap());
    increment(exec, &mut device)?;
    let seen = seen.try_iter().collect::<Result<Vec<_>>>()?;
    assert_eq!(seen, if is_host::<E>() { vec![] } else { vec![vec![6]] });
    Ok(())
}

/// Each thread uses different elements, but every sync copies the elements of all threads. The
/// threads also use the two `DualView`s in opposite orders.
fn threads_on_both_sides_lose_no_write<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const ROUNDS: u64 = 100;

    let duals = [Dual::<E>::new("a", 4)?, Dual::<E>::new("b", 4)?];
    let work = |own: usize| {
        let exec = exec.new_instance()?;
        let mut from = duals[own % 2].subview(own..own + 1)?;
        let mut to = duals[1 - own % 2].subview(own..own + 1)?;
        let graph = exec.record("there", |exec| {
            increment(exec, from.device_mut()?)?;
            exec.deep_copy(to.device_write_only()?, from.device()?)
        })?;
        for round in 1..=ROUNDS {
            graph.launch()?;
            assert_eq!(to.host()?.to_vec()?, [2 * round - 1]);
            from.host_mut()?.fill(2 * round)?;
        }
        Ok::<_, Error>(())
    };
    thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|own| scope.spawn(move || work(own)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(duals[0].device()?.to_vec()?, [0, 1, 0, 1].map(|less| 2 * ROUNDS - less));
    Ok(())
}
