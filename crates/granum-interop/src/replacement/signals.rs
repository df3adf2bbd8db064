//! Deletes temporary files when a signal ends the program.
//!
//! While any such file exists, a handler stands in for the default action of each signal in
//! [`FATAL`]. It deletes the files and then takes that action, so the program ends as it would have.
//! A signal that the program handles or ignores is left alone.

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

/// The absolute paths of the temporary files, behind a lock that a signal handler may try to take.
struct Files {
    is_in_use: AtomicBool,
    paths: UnsafeCell<Vec<CString>>,
}

// SAFETY: only the thread that has changed `is_in_use` to true touches the paths.
unsafe impl Sync for Files {}

static FILES: Files =
    Files { is_in_use: AtomicBool::new(false), paths: UnsafeCell::new(Vec::new()) };
/// The signal that has come, or 0. If the list was in use then, its user ends the program.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// The process that has the files. A child that it has forked inherits the list and the handler.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// While it lives, a fatal signal deletes one file.
#[derive(Debug)]
pub(super) struct Guard(CString);

impl Guard {
    /// Guards the file that `create` makes, from its first moment.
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

/// Changes the list, and puts off a signal until that is done.
fn edit<R>(change: impl FnOnce(&mut Vec<CString>) -> R) -> R {
    while FILES.is_in_use.swap(true, SeqCst) {
        thread::yield_now();
    }
    // SAFETY: this thread has taken the lock.
    let paths = unsafe { &mut *FILES.paths.get() };
    if OWNER.swap(process::id(), SeqCst) != process::id() {
        paths.clear();
    }
    // The first process of a container ignores the signals that would end any other.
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
        // The program may have set a handler of its own since, which calls the one before it.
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

/// If a signal has come and the list is free, deletes the files and ends the program.
fn end_if_signalled() {
    let signal = RECEIVED.load(SeqCst);
    if signal == 0 || FILES.is_in_use.swap(true, SeqCst) {
        return;
    }
    // SAFETY: this thread has taken the lock. It keeps it, so that no further file is made.
    for path in unsafe { &*FILES.paths.get() } {
        // SAFETY: the path is a C string, and a signal handler may call `unlink`.
        unsafe { libc::unlink(path.as_ptr()) };
    }
    end(signal);
}

/// Has the signal take its default action, at the latest when its handler returns.
fn end(signal: c_int) {
    // SAFETY: the default action runs no code of the program, and a signal handler may call these.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::kill(libc::getpid(), signal);
    }
}

fn replace_actions(old: libc::sighandler_t, new: libc::sighandler_t) {
    for signal in FATAL.into_iter().filter(|signal| action(*signal) == old) {
        // SAFETY: `new` is the default action or this module's handler, which neither allocates
        // nor waits.
        unsafe { libc::signal(signal, new) };
    }
}

fn action(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}
