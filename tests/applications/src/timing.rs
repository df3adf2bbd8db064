//! Times a row in the same way as its Kokkos counterpart.

use std::cell::Cell;
use std::time::Instant;

use granum::prelude::*;

thread_local! {
    /// Whether a row runs only one step. This is not a parameter, because the source of the rows is
    /// never changed.
    static ONCE: Cell<bool> = const { Cell::new(false) };
}

/// Calls `row`, during which [`median_us`] times a single call with no warm-up.
pub(crate) fn once<T>(row: impl FnOnce() -> T) -> T {
    ONCE.set(true);
    let result = row();
    ONCE.set(false);
    result
}

/// Returns the median time of a call of `f` in microseconds. It times nine batches of `batch`
/// calls, after two batches that warm up.
pub(crate) fn median_us<E: ExecutionSpace>(
    exec: &E,
    batch: usize,
    mut f: impl FnMut() -> Result<()>,
) -> Result<f64> {
    if ONCE.get() {
        exec.fence("start")?;
        let start = Instant::now();
        f()?;
        exec.fence("stop")?;
        return Ok(start.elapsed().as_secs_f64() * 1e6);
    }
    let mut times = Vec::new();
    for sample in -2..9 {
        exec.fence("start")?;
        let start = Instant::now();
        for _ in 0..batch {
            f()?;
        }
        exec.fence("stop")?;
        if sample >= 0 {
            times.push(start.elapsed().as_secs_f64() * 1e6 / batch as f64);
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
