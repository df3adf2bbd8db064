//! A stable least-significant-digit (LSD) radix sort, in which a digit is one byte.
//!
//! The sort makes one *pass* for each byte of the key, starting with the lowest byte. A pass is a
//! stable counting sort by that byte. It copies the keys and their values from the caller's Views
//! to a temporary buffer, and the next pass copies them back.
//!
//! A pass divides the keys into contiguous *chunks*, which are processed in parallel. It has three
//! steps:
//!
//! 1. **Count.** A kernel computes a histogram of the digits in each chunk. The count of digit `d`
//!    in chunk `c` is stored at index `d * chunks + c`.
//! 2. **Scan.** An exclusive prefix sum of the counts computes the output position of the first key
//!    with digit `d` in chunk `c`. Because of the order of the counts, keys with a lower digit come
//!    first, and keys with equal digits keep the order of their chunks.
//! 3. **Move.** A kernel copies each key to the next free position for its digit and chunk.
//!
//! [`by_items`] gives each chunk to one work item, and [`by_teams`] gives each chunk to a team.
//!
//! # Keys that change during a pass
//!
//! Another thread can write the keys between the count and the move, through a clone of the View.
//! The counts then no longer match the keys. The result is unspecified, but the first pass must
//! still write every output element, because the temporary buffer starts uninitialised.
//!
//! The scan reserves a range of the output for each digit of each chunk, and these ranges cover the
//! whole output. The move fills each range from its start. It skips a key whose position is beyond
//! the output, so that it never faults, and it finally fills the unused rest of each range with the
//! chunk's first key and value. Neither precaution has any effect on keys that do not change.

mod by_items;
mod by_teams;
#[cfg(test)]
mod tests;

use space_core::{
    AccessibleFrom, BackendId, BitOr, ConstView, Element, ExecutionSpace, MemorySpace, Number,
    Plain, Read, Result, Sum, View, device, kernel,
};

use crate::buffer::buffer;
use crate::{require_distinct, require_same_length};

/// The bits in a digit.
pub(crate) const DIGIT_BITS: u32 = u8::BITS;
/// The radix: the number of values that a digit can have.
const DIGITS: usize = 1 << DIGIT_BITS;

/// A number that [`sort`] accepts as a key. Floats are sorted in the order of [`f64::total_cmp`].
#[device(crate = space_core)]
pub trait SortKey: Number {
    /// The greatest key. For a float, that is a positive NaN.
    const LAST: Self;

    /// Maps the key to an unsigned integer that has the same order. The result uses only as many of
    /// its low bits as the key type has.
    fn ordered_bits(self) -> u64;
}

macro_rules! keys {
    ($($($ty:ty),*: $last:expr, |$key:ident| $bits:expr;)*) => {$($(
        #[device(crate = space_core)]
        impl SortKey for $ty {
            const LAST: Self = $last;

            fn ordered_bits(self) -> u64 {
                let $key = self;
                let bits = $bits;
                bits as u64
            }
        }
    )*)*};
}

// Flipping the sign bit puts negative integers before positive ones. A negative float has all its
// bits flipped, because a greater magnitude makes it smaller.
keys! {
    u8, u16, u32, u64, usize: Self::MAX, |key| key;
    i8, i16, i32, i64, isize: Self::MAX, |key| (key ^ Self::MIN).cast_unsigned();
    f32: Self::from_bits(!0 >> 1), |key| key.to_bits() ^ (key.to_bits() as i32 >> 31 | i32::MIN) as u32;
    f64: Self::from_bits(!0 >> 1), |key| key.to_bits() ^ (key.to_bits() as i64 >> 63 | i64::MIN) as u64;
}

/// Sorts the keys in ascending order, with a radix sort.
///
/// The sort allocates a temporary buffer as large as `keys`. If the keys have 8 bytes, the host
/// waits for a reduction that finds the bytes in which they differ, so that the sort can skip the
/// others.
///
/// ```
/// # use {granum_algorithms::sort, space_core::*};
/// let exec = Threads::new()?;
/// let mut keys = exec.view_from_slice("keys", &[3i32, -1, 2])?;
/// sort(&exec, &mut keys)?;
/// assert_eq!(keys.to_vec()?, [-1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Allocation`](space_core::Error::Allocation) if memory runs out.
/// [`Error::Unrecordable`](space_core::Error::Unrecordable) if the keys have 8 bytes and `exec` is
/// recording a graph, which cannot contain the wait.
pub fn sort<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    sort_both(exec, keys, &mut exec.new_view::<[u8; 0], 1>("granum::sort, no values", 0)?)
}

