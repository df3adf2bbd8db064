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

/// Receives [`Event`]s, one at a time, on the thread that caused each. A closure is one.
///
/// A launch, copy, allocation or fence from inside a hook is an error. A panic ends only the hook.
pub trait Tool: Send + Sync + 'static {
    /// Takes note of an event.
    fn event(&self, event: &Event<'_>);

    /// Whether all work is waited for before a kernel, a copy or a region begins or ends, as a tool that
    /// times them needs. Those waits are no events.
    fn needs_fences(&self) -> bool {
        false
    }
}

impl<F: Fn(&Event<'_>) + Send + Sync + 'static> Tool for F {
    fn event(&self, event: &Event<'_>) {
        self(event);
    }
}

/// Whether there is any tool, and whether any needs fences.
static ANY: AtomicBool = AtomicBool::new(false);
static FENCES: AtomicBool = AtomicBool::new(false);
/// Locked during a delivery. A hook that drops a View causes another, on the same thread.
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

/// Sends every event of the process to `tool`.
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

/// Tells the tools of an event, which is made only if there are any.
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
    let (snapshot, _inside) = (tools.borrow().clone(), Inside::Tool.enter());
    for attached in &snapshot {
        lifecycle::contain(|| attached.tool.event(event));
    }
}

/// Runs a kernel or a fence between its two events.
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
