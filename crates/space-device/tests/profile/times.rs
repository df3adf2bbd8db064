//! Tests where a profile's times come from, and when profiling waits for the device.

use std::time::Duration;

use space_core::tools::{self, Event, Region, Tool};
use space_core::*;

use crate::driver::DEVICE;
use crate::run::profile;
use crate::{Timed, Untimed};

const AWKWARD: &str = "a \"b\"\n\\";

/// Launches one kernel repeatedly, on a new View.
macro_rules! launch {
    ($exec:expr, $label:expr, $times:expr) => {{
        let exec = &$exec;
        let mut x = exec.new_view::<f64, 1>("x", 8)?;
        for _ in 0..$times {
            exec.parallel_for($label, 0..8, kernel!(|i| x[i] += 1.0))?;
        }
        x
    }};
}

/// Creating a queue waits for the device once, and the tests do not count that wait.
fn opened<E>(exec: E) -> E {
    DEVICE.lock().waits_for_work = 0;
    exec
}

fn waits() -> usize {
    DEVICE.lock().waits_for_work
}

#[test]
fn instances_overlap_on_tracks_of_their_own_and_the_exit_collects_their_times() {
    let Some(report) = profile(|| {
        DEVICE.lock().kernel_time = Duration::from_secs(1000);
        let first = opened(Timed::new()?);
        let second = opened(first.new_instance()?);
        let _region = Region::new("both")?;
        let _views = [launch!(first, AWKWARD, 2), launch!(second, "other", 1)];
        launch!(Serial::new()?, "on the host", 1);
        assert_eq!(waits(), 0);
        Ok(())
    }) else {
        return;
    };
    let [one, two] = &report.slices(AWKWARD)[..] else { panic!() };
    let [other] = &report.slices("other")[..] else { panic!() };
    let [host] = &report.slices("on the host")[..] else { panic!() };
    assert_eq!([one.length, two.length, other.length], [1e9; 3]);
    assert_eq!(two.track.as_deref(), Some("Timed, device 0, instance 1"));
    assert_eq!(other.track.as_deref(), Some("Timed, device 0, instance 2"));
    assert!(one.time.end <= two.time.start + 1e-3);
    assert!(other.time.start < one.time.end && one.time.start < other.time.end);
    assert!(host.track.is_none() && host.time.start < one.time.end);
    assert!(report.slices("launch other")[0].time.start <= other.time.start);
    assert_eq!(report.row(&format!("{AWKWARD:?} on Timed")), (2e6, 2));
    // Three kernels, and the zeroing of two Views.
    assert!(report.lines("\"both\"")[0].ends_with("it queued 3000002.000 ms of work on devices"));
}

#[test]
fn copies_fills_and_replays_take_the_devices_time_by_finalize() {
    let Some(report) = profile(|| {
        let exec = opened(Timed::new()?);
        let mut x = exec.view_from_slice("x", &[1.0; 1000])?;
        let mut y = exec.new_view::<f64, 1>("y", 1000)?;
        exec.fill(&mut x, 0.0)?;
        exec.fill(&mut x, 3.0)?;
        let graph = exec.record("graph", |exec| {
            exec.deep_copy(&mut y, &x)?;
            exec.parallel_for("step", 0..1000, kernel!(|i| y[i] += 1.0))
        })?;
        graph.launch()?;
        graph.launch()?;
        finalize()?;
        DEVICE.lock().has_failed = true;
        Ok(())
    }) else {
        return;
    };
    assert_eq!(report.row("Host to Timed: 8000 bytes"), (2.0, 1));
    assert_eq!(report.row("fill to Timed: 16000 bytes"), (1001.0, 2));
    assert_eq!(report.row("\"graph\" on Timed"), (2004.0, 2));
    assert!(report.lines("Kernels in graphs")[1].contains("\"step\" on Timed: "));
    for (name, lengths) in [
        ("copy into x", &[2e3][..]),
        ("zero x", &[1e3]),
        ("zero new memory", &[1e3]),
        ("granum::fill", &[1e6]),
        ("graph", &[1002e3; 2]),
        ("step", &[]),
    ] {
        let found: Vec<_> = report.slices(name).iter().map(|slice| slice.length).collect();
        assert_eq!(found, lengths, "{name}");
    }
}

