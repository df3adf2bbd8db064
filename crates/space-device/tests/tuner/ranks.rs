//! Tests that processes which share a cache compile each kernel only once.

use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::driver::HELD_COMPILER;
use crate::run::{Cache, Process};
use crate::workload::increments;

const WAITING: usize = 4;

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(50), "a process has not got to the kernel");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Starts a process that blocks in the compiler, and then other processes that need the same
/// kernel.
fn start_ranks(cache: &Cache) -> (Process, [Process; WAITING]) {
    let has_lock_open = |process: &Process| {
        let files = fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap().flatten();
        let mut paths = files.filter_map(|file| fs::read_link(file.path()).ok());
        paths.any(|path| path.to_string_lossy().contains("/lock-"))
    };
    let folder = tempfile::tempdir().unwrap();
    let signal = folder.path().join("compiling");
    let first = Process::of(cache.command("off", 1).env(HELD_COMPILER, &signal));
    wait_until(|| signal.exists());
    let others = [(); WAITING].map(|()| cache.start("off", 1));
    wait_until(|| others.iter().all(has_lock_open));
    (first, others)
}

fn compilations(processes: [Process; WAITING]) -> usize {
    processes.map(|process| process.finish().compiled).iter().sum()
}

#[test]
fn ranks_wait_for_the_one_that_compiles() {
    let Some(cache) = Cache::of(increments) else { return };
    let (first, others) = start_ranks(&cache);
    assert_eq!(first.finish().compiled, 1);
    assert_eq!(compilations(others), 0);
}

#[test]
fn one_rank_takes_over_from_one_that_dies_while_compiling() {
    let Some(cache) = Cache::of(increments) else { return };
    let (first, others) = start_ranks(&cache);
    first.kill();
    assert_eq!(compilations(others), 1);
}
