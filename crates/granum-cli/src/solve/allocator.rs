//! A global allocator that ends a solve with a message and exit status 2 when the host's memory
//! runs out.
//!
//! Without it, the program would die without a useful message in two ways. Under `ulimit -v` an
//! allocation fails, and Rust aborts on most failed allocations. Under the limit of a control group
//! (cgroup) no allocation fails, and Linux kills the program instead. The allocator therefore both
//! detects failures and counts the allocated bytes against a budget.

#![allow(unsafe_code, reason = "a global allocator needs it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::HumanBytes;

use crate::{REFUSED, console};

/// The bytes set aside for memory that Linux counts and this allocator does not: code, stacks and
/// the system allocator's free lists.
const RESERVE: u64 = 16 << 20;
/// The capacity divided by this number is set aside for page tables. They take 1/512 of the memory,
/// so this leaves a margin.
const PAGE_TABLE_DIVISOR: u64 = 128;

#[global_allocator]
static ALLOCATOR: BudgetedAllocator = BudgetedAllocator;
static BUDGET: OnceLock<Budget> = OnceLock::new();

/// Starts to count allocations, and limits them to fit in `capacity` bytes if that is known.
/// `subject` names the problem in the out-of-memory message.
pub(super) fn watch(subject: String, capacity: Option<u64>) {
    let usable = |bytes: u64| (bytes - bytes / PAGE_TABLE_DIVISOR).saturating_sub(RESERVE);
    let limit = capacity.and_then(|bytes| usable(bytes).try_into().ok()).unwrap_or(isize::MAX);
    BUDGET.get_or_init(|| Budget { subject, limit, held: AtomicIsize::new(0) });
}

struct Budget {
    subject: String,
    limit: isize,
    /// The bytes allocated minus the bytes freed since counting began. It can be negative, because
    /// earlier allocations may be freed.
    held: AtomicIsize,
}

impl Budget {
    /// Counts `growth` more bytes, and calls `allocate` if they fit in the budget. If they do not
    /// fit, or if `allocate` returns null, the error is the number of bytes that were held before.
    fn spend(&self, growth: isize, allocate: impl FnOnce() -> *mut u8) -> Result<*mut u8, isize> {
        let held = self.held.fetch_add(growth, Relaxed);
        let fits = growth <= 0 || held.saturating_add(growth) <= self.limit;
        fits.then(allocate).filter(|block| !block.is_null()).ok_or(held)
    }

    /// Prints the out-of-memory message and ends the process. Nothing may allocate at this point,
    /// so no destructors or exit handlers are run.
    fn refuse(&self, held: isize, growth: isize) -> ! {
        let [held, growth] = [held, growth].map(|bytes| HumanBytes(bytes.max(0) as u64));
        console::note(format_args!(
            "error: {}: the problem is too large for the memory that this program may use: it holds \
             {held} and cannot get {growth} more",
            self.subject
        ));
        // SAFETY: `_exit` has no preconditions. It accepts any status, takes no pointers, and ends
        // the process without running more of its code.
        unsafe { libc::_exit(REFUSED.into()) }
    }
}

/// Forwards to the system's allocator, and enforces the budget once [`watch`] has set it.
struct BudgetedAllocator;

/// Calls `allocate`, which grows the heap by `growth` bytes. Once there is a budget, ends the
/// process if the bytes do not fit or the allocation fails.
fn counted(growth: isize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let Some(budget) = BUDGET.get() else { return allocate() };
    budget.spend(growth, allocate).unwrap_or_else(|held| budget.refuse(held, growth))
}

// SAFETY: `GlobalAlloc` requires that the methods return blocks that fit the layout, and that they
// never unwind. Each method returns exactly what `System` returns for the same arguments, or ends
// the process, and none panics. The casts to `isize` are exact, because callers may not request
// more than `isize::MAX` bytes.
unsafe impl GlobalAlloc for BudgetedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `System.alloc` needs a layout of non-zero size, which the caller of
        // `GlobalAlloc::alloc` guarantees.
        counted(layout.size() as isize, || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `System.alloc_zeroed` needs a layout of non-zero size, which the caller of
        // `GlobalAlloc::alloc_zeroed` guarantees.
        counted(layout.size() as isize, || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size as isize - layout.size() as isize;
        // SAFETY: the caller guarantees that `block` is a live allocation of this allocator with
        // this `layout`, and all those come from `System`. The caller also guarantees that `size`
        // is not zero, and fits in `isize` when it is rounded up to the alignment.
        counted(growth, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(budget) = BUDGET.get() {
            budget.held.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: the caller guarantees that `block` is a live allocation of this allocator with
        // this `layout`, and all those come from `System`.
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
