//! A pass in which one item moves a whole share, which suits a processor.

use space_core::{
    AccessibleFrom, ConstView, Element, ExecutionSpace, MemorySpace, Plain, Result, View, kernel,
};

use super::{DIGITS, SortKey, digit, scan};

pub(super) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    shift: u32,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    let share = keys.len().div_ceil(exec.concurrency()).max(4 * DIGITS);
    let shares = n.div_ceil(share);
    let mut starts = exec.new_view("granum::sort, starts", DIGITS * shares)?;
    let counts = starts.shared();
    let count = kernel!(|part| {
        let mut own = [0; DIGITS];
        for i in part * share..n.min(part * share + share) {
            own[digit(keys[i], shift) as usize] += 1;
        }
        for d in 0..DIGITS {
            counts[d * shares + part] = own[d];
        }
    });
    exec.parallel_for("granum::sort, count", 0..shares, count)?;
    scan(exec, &mut starts)?;

    let to_keys = to_keys.shared();
    let to_values = to_values.shared();
    let shift_share = kernel!(|part| {
        let mut places = [0; DIGITS];
        for d in 0..DIGITS {
            places[d] = starts[d * shares + part];
        }
        for i in part * share..n.min(part * share + share) {
            let key = keys[i];
            let d = digit(keys[i], shift) as usize;
            to_keys[places[d]] = key;
            if const { size_of::<V>() != 0 } {
                to_values[places[d]] = values[i];
            }
            places[d] += 1;
        }
    });
    exec.parallel_for("granum::sort, move", 0..shares, shift_share)
}
