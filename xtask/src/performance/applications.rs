//! The table that compares the application kernels with their Kokkos counterparts.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};

use super::results::Results;
use super::tables::{figure, geometric_mean};

pub(super) const GRANUM: &str = "granum-applications";
/// Granum's program when it is run with `GRANUM_TUNE=off`. The results from a CPU have no such run.
const UNTUNED: &str = "granum-untuned";
const KOKKOS: &str = "kokkos-applications";

/// A row that only Granum has. It replays the kernels of the row [`GRAPH_COUNTERPART`] as a graph.
const GRAPH: &str = "small_steps_graph";
const GRAPH_COUNTERPART: &str = "small_steps";
/// Another row that only Granum has. It is shown in a separate table.
pub(super) const REWORDED: &str = "fem_hex_iterators";

/// The relative tolerances of the checksums in `f64` and in `f32`.
/// `tests/applications/src/table.rs` explains them.
const DOUBLE: f64 = 1e-10;
const SINGLE: f64 = 1e-6;

/// The rows of one run, after checking that Granum and Kokkos computed the same results.
pub(super) struct Applications<'a> {
    rows: Vec<Row<'a>>,
    /// Granum's graph, compared with Kokkos's plain launches. This row is not part of the mean or
    /// the chart.
    graph: Option<Row<'a>>,
}

/// The median times of a row.
struct Row<'a> {
    name: &'a str,
    granum: f64,
    untuned: Option<f64>,
    kokkos: f64,
}

impl<'a> Applications<'a> {
    /// Pairs the rows of the two programs. Fails if one program lacks a row that the other has, or
    /// if their checksums disagree in any repetition.
    pub(super) fn compare(results: &'a Results) -> Result<Self> {
        let has_untuned = !results.rows(&[UNTUNED]).is_empty();
        let row = |name, counterpart| {
            require_agreement(results, name, counterpart)?;
            Ok(Row {
                name,
                granum: results.get(GRANUM, name)?,
                untuned: has_untuned.then(|| results.get(UNTUNED, name)).transpose()?,
                kokkos: results.get(KOKKOS, counterpart)?,
            })
        };
        let names = results.rows(&[GRANUM, KOKKOS]);
        let paired = names.iter().filter(|name| ![GRAPH, REWORDED].contains(name));
        Ok(Self {
            rows: paired.map(|name| row(*name, *name)).collect::<Result<_>>()?,
            graph: names.contains(&GRAPH).then(|| row(GRAPH, GRAPH_COUNTERPART)).transpose()?,
        })
    }

    /// Returns Kokkos's time divided by Granum's, for each row.
    pub(super) fn ratios(&self) -> Vec<(&str, f64)> {
        self.rows.iter().map(|row| (row.name, row.ratio())).collect()
    }

    pub(super) fn table(&self) -> Result<String> {
        let untuned = self.rows.iter().map(|row| Some(row.kokkos / row.untuned?));
        let untuned = untuned.collect::<Option<Vec<_>>>().filter(|ratios| !ratios.is_empty());
        let mut table = String::from(match untuned {
            Some(_) => {
                "| Row | Granum | Kokkos | Kokkos ÷ Granum | Tuning off | Kokkos ÷ tuning off |\n|---|---|---|---|---|---|\n"
            }
            None => "| Row | Granum | Kokkos | Kokkos ÷ Granum |\n|---|---|---|---|\n",
        });
        for row @ Row { name, granum, untuned, kokkos } in &self.rows {
            let ratio = row.ratio();
            write!(table, "| `{name}` | {} | {} | {ratio:.2} |", figure(*granum), figure(*kokkos))?;
            if let Some(untuned) = untuned {
                write!(table, " {} | {:.2} |", figure(*untuned), kokkos / untuned)?;
            }
            table.push('\n');
        }
        let lowest = self.rows.iter().min_by(|left, right| left.ratio().total_cmp(&right.ratio()));
        let lowest = lowest.context("there are no application rows: run tests/peers/compare.sh")?;
        writeln!(
            table,
            "\nThe geometric mean is **{:.2}** over the {} rows. The lowest is `{}`, at **{:.2}**.",
            geometric_mean(&self.rows.iter().map(Row::ratio).collect::<Vec<_>>()),
            self.rows.len(),
            lowest.name,
            lowest.ratio()
        )?;
        if let Some(ratios) = untuned {
            writeln!(table, "With tuning off, the mean is **{:.2}**.", geometric_mean(&ratios))?;
        }
        if let Some(row @ Row { granum, kokkos, .. }) = &self.graph {
            writeln!(
                table,
                "\nRecorded as a graph, `{GRAPH_COUNTERPART}` takes {} µs, against {} µs for Kokkos's plain \
                 launches. That ratio, **{:.2}**, is not part of the mean.",
                figure(*granum),
                figure(*kokkos),
                row.ratio()
            )?;
        }
        Ok(table)
    }
}

