//! Ends a solve with a message and status 2 when the host's memory runs out.
//!
//! Rust aborts when most of its allocations fail, as they do under `ulimit -v`. Under the limit of a
//! control group none fails, and Linux kills the program. So this allocator counts what it hands out.

#![allow(unsafe_code, reason = "a global allocator needs it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::HumanBytes;

use crate::{REFUSED, console};

/// What the count leaves out, and the kernel does not: code, stacks and the allocator's free lists.
const RESERVE: u64 = 16 << 20;
/// Page tables take one part in 512 of the memory. This many parts leave some room beyond that.
const PARTS: u64 = 128;

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;
static BUDGET: OnceLock<Budget> = OnceLock::new();

/// Counts all allocations from now on, against `capacity` if that is known. A message starts with
/// `subject`.
pub(super) fn watch(subject: String, capacity: Option<u64>) {
    let usable = |bytes: u64| (bytes - bytes / PARTS).saturating_sub(RESERVE);
    let limit = capacity.and_then(|bytes| usable(bytes).try_into().ok()).unwrap_or(isize::MAX);
    BUDGET.get_or_init(|| Budget { subject, limit, held: AtomicIsize::new(0) });
}

struct Budget {
    subject: String,
    limit: isize,
    /// It is negative if more was freed than allocated since the count began.
    held: AtomicIsize,
}

impl Budget {
    /// Calls `allocate` if `growth` more bytes fit. If not, or if it fails, gives the bytes held.
    fn spend(&self, growth: isize, allocate: impl FnOnce() -> *mut u8) -> Result<*mut u8, isize> {
        let held = self.held.fetch_add(growth, Relaxed);
        let fits = growth <= 0 || held.saturating_add(growth) <= self.limit;
        fits.then(allocate).filter(|block| !block.is_null()).ok_or(held)
    }

    /// It must not allocate, so it runs no destructor and no exit handler.
    fn refuse(&self, held: isize, growth: isize) -> ! {
        let [held, growth] = [held, growth].map(|bytes| HumanBytes(bytes.max(0) as u64));
        console::note(format_args!(
            "error: {}: the problem is too large for the memory that this program may use: it holds \
             {held} and cannot get {growth} more",
            self.subject
        ));
        // SAFETY: it has no precondition.
        unsafe { libc::_exit(REFUSED.into()) }
    }
}

/// The system's allocator, which is held to the budget once there is one.
struct Watchful;

fn counted(growth: isize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let Some(budget) = BUDGET.get() else { return allocate() };
    budget.spend(growth, allocate).unwrap_or_else(|held| budget.refuse(held, growth))
}

// SAFETY: each method gives what the system's allocator gives for the same arguments, or does not
// return. None unwinds. The casts are exact, because no size is above `isize::MAX`.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        counted(layout.size() as isize, || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        counted(layout.size() as isize, || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size as isize - layout.size() as isize;
        // SAFETY: the caller's promise is passed on.
        counted(growth, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(budget) = BUDGET.get() {
            budget.held.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::*;

    #[test]
    fn an_allocation_past_the_limit_is_refused_although_the_system_would_grant_it() {
        let budget = Budget { subject: String::new(), limit: 100, held: AtomicIsize::new(0) };
        let spend = |growth| budget.spend(growth, ptr::dangling_mut).map(drop);
        assert_eq!([60, 40, -30, 30, 1].map(spend), [Ok(()), Ok(()), Ok(()), Ok(()), Err(100)]);
    }
}
