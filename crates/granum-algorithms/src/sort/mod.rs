//! A radix sort, a byte at a time from the lowest.
//!
//! The keys are cut into shares. A pass counts each share's digits, scans the counts, and moves
//! each share to its places.

mod by_items;
mod by_teams;

use space_core::{
    AccessibleFrom, BackendId, BitOr, ConstView, Element, ExecutionSpace, MemorySpace, Number,
    Plain, Result, Sum, View, device, kernel,
};

use crate::buffer::buffer;
use crate::{require_distinct, require_same_length};

const DIGITS: usize = 256;

/// A number that can be sorted. Floats are in the order of [`f64::total_cmp`].
#[device(crate = space_core)]
pub trait SortKey: Number {
    /// The key after all others.
    const LAST: Self;

    /// Bits of the type's own size, whose order as an unsigned number is that of the keys.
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

keys! {
    u8, u16, u32, u64, usize: Self::MAX, |key| key;
    i8, i16, i32, i64, isize: Self::MAX, |key| (key ^ Self::MIN).cast_unsigned();
    f32: Self::from_bits(!0 >> 1), |key| key.to_bits() ^ (key.to_bits() as i32 >> 31 | i32::MIN) as u32;
    f64: Self::from_bits(!0 >> 1), |key| key.to_bits() ^ (key.to_bits() as i64 >> 63 | i64::MIN) as u64;
}

/// Puts the keys in ascending order. It takes as much memory again, and for keys of 8 bytes it
/// waits to learn which bytes differ.
pub fn sort<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    sort_both(exec, keys, &mut exec.new_view::<[u8; 0], 1>("granum::sort, no values", 0)?)
}

/// As [`sort`], and each value moves with its key. Those with equal keys keep their order.
pub fn sort_by_key<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    require_same_length(values, keys)?;
    require_distinct(values, keys)?;
    sort_both(exec, keys, values)
}

/// There are as many values as keys, unless they have no bytes.
fn sort_both<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    if n < 2 {
        return Ok(());
    }
    let differing = match size_of::<K>() {
        8 => {
            let difference = kernel!(|i| keys[i].ordered_bits() ^ keys[0].ordered_bits());
            exec.parallel_reduce("granum::sort, range", 0..n, BitOr, difference)?
        }
        size => (1 << (8 * size)) - 1,
    };
    let mut shifts = (0..64).step_by(8).filter(|shift| differing >> shift & 0xff != 0);
    let mut other_keys = buffer(exec, "granum::sort, buffer", n, E::LAYOUT)?;
    let mut other_values = buffer(exec, "granum::sort, buffer", values.len(), E::LAYOUT)?;
    while let Some(shift) = shifts.next() {
        pass(exec, shift, &mut other_keys, &mut other_values, keys, values)?;
        let Some(shift) = shifts.next() else {
            exec.deep_copy(keys, &other_keys)?;
            return exec.deep_copy(values, &other_values);
        };
        pass(exec, shift, keys, values, &other_keys, &other_values)?;
    }
    Ok(())
}

#[device(crate = space_core)]
fn digit(key: impl SortKey, shift: u32) -> u8 {
    (key.ordered_bits() >> shift) as u8
}

/// Copies the keys and their values, in the stable order of the byte at `shift`.
pub(crate) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    shift: u32,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    if const { E::BACKEND.is(BackendId::HOST) } || exec.device().lanes < by_teams::LANES {
        by_items::pass(exec, shift, to_keys, to_values, keys, values)
    } else if const { size_of::<K>() <= 4 && size_of::<V>() == 0 } {
        by_teams::pass::<E, K, V, 20>(exec, shift, to_keys, to_values, keys, values)
    } else {
        by_teams::pass::<E, K, V, 8>(exec, shift, to_keys, to_values, keys, values)
    }
}

/// Turns the number of keys in each share, digit by digit, into the place of the first of them.
fn scan<E: ExecutionSpace>(exec: &E, counts: &mut View<usize, 1, E::Memory>) -> Result<()> {
    let same = counts.clone();
    let mut total = exec.new_view("granum::sort, total", [])?;
    let count = kernel!(|i| same[i]);
    let start = kernel!(|i, before, _| counts[i] = before);
    exec.parallel_scan_into("granum::sort, scan", 0..same.len(), Sum, &mut total, count, start)
}
