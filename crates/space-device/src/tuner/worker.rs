//! The background thread that compiles candidates and stores the progress of searches. It never
//! calls a vendor's library, so the process may exit while the thread is working.

use std::sync::{OnceLock, mpsc};
use std::thread;

use crate::stack::BUILD_STACK;

type Job = Box<dyn FnOnce() + Send>;

/// A handle to the thread, which starts when the first job is submitted.
#[derive(Default)]
pub(super) struct Worker(OnceLock<mpsc::Sender<Job>>);

impl Worker {
    /// Queues a job. If the thread cannot be started, the job is dropped.
    pub(super) fn submit(&self, job: impl FnOnce() + Send + 'static) {
        let jobs = self.0.get_or_init(|| {
            let (sender, receiver) = mpsc::channel::<Job>();
            let thread = thread::Builder::new().name("granum-tuner".into()).stack_size(BUILD_STACK);
            drop(thread.spawn(|| {
                // On Linux this lowers the priority of this thread only, and of the compilers that
                // it starts.
                #[cfg(target_os = "linux")]
                let _ = rustix::process::nice(19);
                receiver.into_iter().for_each(|job| job());
            }));
            sender
        });
        drop(jobs.send(Box::new(job)));
    }
}
