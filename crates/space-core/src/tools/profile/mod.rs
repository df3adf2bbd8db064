//! The built-in profiles, which `GRANUM_PROFILE` requests.
//!
//! This file pairs begin and end events into *spans* of time. [`device`] receives the times that
//! devices measure. [`summary`] prints totals, and [`trace`] writes a timeline.

mod device;
mod summary;
mod trace;

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use self::device::{DeviceWork, KernelFacts, Ticket, finish_timing_at_exit};
use self::summary::{RowId, Summary};
use self::trace::Trace;
use crate::error::{Error, Result};
use crate::event;
use crate::event::{Activity, Event, Memory, Tool};

const VARIABLE: &str = "GRANUM_PROFILE";

/// The profile of the process, if there is one. No other lock is taken while this one is held.
static STATE: Mutex<Option<State>> = Mutex::new(None);

/// The tool that passes events to the profile in [`STATE`].
pub(super) struct Profile(());

struct State {
    origin: Instant,
    /// For each thread, its number and its open spans, innermost last.
    threads: HashMap<ThreadId, (usize, Vec<Span>)>,
    /// The bytes in use in each memory space.
    used: BTreeMap<&'static str, usize>,
    summary: Option<Summary>,
    trace: Option<Trace>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Kernel,
    Region,
    Transfer,
    Fence,
    Compilation,
}

struct Span {
    kind: Kind,
    label: String,
    /// The execution space, the two sides of a transfer, or the regions around a region.
    place: String,
    bytes: usize,
    start: Duration,
    /// The part of the span that was spent compiling.
    compiling: Duration,
    /// The part of the span that was spent in kernels that the host timed.
    in_kernels: Duration,
    /// Whether a device reports the time of this kernel or transfer. If so, the span covers only
    /// the call that queued it.
    is_timed_by_device: bool,
    row: Option<RowId>,
}

impl Profile {
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let value = env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
        if value.is_empty() {
            return Ok(None);
        }
        let (summaries, files): (Vec<_>, Vec<_>) =
            value.split(',').partition(|part| part.eq_ignore_ascii_case("summary"));
        let trace = match files[..] {
            [] => None,
            [file] if file.to_ascii_lowercase().ends_with(".json") => Some(Trace::create(file)?),
            _ => {
                let expected = "summary, the name of a .json file, or both with a comma between";
                return Err(Error::Setting { name: VARIABLE.to_owned(), value, expected });
            }
        };
        *STATE.lock() = Some(State {
            origin: Instant::now(),
            threads: HashMap::new(),
            used: BTreeMap::new(),
            summary: summaries.first().map(|_| Summary::default()),
            trace,
        });
        event::set_profiling();
        Ok(Some(Self(())))
    }
}

impl Tool for Profile {
    fn event(&self, event: &Event<'_>) {
        let mut profile = STATE.lock();
        let Some(state) = &mut *profile else { return };
        let now = state.origin.elapsed();
        match *event {
            Event::Begin { activity, label, place, .. } => {
                let kind = if activity == Activity::Fence { Kind::Fence } else { Kind::Kernel };
                state.begin(kind, label, place.map_or("all", |place| place.space).to_owned(), 0);
            }
            Event::End { activity: Activity::Fence, .. } => state.end(Kind::Fence, now),
            Event::End { .. } => state.end(Kind::Kernel, now),
            Event::BeginDeepCopy { to, from, bytes } => {
                let source = if from.label == "Scalar" { "fill" } else { from.space };
                state.begin(Kind::Transfer, to.label, format!("{source} to {}", to.space), bytes);
            }
            Event::EndDeepCopy => state.end(Kind::Transfer, now),
            Event::PushRegion { name } => {
                let regions = state.thread().1.iter().filter(|span| span.kind == Kind::Region);
                let outer = regions.map(|span| &*span.label).collect::<Vec<_>>().join(" / ");
                state.begin(Kind::Region, name, outer, 0);
            }
            Event::PopRegion => state.end(Kind::Region, now),
            Event::Compile { label, elapsed } => {
                state.thread().1.iter_mut().for_each(|span| span.compiling += elapsed);
                state.begin(Kind::Compilation, label, String::new(), 0).start =
                    now.saturating_sub(elapsed);
                state.end(Kind::Compilation, now);
            }
            Event::Allocate { memory, bytes } => state.resize(memory, bytes, 0, now),
            Event::Deallocate { memory, bytes } => state.resize(memory, 0, bytes, now),
            Event::Mark { name } => {
                let thread = state.thread().0;
                state.trace.iter_mut().for_each(|trace| trace.mark(name, thread, now));
            }
            Event::Finalize => profile.take().into_iter().for_each(|state| state.finish(now)),
            _ => {}
        }
    }
}

impl Span {
    /// Returns the host time that the summary counts for the span, if it ends `now`.
    fn host_time(&self, now: Duration) -> Duration {
        if self.is_timed_by_device {
            return self.in_kernels;
        }
        now.saturating_sub(self.start).saturating_sub(self.compiling)
    }
}

impl State {
    fn thread(&mut self) -> &mut (usize, Vec<Span>) {
        let number = self.threads.len() + 1;
        self.threads.entry(thread::current().id()).or_insert((number, Vec::new()))
    }

    fn begin(&mut self, kind: Kind, label: &str, place: String, bytes: usize) -> &mut Span {
        let span = Span {
            row: self.summary.as_mut().map(|summary| summary.row(kind, label, &place)),
            kind,
            label: label.to_owned(),
            place,
            bytes,
            compiling: Duration::ZERO,
            in_kernels: Duration::ZERO,
            is_timed_by_device: false,
            start: self.origin.elapsed(),
        };
        self.thread().1.push_mut(span)
    }

    fn end(&mut self, kind: Kind, now: Duration) {
        let (thread, open) = self.thread();
        // A region that is dropped on another thread stays open on its own thread until the profile
        // ends.
        if let Some(position) = open.iter().rposition(|span| span.kind == kind) {
            let thread = *thread;
            let span = open.remove(position);
            if kind == Kind::Kernel {
                open.iter_mut().for_each(|outer| outer.in_kernels += span.host_time(now));
            }
            self.record(&span, thread, now);
        }
    }

    fn record(&mut self, span: &Span, thread: usize, now: Duration) {
        let elapsed = now.saturating_sub(span.start);
        if let Some((summary, row)) = self.summary.as_mut().zip(span.row) {
            summary.add_call(row, span.host_time(now), span.bytes);
        }
        self.trace.iter_mut().for_each(|trace| trace.span(span, thread, elapsed));
    }

    fn resize(&mut self, memory: Memory<'_>, more: usize, less: usize, now: Duration) {
        let used = self.used.entry(memory.space).or_default();
        *used = used.saturating_add(more).saturating_sub(less);
        self.summary.iter_mut().for_each(|summary| summary.memory(memory, *used));
        self.trace.iter_mut().for_each(|trace| trace.memory(memory.space, *used, now));
    }

    fn finish(mut self, now: Duration) {
        for (thread, open) in std::mem::take(&mut self.threads).into_values() {
            open.iter().for_each(|span| self.record(span, thread, now));
        }
        self.summary.iter().for_each(|summary| summary.print(now));
        self.trace.into_iter().for_each(Trace::close);
    }
}
