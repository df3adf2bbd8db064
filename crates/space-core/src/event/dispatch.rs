//! The attached tools, and the delivery of events to them.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::ReentrantMutex;

use super::kinds::{Activity, Event, Place};
use super::timing::{Queues, is_profiling, wait_quietly};
use crate::error::{Operation, Result};
use crate::lifecycle;
use crate::lifecycle::Inside;

/// Receives [`Event`]s once it is [attached](attach). A closure that takes an `&Event` is a tool.
///
/// Events arrive one at a time, each on the thread that caused it. A launch, copy, allocation or
/// fence from inside the hook [`event`](Self::event) is an error. A panic ends only that call of
/// the hook.
///
/// ```standalone_crate
/// # use space_core::*;
/// use std::sync::mpsc;
/// use tools::Event;
///
/// let (sender, labels) = mpsc::channel();
/// let attachment = tools::attach(move |event: &Event<'_>| {
///     if let Event::Begin { label, .. } = event {
///         sender.send(label.to_string()).unwrap();
///     }
/// });
/// Serial::new()?.parallel_for("check", 0..4, kernel!(|i| assert!(i < 4)))?;
/// drop(attachment);
/// assert_eq!(Vec::from_iter(labels), ["check"]);
/// # Ok::<(), Error>(())
/// ```
pub trait Tool: Send + Sync + 'static {
    /// Handles one event.
    fn event(&self, event: &Event<'_>);

    /// Returns whether Granum should wait for all queued work before it reports the beginning or
    /// the end of a kernel, a copy or a region. A tool that measures their time needs this. The
    /// waits cause no events. Granum calls this method once, when the tool is attached.
    fn needs_fences(&self) -> bool {
        false
    }
}

impl<F: Fn(&Event<'_>) + Send + Sync + 'static> Tool for F {
    fn event(&self, event: &Event<'_>) {
        self(event);
    }
}

/// Whether any tool is attached.
static ANY: AtomicBool = AtomicBool::new(false);
/// Whether any attached tool needs fences.
static FENCES: AtomicBool = AtomicBool::new(false);
/// The attached tools, which stay locked during a delivery. The lock is reentrant, because a hook
/// that drops a View causes another delivery on the same thread.
static TOOLS: ReentrantMutex<RefCell<Vec<Attached>>> =
    ReentrantMutex::new(RefCell::new(Vec::new()));

#[derive(Clone)]
struct Attached {
    id: u64,
    tool: Arc<dyn Tool>,
    needs_fences: bool,
}

/// Keeps a tool attached until it is dropped.
#[derive(Debug)]
#[must_use = "the tool is detached when this is dropped"]
pub struct Attachment(u64);

/// Sends every event of the process to `tool`, until the result is dropped.
pub fn attach(tool: impl Tool) -> Attachment {
    let attached =
        Attached { id: new_id(), needs_fences: tool.needs_fences(), tool: Arc::new(tool) };
    let id = attached.id;
    change(|tools| tools.push(attached));
    Attachment(id)
}

impl Drop for Attachment {
    fn drop(&mut self) {
        drop(change(|tools| {
            tools.extract_if(.., |attached| attached.id == self.0).collect::<Vec<_>>()
        }));
    }
}

/// Edits the list of tools, and updates the flags that summarise it.
fn change<R>(edit: impl FnOnce(&mut Vec<Attached>) -> R) -> R {
    let tools = TOOLS.lock();
    let mut tools = tools.borrow_mut();
    let result = edit(&mut tools);
    ANY.store(!tools.is_empty(), Relaxed);
    FENCES.store(tools.iter().any(|attached| attached.needs_fences), Relaxed);
    result
}

pub(crate) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Sends an event to the tools. The closure that makes the event is called only if a tool is
/// attached.
#[doc(hidden)]
#[inline]
pub fn emit<'a>(event: impl FnOnce() -> Event<'a>) {
    if ANY.load(Relaxed) {
        deliver(&event());
    }
}

#[cold]
fn deliver(event: &Event<'_>) {
    let timed = match event {
        Event::Begin { activity, .. } | Event::End { activity, .. } => *activity != Activity::Fence,
        Event::PushRegion { .. } | Event::PopRegion => true,
        other => matches!(other, Event::BeginDeepCopy { .. } | Event::EndDeepCopy),
    };
    if timed && FENCES.load(Relaxed) {
        wait_quietly(Queues::All);
    } else if timed && is_profiling() {
        wait_quietly(Queues::Untimed);
    }
    let tools = TOOLS.lock();
    let snapshot = tools.borrow().clone();
    let _inside = Inside::Tool.enter();
    for attached in &snapshot {
        lifecycle::contain(|| attached.tool.event(event));
    }
}

/// Runs a kernel's launch or a fence between its `Begin` and `End` events.
#[inline]
pub(crate) fn span<R>(
    activity: Activity,
    label: &str,
    place: impl FnOnce() -> Option<Place>,
    work: impl FnOnce() -> Result<R>,
) -> Result<R> {
    struct End(Activity, u64);

    impl Drop for End {
        fn drop(&mut self) {
            deliver(&Event::End { activity: self.0, id: self.1 });
        }
    }

    let mut _end = None;
    if ANY.load(Relaxed) {
        lifecycle::admit(Operation(
            if activity == Activity::Fence { "fence" } else { "kernel" },
            label,
        ))?;
        let id = new_id();
        deliver(&Event::Begin { activity, label, place: place(), id });
        _end = Some(End(activity, id));
    }
    work()
}

/// Sends [`Event::Finalize`] to the tools, and detaches them.
pub(crate) fn detach_all() {
    let _one_thread = TOOLS.lock();
    emit(|| Event::Finalize);
    drop(change(std::mem::take));
}
