//! Tests that replaying a graph tunes its kernels.

use std::thread;
use std::time::Duration;

use space_core::*;

use crate::driver::DEVICE;
use crate::run::{Cache, Log, let_tuner_work};
use crate::workload::{BEST, FIRST, ITEMS, increment, open, planted};
use crate::{Graphless, Timed};

/// Records two kernels that are fused into one.
fn record<E: ExecutionSpace>(exec: &E) -> Result<Graph> {
    let mut x = exec.new_view::<f64, 1>("x", ITEMS)?;
    exec.record("graph", |exec| {
        exec.parallel_for("add", 0..ITEMS, kernel!(|i| x[i] += 1.0))?;
        exec.parallel_for("double", 0..ITEMS, kernel!(|i| x[i] *= 2.0))
    })
}

fn replays<E: ExecutionSpace>(exec: E, count: usize) -> Result<()> {
    DEVICE.lock().slowdown = planted;
    let graph = record(&exec)?;
    (0..count).try_for_each(|_| graph.launch())?;
    assert_eq!(DEVICE.lock().launches.len(), count);
    Ok(())
}

/// Returns the log of the run that tuned the graph.
#[track_caller]
fn assert_is_tuned(cache: &Cache) -> Log {
    let log = cache.run("eager", 200);
    let last_trial = *log.timed.last().unwrap();
    assert!(last_trial < 150, "{log:?}");
    assert!(log.groups[last_trial + 1..].iter().all(|size| *size == BEST), "{log:?}");
    assert!(cache.run("on", 5).is_settled_on(BEST));
    assert!(cache.run("off", 5).is_settled_on(FIRST));
    log
}

#[test]
fn a_fused_kernel_is_tuned_by_replays_and_then_replays_with_the_winner() {
    let Some(cache) = Cache::of(|count| replays(Timed::new()?, count)) else { return };
    let log = assert_is_tuned(&cache);
    assert!(log.replays + log.timed.len() >= 199, "{log:?}");
}

#[test]
fn a_fused_kernel_is_tuned_where_the_runtime_has_no_graphs() {
    let Some(cache) = Cache::of(|count| replays(Graphless::new()?, count)) else { return };
    assert_is_tuned(&cache);
}

#[test]
fn a_graph_does_not_wait_for_a_stored_winner_that_cannot_run() {
    let Some(cache) = Cache::of(|count| {
        if count < 100 {
            DEVICE.lock().fits = |source| !source.contains(&format!("GROUP_SIZE {BEST}\n"));
        }
        replays(Timed::new()?, count)
    }) else {
        return;
    };
    cache.run("eager", 100);
    let log = cache.run("eager", 5);
    assert!(log.is_settled_on(FIRST) && log.replays == 5, "{log:?}");
}

#[test]
fn by_default_replays_go_on_to_trials_without_compiling_or_waiting() {
    let Some(cache) = Cache::of(|_| {
        let exec = open(planted)?;
        let graph = record(&exec)?;
        let compiled = DEVICE.lock().compiled;
        let mut count = 0;
        // The host's clock decides which replays the tuner sees, so their number is not known.
        while DEVICE.lock().launches.last().is_none_or(|last| last.grid.group_size == FIRST) {
            let waits = DEVICE.lock().waits_for_work;
            graph.launch()?;
            assert_eq!(DEVICE.lock().waits_for_work, waits);
            exec.fence("test")?;
            let_tuner_work();
            thread::sleep(Duration::from_millis(1));
            count += 1;
            assert!(count < 100_000, "nothing was tried");
        }
        let device = DEVICE.lock();
        assert_eq!([device.launches.len(), device.compiled], [count, compiled]);
        Ok(())
    }) else {
        return;
    };
    cache.run("on", 0);
}

#[test]
fn a_graph_that_never_repeats_itself_compiles_no_more_than_256_fused_kernels() {
    const PARTS: usize = 10;

    let Some(cache) = Cache::of(|_| {
        let exec = open(planted)?;
        let mut views = [exec.new_view("x", 4)?, exec.new_view("y", 4)?];
        // Each sequence of kernels encodes its number in binary by its choice between the two
        // Views, so all are distinct. The last sequence repeats the first.
        let graph = exec.record("runs", |exec| {
            (0..258).chain([0]).try_for_each(|number: usize| {
                (0..PARTS).try_for_each(|bit| increment(exec, &mut views[number >> bit & 1]))?;
                exec.fill(&mut views[0], 0.0)
            })
        })?;
        assert_eq!(graph.launches(), 256 + 2 * PARTS + 1);
        Ok(())
    }) else {
        return;
    };
    assert_eq!(cache.run("off", 0).compiled, 1 + 256);
}

#[test]
fn a_very_long_graph_is_not_one_of_the_runtime() {
    let Some(cache) = Cache::of(|steps| {
        let exec = open(planted)?;
        let mut x = exec.new_view("x", 4)?;
        let describe = |exec: &Timed| (0..steps).try_for_each(|_| increment(exec, &mut x));
        exec.record_unfused("steps", describe)?.launch()
    }) else {
        return;
    };
    for (steps, replays) in [(16_384, 1), (16_385, 0)] {
        let log = cache.run("off", steps);
        assert_eq!((log.groups.len(), log.replays), (steps, replays));
    }
}
