//! A caching allocator, which keeps released blocks for later allocations of about the same size.
//!
//! A block can be reused at once, because it carries the work that is still pending on it, and
//! `space-core` orders the new owner's work after that work. Dropping a View therefore never waits
//! for the device, and the pool waits only when it must return idle blocks to the runtime.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use space_core::backend::Block;

use crate::{Driver, MemoryKind, RuntimeError};

/// The idle bytes of each kind of host-accessible memory that a pool may keep when it allocates more.
const HOST_ALLOWANCE: usize = 256 << 20;
/// For device memory, the allowance is the device's capacity divided by this number.
const DEVICE_ALLOWANCE_DIVISOR: usize = 8;

pub(crate) struct Pool {
    /// The idle bytes of device memory that the pool may keep when it allocates more.
    device_allowance: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    shelves: HashMap<MemoryKind, Shelf>,
    /// The number of releases so far, which orders the blocks by age.
    releases: u64,
}

/// The idle blocks of one kind of memory.
#[derive(Default)]
struct Shelf {
    /// The blocks of each capacity with their release numbers, newest last. A device's memory has
    /// room for only a few hundred distinct [capacities](capacity_for) at once, so scanning the map
    /// is inexpensive.
    blocks: HashMap<usize, VecDeque<(u64, Block)>>,
    /// The total capacity of the blocks.
    bytes: usize,
}

impl Pool {
    pub(crate) fn new(device_memory: Option<usize>) -> Self {
        let device_allowance =
            device_memory.map_or(HOST_ALLOWANCE, |bytes| bytes / DEVICE_ALLOWANCE_DIVISOR);
        Self { device_allowance, idle: Mutex::default() }
    }

    /// Returns an idle block of the right capacity, or else a new one.
    pub(crate) fn take(
        &self,
        driver: &impl Driver,
        kind: MemoryKind,
        bytes: usize,
    ) -> Result<Block, RuntimeError> {
        let capacity = capacity_for(bytes);
        let reused = self.idle.lock().shelves.get_mut(&kind).and_then(|shelf| shelf.take(capacity));
        if let Some(block) = reused {
            return Ok(block);
        }
        let allowance =
            if kind == MemoryKind::Device { self.device_allowance } else { HOST_ALLOWANCE };
        self.trim(driver, kind, allowance)?;
        self.fresh(driver, kind, capacity)
    }

    /// Allocates a new block from the runtime. If that fails, it frees all idle blocks and tries
    /// once more.
    pub(crate) fn fresh(
        &self,
        driver: &impl Driver,
        kind: MemoryKind,
        capacity: usize,
    ) -> Result<Block, RuntimeError> {
        let pointer = driver.allocate(kind, capacity).or_else(|_| {
            self.empty(driver)?;
            driver.allocate(kind, capacity)
        })?;
        Ok(Block { pointer, capacity, pending: Default::default() })
    }

    /// Returns all idle blocks to the runtime.
    pub(crate) fn empty(&self, driver: &impl Driver) -> Result<(), RuntimeError> {
        let mut idle = self.idle.lock();
        idle.shelves.values_mut().for_each(Shelf::order_by_address);
        let kinds: Vec<_> = idle.shelves.keys().copied().collect();
        drop(idle);
        kinds.into_iter().try_for_each(|kind| self.trim(driver, kind, 0))
    }

    pub(crate) fn put(&self, kind: MemoryKind, block: Block) {
        let mut idle = self.idle.lock();
        idle.releases += 1;
        let release = idle.releases;
        let shelf = idle.shelves.entry(kind).or_default();
        shelf.bytes += block.capacity;
        shelf.blocks.entry(block.capacity).or_default().push_back((release, block));
    }

    /// Frees the oldest idle blocks of one kind until at most `allowance` bytes remain. Blocks that
    /// other threads release in the meantime are left alone, or the loop might never end.
    fn trim(
        &self,
        driver: &impl Driver,
        kind: MemoryKind,
        allowance: usize,
    ) -> Result<(), RuntimeError> {
        let last = self.idle.lock().releases;
        let next = || self.idle.lock().shelves.get_mut(&kind)?.take_oldest(allowance, last);
        while let Some(block) = next() {
            if let Err(cause) = block.pending.wait() {
                // The block may still be in use, so it cannot be freed.
                self.put(kind, block);
                return Err(cause);
            }
            // SAFETY: `Driver::allocate` returned the block for this kind, the pool has just
            // removed its only entry, and the wait above has finished all the work on it.
            unsafe { driver.free(kind, block.pointer) }?;
        }
        Ok(())
    }
}

