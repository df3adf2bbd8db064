//! Tests that every launch still runs when the driver fails the tuner's requests.

use space_core::*;

use crate::driver::{Apart, DEVICE, Device};
use crate::run::{Cache, let_tuner_work};
use crate::workload::{BEST, FIRST, ITEMS, increment, increments, open, planted};

#[test]
fn a_driver_that_lets_the_tuner_down_runs_every_launch_with_the_first_program() {
    const FAULTS: [fn(&mut Device); 7] = [
        |device| device.refuses_timestamps = true,
        |device| device.has_failed = true,
        |device| device.refuses_sources = true,
        |device| device.refuses_images = true,
        // Every candidate is specialised for the extent.
        |device| device.fits = |source| !source.contains("100000ull"),
        |device| device.accepts = |source| !source.contains("100000ull"),
        |device| device.apart = Apart::IsMissing,
    ];
    let Some(_) = Cache::of(|fault| {
        let exec = open(planted)?;
        let mut x = exec.new_view("x", ITEMS)?;
        increment(&exec, &mut x)?;
        FAULTS[fault](&mut DEVICE.lock());
        for _ in 1..60 {
            exec.fence("test")?;
            let_tuner_work();
            increment(&exec, &mut x)?;
        }
        assert!(DEVICE.lock().timestamps.len() <= 2, "timestamps are left");
        Ok(())
    }) else {
        return;
    };
    // Only a default run uses `compile_apart`.
    let modes = [("on", FAULTS.len()), ("eager", FAULTS.len() - 1)];
    for (mode, faults) in modes {
        for fault in 0..faults {
            let log = Cache::empty().run(mode, fault);
            assert_eq!([log.groups.len(), log.of_candidates], [60, 0], "{mode}, fault {fault}");
        }
    }
}

#[test]
fn a_stored_winner_that_no_longer_fits_the_device_is_not_launched() {
    let Some(cache) = Cache::of(|launches| {
        if launches < 100 {
            DEVICE.lock().fits = |source| !source.contains(&format!("GROUP_SIZE {BEST}\n"));
        }
        increments(launches)
    }) else {
        return;
    };
    assert_eq!(cache.run("eager", 100).groups[99], BEST);
    assert!(cache.run("on", 5).is_settled_on(FIRST));
}
