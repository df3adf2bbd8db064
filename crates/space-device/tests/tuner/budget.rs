//! Tests how much time tuning costs an application in the default mode.

use space_core::*;

use crate::Timed;
use crate::driver::{Apart, DEVICE, Launch, resume_compiler};
use crate::run::{Cache, Log, let_tuner_work};
use crate::workload::{BEST, ITEMS, Vector, increment, open, planted};

const LAUNCHES: usize = 1000;

/// Makes every candidate take `TENTHS` tenths of the first program's time.
fn slower<const TENTHS: u32>(launch: &Launch) -> f64 {
    if launch.function.number == 0 { 1.0 } else { f64::from(TENTHS) / 10.0 }
}

/// Launches the kernel `launches` times, and waits for the device and the tuner after each launch.
fn in_step(exec: &Timed, x: &mut Vector, launches: usize) -> Result<()> {
    for _ in 0..launches {
        let waits = DEVICE.lock().waits_for_work;
        increment(exec, x)?;
        assert_eq!(DEVICE.lock().waits_for_work, waits, "a launch has waited for the device");
        exec.fence("test")?;
        let_tuner_work();
    }
    Ok(())
}

/// Compares a default run that starts from an empty cache with a run that does not tune.
#[track_caller]
fn assert_is_cheap(argument: usize) {
    let off = Cache::empty().run("off", argument);
    let Log { groups, of_candidates, compiled, seconds, .. } = Cache::empty().run("", argument);
    assert_eq!(groups.len(), LAUNCHES);
    assert_eq!(compiled, 1, "a candidate was compiled in the foreground");
    assert!(of_candidates > 0, "nothing was tried");
    assert!(seconds <= 1.05 * off.seconds, "{seconds} s against {} s", off.seconds);
}

#[test]
fn useless_trials_cost_at_most_five_percent() {
    let Some(_) = Cache::of(|case| {
        let exec = open([slower::<11>, slower::<30>, slower::<100>][case])?;
        in_step(&exec, &mut exec.new_view("x", ITEMS)?, LAUNCHES)
    }) else {
        return;
    };
    (0..3).for_each(assert_is_cheap);
}

#[test]
fn trials_that_are_queued_before_any_has_a_time_keep_to_the_budget() {
    let Some(_) = Cache::of(|_| {
        DEVICE.lock().apart = Apart::Blocks;
        DEVICE.lock().bounds_registers = true;
        // Launch bounds give the search its longest round.
        let exec =
            open(
                |launch| {
                    if launch.function.source.contains("LEAST_GROUPS 0\n") { 1.0 } else { 10.0 }
                },
            )?;
        let mut x = exec.new_view("x", ITEMS)?;
        in_step(&exec, &mut x, 800)?;
        resume_compiler();
        for _ in 0..10 {
            for _ in 0..20 {
                let_tuner_work();
                increment(&exec, &mut x)?;
            }
            exec.fence("test")?;
        }
        Ok(())
    }) else {
        return;
    };
    assert_is_cheap(0);
}

#[test]
fn slow_first_launches_do_not_raise_the_budget() {
    let Some(_) = Cache::of(|_| {
        let exec = open(|launch| if launch.number < 2 { 20.0 } else { slower::<100>(launch) })?;
        in_step(&exec, &mut exec.new_view("x", ITEMS)?, LAUNCHES)
    }) else {
        return;
    };
    assert_is_cheap(0);
}

#[test]
fn launches_that_are_only_recorded_do_not_raise_the_budget() {
    let Some(_) = Cache::of(|_| {
        let exec = open(slower::<100>)?;
        let mut x = exec.new_view("x", ITEMS)?;
        in_step(&exec, &mut x, 3)?;
        for _ in 0..2000 {
            exec.record("never replayed", |exec| increment(exec, &mut x))?;
        }
        in_step(&exec, &mut x, LAUNCHES - 3)
    }) else {
        return;
    };
    assert_is_cheap(0);
}

#[test]
fn a_default_run_finds_the_best_schedule_and_stores_it() {
    let Some(cache) = Cache::of(|launches| {
        let exec = open(planted)?;
        in_step(&exec, &mut exec.new_view("x", ITEMS)?, launches)
    }) else {
        return;
    };
    let log = cache.run("", 400);
    assert_eq!([log.compiled, log.groups[399]], [1, BEST]);
    assert!(cache.run("", 5).is_settled_on(BEST));
}

#[test]
fn neither_launches_nor_the_exit_wait_for_a_compiler_that_never_returns() {
    let Some(cache) = Cache::of(|launches| {
        DEVICE.lock().apart = Apart::Blocks;
        let exec = open(planted)?;
        in_step(&exec, &mut exec.new_view("x", ITEMS)?, launches)?;
        finalize().map(drop)
    }) else {
        return;
    };
    let log = cache.run("", 50);
    assert_eq!([log.groups.len(), log.compiled, log.compiled_apart], [50, 1, 1]);
}
