//! Ends the use of the devices as the process exits, before their runtimes shut down.
//!
//! The exit prints the kernel faults that nothing has waited for, and the lines that kernels have
//! yet to print. It uses the [`gate`] to keep other threads out of the runtimes.

use std::sync::atomic::Ordering::{AcqRel, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};
use std::{process, thread};

use super::queues::timelines;
use super::timeline::Timeline;
use crate::error::{Result, RuntimeError};
use crate::lifecycle;
use crate::lifecycle::atexit;
use crate::runtime::{Pass, gate};

/// How long the exit waits for kernels, and for other threads' calls into a runtime. The wait needs
/// a limit, because a kernel may never end, and a thread that the exit does not wait for may hold a
/// lock.
const PATIENCE: Duration = Duration::from_secs(10);

/// How long the exit sleeps between two tests of the condition that it waits for.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// The id of the process that uses the devices. A forked child inherits the exit handlers but not
/// the devices, so its handlers must do nothing.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// Whether the remaining faults have been reported.
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Registers an exit handler that reports the faults left in the queues. It runs before the
/// handlers that the runtimes have registered so far, which shut them down.
///
/// Exit handlers run in the reverse order of their registration. So call this function again after
/// anything that may have started another part of a runtime, such as the first launch of a kernel.
/// Of the handlers that it registers, only the first to run does anything.
pub fn report_faults_at_exit() {
    extern "C" fn at_exit() {
        shut_down(PATIENCE);
    }

    if !gate::is_closed() {
        OWNER.store(process::id(), SeqCst);
        atexit(at_exit);
    }
}

/// Enters the gate for a call that may start a runtime.
pub(crate) fn enter_to_start() -> Result<Pass, RuntimeError> {
    OWNER.store(process::id(), SeqCst);
    gate::enter()
}

fn is_owner() -> bool {
    OWNER.load(SeqCst) == process::id()
}

/// Delays the exit while another thread is inside a runtime.
///
/// A runtime or a compiler that another thread is starting keeps registering exit handlers. They
/// would run before Granum's, and shut the runtime down while that thread is using it. Only the
/// destructors of the main thread's thread-local variables run before all exit handlers, so such a
/// destructor does the waiting.
#[cfg(target_os = "linux")]
mod before_the_handlers {
    use super::{PATIENCE, gate, is_owner, shut_down, wait_until};

    struct MainThread;

    impl Drop for MainThread {
        fn drop(&mut self) {
            /// A wait that is long enough to print the faults that are already known.
            const LAST_CHANCE: std::time::Duration = std::time::Duration::from_millis(100);

            let pause = gate::pause();
            if is_owner() && !wait_until(PATIENCE, || pause.are_others_out()) {
                shut_down(LAST_CHANCE);
            }
            pause.end();
        }
    }

    thread_local! {
        static MAIN_THREAD: MainThread = const { MainThread };
    }

    /// Registers the destructor as the program is loaded, since the main thread may never call
    /// Granum. Any thread may load a shared library, so this tests for the main thread.
    extern "C" fn on_load() {
        // SAFETY: `gettid` and `getpid` take no arguments and have no preconditions.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
            MAIN_THREAD.with(|_| ());
        }
    }

    #[used]
    #[unsafe(link_section = ".init_array")]
    static ON_LOAD: extern "C" fn() = on_load;
}

/// Closes the gate, and waits for the calls that are under way and for the queues. Only the first
/// call does anything.
fn shut_down(patience: Duration) {
    let Some(closing) = is_owner().then(gate::close).flatten() else { return };
    let finish = move || {
        print_known_faults(&timelines());
        wait_until(Duration::MAX, || closing.are_others_out());
        let _pass = closing.pass();
        report_remaining_faults();
        // Another thread may have queued work since `finalize` reported the remaining faults.
        for timeline in timelines().iter().filter(|timeline| timeline.queue.may_report()) {
            drop(timeline.latest().reach());
        }
    };
    // The exiting thread's thread-local variables are already destroyed, but a runtime would still
    // use its own. A new thread has fresh ones, and can be abandoned if it takes too long.
    lifecycle::contain(|| {
        let Ok(finisher) = thread::Builder::new().spawn(finish) else { return };
        if wait_until(patience, || finisher.is_finished()) {
            return drop(finisher.join());
        }
        lifecycle::report(format_args!(
            "a kernel or another thread's call was still running {} seconds after the program \
             ended, so faults and printed lines may be lost: end the program with a fence",
            PATIENCE.as_secs()
        ));
    });
    closing.end();
}

/// Waits for at most `patience`, and returns whether `is_done` became true.
fn wait_until(patience: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}

fn print_known_faults(timelines: &[&Timeline]) {
    for error in timelines.iter().flat_map(|timeline| timeline.take_known_faults()) {
        lifecycle::report(format_args!("nothing waited for this error: {error}"));
    }
}

/// Waits for the queues that may have faults or lines to report, and prints their faults. Only the
/// first call does anything.
pub(crate) fn report_remaining_faults() {
    if IS_REPORTED.swap(true, AcqRel) {
        return;
    }
    let timelines = timelines();
    // The known faults are printed before each wait, because the wait may never end.
    print_known_faults(&timelines);
    for timeline in timelines.iter().filter(|timeline| timeline.queue.may_report()) {
        let mark = timeline.latest();
        if let Err(cause) = mark.reach().and_then(|()| mark.with_faults(|_| ())) {
            lifecycle::report(timeline.device.failure("the last wait", cause));
        }
        print_known_faults(&[timeline]);
    }
}
