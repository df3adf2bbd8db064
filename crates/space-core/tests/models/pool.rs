//! A caller and a helper share out two operations.

#[path = "../../src/cpu/mailbox.rs"]
mod mailbox;

use std::ptr;

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;

use self::mailbox::Mailbox;

/// Loom fails the model if two accesses to the cell are not ordered.
fn count(job: *const ()) {
    // SAFETY: the caller keeps the cell until the helper has been joined.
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
            // SAFETY: the helper is done with it.
            assert_eq!(cell.with(|runs| unsafe { *runs }), 2);
        }
        helper.join().unwrap();
    });
}
