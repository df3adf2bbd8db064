//! Catches the panic of a native body, with the user's line and the item.
//!
//! All of it is done as the panic starts or unwinds, so a loop that has none pays nothing.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use granum_ir::__private::{is_library_file, note_line, take_line};
use granum_ir::SourceLine;

use crate::error::Result;
use crate::lifecycle::in_parallel;

thread_local! {
    /// The position of the item that has panicked on this thread.
    static POSITION: Cell<Option<[usize; 6]>> = const { Cell::new(None) };
}

/// A panic, and where it came from.
pub(crate) struct Unwound {
    pub(crate) payload: Box<dyn Any + Send>,
    pub(crate) line: SourceLine,
    /// None if no item was running.
    pub(crate) position: Option<[usize; 6]>,
}

/// Runs `work`, and catches its panic.
pub(crate) fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Unwound> {
    // A `#[device]` function may have panicked outside any kernel.
    take_line();
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Unwound {
        payload,
        line: take_line(),
        position: POSITION.take(),
    })
}

/// Notes the item that a panic leaves. It takes scalars, so that the loop keeps its own in registers.
#[cold]
#[inline(never)]
pub(crate) fn note_position(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) {
    POSITION.set(Some([a, b, c, d, e, f]));
}

/// Whether a panic hook of Granum's exists.
static HAS_HOOK: AtomicBool = AtomicBool::new(false);

/// Lives in that hook, and notices when the program replaces it.
struct InHook;

impl Drop for InHook {
    fn drop(&mut self) {
        HAS_HOOK.store(false, Relaxed);
    }
}

/// Puts a hook before the program's own, which notes the lines of panics in kernels. Only a hook
/// is told the line of what Rust itself checks, such as a division.
#[inline]
pub(crate) fn watch_panics() {
    #[cold]
    fn add_hook() {
        // A thread that is panicking may not change the hook.
        if thread::panicking() || HAS_HOOK.swap(true, Relaxed) {
            return;
        }
        let in_hook = InHook;
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let _kept = &in_hook;
            let location = panic.location().filter(|location| !is_library_file(location.file()));
            if let Some(location) = location.filter(|_| in_parallel()) {
                note_line(SourceLine::new(lasting(location.file()), location.line()));
            }
            earlier(panic);
        }));
    }

    if cfg!(panic = "unwind") && !HAS_HOOK.load(Relaxed) {
        add_hook();
    }
}

/// The name of a file, which a hook only borrows. Each is kept once.
fn lasting(file: &str) -> &'static str {
    static FILES: parking_lot::Mutex<Vec<&str>> = parking_lot::Mutex::new(Vec::new());

    let mut files = FILES.lock();
    let known = files.iter().copied().find(|known| *known == file);
    known.unwrap_or_else(|| *files.push_mut(file.to_owned().leak()))
}