impl Shelf {
    /// Removes and returns the newest block of this capacity.
    fn take(&mut self, capacity: usize) -> Option<Block> {
        let (_, block) = self.blocks.get_mut(&capacity)?.pop_back()?;
        self.bytes -= capacity;
        Some(block)
    }

    /// Reassigns the release numbers, so that the blocks are freed in the order of their addresses.
    /// CUDA frees 100,000 blocks five times as fast in that order as in a random one.
    fn order_by_address(&mut self) {
        let all = self.blocks.drain().flat_map(|(_, blocks)| blocks);
        let (mut releases, mut blocks): (Vec<_>, Vec<_>) = all.unzip();
        releases.sort_unstable();
        blocks.sort_unstable_by_key(|block| block.pointer);
        for (release, block) in releases.into_iter().zip(blocks) {
            self.blocks.entry(block.capacity).or_default().push_back((release, block));
        }
    }

    /// Removes and returns the oldest block, if the shelf holds more than `allowance` bytes and the
    /// block's release number is at most `last`.
    fn take_oldest(&mut self, allowance: usize, last: u64) -> Option<Block> {
        if self.bytes <= allowance {
            return None;
        }
        self.blocks.retain(|_, blocks| !blocks.is_empty());
        let oldest = self.blocks.values_mut().min_by_key(|blocks| blocks[0].0)?;
        let (_, block) = oldest.pop_front_if(|(release, _)| *release <= last)?;
        self.bytes -= block.capacity;
        Some(block)
    }
}

/// Rounds a size up, so that nearly equal sizes share blocks. The granularity is at most an eighth
/// of the size, but never below 512 bytes or above 2 MiB.
fn capacity_for(bytes: usize) -> usize {
    bytes.next_multiple_of((1 << bytes.ilog2().saturating_sub(3)).clamp(512, 2 << 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_blocks_go_down_to_the_allowance_and_later_releases_stay() {
        let pool = Pool::new(None);
        for capacity in [1024, 512, 2048, 512, 4096] {
            let pointer = std::ptr::NonNull::dangling();
            pool.put(MemoryKind::Device, Block { pointer, capacity, pending: Default::default() });
        }
        let mut idle = pool.idle.lock();
        let shelf = idle.shelves.get_mut(&MemoryKind::Device).unwrap();
        let mut trimmed = |allowance, last| {
            let next = || shelf.take_oldest(allowance, last).map(|block| block.capacity);
            Vec::from_iter(std::iter::from_fn(next))
        };
        assert_eq!(trimmed(7000, 5), [1024, 512]);
        assert_eq!(trimmed(0, 4), [2048, 512]);
        assert_eq!(shelf.take(4096).map(|block| block.capacity), Some(4096));
        assert_eq!(shelf.bytes, 0);
    }

    #[test]
    fn all_blocks_can_be_taken_in_the_order_of_their_addresses() {
        let pool = Pool::new(None);
        for (address, capacity) in [(3, 512), (1, 1024), (4, 1024), (2, 512)] {
            let pointer = std::ptr::NonNull::without_provenance(address.try_into().unwrap());
            pool.put(MemoryKind::Device, Block { pointer, capacity, pending: Default::default() });
        }
        let mut idle = pool.idle.lock();
        let shelf = idle.shelves.get_mut(&MemoryKind::Device).unwrap();
        shelf.order_by_address();
        let next = || shelf.take_oldest(0, 4).map(|block| block.pointer.addr().get());
        assert_eq!(Vec::from_iter(std::iter::from_fn(next)), [1, 2, 3, 4]);
    }

    #[test]
    fn capacities_waste_little() {
        assert_eq!([1, 512, 513].map(capacity_for), [512, 512, 1024]);
        assert_eq!([8192, 8193].map(capacity_for), [8192, 9216]);
        assert_eq!(capacity_for((64 << 30) + 1), (64 << 30) + (2 << 20));
    }
}
