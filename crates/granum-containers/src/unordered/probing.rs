//! Lock-free search, insertion and erasure by linear probing. No work item ever waits for another.
//!
//! A key's hash selects its *home* slot. The key is stored in its *window*, a fixed number of slots
//! that starts at the home, and no empty slot is between the home and the key. The table has a
//! whole window of extra slots after the last home, so a search never wraps around.
//!
//! A kernel either inserts or erases, never both. In a kernel that inserts, each cell is written at
//! most once, by a compare-and-swap. An item proceeds to the next cell of a slot only if all
//! earlier cells match its key. So every slot whose first cell was written ends up with the
//! complete key of one item, and all items with the same key stop at the same slot. Each decision
//! depends on the value of a single cell, so relaxed atomics suffice.
//!
//! Erasing a key leaves a *tombstone*, a vacant slot that searches continue past. A tombstone is
//! kept only while the search for some other key must pass it (Sanders, "Hashing with Linear
//! Probing and Referential Integrity", 2018). So searches stay short however many keys are inserted
//! and erased, and no key ever moves.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use space_core::{Atomic, AtomicNumber, Integer, Number, Read, Value, device};

use super::key::{EMPTY, ERASED, KeyParts, RESERVED, decode, encode};

/// The home slots for each key of the capacity. A table at its capacity is then half full, and a
/// search reads 1.5 slots on average if it finds its key, and 2.5 if it does not.
const HOMES_PER_KEY: usize = 2;

/// The most slots in a window. In a table that is half full, the probability that this many
/// consecutive slots are occupied is about `exp(-0.19 * 256)`, or 1e-21, for each key.
const WINDOW: usize = 256;

/// The outcome of inserting a key into a map or a set.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut digits = UnorderedSet::<u32, _>::new(&exec, "digits", 10)?;
/// let inserter = digits.inserter();
/// let is_new = kernel!(|i| inserter.insert(i % 10).is_new() as u32);
/// assert_eq!(exec.parallel_reduce("distinct", 0..1000u32, Sum, is_new)?, 10);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
#[granum(crate = space_core)]
pub struct Insertion {
    slot: Option<usize>,
    is_new: bool,
}

#[device(crate = space_core)]
impl Insertion {
    /// Returns the key's slot, or `None` if the key was rejected. The key keeps that slot until it
    /// is erased, or until the table is cleared or rehashed.
    pub fn slot(self) -> Option<usize> {
        self.slot
    }

    /// Whether this call added the key. If several items insert the same new key, this is true for
    /// exactly one of them.
    pub fn is_new(self) -> bool {
        self.is_new
    }

    /// Whether the key was rejected, because it was absent and the table had no room for it.
    pub fn is_refused(self) -> bool {
        self.slot.is_none()
    }
}

/// Read access to the cells of a table, whether a kernel has captured them in read mode or in
/// atomic mode.
#[device(crate = space_core)]
pub(super) trait Cells: Value + Copy {
    fn cell(self, slot: usize, position: usize) -> u64;
}

#[device(crate = space_core)]
impl<C: Integer> Cells for Read<'_, C, 2> {
    fn cell(self, slot: usize, position: usize) -> u64 {
        self[[slot, position]].cast::<u64>()
    }
}

#[device(crate = space_core)]
impl<C: Integer> Cells for Atomic<'_, C, 2> {
    fn cell(self, slot: usize, position: usize) -> u64 {
        self[[slot, position]].cast::<u64>()
    }
}

/// The size and the hash seed of one table, which determine the slots that each key can occupy.
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub(super) struct Probing {
    homes: usize,
    window: usize,
    seed: u64,
}

impl Probing {
    pub(super) fn new(label: &str, capacity: usize) -> Self {
        Self {
            homes: capacity.saturating_mul(HOMES_PER_KEY),
            window: capacity.min(WINDOW),
            // Tables get different hash functions. With a common one, copying keys from one table
            // to another in slot order would crowd them into a narrow range of the destination.
            seed: BuildHasherDefault::<DefaultHasher>::new().hash_one((label, capacity)),
        }
    }

    pub(super) fn capacity(self) -> usize {
        self.homes / HOMES_PER_KEY
    }

    pub(super) fn slots(self) -> usize {
        self.homes.saturating_add(RESERVED as usize + self.window)
    }
}

#[device(crate = space_core)]
impl Probing {
    /// Returns the home slot of a key, and the exclusive end of its window.
    fn window_of<P: KeyParts>(self, parts: P) -> (usize, usize) {
        let bits = parts.key_bits(0);
        if P::KEY_CELLS == 1 && bits < RESERVED {
            return (bits as usize, bits as usize + 1);
        }
        let mut hash = self.seed;
        for position in 0..P::KEY_CELLS {
            hash = mix(hash ^ encode(parts, position));
        }
        let home = (RESERVED + scale(hash, self.homes as u64)) as usize;
        (home, home + self.window)
    }

    /// Returns the slot of a key, or `None` if the key is absent.
    pub(super) fn find<P: KeyParts>(self, cells: impl Cells, parts: P) -> Option<usize> {
        let (mut slot, end) = self.window_of(parts);
        let first = encode(parts, 0);
        // This is a `while` loop because the optimiser would unroll a `for` loop and load later
        // slots in advance, which most searches never need.
        while slot < end {
            let held = cells.cell(slot, 0);
            if held == first && has_the_rest(cells, slot, parts) {
                return Some(slot);
            }
            if held == EMPTY {
                break;
            }
            slot += 1;
        }
        None
    }

