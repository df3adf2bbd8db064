//! Times one row of the output.

use std::time::Instant;

/// Prints the median time of `work` in microseconds. As in `granum bench`, two batches of `batch`
/// calls warm up before the timed batches.
pub(crate) fn row<E: From<granum::Error>>(
    name: &str,
    batch: usize,
    mut work: impl FnMut() -> Result<(), E>,
) -> Result<(), E> {
    let mut times = Vec::new();
    for _ in 0..13 {
        granum::fence("timing")?;
        let start = Instant::now();
        (0..batch).try_for_each(|_| work())?;
        granum::fence("timing")?;
        times.push(start.elapsed().as_secs_f64() * 1e6 / batch as f64);
    }
    times[2..].sort_by(f64::total_cmp);
    println!("{name}\t{:.2}", times[7]);
    Ok(())
}
