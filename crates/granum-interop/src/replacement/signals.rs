//! On Unix, deletes temporary files when a signal ends the program.
//!
//! While any temporary file exists, a handler replaces the default action of each signal in
//! [`FATAL`]. The handler deletes the files and then triggers the default action, so the program
//! ends as it would have without the handler. Signals that the program handles or ignores itself
//! are not touched.

use std::cell::UnsafeCell;
use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};
use std::{io, mem, process, ptr, thread};

use tempfile::NamedTempFile;

/// The signals by which terminals, batch systems and resource limits end a program.
const FATAL: [c_int; 9] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGALRM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGXCPU,
    libc::SIGXFSZ,
];

/// The absolute paths of the temporary files. They are protected by a spin lock, because a signal
/// handler can safely try to take such a lock.
struct Files {
    is_in_use: AtomicBool,
    paths: UnsafeCell<Vec<CString>>,
}

// SAFETY: sharing `Files` needs exclusive access to `paths`. A thread accesses `paths` only after
// it has swapped `is_in_use` from false to true, and before it resets the flag. Those operations
// are sequentially consistent, so they also order the accesses.
unsafe impl Sync for Files {}

static FILES: Files =
    Files { is_in_use: AtomicBool::new(false), paths: UnsafeCell::new(Vec::new()) };
/// The signal that was received, or 0. If the list of files was locked when the signal arrived, the
/// lock's holder ends the program when it unlocks.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// The ID of the process that created the files. A forked child inherits the list and the handler,
/// but must not delete its parent's files.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Ensures that a fatal signal deletes one temporary file, until the guard is dropped.
#[derive(Debug)]
pub(super) struct Guard(CString);

impl Guard {
    /// Calls `create`, and guards the new file from the moment it exists.
    pub(super) fn of(
        create: impl FnOnce() -> io::Result<NamedTempFile>,
    ) -> io::Result<(NamedTempFile, Self)> {
        edit(|files| {
            let file = create()?;
            let path = CString::new(file.path().as_os_str().as_bytes())?;
            files.push(path.clone());
            Ok((file, Self(path)))
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        edit(|files| files.retain(|path| *path != self.0));
    }
}

/// Changes the list of files, and installs or removes the handlers as needed. A signal that arrives
/// meanwhile takes effect after the change.
fn edit<R>(change: impl FnOnce(&mut Vec<CString>) -> R) -> R {
    while FILES.is_in_use.swap(true, SeqCst) {
        thread::yield_now();
    }
    // SAFETY: the reference must be exclusive. This thread has just taken the lock, and its last
    // use of the reference is before it unlocks. A signal handler that interrupts it finds the lock
    // taken, and does not access the list.
    let paths = unsafe { &mut *FILES.paths.get() };
    if OWNER.swap(process::id(), SeqCst) != process::id() {
        paths.clear();
    }
    // Process 1, such as the first process of a container, ignores a signal whose action is the
    // default. It gets no handler, because the handler would delete files and fail to end it.
    if paths.is_empty() && process::id() != 1 {
        replace_actions(libc::SIG_DFL, handler());
    }
    let result = change(paths);
    if paths.is_empty() {
        replace_actions(handler(), libc::SIG_DFL);
    }
    FILES.is_in_use.store(false, SeqCst);
    end_if_signalled();
    result
}

fn handler() -> libc::sighandler_t {
    extern "C" fn handle(signal: c_int) {
        // The program may have installed its own handler since, which chains to this one. The
        // program then decides what the signal does.
        if ![handler(), libc::SIG_DFL].contains(&action(signal)) {
            return;
        }
        if OWNER.load(SeqCst) != process::id() {
            return end(signal);
        }
        RECEIVED.store(signal, SeqCst);
        end_if_signalled();
    }

    static HANDLE: extern "C" fn(c_int) = handle;
    HANDLE as libc::sighandler_t
}

/// Deletes the files and ends the program, if a signal was received and the list is not locked.
fn end_if_signalled() {
    let signal = RECEIVED.load(SeqCst);
    if signal == 0 || FILES.is_in_use.swap(true, SeqCst) {
        return;
    }
    // SAFETY: nothing may change the list during this loop. This thread has just taken the lock. It
    // never unlocks, which also prevents the creation of further files.
    for path in unsafe { &*FILES.paths.get() } {
        // SAFETY: `unlink` needs a valid NUL-terminated path, which a `CString` provides. It is
        // async-signal-safe, so a signal handler may call it.
        unsafe { libc::unlink(path.as_ptr()) };
    }
    end(signal);
}

/// Restores the signal's default action and sends the signal again. The action happens at the
/// latest when the current handler returns.
fn end(signal: c_int) {
    // SAFETY: `SIG_DFL` is a valid action that runs no code of the program, and no call here takes
    // a pointer. All three functions are async-signal-safe, so a signal handler may call them.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::kill(libc::getpid(), signal);
    }
}

/// Sets the action `new` for each fatal signal whose current action is `old`.
fn replace_actions(old: libc::sighandler_t, new: libc::sighandler_t) {
    for signal in FATAL.into_iter().filter(|signal| action(*signal) == old) {
        // SAFETY: `signal` needs a valid action that is async-signal-safe. `new` is either the
        // default action or this module's handler, which neither allocates nor waits for a lock.
        unsafe { libc::signal(signal, new) };
    }
}

/// Returns the current action of a signal.
fn action(signal: c_int) -> libc::sighandler_t {
    // SAFETY: `sigaction` is a C struct for which all zeros is a valid value. With a null pointer
    // as the new action, the call changes nothing and only writes to this local variable.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}
