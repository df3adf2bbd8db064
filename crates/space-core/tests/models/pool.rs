//! A model of the thread pool, in which a caller and one helper thread share two operations.

#[path = "../../src/cpu/mailbox.rs"]
mod mailbox;

use std::ptr;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;

use self::mailbox::Mailbox;

/// Increments the cell that `job` points to. Loom fails the model if two accesses to the cell are
/// not ordered.
fn count(job: *const ()) {
    // SAFETY: every job points to one of the test's cells, which outlive the helper thread. Loom
    // runs one thread at a time, and panics before an access that races with another.
    unsafe { (*job.cast::<UnsafeCell<u32>>()).with_mut(|runs| *runs += 1) }
}

#[test]
fn each_share_runs_once_and_its_writes_reach_the_caller() {
    loom::model(|| {
        let mailbox = Arc::new(Mailbox::new());
        let jobs = [0u32; 2].map(UnsafeCell::new);
        let served = Arc::clone(&mailbox);
        let helper = thread::spawn(move || [served.serve(count), served.serve(count)]);
        for cell in &jobs {
            let job = ptr::from_ref(cell).cast();
            count(job);
            mailbox.post(job);
            if mailbox.withdraw() {
                count(job);
            }
            while !mailbox.is_empty() {
                thread::yield_now();
            }
            // SAFETY: the mailbox is empty, so the helper has finished with the cell.
            assert_eq!(cell.with(|runs| unsafe { *runs }), 2);
        }
        helper.join().unwrap();
    });
}
