//! Runs steps, continues after a step fails, and prints all their results as a table.

use std::fmt;
use std::time::Instant;

use anyhow::{Result, ensure};
use xshell::Cmd;

use crate::libtest::Outcome;

/// The results of the steps that have run so far.
#[derive(Default)]
pub(crate) struct Report {
    rows: Vec<Row>,
}

struct Row {
    name: String,
    verdict: Verdict,
    seconds: u64,
}

enum Verdict {
    Succeeded,
    Failed,
    Tested(Outcome),
    NotRun(&'static str),
}

impl Report {
    /// Runs a command as a step, which succeeds if the command's exit status is zero.
    pub(crate) fn check(&mut self, name: &str, command: Cmd<'_>) {
        self.run(name, || Ok(command.run()?));
    }

    /// Runs a function as a step, which succeeds if the function returns `Ok`.
    pub(crate) fn run(&mut self, name: &str, run: impl FnOnce() -> Result<()>) {
        self.step(name, || run().map(|()| Verdict::Succeeded));
    }

    /// Runs a command that builds tests which cannot run on this machine. If it succeeds, the table
    /// shows `reason`.
    pub(crate) fn build_only(&mut self, name: &str, reason: &'static str, command: Cmd<'_>) {
        self.step(name, || {
            command.run()?;
            Ok(Verdict::NotRun(reason))
        });
    }

    /// Runs tests as a step, which succeeds if at least one test passes and none fails.
    pub(crate) fn tests(&mut self, name: &str, run: impl FnOnce() -> Result<Outcome>) {
        self.step(name, || run().map(Verdict::Tested));
    }

    pub(crate) fn skip(&mut self, name: &str, reason: &'static str) {
        self.step(name, || Ok(Verdict::NotRun(reason)));
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.rows.extend(later.rows);
    }

    /// Prints the table, and returns an error if any step failed.
    pub(crate) fn finish(self) -> Result<()> {
        print!("\n{self}");
        let failed = self.failed();
        ensure!(failed.is_empty(), "failed: {}", failed.join("; "));
        Ok(())
    }

    fn step(&mut self, name: &str, run: impl FnOnce() -> Result<Verdict>) {
        eprintln!("\n== {name}");
        let start = Instant::now();
        let verdict = run().unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            Verdict::Failed
        });
        self.rows.push(Row { name: name.to_owned(), verdict, seconds: start.elapsed().as_secs() });
    }

    fn failed(&self) -> Vec<&str> {
        self.rows
            .iter()
            .filter(|row| row.verdict.failure().is_some())
            .map(|row| row.name.as_str())
            .collect()
    }
}

impl Verdict {
    fn failure(&self) -> Option<&'static str> {
        match self {
            Self::Failed | Self::Tested(Outcome { failed: 1.., .. }) => Some("FAILED"),
            Self::Tested(outcome) if !outcome.exited_cleanly => Some("FAILED: did not finish"),
            Self::Tested(Outcome { passed: 0, .. }) => Some("FAILED: no test ran"),
            Self::Succeeded | Self::Tested(_) | Self::NotRun(_) => None,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.len()).max();
        let width = width.unwrap_or_default();
        writeln!(formatter, "{:width$}  passed  failed  seconds  result", "")?;
        for row in &self.rows {
            let counts = match row.verdict {
                Verdict::Tested(Outcome { passed, failed, .. }) => {
                    format!("{passed:6}  {failed:6}")
                }
                _ => format!("{:>6}  {:>6}", "-", "-"),
            };
            let result = match row.verdict {
                Verdict::NotRun(reason) => reason,
                _ => row.verdict.failure().unwrap_or("ok"),
            };
            let Row { name, seconds, .. } = row;
            writeln!(formatter, "{name:width$}  {counts}  {seconds:7}  {result}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn outcome(passed: usize, failed: usize, exited_cleanly: bool) -> Result<Outcome> {
        Ok(Outcome { passed, failed, exited_cleanly })
    }

    #[test]
    fn failures_crashes_errors_and_empty_runs_all_fail() {
        let mut report = Report::default();
        report.tests("passing", || outcome(3, 0, true));
        report.tests("failing", || outcome(2, 1, false));
        report.tests("crashed", || outcome(2, 0, false));
        report.tests("empty", || outcome(0, 0, true));
        report.tests("unbuilt", || bail!("no such binary"));
        report.skip("skipped", "not run");
        assert_eq!(report.failed(), ["failing", "crashed", "empty", "unbuilt"]);
    }

    #[test]
    fn the_table_gives_counts_and_reasons() {
        let row = |name: &str, verdict| Row { name: name.to_owned(), verdict, seconds: 4 };
        let rows = vec![
            row("serial", Verdict::Tested(outcome(120, 0, true).unwrap())),
            row("threads", Verdict::Tested(outcome(0, 0, true).unwrap())),
            row("cuda", Verdict::NotRun("needs a GPU")),
        ];
        assert_eq!(
            Report { rows }.to_string().lines().collect::<Vec<_>>(),
            [
                "         passed  failed  seconds  result",
                "serial      120       0        4  ok",
                "threads       0       0        4  FAILED: no test ran",
                "cuda          -       -        4  needs a GPU",
            ]
        );
    }
}
