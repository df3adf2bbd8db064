//! Runs each check, prints its result at once, and keeps the results for the JSON report.

use std::env::consts::{ARCH, OS};
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use anyhow::{Result, anyhow};
use granum::{BackendName, DeviceInfo};
use serde_json::{Map, Value, json};

use super::settings;
use crate::info;

/// The width of the column that holds the names of the checks.
const NAME_WIDTH: usize = 28;
/// The text report shows at most this many lines of a failure, because a compiler's log may have
/// thousands.
const MOST_LINES: usize = 24;
const BUILD: &str = if cfg!(debug_assertions) { "debug" } else { "release" };

pub(super) struct Report<'a> {
    /// Prints a piece of the text report.
    show: &'a mut dyn FnMut(&str) -> Result<()>,
    settings: Vec<(String, String)>,
    sections: Vec<Section>,
}

/// The results of one backend.
struct Section {
    backend: BackendName,
    device: Value,
    rows: Vec<Row>,
}

struct Row {
    name: &'static str,
    failure: Option<String>,
    seconds: f64,
}

impl<'a> Report<'a> {
    /// Starts a report, and prints its header.
    pub(super) fn start(show: &'a mut dyn FnMut(&str) -> Result<()>) -> Result<Self> {
        let settings = settings::listed();
        show(&format!("granum {}, {BUILD} build, on {OS} {ARCH}\n", info::VERSION))?;
        for (name, value) in &settings {
            show(&format!("{name}={value}\n"))?;
        }
        Ok(Self { show, settings, sections: Vec::new() })
    }

    pub(super) fn begin_backend(&mut self, backend: BackendName) -> Result<()> {
        self.sections.push(Section { backend, device: Value::Null, rows: Vec::new() });
        (self.show)(&format!("\n{backend}\n"))
    }

    pub(super) fn describe_device(&mut self, index: usize, device: &DeviceInfo) -> Result<()> {
        let described = &mut self.section().device;
        *described = info::device_json(device);
        described["index"] = index.into();
        described["lanes"] = device.lanes.into();
        (self.show)(&format!("{}, lanes {}\n", info::device_line((index, device)), device.lanes))
    }

    /// Runs a check, and records an error or a panic as its failure. The name is printed before the
    /// check starts, and the result after it ends. This method itself fails only if it cannot
    /// print.
    pub(super) fn run(
        &mut self,
        name: &'static str,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        (self.show)(&format!("  {name:NAME_WIDTH$}"))?;
        let started = Instant::now();
        let outcome = panic::catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
            Err(anyhow!("it panicked: {}", text.unwrap_or("no message")))
        });
        let seconds = started.elapsed().as_secs_f64();
        let failure = outcome.err().map(|error| settings::without_home(format!("{error:#}")));

        let verdict = if failure.is_some() { "FAILED" } else { "ok" };
        let mut text = format!("{verdict:6} {seconds:6.2} s\n");
        let mut lines = failure.iter().flat_map(|failure| failure.lines());
        text.extend(lines.by_ref().take(MOST_LINES).map(|line| format!("      {line}\n")));
        if let more @ 1.. = lines.count() {
            text += &format!("      and {more} more lines, which `--json` has\n");
        }
        self.section().rows.push(Row { name, failure, seconds });
        (self.show)(&text)
    }

    /// Prints the totals, and a hint for each backend on which exactly the `f64` checks failed.
    pub(super) fn conclude(&mut self) -> Result<()> {
        let (passed, failed) = self.counts();
        let mut text = format!("\nchecks passed: {passed}, failed: {failed}\n");
        for Section { backend, rows, .. } in &self.sections {
            let uses_f64 = |row: &Row| row.name.starts_with("f64");
            if rows.iter().any(uses_f64)
                && rows.iter().all(|row| row.failure.is_some() == uses_f64(row))
            {
                text += &format!(
                    "On {backend}, exactly the checks of f64 failed, as they do on a device without f64.\n"
                );
            }
        }
        (self.show)(&text)
    }

    pub(super) fn has_failures(&self) -> bool {
        self.counts().1 > 0
    }

    pub(super) fn as_json(&self) -> Value {
        let row = |Row { name, failure, seconds }: &Row| {
            json!({
                "name": name,
                "passed": failure.is_none(),
                "failure": failure,
                "seconds": seconds,
            })
        };
        let section = |Section { backend, device, rows }: &Section| {
            let checks: Vec<_> = rows.iter().map(row).collect();
            json!({ "name": backend.as_str(), "device": device, "checks": checks })
        };
        let settings = self.settings.iter().cloned().map(|(name, value)| (name, value.into()));
        let (passed, failed) = self.counts();
        json!({
            "version": info::VERSION,
            "build": BUILD,
            "os": OS,
            "architecture": ARCH,
            "settings": settings.collect::<Map<_, _>>(),
            "backends": self.sections.iter().map(section).collect::<Vec<_>>(),
            "passed": passed,
            "failed": failed,
        })
    }

    /// Returns the numbers of passed and of failed checks.
    fn counts(&self) -> (usize, usize) {
        let rows = || self.sections.iter().flat_map(|section| &section.rows);
        let failed = rows().filter(|row| row.failure.is_some()).count();
        (rows().count() - failed, failed)
    }

    fn section(&mut self) -> &mut Section {
        self.sections.last_mut().expect("a backend has begun")
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use granum::prelude::*;

    use super::super::compare;
    use super::{BackendName, Report, Result};

    /// A check that fails, because its kernel computes one element wrongly.
    fn wrong() -> Result<()> {
        let exec = Serial::new()?;
        let mut x = exec.new_view::<usize, 1>("x", 9)?;
        exec.parallel_for("x", 0..9, kernel!(|i| x[i] = if i == 7 { 0 } else { i * i }))?;
        compare::elements("squares", &x.to_vec()?, |i| i * i)
    }

    #[test]
    fn a_wrong_result_and_a_panic_are_failures_and_later_checks_still_run() -> Result<()> {
        let shown = RefCell::new(String::new());
        let mut show = |text: &str| {
            shown.borrow_mut().push_str(text);
            Ok(())
        };
        let mut report = Report::start(&mut show)?;
        report.begin_backend(BackendName::Serial)?;
        report.run("wrong", wrong)?;
        report.run("panics", || panic!("on purpose"))?;
        report.run("named first", || {
            anyhow::ensure!(shown.borrow().trim_end().ends_with("named first"));
            Ok(())
        })?;
        report.conclude()?;

        let difference = "squares: 1 of 9 elements differ; at 7 is 0, not 49";
        let json = report.as_json();
        let checks = &json["backends"][0]["checks"];
        assert_eq!(checks[0]["failure"], difference);
        assert_eq!(checks[1]["failure"], "it panicked: on purpose");
        assert_eq!(checks[2]["passed"], true);
        assert!(report.has_failures());
        let shown = shown.borrow();
        assert!(shown.contains(difference) && shown.matches("FAILED").count() == 2, "{shown}");
        assert!(shown.ends_with("checks passed: 1, failed: 2\n"), "{shown}");
        Ok(())
    }
}