#[test]
fn timestamps_are_collected_as_the_program_runs() {
    let Some(report) = profile(|| {
        let exec = opened(Timed::new()?);
        let mut x = exec.new_view::<f64, 1>("x", 8)?;
        let mut launch = || exec.parallel_for("many", 0..8, kernel!(|i| x[i] += 1.0));
        for _ in 0..100 {
            launch()?;
            let mut device = DEVICE.lock();
            device.pass(Duration::from_secs(2));
            assert!(device.timestamps.len() <= 6);
        }
        assert_eq!(waits(), 0);
        // Now the device falls behind.
        (0..4200).try_for_each(|_| launch())?;
        assert!(waits() == 1 && DEVICE.lock().timestamps.len() < 400);
        Ok(())
    }) else {
        return;
    };
    assert_eq!(report.row("\"many\""), (4300e3, 4300));
}

#[test]
fn a_late_kernel_is_measured_from_a_recent_timestamp() {
    let Some(report) = profile(|| {
        DEVICE.lock().kernel_time = Duration::from_nanos(1500);
        let exec = opened(Timed::new()?);
        launch!(exec, "brief", 1);
        DEVICE.lock().pass(Duration::from_secs(36_000));
        // The host's clock, which the test cannot set, decides when an anchor is too old.
        std::thread::sleep(Duration::from_millis(260));
        launch!(exec, "brief", 1);
        finalize()?;
        assert!(DEVICE.lock().longest_distance < Duration::from_secs(1));
        Ok(())
    }) else {
        return;
    };
    assert!(report.slices("brief").iter().map(|slice| slice.length).eq([1.5; 2]));
}

#[test]
fn a_backend_without_timestamps_is_waited_for_and_timed_by_the_host() {
    let Some(report) = profile(|| {
        launch!(opened(Untimed::new()?), "waited for", 3);
        assert_eq!(waits(), 4, "the zeroing, and each kernel");
        Ok(())
    }) else {
        return;
    };
    assert_eq!(report.row("\"waited for\" on Untimed").1, 3);
    assert!(report.lines("\"waited for\"")[1].contains("40 registers"));
    assert!(report.slices("waited for").iter().map(|slice| &slice.track).eq([&None; 3]));
}

#[test]
fn a_stream_is_waited_for_only_while_it_refuses_timestamps() {
    let Some(report) = profile(|| {
        let exec = opened(Timed::new()?);
        DEVICE.lock().refuses_timestamps = true;
        launch!(exec, "refused", 2);
        assert_eq!(waits(), 3);
        DEVICE.lock().refuses_timestamps = false;
        launch!(exec, "granted", 2);
        assert_eq!(waits(), 3);
        Ok(())
    }) else {
        return;
    };
    assert!(report.slices("refused").iter().map(|slice| &slice.track).eq([&None; 2]));
    assert_eq!(report.row("\"granted\""), (2000.0, 2));
}

#[test]
fn times_that_a_failed_device_cannot_give_are_reported_as_missing() {
    let Some(report) = profile(|| {
        launch!(opened(Timed::new()?), "lost", 2);
        DEVICE.lock().has_failed = true;
        Ok(())
    }) else {
        return;
    };
    assert!(report.lines("\"lost\"")[0].ends_with("gave no time for 2 of its operations)"));
    assert!(!report.summary.contains("GB/s"), "{}", report.summary);
}

#[test]
fn a_tool_that_needs_fences_still_gets_them() {
    struct Timer;

    impl Tool for Timer {
        fn event(&self, _: &Event<'_>) {}

        fn needs_fences(&self) -> bool {
            true
        }
    }

    let Some(report) = profile(|| {
        let _attached = tools::attach(Timer);
        launch!(opened(Timed::new()?), "fenced", 2);
        assert_eq!(waits(), 3);
        Ok(())
    }) else {
        return;
    };
    assert_eq!(report.row("\"fenced\""), (2000.0, 2));
}

#[test]
fn a_fused_kernel_is_listed_under_the_labels_of_all_its_parts() {
    let Some(report) = profile(|| {
        let exec = Timed::new()?;
        let mut x = exec.new_view::<f64, 1>("x", 8)?;
        let graph = exec.record("both", |exec| {
            exec.parallel_for("add", 0..8, kernel!(|i| x[i] += 1.0))?;
            exec.parallel_for("scale", 0..8, kernel!(|i| x[i] *= 3.0))
        })?;
        graph.launch()
    }) else {
        return;
    };
    assert!(report.summary.contains("\"add+scale\" on Timed"), "{}", report.summary);
}
