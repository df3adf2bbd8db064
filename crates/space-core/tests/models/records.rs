//! Models of the ledger, in which several threads and queues use one allocation.

#[path = "../../src/ledger/mod.rs"]
mod ledger;
#[path = "../../src/array/use_map.rs"]
pub(crate) mod use_map;

use std::ops::{Deref, DerefMut, Range};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use granum_ir::Access::{self, Read, Write};
use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;

use self::ledger::{Claimed, Ending, Holder, Ledger};

/// An allocation's ledger, and its only data: the mark of the last write that was queued.
struct Record(Ledger, UnsafeCell<Option<Mark>>);

impl Record {
    fn new() -> Arc<Self> {
        let record = Self(Ledger::new(), UnsafeCell::new(None));
        // The locks below create loom's locks on first use, which must precede any other thread.
        record.queue(0..2, Read);
        Arc::new(record)
    }

    /// Queues an operation on a new queue, and asserts that the ledger orders it after the last
    /// write. Returns `false` if a guard is in the way.
    fn queue(&self, bytes: Range<usize>, access: Access) -> bool {
        let claims = [claim(bytes, access)];
        let mut before = Vec::new();
        if self.0.acquire(Holder::Operation, &claims, |mark, _| before.push(mark)).is_err() {
            return false;
        }
        let mark = Mark { timeline: Box::leak(Box::default()), count: 1, launcher: 0 };
        // SAFETY: the pointers are to the record's own cell. The hold must order these accesses
        // with those of other threads, and loom panics before an access if it does not.
        unsafe {
            let written = self.1.with(|last| *last);
            let follows = |last: Mark| before.iter().any(|mark| mark.is_on_queue_of(last));
            assert!(written.is_none_or(follows));
            if access == Write {
                self.1.with_mut(|last| *last = Some(mark));
            }
        }
        self.0.release(Holder::Operation, &claims, Ending::Queued(mark));
        true
    }
}

#[test]
fn operations_exclude_and_follow_each_other_and_the_last_handle_waits_for_them() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let record = Record::new();
        let threads = [(0..2, Write), (0..1, Read)].map(|(bytes, access)| {
            let record = Arc::clone(&record);
            thread::spawn(move || record.queue(bytes, access))
        });
        assert!(record.queue(0..1, Write));
        assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
        record.0.pending(&Footprint(0, 2)).for_each(Mark::reach);
        // SAFETY: the other threads have been joined, so nothing else accesses the cell.
        assert!(record.1.with(|last| unsafe { *last }).unwrap().is_reached());
    });
}

#[test]
fn an_operation_that_meets_a_guard_fails_and_never_waits_for_it() {
    loom::model(|| {
        let record = Record::new();
        let other = Arc::clone(&record);
        let writer = thread::spawn(move || other.queue(0..1, Write));
        let claims = [claim(0..2, Read)];
        let mut before = Vec::new();
        assert!(record.0.acquire(Holder::Guard, &claims, |mark, _| before.push(mark)).is_ok());
        // SAFETY: the guard must exclude the writer, and loom panics before the read if it does
        // not.
        let seen = record.1.with(|last| unsafe { *last });
        let has_written = writer.join().unwrap();
        assert_eq!((seen.is_some(), before.len()), (has_written, usize::from(has_written)));
    });
}

fn claim(bytes: Range<usize>, access: Access) -> Claim {
    Claim { access, footprint: Footprint::of_bytes(bytes) }
}

struct Claim {
    access: Access,
    footprint: Footprint,
}

impl Claimed for Claim {
    fn access(&self) -> Access {
        self.access
    }

    fn footprint(&self) -> &Footprint {
        &self.footprint
    }
}

/// Replaces the library's footprint with the start and the end of a contiguous range of bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Footprint(usize, usize);

impl Footprint {
    fn of_bytes(bytes: Range<usize>) -> Self {
        Self(bytes.start, bytes.end)
    }

    fn hull(&self) -> Range<usize> {
        self.0..self.1
    }

    fn largest_strides(&self) -> [usize; 2] {
        [0; 2]
    }

    fn residues(&self, modulus: usize) -> Range<usize> {
        0..modulus
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0 < other.1 && other.0 < self.1
    }

    fn covers(&self, other: &Self) -> bool {
        self.0 <= other.0 && other.1 <= self.1
    }
}

/// Replaces the library's mark. Its queue is only a count of the operations that have been waited
/// for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    timeline: &'static AtomicU64,
    count: u64,
    launcher: u64,
}

impl Mark {
    fn is_on_queue_of(self, other: Self) -> bool {
        std::ptr::eq(self.timeline, other.timeline)
    }

    fn is_reached(self) -> bool {
        self.timeline.load(Relaxed) >= self.count
    }

    fn is_settled(self) -> bool {
        self.is_reached()
    }

    fn reach(self) {
        self.timeline.fetch_max(self.count, Relaxed);
    }
}

/// Loom's lock, with the interface of `parking_lot`.
pub(crate) struct Mutex<T>(OnceLock<loom::sync::Mutex<()>>, std::cell::UnsafeCell<T>);

pub(crate) struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, ()>>, *mut T);

impl<T> Mutex<T> {
    const fn new(value: T) -> Self {
        Self(OnceLock::new(), std::cell::UnsafeCell::new(value))
    }

    fn lock(&self) -> Guard<'_, T> {
        Guard(self.0.get_or_init(Default::default).lock().ok(), self.1.get())
    }

    fn get_mut(&mut self) -> &mut T {
        self.1.get_mut()
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the pointer is to the mutex's value, and this guard holds the mutex's lock.
        unsafe { &*self.1 }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the pointer is to the mutex's value. This guard holds the mutex's lock and is
        // borrowed mutably, so no other reference to the value exists.
        unsafe { &mut *self.1 }
    }
}

pub(crate) struct Condvar(OnceLock<loom::sync::Condvar>);

impl Condvar {
    const fn new() -> Self {
        Self(OnceLock::new())
    }

    fn wait<T>(&self, guard: &mut Guard<'_, T>) {
        guard.0 = self.0.get_or_init(Default::default).wait(guard.0.take().unwrap()).ok();
    }

    fn notify_all(&self) {
        self.0.get_or_init(Default::default).notify_all();
    }
}
