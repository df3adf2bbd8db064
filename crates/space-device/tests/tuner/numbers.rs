//! Tests that code which is specialised for an extent, a stride or a scalar never runs a launch
//! with another value.

use space_core::*;

use crate::driver::{DEVICE, Launch};
use crate::run::{Cache, let_tuner_work};
use crate::workload::{BEST, ITEMS, increment, open, planted};

/// Enough launches for a search to end.
const SETTLING: usize = 80;

/// Returns whether the source of the latest launch contains `text`.
fn latest_has(text: &str) -> bool {
    DEVICE.lock().launches.last().unwrap().function.source.contains(text)
}

/// Launches `before` times with one value, and then with another. The argument of `launch` says
/// whether to use the second value. `mark` occurs in the source of code that is specialised for the
/// first value.
fn change(before: usize, mark: &str, mut launch: impl FnMut(bool) -> Result<()>) -> Result<()> {
    for _ in 0..before {
        launch(false)?;
        // A run with at most two such launches follows a run that has already seen the value
        // change.
        assert!(before > 2 || !latest_has(mark), "the change is not remembered");
    }
    assert!(before < SETTLING || latest_has(mark), "the winner is not specialised");
    for number in 0..SETTLING {
        launch(number % 3 != 2)?;
        assert!(!latest_has(mark), "launch {number} after the change ran the old code");
        let_tuner_work();
    }
    Ok(())
}

/// Changes the value after the search, in the middle of the search, and while a stored winner is in
/// use.
#[track_caller]
fn assert_is_remembered(cache: &Cache) {
    for before in [SETTLING, 10] {
        let cache = Cache::empty();
        assert_eq!(cache.run("eager", before).groups.last(), Some(&BEST));
        assert!(cache.run("on", 2).is_settled_on(BEST));
    }
    cache.run("eager", UNCHANGED);
    let log = cache.run("on", SETTLING);
    assert!(log.compiled == 0 && log.groups.last() == Some(&BEST), "{log:?}");
    assert!(cache.run("on", 2).is_settled_on(BEST));
}

/// The argument for a run that completes its search and never changes the value.
const UNCHANGED: usize = 0;

fn program(before: usize, mark: &str, mut launch: impl FnMut(bool) -> Result<()>) -> Result<()> {
    match before {
        UNCHANGED => (0..SETTLING).try_for_each(|_| launch(false)),
        _ => change(before, mark, launch),
    }
}

#[test]
fn a_captured_integer_may_change() {
    let Some(cache) = Cache::of(|before| {
        let exec = open(planted)?;
        let mut x = exec.new_view::<f64, 1>("x", ITEMS)?;
        program(before, "77003", |is_other| {
            let limit: usize = if is_other { 77_001 } else { 77_003 };
            let clear = kernel!(|i| if i < limit {
                x[i] = 0.0
            });
            exec.parallel_for("clear", 0..ITEMS, clear)
        })
    }) else {
        return;
    };
    assert_is_remembered(&cache);
}

#[test]
fn an_extent_may_change_within_its_size_class() {
    let Some(cache) = Cache::of(|before| {
        let exec = open(planted)?;
        let mut views = [exec.new_view("x", 100_003)?, exec.new_view("y", 100_019)?];
        program(before, "100003", |is_other| increment(&exec, &mut views[usize::from(is_other)]))
    }) else {
        return;
    };
    assert_is_remembered(&cache);
}

#[test]
fn an_alignment_may_change() {
    /// Only a View that is known to be aligned has this access.
    const WIDE: &str = "*(Wide<f64, 2>*)";
    let Some(cache) = Cache::of(|before| {
        let wide_is_faster = |launch: &Launch| {
            planted(launch) * if launch.function.source.contains(WIDE) { 0.8 } else { 1.0 }
        };
        let exec = open(wide_is_faster)?;
        let x = exec.new_view::<f64, 1>("x", ITEMS + 1)?;
        program(before, WIDE, |is_other| {
            let start = usize::from(is_other);
            increment(&exec, &mut x.subview(start..start + ITEMS)?)
        })
    }) else {
        return;
    };
    assert_is_remembered(&cache);
}

#[test]
fn a_winner_that_needed_the_number_gives_way_to_a_new_search() {
    const OTHER: usize = 128;
    let Some(cache) = Cache::of(|_| {
        let exec = open(|launch| match launch.grid.group_size {
            BEST if launch.function.source.contains("100003") => 0.5,
            BEST => 3.0,
            OTHER => 0.8,
            _ => 1.0,
        })?;
        let mut views = [exec.new_view("x", 100_003)?, exec.new_view("y", 100_019)?];
        (0..2 * SETTLING).try_for_each(|launch| increment(&exec, &mut views[launch / SETTLING]))
    }) else {
        return;
    };
    let log = cache.run("eager", 0);
    assert_eq!([log.groups[SETTLING - 1], log.groups[2 * SETTLING - 1]], [BEST, OTHER]);
    assert!(cache.run("on", 0).is_settled_on(OTHER));
}
