//! Measures the time and the memory of one phase of a case.

use std::error::Error;
use std::fs;
use std::str::FromStr;
use std::time::Instant;

use granum::Result;

/// In a ratio, a smaller amount of memory is rounded up to this many megabytes, because it is
/// mostly noise.
const LEAST_MEGABYTES: f64 = 1.0;

pub(crate) enum Probe {
    Silent,
    Printing,
}

impl Probe {
    /// Runs a phase, and prints its [`Figure`] unless the probe is silent. The time includes
    /// waiting for the work that the phase queues.
    pub(crate) fn measure<R>(&self, phase: &str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        granum::fence("before the phase")?;
        fs::write("/proc/self/clear_refs", "5").expect("Linux resets the peak of resident memory");
        let before = peak_megabytes();
        let start = Instant::now();
        let result = work()?;
        granum::fence("after the phase")?;
        if let Self::Printing = self {
            let milliseconds = start.elapsed().as_secs_f64() * 1e3;
            println!("{phase}\t{milliseconds}\t{}", (peak_megabytes() - before).max(0.0));
        }
        Ok(result)
    }
}

fn peak_megabytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").expect("Linux describes the process");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let kibibytes: f64 = peak.and_then(|peak| peak.trim().parse().ok()).expect("it has the peak");
    kibibytes * 1024.0 / 1e6
}

/// The time and the memory that one phase used.
pub(crate) struct Figure {
    pub(crate) phase: String,
    milliseconds: f64,
    /// How far the peak of resident memory rose above its size at the start of the phase.
    megabytes: f64,
}

impl Figure {
    pub(crate) fn faster(self, other: Self) -> Self {
        if other.milliseconds < self.milliseconds { other } else { self }
    }

    /// Formats both times and their ratio, followed by both amounts of memory and their ratio.
    pub(crate) fn compared_with(&self, large: &Self) -> String {
        format!(
            "{:.2}\t{:.2}\t{:.1}\t{:.1}\t{:.1}\t{:.1}",
            self.milliseconds,
            large.milliseconds,
            large.milliseconds / self.milliseconds,
            self.megabytes,
            large.megabytes,
            large.megabytes.max(LEAST_MEGABYTES) / self.megabytes.max(LEAST_MEGABYTES)
        )
    }
}

impl FromStr for Figure {
    type Err = Box<dyn Error>;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let [phase, milliseconds, megabytes] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("{line:?} is not a figure").into());
        };
        Ok(Self {
            phase: phase.to_owned(),
            milliseconds: milliseconds.parse()?,
            megabytes: megabytes.parse()?,
        })
    }
}