    /// Stores a key in the first vacant slot of its window, unless the key is already present.
    pub(super) fn insert<P: KeyParts>(self, cells: Atomic<P::Cell, 2>, parts: P) -> Insertion {
        let (mut probed, end) = self.window_of(parts);
        let first = encode(parts, 0);

        // The key may be stored beyond a tombstone, so search for it before taking a slot. The
        // search remembers the first slot that is vacant, or that another item may have begun to
        // fill with this key.
        let mut slot = end;
        let mut held = EMPTY;
        while probed < end {
            let seen = cells.cell(probed, 0);
            if seen == first && has_the_rest(cells, probed, parts) {
                return Insertion { slot: Some(probed), is_new: false };
            }
            if slot == end && (seen < RESERVED || seen == first) {
                slot = probed;
                held = seen;
            }
            if seen == EMPTY {
                break;
            }
            probed += 1;
        }

        while slot < end {
            if let Some(is_new) = claim(cells, slot, held, parts) {
                return Insertion { slot: Some(slot), is_new };
            }
            slot += 1;
            if slot < end {
                held = cells.cell(slot, 0);
            }
        }
        Insertion { slot: None, is_new: false }
    }

    /// Erases a key and returns the slot that it had. If several items erase the same key, exactly
    /// one receives the slot, and the others receive `None`.
    pub(super) fn erase<P: KeyParts>(self, cells: Atomic<P::Cell, 2>, parts: P) -> Option<usize> {
        let first = encode(parts, 0);
        if let Some(slot) = self.find(cells, parts)
            && replace(cells, slot, 0, first, ERASED) == first
        {
            for position in 1..P::KEY_CELLS {
                cells.store([slot, position], EMPTY.cast::<P::Cell>());
            }
            self.sweep::<P>(cells, self.window_of(parts).0, slot);
            return Some(slot);
        }
        None
    }

    /// Turns the tombstones in `home..=erased` into empty slots, unless the search for some key
    /// must pass them. Concurrent items can only remove keys, so at worst a stale read keeps a
    /// tombstone that is not needed.
    fn sweep<P: KeyParts>(self, cells: Atomic<P::Cell, 2>, home: usize, erased: usize) {
        let limit = (erased + self.window).min(cells.extent(0));
        let mut end = erased + 1;
        while end < limit && cells.cell(end, 0) != EMPTY {
            end += 1;
        }
        let mut lowest_home = end;
        for slot in (home..end).rev() {
            if let Some(parts) = parts_at::<P>(cells, slot) {
                lowest_home = lowest_home.min(self.window_of(parts).0);
                if lowest_home <= home {
                    break;
                }
            } else if slot <= erased && slot < lowest_home {
                replace(cells, slot, 0, ERASED, EMPTY);
            }
        }
    }
}

/// Returns the key in a slot, or `None` if the slot is vacant.
#[device(crate = space_core)]
pub(super) fn parts_at<P: KeyParts>(cells: impl Cells, slot: usize) -> Option<P> {
    decode::<P>(slot, |position| cells.cell(slot, position))
}

/// Returns whether all cells of a slot after the first match the key `parts`.
#[device(crate = space_core)]
fn has_the_rest<P: KeyParts>(cells: impl Cells, slot: usize, parts: P) -> bool {
    for position in 1..P::KEY_CELLS {
        if cells.cell(slot, position) != encode(parts, position) {
            return false;
        }
    }
    true
}

/// Tries to write a key into the vacant cells of a slot, whose first cell was last read as `seen`.
/// Returns `None` if another key gets the slot. Otherwise it returns whether this item wrote the
/// last cell, and so counts as having inserted the key.
#[device(crate = space_core)]
fn claim<P: KeyParts>(cells: Atomic<P::Cell, 2>, slot: usize, seen: u64, parts: P) -> Option<bool> {
    let mut has_written = false;
    for position in 0..P::KEY_CELLS {
        let wanted = encode(parts, position);
        let mut held = if position == 0 { seen } else { EMPTY };
        if held < RESERVED {
            held = replace(cells, slot, position, held, wanted);
        }
        has_written = held < RESERVED;
        if !has_written && held != wanted {
            return None;
        }
    }
    Some(has_written)
}

/// Performs a compare-and-swap on one cell, and returns the cell's previous value.
#[device(crate = space_core)]
fn replace<C: AtomicNumber>(
    cells: Atomic<C, 2>,
    slot: usize,
    position: usize,
    expected: u64,
    wanted: u64,
) -> u64 {
    cells.compare_and_swap([slot, position], expected.cast::<C>(), wanted.cast::<C>()).cast::<u64>()
}

/// The output function of SplitMix64 without its last step. That step changes only the low bits,
/// and `scale` relies on the high bits.
#[device(crate = space_core)]
fn mix(bits: u64) -> u64 {
    let once = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (once ^ (once >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb)
}

/// Maps a hash into `0..count` without a division (multiply-shift range reduction). The result is
/// the high 64 bits of the 128-bit product `hash * count`, ignoring the carries from the low half.
#[device(crate = space_core)]
fn scale(hash: u64, count: u64) -> u64 {
    const LOW: u64 = u32::MAX as u64;
    let crossed = (((hash >> 32) * (count & LOW)) >> 32) + (((hash & LOW) * (count >> 32)) >> 32);
    (hash >> 32) * (count >> 32) + crossed
}
