//! Lets a tool that measures time wait for the devices, which belong to a higher layer.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_PROFILING: AtomicBool = AtomicBool::new(false);
/// The function that waits for queues. It is unset until a device is opened.
static WAIT: OnceLock<fn(Queues)> = OnceLock::new();

/// Which queues to wait for before an event is delivered.
#[derive(Clone, Copy)]
pub(crate) enum Queues {
    /// Every queue, for a tool that [needs fences](super::Tool::needs_fences).
    All,
    /// The queues without timestamps, whose work a profile must time by the host's clock.
    Untimed,
}

/// Returns whether `GRANUM_PROFILE` has started a profile. This is decided before any queue is
/// made.
pub(crate) fn is_profiling() -> bool {
    IS_PROFILING.load(Relaxed)
}

/// Notes that a profile has started.
pub(crate) fn set_profiling() {
    IS_PROFILING.store(true, Relaxed);
}

/// Installs the function that waits for queues. The registry does so before it opens a device.
pub(crate) fn set_wait(wait: fn(Queues)) {
    WAIT.get_or_init(|| wait);
}

/// Waits for queues without sending an event. Any failure is left for the program's own next wait
/// to report.
pub(crate) fn wait_quietly(queues: Queues) {
    if let Some(wait) = WAIT.get() {
        wait(queues);
    }
}
