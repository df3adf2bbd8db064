//! The device's allocations, and the shadow memory that records which of their bytes have been
//! written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use space_core::{MemoryKind, RuntimeError};

use crate::buffer::Buffer;

/// The live allocations, by address.
#[derive(Default)]
pub(crate) struct Memory(RwLock<BTreeMap<usize, (Buffer, Arc<Written>)>>);

impl Memory {
    pub(crate) fn allocate(
        &self,
        kind: MemoryKind,
        bytes: usize,
    ) -> Result<NonNull<u8>, RuntimeError> {
        let buffer = Buffer::new(bytes)?;
        let data = buffer.data();
        let start = data.addr().get();
        // The host can write shared and pinned memory without this record seeing it, so those kinds
        // count as written from the start.
        let missing = if kind == MemoryKind::Device { bytes } else { 0 };
        let written = Written {
            addresses: start..start + bytes,
            missing: missing.into(),
            bits: OnceLock::new(),
        };
        self.0.write().insert(start, (buffer, Arc::new(written)));
        Ok(data)
    }

    pub(crate) fn free(&self, data: NonNull<u8>) {
        self.0.write().remove(&data.addr().get());
    }

    /// Returns the record of the allocation that contains `address`, if some bytes of that
    /// allocation have not been written.
    pub(crate) fn incomplete(&self, address: usize) -> Option<Arc<Written>> {
        let allocations = self.0.read();
        let (_, (_, written)) = allocations.range(..=address).next_back()?;
        let is_incomplete =
            written.addresses.contains(&address) && written.missing.load(Relaxed) > 0;
        is_incomplete.then(|| Arc::clone(written))
    }

    /// Records that the bytes at these addresses have been written.
    pub(crate) fn mark(&self, addresses: Range<usize>) {
        if let Some(written) = self.incomplete(addresses.start) {
            written.mark(addresses);
        }
    }
}

/// Records which bytes of one allocation have been written.
///
/// The core orders all operations on any one byte, so relaxed atomics are enough. They are needed
/// only because the bits of different bytes share a 64-bit word.
pub(crate) struct Written {
    addresses: Range<usize>,
    /// The number of bytes that have not been written.
    missing: AtomicUsize,
    /// One bit for each byte. It is allocated on demand, since most allocations are first written
    /// as a whole and never need it.
    bits: OnceLock<Box<[AtomicU64]>>,
}

impl Written {
    pub(crate) fn mark(&self, addresses: Range<usize>) {
        if addresses == self.addresses {
            return self.missing.store(0, Relaxed);
        }
        for (_, word, wanted) in self.words(addresses) {
            if wanted & !word.load(Relaxed) != 0 {
                let new = wanted & !word.fetch_or(wanted, Relaxed);
                self.missing.fetch_sub(new.count_ones() as usize, Relaxed);
            }
        }
    }

    /// Returns the first of these addresses that has not been written.
    pub(crate) fn first_missing(&self, addresses: Range<usize>) -> Option<usize> {
        self.words(addresses).find_map(|(first, word, wanted)| {
            let missing = wanted & !word.load(Relaxed);
            (missing != 0).then(|| first + missing.trailing_zeros() as usize)
        })
    }

    /// Returns each word of the bitmap that covers some of `addresses`, as the address of its
    /// lowest bit, the word itself, and a mask of the bits that belong to `addresses`.
    fn words(&self, addresses: Range<usize>) -> impl Iterator<Item = (usize, &AtomicU64, u64)> {
        let length = self.addresses.len();
        let bits = self.bits.get_or_init(|| (0..length.div_ceil(64)).map(|_| 0.into()).collect());
        let start = addresses.start - self.addresses.start;
        let end = length.min(addresses.end - self.addresses.start);
        (start / 64..end.div_ceil(64)).map(move |word| {
            let first = 64 * word;
            let from_start = u64::MAX << start.saturating_sub(first);
            let before_end = u64::MAX >> (first + 64).saturating_sub(end);
            (self.addresses.start + first, &bits[word], from_start & before_end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_marked_bytes_are_written() {
        let memory = Memory::default();
        let start = memory.allocate(MemoryKind::Device, 200).unwrap().addr().get();
        let first_missing = |bytes: Range<usize>| {
            let written = memory.incomplete(start + bytes.start)?;
            Some(written.first_missing(start + bytes.start..start + bytes.end)? - start)
        };
        memory.mark(start + 3..start + 130);
        assert_eq!(first_missing(0..200), Some(0));
        assert_eq!(first_missing(3..130), None);
        assert_eq!(first_missing(64..131), Some(130));
        memory.mark(start..start + 64);
        memory.mark(start + 128..start + 199);
        assert_eq!(first_missing(0..200), Some(199));
        memory.mark(start + 199..start + 200);
        assert!(memory.incomplete(start).is_none());
    }
}
