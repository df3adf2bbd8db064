//! The list of live allocations. It is stored on the host, so no query touches a device.

use std::collections::BTreeMap;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Record;
use crate::event;
use crate::event::{Event, Memory};
use crate::space::MemorySpace;

static LIST: Mutex<List> = Mutex::new(List { entries: BTreeMap::new(), usage: BTreeMap::new() });

struct List {
    /// The allocations, by address and serial number.
    entries: BTreeMap<(usize, u64), Entry>,
    usage: BTreeMap<&'static str, Usage>,
}

struct Entry {
    allocation: Allocation,
    /// The real size, which may differ from the logical size in `allocation`.
    bytes: usize,
    record: Weak<Record>,
}

/// A description of a live allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    label: Arc<str>,
    space: &'static str,
    address: usize,
    bytes: usize,
}

impl Allocation {
    /// Returns the allocation's label.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Returns the name of the allocation's memory space.
    pub fn space(&self) -> &'static str {
        self.space
    }

    /// Returns the address of the first byte.
    pub fn address(&self) -> usize {
        self.address
    }

    /// Returns the size in bytes, or the [logical
    /// size](crate::allocation::Allocator::logical_bytes) if the allocation was given one.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn memory(&self) -> Memory<'_> {
        Memory { space: self.space, label: &self.label, address: self.address }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}, {} bytes in {}", self.label, self.bytes, self.space)
    }
}

/// How much of a memory space is in use. Idle blocks in its pool do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of live allocations.
    pub allocations: usize,
    /// The total size of the live allocations.
    pub bytes: usize,
    /// The highest value that `bytes` has had.
    pub high_water_mark: usize,
}

/// Returns the live allocations of the memory space `M`, oldest first.
pub fn live<M: MemorySpace>() -> Vec<Allocation> {
    let mut allocations = all_live();
    allocations.retain(|allocation| allocation.space == M::NAME);
    allocations
}

/// Returns how much of the memory space `M` is in use.
pub fn usage<M: MemorySpace>() -> Usage {
    LIST.lock().usage.get(M::NAME).copied().unwrap_or_default()
}

/// Returns the live allocation, in any memory space, that `pointer` points into.
pub fn find<T>(pointer: *const T) -> Option<Allocation> {
    LIST.lock().containing(pointer.addr()).map(|entry| entry.allocation.clone())
}

/// Returns the live allocations of every memory space, oldest first.
pub(crate) fn all_live() -> Vec<Allocation> {
    let list = LIST.lock();
    let by_age: BTreeMap<_, _> =
        list.entries.iter().map(|((_, number), entry)| (number, &entry.allocation)).collect();
    by_age.into_values().cloned().collect()
}

pub(super) fn containing(pointer: *const u8) -> Option<Arc<Record>> {
    LIST.lock().containing(pointer.addr())?.record.upgrade()
}

impl List {
    fn containing(&self, address: usize) -> Option<&Entry> {
        let mut below = self.entries.range(..=(address, u64::MAX)).map(|(_, entry)| entry);
        below
            .rfind(|entry| entry.bytes > 0)
            .filter(|entry| address - entry.allocation.address < entry.bytes)
    }
}

/// Adds a record to the list, and reports the allocation to the tools.
pub(super) fn list(mut record: Record, logical_bytes: usize) -> Arc<Record> {
    static NEXT: AtomicU64 = AtomicU64::new(0);

    let number = NEXT.fetch_add(1, Relaxed);
    let address = record.data.addr().get();
    let space = record.home.name;
    record.set_listed(number);
    let record = Arc::new(record);
    let allocation =
        Allocation { label: Arc::clone(&record.label), space, address, bytes: logical_bytes };
    {
        let mut list = LIST.lock();
        let usage = list.usage.entry(space).or_default();
        usage.allocations += 1;
        usage.bytes = usage.bytes.wrapping_add(logical_bytes);
        usage.high_water_mark = usage.high_water_mark.max(usage.bytes);
        list.entries.insert(
            (address, number),
            Entry { allocation, bytes: record.bytes, record: Arc::downgrade(&record) },
        );
    }
    if record.bytes > 0 {
        event::emit(|| Event::Allocate {
            memory: Memory { space, label: &record.label, address },
            bytes: logical_bytes,
        });
    }
    record
}

/// Removes a record from the list, and reports the deallocation to the tools.
pub(super) fn unlist(data: NonNull<u8>, number: u64) {
    let mut list = LIST.lock();
    let Entry { allocation, bytes, .. } =
        list.entries.remove(&(data.addr().get(), number)).expect("it is listed");
    let usage = list.usage.entry(allocation.space).or_default();
    usage.allocations -= 1;
    usage.bytes = usage.bytes.wrapping_sub(allocation.bytes);
    drop(list);
    if bytes > 0 {
        event::emit(|| Event::Deallocate { memory: allocation.memory(), bytes: allocation.bytes });
    }
}
