//! Measures the time that the tuner adds to a program that starts with an empty cache, both during
//! a kernel's first 1,000 launches and at exit. Each figure comes from a separate child process.

use std::env;
use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use granum::prelude::*;

/// The variable that tells a child process which kernel to run.
const KERNEL: &str = "GRANUM_MEASURE_KERNEL";
/// The triads are memory-bound, so the tuner finds no better schedule for them.
const KERNELS: [&str; 3] = ["short_triad", "long_triad", "product"];
const LAUNCHES: usize = 1000;
/// The number of launches between two fences.
const BATCH: usize = 10;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    if let Ok(kernel) = env::var(KERNEL) {
        println!("{}", launches(exec, &kernel)?);
        return Ok(());
    }
    for kernel in KERNELS {
        for mode in ["off", "on"].repeat(3) {
            let [launches, exit] = in_a_process(kernel, mode).expect("the process runs");
            println!("tuning/{kernel}/{mode}\t{launches:.0}\nexit/{kernel}/{mode}\t{exit:.0}");
        }
    }
    Ok(())
}

/// Runs a child process. Returns the microseconds that its launches took, and the microseconds from
/// the end of the launches until the process exited.
fn in_a_process(kernel: &str, mode: &str) -> Result<[f64; 2], Box<dyn Error>> {
    let cache = tempfile::tempdir()?;
    let mut child = Command::new(env::current_exe()?)
        .args(env::args().nth(1))
        .arg("tuning")
        .envs([(KERNEL, kernel), ("GRANUM_TUNE", mode)])
        .env("GRANUM_CACHE_DIR", cache.path())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.take().ok_or("it has no output")?).read_line(&mut line)?;
    let end = Instant::now();
    match child.wait()? {
        status if status.success() => Ok([line.trim().parse()?, end.elapsed().as_secs_f64() * 1e6]),
        status => Err(format!("{kernel} ended with {status}").into()),
    }
}

fn launches<E: ExecutionSpace>(exec: &E, kernel: &str) -> Result<u128> {
    if kernel == "product" {
        let n = 1280;
        let mut a = exec.new_view::<f64, 2>("a", [n, n])?;
        let mut c = exec.new_view::<f64, 2>("c", [n, n])?;
        let all = || MdRange::new([0..n, 0..n]);
        exec.parallel_for("start", all(), kernel!(|[i, j]| a[[i, j]] = 1.0 / (1 + i + j) as f64))?;
        return time(exec, || {
            exec.parallel_for(
                "product",
                all(),
                kernel!(|[i, j]| {
                    let mut sum = 0.0;
                    for k in 0..n {
                        sum += a[[i, k]] * a[[k, j]];
                    }
                    c[[i, j]] = sum;
                }),
            )
        });
    }
    let n = if kernel == "short_triad" { 1 << 23 } else { 1 << 27 };
    let mut x = exec.new_view::<f64, 1>("x", n)?;
    let mut y = exec.new_view::<f64, 1>("y", n)?;
    exec.parallel_for("start", 0..n, kernel!(|i| x[i] = 1.0 / (1 + i) as f64))?;
    time(exec, || exec.parallel_for("triad", 0..n, kernel!(|i| y[i] += 0.5 * x[i])))
}

/// Returns the microseconds of [`LAUNCHES`] launches. An initial launch is not timed, because it
/// compiles the kernel whether tuning is on or off.
fn time<E: ExecutionSpace>(exec: &E, mut launch: impl FnMut() -> Result<()>) -> Result<u128> {
    launch()?;
    exec.fence("start")?;
    let start = Instant::now();
    for _ in 0..LAUNCHES / BATCH {
        (0..BATCH).try_for_each(|_| launch())?;
        exec.fence("batch")?;
    }
    Ok(start.elapsed().as_micros())
}