/// Sorts the keys like [`sort`], and moves each value with its key. The sort is stable: values with
/// equal keys keep their order.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if the Views differ in length or share memory, and
/// the errors of [`sort`].
pub fn sort_by_key<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    require_same_length(values, keys)?;
    require_distinct(values, keys)?;
    sort_both(exec, keys, values)
}

/// Sorts keys and values. `values` is as long as `keys`, unless `V` is a zero-sized type, in which
/// case the kernels ignore the values.
fn sort_both<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    if n < 2 {
        return Ok(());
    }
    // A mask of the bits in which the keys may differ. A byte without such a bit needs no pass.
    let differing = match size_of::<K>() {
        8 => {
            let difference = kernel!(|i| keys[i].ordered_bits() ^ keys[0].ordered_bits());
            exec.parallel_reduce("granum::sort, range", 0..n, BitOr, difference)?
        }
        size => (1 << (8 * size)) - 1,
    };
    let mut shifts =
        (0..u64::BITS).step_by(DIGIT_BITS as usize).filter(|shift| differing >> shift & 0xff != 0);
    // SAFETY: the first operation on `other_keys` is a `pass` that has it as its uninitialised
    // output. If that pass returns `Ok`, it writes every element, even if another thread changes the
    // keys meanwhile (see the module's documentation). Otherwise the buffer is dropped unread.
    let mut other_keys = unsafe { buffer(exec, "granum::sort, buffer", n, E::LAYOUT) }?;
    // SAFETY: the first pass writes a value at every position at which it writes a key, and so
    // writes all of `other_values` before anything reads it. Zero-sized values have no bytes.
    let mut other_values =
        unsafe { buffer(exec, "granum::sort, buffer", values.len(), E::LAYOUT) }?;
    let mut buffers = Output::Uninitialized;
    while let Some(shift) = shifts.next() {
        pass(exec, shift, buffers, &mut other_keys, &mut other_values, keys, values)?;
        buffers = Output::Initialized;
        let Some(shift) = shifts.next() else {
            // After an odd number of passes, the result is in the temporary buffers.
            exec.deep_copy(keys, &other_keys)?;
            return exec.deep_copy(values, &other_values);
        };
        pass(exec, shift, Output::Initialized, keys, values, &other_keys, &other_values)?;
    }
    Ok(())
}

/// Returns the digit of `key` whose lowest bit is at position `shift`.
#[device(crate = space_core)]
fn digit(key: impl SortKey, shift: u32) -> u8 {
    (key.ordered_bits() >> shift) as u8
}

/// The state of the Views that a pass writes, before the pass.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    /// The pass must write every element, even if the keys change meanwhile.
    Uninitialized,
    /// If the keys change, the pass may leave some old elements in place. This makes it about 3%
    /// faster on an H100.
    Initialized,
}

/// Runs one pass: copies the keys and their values to the outputs, sorted stably by the digit whose
/// lowest bit is at position `shift`.
///
/// The outputs must be as long as the inputs, and the keys must not be empty. If this returns `Ok`
/// for an [uninitialised](Output::Uninitialized) output, the kernels write every element of it. They
/// run no user code and cannot fault.
pub(crate) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    shift: u32,
    output: Output,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    if const { E::BACKEND.is(BackendId::HOST) } || exec.device().lanes < by_teams::LANES {
        by_items::pass(exec, shift, to_keys, to_values, keys, values)
    } else if const { size_of::<K>() <= 4 && size_of::<V>() == 0 } {
        const N: usize = by_teams::SMALL_KEYS_PER_LANE;
        by_teams::pass::<E, K, V, N>(exec, shift, output, to_keys, to_values, keys, values)
    } else {
        const N: usize = by_teams::KEYS_PER_LANE;
        by_teams::pass::<E, K, V, N>(exec, shift, output, to_keys, to_values, keys, values)
    }
}

/// Replaces each count by the sum of the counts before it (an exclusive prefix sum). That sum is
/// the output position of the first key with that digit in that chunk.
fn scan<E: ExecutionSpace>(exec: &E, counts: &mut View<usize, 1, E::Memory>) -> Result<()> {
    let same = counts.clone();
    let mut total = exec.new_view("granum::sort, total", [])?;
    let count = kernel!(|i| same[i]);
    let start = kernel!(|i, before, _| counts[i] = before);
    exec.parallel_scan_into("granum::sort, scan", 0..same.len(), Sum, &mut total, count, start)
}

/// Returns the end of the output range that begins at `starts[entry]`, in a pass over `n` keys.
#[device(crate = space_core)]
fn reserved_end(starts: Read<usize, 1>, entry: usize, n: usize) -> usize {
    if entry + 1 < starts.len() { starts[entry + 1] } else { n }
}
