//! The tables for `granum bench` and `granum-measure`, and the helpers that all tables share.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::results::Results;

const MEMORY_BOUND: [&str; 8] =
    ["triad", "dot", "scan", "sort", "stencil", "relayout", "spmv_large", "cg_large"];

/// Returns the table of the rows of `granum bench`, followed by their geometric means.
pub(super) fn rows(results: &Results) -> Result<String> {
    let has_limits = limit(results, "triad").is_some();
    let (title, rule) = if has_limits { (" Limit |", "---|") } else { ("", "") };
    let mut table =
        format!("| Row | Granum | Kokkos | Kokkos ÷ Granum |{title}\n|---|---|---|---|{rule}\n");
    let ratios = results.ratios();
    for (row, ratio) in &ratios {
        let ours = figure(results.get("granum", row)?);
        let theirs = figure(results.kokkos(row)?);
        write!(table, "| `{row}` | {ours} | {theirs} | {ratio:.2} |")?;
        if has_limits {
            write!(table, " {} |", limit(results, row).map_or(String::new(), figure))?;
        }
        table.push('\n');
    }
    let mean = |counts: &dyn Fn(&str) -> bool| {
        let counted: Vec<_> =
            ratios.iter().filter(|(row, _)| counts(row)).map(|(_, ratio)| *ratio).collect();
        (counted.len(), geometric_mean(&counted))
    };
    let (rows, all) = mean(&|row| row != "histogram");
    let (_, bound) = mean(&|row| MEMORY_BOUND.contains(&row));
    writeln!(
        table,
        "\nThe geometric mean is **{all:.2}** over the {rows} rows other than `histogram`, and **{bound:.2}** over the eight memory-bound rows."
    )?;
    Ok(table)
}

/// Returns the time of the hand-tuned CUDA or vendor library code for a row, if there is any. A dot
/// product reads two vectors, so its limit is twice the time of CUB's sum of one.
fn limit(results: &Results, row: &str) -> Option<f64> {
    let (name, times) = match row {
        "dot" => ("cub_sum_1GiB", 2.0),
        "upload" => ("upload_pinned", 1.0),
        "download" => ("download_pinned", 1.0),
        "reduce_small" => ("reduce_small_polled", 1.0),
        _ => (row, 1.0),
    };
    results.get("limit", name).ok().map(|time| times * time)
}

/// Returns the table of what tuning costs when the cache starts empty, in milliseconds.
pub(super) fn tuning(results: &Results) -> Result<String> {
    let mut table = String::from(
        "| Kernel | 1,000 launches, tuning off | Tuning on | On ÷ off | Exit, tuning off | Exit, tuning on |\n|---|---|---|---|---|---|\n",
    );
    for kernel in ["short_triad", "long_triad", "product"] {
        let get = |what, mode| results.get("measure", &format!("{what}/{kernel}/{mode}"));
        let times =
            [get("tuning", "off")?, get("tuning", "on")?, get("exit", "off")?, get("exit", "on")?];
        let [off, on, exit_off, exit_on] = times.map(|time| figure(time / 1e3));
        let ratio = times[1] / times[0];
        writeln!(table, "| `{kernel}` | {off} | {on} | {ratio:.3} | {exit_off} | {exit_on} |")?;
    }
    Ok(table)
}

/// Returns the table of the kernels that are in neither suite, with the cost of bounds checks and
/// the cost of a first launch.
pub(super) fn kernels(results: &Results) -> Result<String> {
    let mut table = String::from("| Kernel | Granum | Peer | Peer ÷ Granum |\n|---|---|---|---|\n");
    for row in ["lennard_jones", "tiled_matmul"] {
        let sum = |program| results.get(program, &format!("{row}_sum"));
        ensure!(sum("measure")? == sum("examples")?, "the two forms of {row} disagree");
        let ours = results.get("measure", row)?;
        let theirs = results.get("examples", row)?;
        writeln!(
            table,
            "| `{row}` | {} | Kokkos, {} | {:.2} |",
            figure(ours),
            figure(theirs),
            theirs / ours
        )?;
    }
    let ours = results.get("measure", "spmv_checked")?;
    let theirs = results.get("measure", "spmv_unchecked")?;
    writeln!(
        table,
        "| SpMV | {} | without checks, {} | {:.3} |",
        figure(ours),
        figure(theirs),
        theirs / ours
    )?;
    let first = |program| results.get(program, "first_launch").map(|time| time / 1000.0);
    writeln!(
        table,
        "\nA small kernel's first launch takes {:.0} ms with the compiler loaded, and {:.2} ms from the disk cache.\nThe next 200 launches make {} heap allocations.",
        first("compiling")?,
        first("measure")?,
        results.get("measure", "allocations")?
    )?;
    Ok(table)
}

/// Returns the table of times for each power of two. A cell has the time for a whole View, and then
/// that for an unaligned subview of odd length.
pub(super) fn sweep(results: &Results) -> Result<String> {
    let mut table = String::from("| log₂ n | Triad | Dot | Scan |\n|---|---|---|---|\n");
    for power in 10..=30 {
        write!(table, "| {power} |")?;
        for kernel in ["triad", "dot", "scan"] {
            let time =
                |shape| results.get("measure", &format!("{kernel}/{shape}/{power}")).map(figure);
            write!(table, " {} / {} |", time("even")?, time("odd")?)?;
        }
        table.push('\n');
    }
    Ok(table)
}

pub(super) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Formats a time with two decimals below 10, with one below 100, and otherwise with none.
pub(super) fn figure(time: f64) -> String {
    format!("{time:.*}", usize::from(time < 100.0) + usize::from(time < 10.0))
}