impl Row<'_> {
    fn ratio(&self) -> f64 {
        self.kokkos / self.granum
    }
}

fn require_agreement(results: &Results, row: &str, counterpart: &str) -> Result<()> {
    let tolerance = if row.ends_with("_f32") { SINGLE } else { DOUBLE };
    for theirs in results.checksums(KOKKOS, counterpart)? {
        let [tuned, untuned] = [GRANUM, UNTUNED].map(|program| results.checksums(program, row));
        for ours in tuned?.into_iter().chain(untuned?) {
            ensure!(
                (ours - theirs).abs() <= tolerance * theirs.abs(),
                "the checksums of {row} disagree: Granum's is {ours:e}, and Kokkos's is {theirs:e}"
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds the table from lines in which `G` and `K` abbreviate the programs' names, and spaces
    /// replace tabs.
    fn table(lines: &[&str]) -> Result<String> {
        let text = lines.join("\n").replace('G', GRANUM).replace('K', KOKKOS).replace(' ', "\t");
        Applications::compare(&Results::parse(&text)?)?.table()
    }

    fn error(lines: &[&str]) -> String {
        table(lines).unwrap_err().to_string()
    }

    #[test]
    fn the_table_has_medians_their_geometric_mean_and_the_lowest_row() {
        let lines = [
            "granum triad 1",
            "kokkos triad 9",
            "G wave 900 1.5e2",
            "G wave 100 1.5e2",
            "G wave 50 1.5e2",
            "G lookup 8 7",
            "K wave 800 1.5e+02",
            "K lookup 4 7",
        ];
        assert_eq!(
            table(&lines).unwrap().lines().collect::<Vec<_>>(),
            [
                "| Row | Granum | Kokkos | Kokkos ÷ Granum |",
                "|---|---|---|---|",
                "| `wave` | 100 | 800 | 8.00 |",
                "| `lookup` | 8.00 | 4.00 | 0.50 |",
                "",
                "The geometric mean is **2.00** over the 2 rows. The lowest is `lookup`, at **0.50**.",
            ]
        );
    }

    #[test]
    fn the_untuned_run_has_its_own_columns_and_must_agree_too() {
        let lines = ["G wave 10 7", "granum-untuned wave 40 7", "K wave 80 7"];
        let table = table(&lines).unwrap();
        assert!(table.contains("| `wave` | 10.0 | 80.0 | 8.00 | 40.0 | 2.00 |\n"), "{table}");
        assert!(table.ends_with("With tuning off, the mean is **2.00**.\n"), "{table}");
        let wrong = error(&["G wave 10 7", "granum-untuned wave 40 8", "K wave 80 7"]);
        assert!(wrong.starts_with("the checksums of wave disagree"));
    }

    #[test]
    fn the_graph_is_reported_beside_its_counterpart_and_outside_the_mean() {
        let lines = ["G small_steps 40 7", "G small_steps_graph 20 7", "K small_steps 80 7"];
        assert_eq!(
            table(&lines).unwrap().lines().skip(2).collect::<Vec<_>>(),
            [
                "| `small_steps` | 40.0 | 80.0 | 2.00 |",
                "",
                "The geometric mean is **2.00** over the 1 rows. The lowest is `small_steps`, at **2.00**.",
                "",
                "Recorded as a graph, `small_steps` takes 20.0 µs, against 80.0 µs for Kokkos's plain \
                 launches. That ratio, **4.00**, is not part of the mean.",
            ]
        );
        assert!(
            error(&["G small_steps 40 7", "G small_steps_graph 20 8", "K small_steps 80 7"])
                .starts_with("the checksums of small_steps_graph disagree")
        );
    }

    #[test]
    fn checksums_must_agree_in_every_round_to_the_precision_of_the_row() {
        assert!(table(&["G wave_f32 1 1.0000001", "K wave_f32 1 1"]).is_ok());
        assert!(table(&["G wave_f32 1 1.00001", "K wave_f32 1 1"]).is_err());
        assert!(table(&["G wave 1 NaN", "K wave 1 1"]).is_err());
        assert_eq!(
            error(&["G wave 1 1", "K wave 1 1", "G wave 1 1.0000001", "K wave 1 1"]),
            "the checksums of wave disagree: Granum's is 1.0000001e0, and Kokkos's is 1e0"
        );
    }

    #[test]
    fn what_is_missing_is_named() {
        assert_eq!(error(&["G wave 1 1"]), "kokkos-applications has no wave");
        assert_eq!(error(&["K wave 1 1"]), "granum-applications has no wave");
        assert_eq!(
            error(&["G wave 1", "K wave 1 1"]),
            "granum-applications gives no checksum for wave"
        );
        assert!(error(&["granum triad 1"]).starts_with("there are no application rows"));
    }
}
