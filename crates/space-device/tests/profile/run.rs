//! Runs a test program under a profile in a child process, and parses the profile's output.

use std::ops::Range;
use std::process::Command;
use std::{env, fs, thread};

use serde_json::Value;

const CHILD: &str = "GRANUM_TEST_CHILD";

pub(crate) struct Report {
    pub(crate) summary: String,
    events: Vec<Value>,
}

/// A slice of the timeline, in microseconds, with the name of its track if the track is named.
#[derive(Debug)]
pub(crate) struct Slice {
    pub(crate) time: Range<f64>,
    pub(crate) length: f64,
    pub(crate) track: Option<String>,
    pub(crate) details: Value,
}

/// Runs the calling test again in a child process, under a profile, and returns the report. In the
/// child, it runs `program` and returns `None`.
pub(crate) fn profile(program: fn() -> space_core::Result<()>) -> Option<Report> {
    if env::var_os(CHILD).is_some() {
        program().unwrap();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .envs([(CHILD, "1"), ("GRANUM_TUNE", "off")])
        .env("GRANUM_CACHE_DIR", folder.path())
        .env("GRANUM_PROFILE", format!("summary,{}", trace.display()))
        .output()
        .unwrap();
    let summary = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{summary}");
    Some(Report { summary, events: serde_json::from_slice(&fs::read(trace).unwrap()).unwrap() })
}

impl Report {
    /// Returns the summary from the first line that contains `name`.
    pub(crate) fn lines(&self, name: &str) -> Vec<&str> {
        let lines: Vec<_> = self.summary.lines().skip_while(|line| !line.contains(name)).collect();
        assert!(!lines.is_empty(), "no {name} in {}", self.summary);
        lines
    }

    /// Returns the milliseconds and the number of calls in a row of the summary.
    pub(crate) fn row(&self, name: &str) -> (f64, usize) {
        let numbers: Vec<_> = self.lines(name)[0].split_whitespace().collect();
        (numbers[0].parse().unwrap(), numbers[2].parse().unwrap())
    }

    pub(crate) fn slices(&self, name: &str) -> Vec<Slice> {
        let slice = |event: &Value| {
            let start = event["ts"].as_f64().unwrap();
            let length = event["dur"].as_f64().unwrap();
            let names_it =
                |other: &&Value| other["name"] == "thread_name" && other["tid"] == event["tid"];
            let track = self.events.iter().find(names_it);
            Slice {
                time: start..start + length,
                length,
                track: track.map(|track| track["args"]["name"].as_str().unwrap().to_owned()),
                details: event["args"].clone(),
            }
        };
        self.events.iter().filter(|event| event["name"] == name).map(slice).collect()
    }
}
