//! The thread pool.
//!
//! An operation's range is cut into *shares*: consecutive chunks of nearly equal size, normally one
//! for each thread. The calling thread runs the first share, and the pool's *helper* threads run
//! the others. An idle helper spins for a while before it parks. `docs/architecture.md` explains
//! why Granum has its own pool.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{hint, ptr};

use parking_lot::Mutex;

use super::mailbox::Mailbox;
use super::unwinding::{Unwound, catch};
use crate::error::{Result, RuntimeError};
use crate::lifecycle::{Inside, contain};
use crate::runtime::DeviceInfo;

/// How long an idle helper spins before it parks. Waking a parked helper takes about 20 µs.
const PATIENCE: Duration = Duration::from_micros(500);

/// The most threads that are started for each processor. More threads would only compete for the
/// processors, so with a higher concurrency each thread runs several shares.
const MOST_THREADS_PER_PROCESSOR: usize = 4;

/// How often [`spin_until`] tests its condition, which takes some microseconds.
const SPINS: usize = 256;

/// A pool of helper threads, which run an operation together with its caller.
pub(crate) struct Workers {
    info: DeviceInfo,
    helpers: Vec<(Arc<Mailbox>, Thread)>,
    /// Held by the caller whose operation the helpers are running, so that callers take turns.
    turn: Mutex<()>,
}

/// One operation, cut into shares.
struct Job<'a> {
    work: &'a (dyn Fn(usize, Range<usize>) + Sync),
    count: usize,
    shares: usize,
    /// The number of threads among which the shares are divided.
    threads: usize,
    /// The panic of the lowest-numbered share that panicked, with that share's number.
    panic: Mutex<Option<(usize, Unwound)>>,
}

impl Workers {
    /// Starts the helpers for `concurrency` shares. The threads run until the program ends.
    pub(crate) fn new(concurrency: usize) -> Result<Self, RuntimeError> {
        let processors = thread::available_parallelism().map_or(usize::MAX, NonZero::get);
        let threads = concurrency.min(processors.saturating_mul(MOST_THREADS_PER_PROCESSOR));
        let start = |number| {
            let mailbox = Arc::new(Mailbox::new());
            let served = Arc::clone(&mailbox);
            let builder = thread::Builder::new().name(format!("granum-{number}"));
            let helper = builder.spawn(move || serve(&served, number)).map_err(|error| {
                RuntimeError::new(format_args!(
                    "cannot start thread {number} of {threads}: {error}"
                ))
            })?;
            Ok((mailbox, helper.thread().clone()))
        };
        Ok(Self {
            info: Self::describe(concurrency),
            helpers: (1..threads).map(start).collect::<Result<_, _>>()?,
            turn: Mutex::new(()),
        })
    }

    pub(crate) fn describe(threads: usize) -> DeviceInfo {
        DeviceInfo::new("host processor", std::env::consts::ARCH, threads)
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Returns the number of shares for `count` items. `threads` is an optional upper limit.
    pub(crate) fn shares(&self, count: usize, threads: Option<usize>) -> usize {
        count.min(self.info.concurrency).min(threads.unwrap_or(usize::MAX))
    }

    /// Calls `work` with the number and the range of each share of `0..count`, and returns when all
    /// calls have finished. The ranges depend only on `count` and `shares`.
    pub(crate) fn run(
        &self,
        count: usize,
        shares: usize,
        work: &(dyn Fn(usize, Range<usize>) + Sync),
    ) -> Result<(), Unwound> {
        let threads = shares.min(self.helpers.len() + 1);
        let job = Job { work, count, shares, threads, panic: Mutex::new(None) };
        match job.threads {
            0 => {}
            1 => job.run(0),
            _ => self.share_out(&job),
        }
        job.panic.into_inner().map_or(Ok(()), |(_, panic)| Err(panic))
    }

    fn share_out(&self, job: &Job<'_>) {
        let _turn = self.turn.lock();
        let helpers = &self.helpers[..job.threads - 1];
        for (mailbox, thread) in helpers {
            mailbox.post(ptr::from_ref(job).cast());
            thread.unpark();
        }
        job.run(0);
        // A helper that has not started may be parked or descheduled, so the caller runs its shares
        // rather than wait for it.
        for (number, (mailbox, _)) in (1..).zip(helpers) {
            if mailbox.withdraw() {
                job.run(number);
            }
        }
        for (mailbox, _) in helpers {
            while !spin_until(|| mailbox.is_empty()) {
                thread::yield_now();
            }
        }
    }
}

/// The loop that a helper runs for the rest of the program.
fn serve(mailbox: &Mailbox, number: usize) {
    // SAFETY: only `share_out` posts pointers, and each is to a `Job`, which is `Sync`. `share_out`
    // keeps the job alive until it sees the mailbox empty, which is after this call has returned.
    let run = |job: *const ()| unsafe { &*job.cast::<Job<'_>>() }.run(number);
    loop {
        let mut idle_since = None;
        while !spin_until(|| mailbox.serve(run)) {
            if idle_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
                thread::yield_now();
            } else {
                thread::park();
                idle_since = None;
            }
        }
    }
}

impl Job<'_> {
    /// Runs the shares of one thread. It never unwinds, so the caller always waits for its helpers
    /// before it drops the job.
    fn run(&self, thread: usize) {
        if self.threads == self.shares {
            return self.run_share(thread);
        }
        piece(self.shares, self.threads, thread).for_each(|share| self.run_share(share));
    }

    fn run_share(&self, share: usize) {
        let inside = Inside::Kernel.enter();
        let outcome = catch(|| (self.work)(share, piece(self.count, self.shares, share)));
        drop(inside);
        if let Err(panic) = outcome {
            let mut first = self.panic.lock();
            let unwanted = match *first {
                Some((earlier, _)) if earlier < share => Some((share, panic)),
                _ => first.replace((share, panic)),
            };
            drop(first);
            contain(|| drop(unwanted));
        }
    }
}

/// Cuts `0..count` into consecutive pieces of nearly equal size, and returns the piece at `number`.
fn piece(count: usize, pieces: usize, number: usize) -> Range<usize> {
    let start = |number: usize| count / pieces * number + number.min(count % pieces);
    start(number)..start(number + 1)
}

/// Spins for some microseconds, and returns whether `done` became true.
fn spin_until(mut done: impl FnMut() -> bool) -> bool {
    (0..SPINS).any(|_| {
        done() || {
            hint::spin_loop();
            false
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_more_shares_than_processors_run_once_each_on_few_threads() {
        let most = thread::available_parallelism().unwrap().get() * MOST_THREADS_PER_PROCESSOR;
        let shares = 10 * most + 3;
        let workers = Workers::new(shares).unwrap();
        assert_eq!(workers.helpers.len() + 1, most);
        assert_eq!(workers.shares(usize::MAX, None), shares);

        let ran = Mutex::new(Vec::new());
        let work = |share, items: Range<usize>| ran.lock().push((share, items.start, items.end));
        assert!(workers.run(2 * shares, shares, &work).is_ok());
        let mut ran = ran.into_inner();
        ran.sort_unstable();
        assert_eq!(ran, Vec::from_iter((0..shares).map(|share| (share, 2 * share, 2 * share + 2))));
    }
}
