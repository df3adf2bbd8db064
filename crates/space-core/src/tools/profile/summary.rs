//! The summary profile: totals for each kernel, region, transfer and memory space, which are
//! printed when Granum ends.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::{KernelFacts, Kind};
use crate::event::Memory;
use crate::lifecycle;

const TABLES: [(Kind, &str); 5] = [
    (Kind::Kernel, "Kernels"),
    (Kind::Region, "Regions"),
    (Kind::Transfer, "Transfers"),
    (Kind::Fence, "Fences"),
    (Kind::Compilation, "Compiling and loading, which the rows above leave out"),
];

/// The width of a row's numeric columns. A kernel's facts are indented by it, to align with the
/// kernel's name.
const NUMBERS: usize = 44;

const ESTIMATE: &str = "Bandwidths are estimates: each element that the items can reach counts \
                        once if it is read, and once if it is written.";

#[derive(Default)]
pub(super) struct Summary {
    names: BTreeMap<(Kind, String), RowId>,
    rows: Vec<Row>,
    /// The kernels of graphs, by name.
    steps: BTreeMap<String, KernelFacts>,
    /// For each memory space, the most bytes in use, and the label of the allocation that reached
    /// that peak.
    peaks: BTreeMap<&'static str, (usize, String)>,
}

/// The position of a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowId(usize);

#[derive(Default)]
struct Row {
    calls: u64,
    host_time: Duration,
    device_time: Duration,
    /// The number of operations whose time a device failed to report.
    lost: u64,
    bytes: u64,
    /// The facts of the latest launch on a device.
    facts: Option<KernelFacts>,
}

impl Summary {
    pub(super) fn row(&mut self, kind: Kind, label: &str, place: &str) -> RowId {
        let name = match kind {
            Kind::Transfer => place.to_owned(),
            Kind::Compilation => "all kernels".to_owned(),
            _ if place.is_empty() => format!("{label:?}"),
            Kind::Region => format!("{label:?} in {place:?}"),
            Kind::Kernel | Kind::Fence => format!("{label:?} on {place}"),
        };
        *self.names.entry((kind, name)).or_insert_with(|| {
            self.rows.push(Row::default());
            RowId(self.rows.len() - 1)
        })
    }

    pub(super) fn add_call(&mut self, row: RowId, host_time: Duration, bytes: usize) {
        let row = &mut self.rows[row.0];
        row.calls += 1;
        row.host_time += host_time;
        row.bytes += bytes as u64;
    }

    /// Adds the device time of one operation, or counts the operation as lost if `time` is `None`.
    pub(super) fn add_device_time(&mut self, row: RowId, time: Option<Duration>) {
        let row = &mut self.rows[row.0];
        row.device_time += time.unwrap_or_default();
        row.lost += u64::from(time.is_none());
    }

    pub(super) fn describe(&mut self, row: RowId, facts: KernelFacts) {
        let row = &mut self.rows[row.0];
        row.bytes = row.bytes.saturating_add(facts.bytes.unwrap_or(0));
        row.facts = Some(facts);
    }

    pub(super) fn describe_step(&mut self, label: &str, space: &str, facts: KernelFacts) {
        self.steps.insert(format!("{label:?} on {space}"), facts);
    }

    pub(super) fn memory(&mut self, memory: Memory<'_>, used: usize) {
        let peak = self.peaks.entry(memory.space).or_default();
        if used > peak.0 {
            *peak = (used, memory.label.to_owned());
        }
    }

    pub(super) fn print(&self, whole: Duration) {
        let process = std::process::id();
        let mut text =
            format!("the profile of process {process}, over {:.3} s\n", whole.as_secs_f64());
        for (kind, title) in TABLES {
            text += &self.table(kind, title, whole);
            if kind == Kind::Kernel {
                text += &self.kernel_notes();
            }
        }
        if !self.peaks.is_empty() {
            text += "\nHigh-water marks\n";
        }
        for (space, (bytes, label)) in &self.peaks {
            text += &format!("{bytes:12} bytes in {space}, reached by {label:?}\n");
        }
        lifecycle::report(text.trim_end());
    }

