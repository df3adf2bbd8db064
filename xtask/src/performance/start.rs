//! The table of the times of whole processes, from the output of `tests/peers/compare_start.sh`.

use std::fmt::Write;

use anyhow::Result;

use super::results::Results;
use super::tables::geometric_mean;

/// Returns a table with the seconds that each kind of run takes, and with its kernels' times
/// relative to those of a run with a tuned cache.
pub(super) fn table(results: &Results) -> Result<String> {
    let mut table = String::from(
        "| Run | Seconds for the process | Kernels' times ÷ those with a tuned cache |\n|---|---|---|\n",
    );
    let mut kernels = results.rows(&["kokkos"]);
    kernels.retain(|row| *row != "process");
    for (run, title) in [
        ("empty", "Granum, with an empty cache"),
        ("cache", "Granum, with a tuned cache"),
        ("pack", "Granum, from a pack, with no compiler"),
        ("kokkos", "Kokkos"),
    ] {
        let ratio = |row: &&str| Ok(results.get(run, row)? / results.get("cache", row)?);
        let mean = geometric_mean(&kernels.iter().map(ratio).collect::<Result<Vec<_>>>()?);
        writeln!(table, "| {title} | {:.2} | {mean:.2} |", results.get(run, "process")?)?;
    }
    writeln!(table, "\nThe pack has {:.1} MB.", results.get("pack", "bytes")? / 1e6)?;
    Ok(table)
}
