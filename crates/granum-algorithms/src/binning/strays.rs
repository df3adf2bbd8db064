//! Handles *strays*, which are items whose bin number is out of range.
//!
//! If the kernel that finds a stray faulted, it would leave an invalid permutation. A device would
//! then apply that permutation to the user's data before the host learns of the fault. So that
//! kernel only records the stray in a small View, the *note*, and a later kernel faults.

use space_core::{Atomic, ConstView, ExecutionSpace, Integer, Result, device, kernel};

use crate::grid::OUTSIDE;

/// The length of a note. A note of zeros means that no stray was found.
pub(super) const LENGTH: usize = 2;
/// The element of a note that holds the stray's index plus one.
const ITEM: usize = 0;
/// The element of a note that holds the stray's bin number.
const BIN: usize = 1;

/// Returns `bin` if it is in range. Otherwise it returns the last bin, and records the item unless
/// the note already has a stray.
#[device(crate = space_core)]
pub(super) fn admit<I: Integer>(note: Atomic<i64, 1>, item: usize, bin: I, bin_count: u32) -> u32 {
    let is_stray = bin.cast::<u64>() >= bin_count as u64;
    if is_stray && note.compare_and_swap(ITEM, 0, item as i64 + 1) == 0 {
        note.store(BIN, bin.cast::<i64>());
    }
    if is_stray { bin_count - 1 } else { bin.cast::<u32>() }
}

/// Launches a kernel that faults if the note has a stray.
pub(super) fn report<E: ExecutionSpace>(
    exec: &E,
    note: &ConstView<i64, 1, E::Memory>,
    bin_count: usize,
) -> Result<()> {
    let check = kernel!(|_| {
        let item = note[ITEM] - 1;
        let bin = note[BIN];
        assert!(bin != OUTSIDE as i64, "item {item} lies outside all {bin_count} bins");
        assert!(item < 0, "item {item} has bin {bin}, but there are {bin_count} bins");
    });
    exec.parallel_for("granum::Binning, check", 0..1usize, check)
}
