//! Shows the progress of a solve on one line of the standard error, if that stream is a terminal.

use std::time::Duration;

use granum::BackendName;
use granum_solvers::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// How often the line is redrawn, so that the spinner and the clock move during a long step.
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// The progress line, or `None` if it is hidden. Dropping this value clears the line.
pub(super) struct ProgressLine(Option<ProgressBar>);

impl ProgressLine {
    pub(super) fn new(backend: BackendName, is_wanted: bool) -> Self {
        let bar = ProgressBar::new_spinner();
        if !is_wanted || bar.is_hidden() {
            return Self(None);
        }
        let style = ProgressStyle::with_template("{spinner} {prefix}, {elapsed}: {msg}");
        let bar = bar
            .with_style(style.expect("the template is valid"))
            .with_prefix(backend.as_str())
            .with_message("setting up")
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Self(Some(bar))
    }

    pub(super) fn show(&self, Progress { iterations, relative_residual, .. }: Progress) {
        if let Some(bar) = &self.0 {
            bar.set_message(format!("iteration {iterations}, residual {relative_residual:.2e}"));
        }
    }
}
