//! Tests which schedule the search finds, and how many launches it needs.

use std::thread;
use std::time::Duration;

use space_core::*;

use crate::Timed;
use crate::driver::{DEVICE, Launch};
use crate::run::{Cache, Log, let_tuner_work};
use crate::workload::{BEST, FIRST, ITEMS, away_from, increment, increments, open, planted};

/// Launches a kernel for which the search can vary tiles, orders, unrolling and launch bounds.
fn contractions(launches: usize, slowdown: fn(&Launch) -> f64) -> Result<()> {
    DEVICE.lock().bounds_registers = true;
    let exec = open(slowdown)?;
    let a = exec.new_view::<f32, 3>("a", [16, 16, 4])?;
    let b = exec.new_view::<f32, 3>("b", [4, 16, 32])?;
    let mut c = exec.new_view::<f32, 4>("c", [16, 16, 16, 32])?;
    for _ in 0..launches {
        let contraction = kernel!(|[i, j, k, l]| for m in 0..4 {
            c[[i, j, k, l]] += a[[i, j, m]] * b[[m, k, l]];
        });
        exec.parallel_for("contraction", MdRange::new([0..16, 0..16, 0..16, 0..32]), contraction)?;
    }
    assert_eq!(DEVICE.lock().launches.len(), launches);
    Ok(())
}

/// Returns the logs of ten `eager` runs with 200 launches in total.
fn ten_runs(cache: &Cache) -> Vec<Log> {
    (0..10).map(|_| cache.run("eager", 20)).collect()
}

#[test]
fn eager_finds_the_best_schedule_and_later_runs_start_with_it() {
    let Some(cache) = Cache::of(increments) else { return };
    let log = cache.run("eager", 250);
    let last_trial = *log.timed.last().unwrap();
    assert!(last_trial < 200, "{log:?}");
    assert_eq!(log.groups[0], FIRST);
    assert!(log.groups[last_trial + 1..].iter().all(|size| *size == BEST), "{log:?}");
    for mode in ["", "on", "eager"] {
        assert!(cache.run(mode, 5).is_settled_on(BEST), "{mode}");
    }
    let off = cache.run("off", 5);
    assert!(off.is_settled_on(FIRST) && off.of_candidates == 0, "{off:?}");
}

#[test]
fn short_runs_go_on_where_the_last_has_stopped() {
    let Some(cache) = Cache::of(increments) else { return };
    let logs = ten_runs(&cache);
    assert_eq!(logs[0].timed.len(), 20);
    assert!(logs[9].is_settled_on(BEST), "{logs:?}");
}

#[test]
fn a_very_large_space_settles_in_ten_runs_although_every_launch_is_faster_than_the_last() {
    let improving: fn(&Launch) -> f64 = |launch| 0.9f64.powi(launch.number as i32);
    let Some(cache) = Cache::of(|launches| contractions(launches, improving)) else { return };
    let timed: usize = ten_runs(&cache).iter().map(|log| log.timed.len()).sum();
    assert!(timed > 180, "the search ended by itself, after {timed} launches");
    let later = cache.run("eager", 5);
    assert!(later.is_settled_on(later.groups[0]) && later.of_candidates == 5, "{later:?}");
}

#[test]
fn a_very_large_space_settles_on_the_best_groups_in_spite_of_noise() {
    let noisy: fn(&Launch) -> f64 = |launch| {
        planted(launch) * (1.0 + 0.03 * fastrand::Rng::with_seed(launch.number as u64).f64())
    };
    let Some(cache) = Cache::of(|launches| contractions(launches, noisy)) else { return };
    let log = cache.run("eager", 220);
    assert!(*log.timed.last().unwrap() < 200, "{log:?}");
    assert_eq!(log.groups[200..], [BEST; 20]);
}

#[test]
fn off_times_nothing_and_compiles_only_the_first_schedule() {
    let Some(cache) = Cache::of(increments) else { return };
    let log = cache.run("off", 50);
    assert!(log.timed.is_empty() && log.of_candidates == 0, "{log:?}");
    assert_eq!([log.compiled, log.compiled_apart, cache.entries().len()], [1, 0, 1]);
}

#[test]
fn an_unknown_mode_is_an_error_that_names_the_modes() {
    let Some(cache) = Cache::of(|_| {
        let error = Timed::new().unwrap_err().to_string();
        let expected = "GRANUM_TUNE is \"fast\", but must be on, off, eager";
        assert!(error.contains(expected), "{error}");
        Ok(())
    }) else {
        return;
    };
    cache.run("fast", 0);
}

#[test]
fn a_short_kernel_gets_no_candidates_and_is_seldom_timed() {
    let Some(cache) = Cache::of(|launches| {
        DEVICE.lock().kernel_time = Duration::from_micros(20);
        let exec = open(planted)?;
        let mut x = exec.new_view("x", ITEMS)?;
        for _ in 0..launches {
            increment(&exec, &mut x)?;
            exec.fence("test")?;
        }
        let_tuner_work();
        Ok(())
    }) else {
        return;
    };
    for mode in ["on", "eager"] {
        let log = cache.run(mode, 500);
        assert!(log.timed.len() <= 2 && log.of_candidates + log.compiled_apart == 0, "{log:?}");
    }
    assert_eq!(cache.entries().len(), 1);
}

#[test]
fn each_size_class_gets_its_own_winner() {
    let Some(cache) = Cache::of(|launches| {
        let exec = open(|launch| away_from([BEST, 1024][launch.number % 2], launch))?;
        let mut small = exec.new_view("small", ITEMS)?;
        let mut large = exec.new_view("large", 8 * ITEMS)?;
        for _ in 0..launches {
            increment(&exec, &mut small)?;
            increment(&exec, &mut large)?;
        }
        Ok(())
    }) else {
        return;
    };
    assert_eq!(cache.run("eager", 200).groups[398..], [BEST, 1024]);
    assert_eq!(cache.run("on", 2).groups, [BEST, 1024, BEST, 1024]);
}

#[test]
fn threads_with_instances_of_their_own_tune_one_kernel_together() {
    const THREADS: usize = 4;
    let Some(cache) = Cache::of(|launches| {
        let first = open(planted)?;
        let work = || -> Result<()> {
            let exec = first.new_instance()?;
            let mut x = exec.new_view("x", ITEMS)?;
            (0..launches)
                .try_for_each(|_| increment(&exec, &mut x).and_then(|()| exec.fence("test")))
        };
        thread::scope(|scope| {
            let threads = [(); THREADS].map(|()| scope.spawn(work));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        // While one thread is delayed in a trial, the others get no trials, so a single thread
        // finishes the search.
        work()
    }) else {
        return;
    };
    assert_eq!(Cache::empty().run("on", 100).groups.len(), (THREADS + 1) * 100);
    assert_eq!(cache.run("eager", 100).groups.len(), (THREADS + 1) * 100);
    let later = cache.run("on", 3);
    assert!(later.is_settled_on(BEST), "{later:?}");
}
