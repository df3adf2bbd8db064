//! How a row is timed, which is how the Kokkos twin does it.

use std::time::Instant;

use granum::prelude::*;

/// The median microseconds of a call of `f`, over nine batches that follow two for warming up.
pub(crate) fn median_us<E: ExecutionSpace>(
    exec: &E,
    batch: usize,
    mut f: impl FnMut() -> Result<()>,
) -> Result<f64> {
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
