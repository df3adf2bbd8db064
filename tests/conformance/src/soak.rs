//! A stress test in which eight threads run a random mix of all operations. It runs at least a
//! million operations, and for at least `GRANUM_TEST_SOAK_SECONDS` seconds. It is ignored by
//! default.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use granum::algorithms::Random;
use granum::allocation;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

const THREADS: u64 = 8;
const OPERATIONS: u64 = 1_000_000;
const STAGES: u32 = 4;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let cases = cases![[E]: results_are_right_and_memory_stays_flat];
    cases.into_iter().map(Case::alone).collect()
}

fn results_are_right_and_memory_stays_flat<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let seconds = env::var("GRANUM_TEST_SOAK_SECONDS").map_or(0, |text| text.parse().unwrap());
    let live = || (allocation::live::<E::Memory>(), allocation::live::<HostSpace>());
    let before = live();
    let start = Instant::now();
    let done = AtomicU64::new(0);
    let additions = 0.into();
    let common: Vector<u64, E> = exec.new_view("common", 64)?;
    let mut resident = Vec::new();
    for stage in 1..=STAGES {
        let goes_on = || {
            done.fetch_add(1, Relaxed) < OPERATIONS * u64::from(stage) / u64::from(STAGES)
                || start.elapsed() < Duration::from_secs(seconds) * stage / STAGES
        };
        let work = |thread| {
            let random = Random::new(stage.into(), thread);
            mix(exec.clone(), common.clone(), random, &additions, goes_on)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS).map(|n| scope.spawn(move || work(n))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        resident.push(resident_kibibytes());
    }
    println!("{done:?} operations in {:.0?}; resident KiB by stage: {resident:?}", start.elapsed());
    assert_eq!(common.to_vec()?, [additions.into_inner(); 64]);
    drop(common);
    exec.fence("the end")?;
    assert_eq!(live(), before);
    // The first stage compiles the kernels and fills the pools, so it is not compared. A leak of
    // eight bytes per operation would exceed this limit.
    assert!(resident[3] < resident[1] + 3072, "{resident:?}");
    Ok(())
}

/// Runs one thread's operations, on the shared vector `common` and on a private vector whose
/// elements all equal `value`.
fn mix<E: ExecutionSpace>(
    mut exec: E,
    mut common: Vector<u64, E>,
    mut random: Random,
    additions: &AtomicU64,
    goes_on: impl Fn() -> bool,
) -> Result<()> {
    let (mut x, mut value): (Vector<u64, E>, u64) = (exec.new_view("x", 1)?, 0);
    while goes_on() {
        let choice = random.bits() as u32;
        let n = x.len();
        match choice % 12 {
            0 => (x, value) = (exec.new_view("x", 1 + choice as usize / 12 % 3000)?, 0),
            1 => exec = exec.new_instance()?,
            2 | 3 => {
                exec.parallel_for("step", 0..n, kernel!(|i| x[i] += 1))?;
                value += 1;
            }
            4 => {
                exec.parallel_for("common", 0..64, kernel!(|i| common[i] += 1))?;
                additions.fetch_add(1, Relaxed);
            }
            5 => {
                let extremes = kernel!(|i| (common[i], common[i]));
                let (least, most) = exec.parallel_reduce("even", 0..64, (Min, Max), extremes)?;
                assert_eq!(least, most);
            }
            6 => {
                let sum = exec.parallel_reduce("sum", 0..n, Sum, kernel!(|i| x[i]))?;
                assert_eq!(sum, value * n as u64);
            }
            7 => {
                let mut y = exec.new_view("y", n)?;
                let own = kernel!(|i| x[i]);
                let emit = kernel!(|i, before, _| y[i] = before);
                exec.parallel_scan("scan", 0..n, Sum, own, emit)?;
                assert_eq!(y.subview(n - 1)?.value()?, value * (n as u64 - 1));
            }
            8 => {
                let mut host = x.mirror()?;
                exec.deep_copy(&mut host, &x)?;
                assert!(host.read()?.iter().all(|element| *element == value));
            }
            9 => {
                value = u64::from(choice >> 16);
                let (mut front, mut back) = x.split_at(0, n / 2)?;
                exec.fill(&mut front, value)?;
                exec.new_instance()?.fill(&mut back, value)?;
            }
            10 => {
                let twice = |exec: &E| exec.parallel_for("twice", 0..n, kernel!(|i| x[i] += 2));
                exec.record("graph", twice)?.launch()?;
                value += 2;
            }
            _ => {
                let mut dual = DualView::from_views(x.mirror_view()?, x.clone())?;
                value += 1;
                dual.host_mut()?.write()?.fill(value);
                dual.sync_device(&exec)?;
            }
        }
    }
    Ok(())
}

fn resident_kibibytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").expect("the soak needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok()).expect("it has a size")
}
