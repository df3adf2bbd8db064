//! The tables for `UnorderedMap`, binning and iterators, from the output of
//! `tests/peers/compare_library.sh`.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::applications::{GRANUM, REWORDED};
use super::results::Results;
use super::tables::{figure, geometric_mean};

/// The kernel that [`REWORDED`] rewrites with iterators.
const WITH_LOOPS: &str = "fem_hex_stiffness";

/// Returns a table that compares Granum with the library `title`, on the rows that start with
/// `prefix` and have a checksum. The checksum of a row `NAME` is stored as the row `NAME_sum`.
/// Fails if the two libraries' checksums differ.
pub(super) fn beside(results: &Results, title: &str, prefix: &str) -> Result<String> {
    let peer = &*title.to_lowercase();
    let mut table = format!("| Row | Granum | {title} | {title} ÷ Granum |\n|---|---|---|---|\n");
    let mut ratios = Vec::new();
    let sums = results.rows(&[peer]).into_iter().filter(|row| row.starts_with(prefix));
    for (sum, row) in sums.filter_map(|sum| Some((sum, sum.strip_suffix("_sum")?))) {
        let agree = results.get("granum", sum)? == results.get(peer, sum)?;
        ensure!(agree, "the checksums of {row} disagree");
        let ours = results.get("granum", row)?;
        let theirs = results.get(peer, row)?;
        ratios.push(theirs / ours);
        writeln!(
            table,
            "| `{row}` | {} | {} | {:.2} |",
            figure(ours),
            figure(theirs),
            theirs / ours
        )?;
    }
    ensure!(!ratios.is_empty(), "no row starts with {prefix}");
    let lowest = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    let mean = geometric_mean(&ratios);
    writeln!(
        table,
        "\nThe geometric mean is **{mean:.2}**, and the lowest ratio is **{lowest:.2}**."
    )?;
    Ok(table)
}

/// Returns the table that compares one kernel written with loops and with iterators, on each
/// machine.
pub(super) fn wordings(machines: &[(&str, &Results)]) -> Result<String> {
    let mut table = String::from(
        "| Machine | Loops | Iterators and matrices | Their time ÷ that of the loops |\n|---|---|---|---|\n",
    );
    for (machine, results) in machines {
        let loops = results.get(GRANUM, WITH_LOOPS)?;
        let reworded = results.get(GRANUM, REWORDED)?;
        let ratio = reworded / loops;
        writeln!(table, "| {machine} | {} | {} | {ratio:.3} |", figure(loops), figure(reworded))?;
    }
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::{Results, beside};

    #[test]
    fn a_row_is_shown_only_if_the_checksums_agree() {
        let table = |sum: u32| {
            let text = format!(
                "granum\tmap\t2\ngranum\tmap_sum\t7\nkokkos\tmap\t3\nkokkos\tmap_sum\t{sum}\n"
            );
            beside(&Results::parse(&text)?, "Kokkos", "map")
        };
        assert!(table(7).unwrap().contains("| `map` | 2.00 | 3.00 | 1.50 |"));
        assert_eq!(table(8).unwrap_err().to_string(), "the checksums of map disagree");
    }
}
