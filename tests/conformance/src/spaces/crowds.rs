//! Tests that operations stay in order among many instances, graph steps and `DualView`s, and that
//! a busy thread does not starve another.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, compiles, increment};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let shared = cases![[E]:
        many_instances_on_one_allocation_keep_their_order,
        steps_on_many_parts_and_on_the_whole_keep_their_order,
        a_graph_syncs_many_dual_views_of_one_allocation,
    ];
    let finalizing = cases![[E]: no_wait_is_starved_by_a_thread_that_keeps_launching];
    shared.into_iter().chain(finalizing.into_iter().map(Case::isolated)).collect()
}

/// This count exceeds every threshold at which the runtime switches from a linear search to another
/// data structure.
const MANY: usize = 80;

fn many_instances_on_one_allocation_keep_their_order<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let instances = (0..MANY).map(|_| exec.new_instance()).collect::<Result<Vec<_>>>()?;
    let mut x: Vector<u64, E> = exec.new_view("x", MANY)?;
    let mut copies = Vec::new();
    for (at, instance) in instances.iter().enumerate() {
        increment(instance, &mut x.subview(at..at + 1)?)?;
    }
    for instance in &instances {
        let mut copy: Vector<u64, E> = instance.new_view("copy", MANY)?;
        instance.deep_copy(&mut copy, &x)?;
        copies.push(copy);
    }
    drop(instances);
    increment(exec, &mut x)?;
    assert_eq!(x.to_vec()?, [2; MANY]);
    for copy in copies {
        assert_eq!(copy.to_vec()?, [1; MANY]);
    }
    Ok(())
}

fn steps_on_many_parts_and_on_the_whole_keep_their_order<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let x: Vector<u64, E> = exec.new_view("x", MANY)?;
    let mut between: Vector<u64, E> = exec.new_view("between", MANY)?;
    let parts =
        |exec: &E| (0..MANY).try_for_each(|at| increment(exec, &mut x.subview(at..at + 1)?));
    let graph = exec.record_unfused("parts", |exec| {
        parts(exec)?;
        exec.deep_copy(&mut between, &x)?;
        parts(exec)
    })?;
    graph.launch()?;
    graph.launch()?;
    assert_eq!(between.to_vec()?, [3; MANY]);
    assert_eq!(x.to_vec()?, [4; MANY]);
    Ok(())
}

fn a_graph_syncs_many_dual_views_of_one_allocation<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let device: Vector<u64, E> = exec.new_view("device", MANY)?;
    let host = device.mirror_view()?;
    let pair = |at| DualView::from_views(host.subview(at..at + 1)?, device.subview(at..at + 1)?);
    let mut pairs = (0..MANY).map(pair).collect::<Result<Vec<_>>>()?;
    let graph = exec.record_unfused("pairs", |exec| {
        pairs.iter_mut().try_for_each(|pair| increment(exec, pair.device_mut()?))
    })?;
    for (at, pair) in pairs.iter_mut().enumerate() {
        pair.host_mut()?.write()?[0] = 10 * at as u64;
    }
    graph.launch()?;
    assert_eq!(*host.read()?, Vec::from_iter((0..MANY as u64).map(|at| 10 * at + 1)));
    Ok(())
}

fn no_wait_is_starved_by_a_thread_that_keeps_launching<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(120);

    // The kernel must take longer to run on a device than to queue, so that the queue never
    // empties.
    let items = if compiles::<E>() { 1 << 19 } else { 1 << 8 };
    let mut x: Vector<u64, E> = exec.new_view("x", items)?;
    let first = x.subview(0..1)?;
    let is_over = &AtomicBool::new(false);
    let (sender, receiver) = mpsc::channel();
    let produce = move || {
        increment(exec, &mut x).unwrap();
        sender.send(()).unwrap();
        let start = Instant::now();
        while !is_over.load(Relaxed) && increment(exec, &mut x).is_ok() {
            assert!(start.elapsed() < PATIENCE, "a wait has lasted as long as the launches");
        }
    };
    let wait = || {
        receiver.recv().unwrap();
        exec.fence("one instance")?;
        assert!(first.to_vec()?[0] > 0);
        granum::allocation::release_pools()?;
        granum::finalize().map(drop)
    };
    thread::scope(|scope| {
        scope.spawn(produce);
        let waited = wait();
        is_over.store(true, Relaxed);
        waited
    })
}
