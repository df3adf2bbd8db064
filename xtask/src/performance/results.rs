//! Parses the raw results of a run. Each line has these fields, separated by tabs: a program, a row
//! (the name of a benchmark), a figure and an optional checksum. A row that was measured several
//! times has several lines.

use anyhow::{Context, Result, bail};

pub(super) struct Results(Vec<Line>);

struct Line {
    program: String,
    row: String,
    figure: f64,
    checksum: Option<f64>,
}

impl Results {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let line = |line: &str| Line::parse(line).with_context(|| format!("cannot read {line:?}"));
        text.lines().map(line).collect::<Result<_>>().map(Self)
    }

    /// Returns the median of a program's figures for a row.
    pub(super) fn get(&self, program: &str, row: &str) -> Result<f64> {
        let mut figures: Vec<_> = self.lines(program, row).map(|line| line.figure).collect();
        figures.sort_by(f64::total_cmp);
        figures.get(figures.len() / 2).copied().with_context(|| format!("{program} has no {row}"))
    }

    /// Returns the checksum of each repetition of a row.
    pub(super) fn checksums(&self, program: &str, row: &str) -> Result<Vec<f64>> {
        let checksums: Option<_> = self.lines(program, row).map(|line| line.checksum).collect();
        checksums.with_context(|| format!("{program} gives no checksum for {row}"))
    }

    /// Returns the rows that any of the programs has, in the order of their first appearance.
    pub(super) fn rows(&self, programs: &[&str]) -> Vec<&str> {
        let mut rows = Vec::new();
        for line in self.0.iter().filter(|line| programs.contains(&&*line.program)) {
            if !rows.contains(&&*line.row) {
                rows.push(&*line.row);
            }
        }
        rows
    }

    /// Returns Kokkos's time for a row. If several tile sizes were tried, this is the time of the
    /// best.
    pub(super) fn kokkos(&self, row: &str) -> Result<f64> {
        self.get("kokkos", &format!("{row}_best_tile")).or_else(|_| self.get("kokkos", row))
    }

    /// Returns Kokkos's time divided by Granum's, for each row of `granum bench` in order.
    pub(super) fn ratios(&self) -> Vec<(&str, f64)> {
        let ratio = |row| Some((row, self.kokkos(row).ok()? / self.get("granum", row).ok()?));
        self.rows(&["granum"]).into_iter().filter_map(ratio).collect()
    }

    fn lines(&self, program: &str, row: &str) -> impl Iterator<Item = &Line> {
        self.0.iter().filter(move |line| line.program == program && line.row == row)
    }
}

impl Line {
    fn parse(text: &str) -> Result<Self> {
        let fields: Vec<_> = text.split('\t').collect();
        let ([program, row, figure] | [program, row, figure, _]) = fields[..] else {
            bail!("it is not a program, a row, a figure and perhaps a checksum");
        };
        let checksum = fields.get(3).map(|checksum| checksum.parse()).transpose()?;
        Ok(Self { program: program.into(), row: row.into(), figure: figure.parse()?, checksum })
    }
}

#[cfg(test)]
mod tests {
    use super::Results;

    #[test]
    fn a_ratio_is_of_medians_and_against_the_best_tile() {
        let text = "granum\tstencil\t9\ngranum\tstencil\t2\ngranum\tstencil\t1\n\
            kokkos\tstencil\t8\nkokkos\tstencil_best_tile\t6\nlimit\tscan\t1\n";
        assert_eq!(Results::parse(text).unwrap().ratios(), [("stencil", 3.0)]);
        assert!(Results::parse("granum\tstencil\n").is_err());
    }
}
