//! Writes a timeline in the Trace Event Format, which Perfetto opens. The file is written as the
//! program runs. The format allows the closing bracket to be missing, as it is after a crash.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::time::Duration;
use std::{fmt, process};

use json_escape::escape_str;

use super::{DeviceWork, Kind, Span, Ticket, VARIABLE};
use crate::error::{Error, Result, RuntimeError};
use crate::event::Place;
use crate::lifecycle;

/// The number of the first instance's track. The tracks of host threads are numbered from 1.
const FIRST_INSTANCE_TRACK: usize = 1_000_000_000;

pub(super) struct Trace {
    path: String,
    /// The file, or the first failure, after which nothing more is written.
    file: io::Result<BufWriter<File>>,
    separator: &'static str,
    /// The instances that have a track, in the order of their tracks.
    instances: Vec<Place>,
}

impl Trace {
    /// Creates the file. `%p` in its name is replaced by the id of the process.
    pub(super) fn create(name: &str) -> Result<Self> {
        let path = name.replace("%p", &process::id().to_string());
        let file = File::create(&path).map_err(|error| Error::Runtime {
            operation: format!("creating {path:?}"),
            cause: RuntimeError::new(error),
            location: VARIABLE.to_owned(),
        })?;
        let mut trace =
            Self { path, file: Ok(BufWriter::new(file)), separator: "[", instances: Vec::new() };
        trace.write("process_name", format_args!(r#""ph":"M","args":{{"name":"Granum"}}"#));
        Ok(trace)
    }

    pub(super) fn span(&mut self, span: &Span, thread: usize, elapsed: Duration) {
        let Span { label, place, bytes, .. } = span;
        let (category, name) = match span.kind {
            Kind::Kernel if span.is_timed_by_device => ("call", format!("launch {label}")),
            Kind::Transfer if span.is_timed_by_device => {
                ("call", format!("request a copy into {label}"))
            }
            Kind::Kernel => ("kernel", label.clone()),
            Kind::Region => ("region", label.clone()),
            Kind::Transfer => ("transfer", format!("copy into {label}")),
            Kind::Fence => ("fence", format!("fence {label}")),
            Kind::Compilation => ("compilation", format!("compile {label}")),
        };
        let details = format_args!(r#""where":"{}","bytes":{bytes}"#, escape_str(place));
        self.slice(&name, category, thread, span.start..span.start + elapsed, details);
    }

    pub(super) fn device_work(&mut self, ticket: &Ticket, start: Duration, length: Duration) {
        let label = ticket.label.as_deref();
        let into = || label.unwrap_or("new memory");
        let (category, name) = match ticket.work {
            DeviceWork::Kernel(_) => ("kernel", label.unwrap_or_default().to_owned()),
            DeviceWork::Replay => ("graph", label.unwrap_or_default().to_owned()),
            DeviceWork::Copy(_) => ("transfer", format!("copy into {}", into())),
            DeviceWork::Zero(_) => ("transfer", format!("zero {}", into())),
        };
        let mut details = format!(r#""where":"{}""#, escape_str(ticket.place.space));
        match ticket.work {
            DeviceWork::Kernel(facts) => {
                details += &format!(r#","schedule":"{}""#, escape_str(facts.schedule));
                details.extend(facts.bytes.map(|bytes| format!(r#","bytes":{bytes}"#)));
            }
            DeviceWork::Copy(bytes) | DeviceWork::Zero(bytes) => {
                details += &format!(r#","bytes":{bytes}"#);
            }
            DeviceWork::Replay => {}
        }
        let track = self.track(ticket.place);
        self.slice(&name, category, track, start..start + length, format_args!("{details}"));
    }

    pub(super) fn mark(&mut self, name: &str, thread: usize, now: Duration) {
        self.write(name, format_args!(r#""ph":"i","tid":{thread},"ts":{}"#, microseconds(now)));
    }

    pub(super) fn memory(&mut self, space: &str, bytes: usize, now: Duration) {
        let time = microseconds(now);
        self.write(space, format_args!(r#""ph":"C","ts":{time},"args":{{"bytes":{bytes}}}"#));
    }

    pub(super) fn close(self) {
        let closed = self.file.and_then(|mut file| file.write_all(b"]\n").and(file.flush()));
        if let Err(error) = closed {
            lifecycle::report(format_args!("the trace {:?} is incomplete: {error}", self.path));
        }
    }

    /// Returns the number of an instance's track, and writes the track's name on first use.
    fn track(&mut self, place: Place) -> usize {
        let known = self.instances.iter().position(|known| *known == place);
        let track = FIRST_INSTANCE_TRACK + known.unwrap_or(self.instances.len());
        if known.is_none() {
            self.instances.push(place);
            let Place { space, device, instance, .. } = place;
            let name = format_args!("{}, device {device}, instance {instance}", escape_str(space));
            let fields = format_args!(r#""ph":"M","tid":{track},"args":{{"name":"{name}"}}"#);
            self.write("thread_name", fields);
        }
        track
    }

    fn slice(
        &mut self,
        name: &str,
        category: &str,
        track: usize,
        time: Range<Duration>,
        details: fmt::Arguments<'_>,
    ) {
        let start = microseconds(time.start);
        let length = microseconds(time.end - time.start);
        let time = format_args!(r#""tid":{track},"ts":{start},"dur":{length}"#);
        self.write(
            name,
            format_args!(r#""ph":"X","cat":"{category}",{time},"args":{{{details}}}"#),
        );
    }

    fn write(&mut self, name: &str, fields: fmt::Arguments<'_>) {
        let name = escape_str(name);
        let process = process::id();
        let separator = std::mem::replace(&mut self.separator, ",");
        if let Ok(file) = &mut self.file
            && let Err(error) =
                writeln!(file, r#"{separator}{{"name":"{name}","pid":{process},{fields}}}"#)
        {
            self.file = Err(error);
        }
    }
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