    fn table(&self, kind: Kind, title: &str, whole: Duration) -> String {
        let names = self.names.iter().filter(|((of, _), _)| *of == kind);
        let mut rows: Vec<_> = names.map(|((_, name), row)| (name, &self.rows[row.0])).collect();
        if rows.is_empty() {
            return String::new();
        }
        rows.sort_by_key(|(_, row)| Reverse(row.time(kind)));
        let mut text = format!("\n{title}\n    total ms   share     calls     mean µs\n");
        text.extend(rows.iter().map(|(name, row)| row.lines(kind, name, whole)));
        text
    }

    fn kernel_notes(&self) -> String {
        let mut text = String::new();
        if self.rows.iter().any(|row| row.facts.is_some() && row.bandwidth().is_some()) {
            text += &format!("{ESTIMATE}\n");
        }
        if !self.steps.is_empty() {
            text += "\nKernels in graphs, whose time is their graph's\n";
        }
        text.extend(
            self.steps.iter().map(|(name, facts)| format!("    {name}: {}\n", words(facts))),
        );
        text
    }
}

impl Row {
    /// Returns the row's total time. A region counts only the host's time, since the devices may
    /// work concurrently with it.
    fn time(&self, kind: Kind) -> Duration {
        if kind == Kind::Region { self.host_time } else { self.host_time + self.device_time }
    }

    /// Returns the bandwidth in bytes per second, unless the bytes or some of the time are unknown.
    fn bandwidth(&self) -> Option<f64> {
        let seconds = (self.host_time + self.device_time).as_secs_f64();
        let has_bytes = self.facts.is_none_or(|facts| facts.bytes.is_some());
        (has_bytes && self.lost == 0 && seconds > 0.0).then(|| self.bytes as f64 / seconds)
    }

    fn lines(&self, kind: Kind, name: &str, whole: Duration) -> String {
        let Self { calls, bytes, lost, .. } = *self;
        let total = 1e3 * self.time(kind).as_secs_f64();
        let share = 100.0 * self.time(kind).div_duration_f64(whole);
        let mean = 1e3 * total / calls as f64;
        let mut text = format!("{total:12.3} {share:6.1}% {calls:9} {mean:11.1}  {name}");
        if kind == Kind::Transfer {
            text += &format!(": {bytes} bytes");
            text.extend(self.bandwidth().map(|bandwidth| format!(", {:.2} GB/s", bandwidth / 1e9)));
        }
        if kind == Kind::Region && !self.device_time.is_zero() {
            let milliseconds = 1e3 * self.device_time.as_secs_f64();
            text += &format!(": it queued {milliseconds:.3} ms of work on devices");
        }
        if lost > 0 {
            text += &format!(" (the device gave no time for {lost} of its operations)");
        }
        if let Some(facts) = &self.facts {
            text += &format!("\n{:NUMBERS$}  {}", "", words(facts));
            if let Some(bandwidth) = self.bandwidth() {
                let each = bytes / calls.max(1);
                text +=
                    &format!("\n{:NUMBERS$}  {each} bytes a call, {:.2} GB/s", "", bandwidth / 1e9);
                text.extend(facts.peak_bandwidth.map(|peak| {
                    format!(
                        ", {:.0}% of the peak of {:.0} GB/s",
                        100.0 * bandwidth / peak,
                        peak / 1e9
                    )
                }));
            }
        }
        text + "\n"
    }
}

/// Describes a kernel's schedule, its use of registers and local memory, and its remaining checks.
fn words(facts: &KernelFacts) -> String {
    let mut text = facts.schedule.to_owned();
    text.extend(facts.registers.map(|registers| format!("; {registers} registers")));
    text.extend(facts.local_bytes.map(|bytes| format!(", {bytes} bytes spilled or local")));
    match facts.checks {
        0 => text + "; no checks remain",
        1 => text + "; 1 check remains",
        checks => format!("{text}; {checks} checks remain"),
    }
}
