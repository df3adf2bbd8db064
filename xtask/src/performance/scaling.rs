//! The table of how costs grow with the size of a program, from the output of
//! `granum-measure-scaling`.

use std::fmt::Write;

use anyhow::{Context, Result};

/// The groups of results that each become one row of the table. A group has a title, the possible
/// prefixes of its results' names, and their suffix.
const GROUPS: [(&str, &[&str], &str); 8] = [
    ("Recording a graph, in seven shapes", &["graph/"], "/record"),
    ("Replaying it", &["graph/"], "/replay"),
    ("Taking guards, leases or `DualView`s of one allocation", HOLDS, "/take"),
    ("Dropping them in a scattered order", HOLDS, "/drop"),
    ("Dropping plain `Box`es in that order, without Granum", &["plain_boxes/"], "/drop"),
    ("`release_pools`", &["pool/"], "/release_pools"),
    ("Launches over 100 and 1,000 instances", &["instances/"], "/rounds"),
    ("Launches after those instances are dropped", &["instances/"], "/after_their_drop"),
];
const HOLDS: &[&str] = &["guards/", "leases/", "dual_views_of_one_allocation/"];

/// The columns of the raw results that hold the ratio of the times, and the megabytes at the larger
/// size.
const TIME_RATIO: usize = 4;
const LARGE_MEGABYTES: usize = 6;

/// Returns the table of the worst figures in each group, on `Serial` and on `Cuda`.
pub(super) fn table(cpu: &str, gpu: &str) -> Result<String> {
    let mut table = String::from(
        "| What | Time ratio, `Serial` | Time ratio, H100 | MB, `Serial` | MB, H100 |\n|---|---|---|---|---|\n",
    );
    for (title, starts, end) in GROUPS {
        let is_in_group =
            |name: &str| name.ends_with(end) && starts.iter().any(|start| name.starts_with(start));
        write!(table, "| {title} |")?;
        for (column, digits) in [(TIME_RATIO, 1), (LARGE_MEGABYTES, 0)] {
            for results in [cpu, gpu] {
                let most = largest(results, column, is_in_group).context(title)?;
                write!(table, " {most:.digits$} |")?;
            }
        }
        table.push('\n');
    }
    Ok(table)
}

fn largest(results: &str, column: usize, is_wanted: impl Fn(&str) -> bool) -> Result<f64> {
    let rows = results.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let figure = |row: Vec<&str>| Ok(row.get(column).context("a row is too short")?.parse()?);
    let figures = rows.filter(|row| is_wanted(row[0])).map(figure).collect::<Result<Vec<f64>>>()?;
    figures.into_iter().reduce(f64::max).context("there is no such row")
}
