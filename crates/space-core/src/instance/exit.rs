//! Ends the use of the devices as the process exits, before their runtimes shut down. It prints the
//! faults that nobody has waited for, and the last lines of kernels.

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

/// How long the exit waits for kernels, and for the calls of other threads. A kernel may never end,
/// and a thread that the exit does not wait for may hold a lock.
const PATIENCE: Duration = Duration::from_secs(10);

/// The process that has the devices. A child that it has forked inherits only the handlers.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// Whether the remaining faults have been reported.
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Has the exit of the process report what is left in the queues, before it shuts down what the
/// runtimes have started so far.
///
/// Handlers run in reverse order, so call it again after anything that may have started more of a
/// runtime, such as the first launch of a kernel. Only the handler that runs first does anything.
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

/// A runtime or a compiler that another thread is starting adds exit handlers all the while, and
/// those would run before Granum's and shut it down under that thread. Only the destructors of the
/// main thread's local variables run before all handlers, so one of those waits for such threads.
#[cfg(target_os = "linux")]
mod before_the_handlers {
    use super::{PATIENCE, gate, is_owner, shut_down, wait_until};

    struct MainThread;

    impl Drop for MainThread {
        fn drop(&mut self) {
            /// This is time enough to print the faults that are already known.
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

    /// It runs as the program is loaded, since the main thread itself may never call Granum.
    extern "C" fn on_load() {
        // SAFETY: these calls have no preconditions. Any thread may load a shared library.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) } {
            MAIN_THREAD.with(|_| ());
        }
    }

    #[used]
    #[unsafe(link_section = ".init_array")]
    static ON_LOAD: extern "C" fn() = on_load;
}

/// Closes the gate, and waits for the calls that are under way and for the queues. It does so once.
fn shut_down(patience: Duration) {
    let Some(closing) = is_owner().then(gate::close).flatten() else { return };
    let finish = move || {
        print_known_faults(&timelines());
        wait_until(Duration::MAX, || closing.are_others_out());
        let _pass = closing.pass();
        report_remaining_faults();
        // Another thread may have queued work since `finalize` made that report.
        for timeline in timelines().iter().filter(|timeline| timeline.queue.may_report()) {
            drop(timeline.latest().reach());
        }
    };
    // The exiting thread's thread-local variables are destroyed by now, and a runtime would use its
    // own all the same. A new thread has new ones, and can be left behind.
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

/// Says whether `is_done` came true in time.
fn wait_until(patience: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(Duration::from_micros(100));
    }
    true
}

fn print_known_faults(timelines: &[&Timeline]) {
    for error in timelines.iter().flat_map(|timeline| timeline.take_known_faults()) {
        lifecycle::report(format_args!("nothing waited for this error: {error}"));
    }
}

/// Waits for the queues that may have something to say, and prints their faults. It does so once.
pub(crate) fn report_remaining_faults() {
    if IS_REPORTED.swap(true, AcqRel) {
        return;
    }
    let timelines = timelines();
    // What is known is printed before each wait, which may not end.
    print_known_faults(&timelines);
    for timeline in timelines.iter().filter(|timeline| timeline.queue.may_report()) {
        let mark = timeline.latest();
        if let Err(cause) = mark.reach().and_then(|()| mark.with_faults(|_| ())) {
            lifecycle::report(timeline.device.failure("the last wait", cause));
        }
        print_known_faults(&[timeline]);
    }
}
