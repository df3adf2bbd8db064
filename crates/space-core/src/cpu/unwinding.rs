//! Catches the panic of a native body, together with the user's source line and the work item.
//!
//! The line and the item are noted only as the panic starts or unwinds, so a loop that does not
//! panic pays nothing for them.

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

/// A panic that was caught, and where it came from.
pub(crate) struct Unwound {
    pub(crate) payload: Box<dyn Any + Send>,
    pub(crate) line: SourceLine,
    /// The position of the item that panicked, or `None` if no item was running.
    pub(crate) position: Option<[usize; 6]>,
}

/// Runs `work`, and catches its panic.
pub(crate) fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Unwound> {
    // Discard any line left by a `#[device]` function that panicked outside a kernel.
    take_line();
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Unwound {
        payload,
        line: take_line(),
        position: POSITION.take(),
    })
}

/// Notes the position of the item that is unwinding. The parameters are separate scalars, so that
/// the loop can keep its indices in registers.
#[cold]
#[inline(never)]
pub(crate) fn note_position(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) {
    POSITION.set(Some([a, b, c, d, e, f]));
}

/// Whether Granum's panic hook is installed.
static HAS_HOOK: AtomicBool = AtomicBool::new(false);

/// A value that the panic hook owns. It is dropped if the program replaces the hook, and the next
/// launch then installs a new one.
struct InHook;

impl Drop for InHook {
    fn drop(&mut self) {
        HAS_HOOK.store(false, Relaxed);
    }
}

/// Installs a panic hook that notes the source line of a panic in a kernel, and then calls the
/// previous hook. Only a hook receives the line of a check that Rust itself makes, such as the
/// check for a division by zero.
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

/// Returns a `'static` copy of a file name, which a panic hook can only borrow. Each distinct name
/// is leaked once.
fn lasting(file: &str) -> &'static str {
    static FILES: parking_lot::Mutex<Vec<&str>> = parking_lot::Mutex::new(Vec::new());

    let mut files = FILES.lock();
    let known = files.iter().copied().find(|known| *known == file);
    known.unwrap_or_else(|| *files.push_mut(file.to_owned().leak()))
}
