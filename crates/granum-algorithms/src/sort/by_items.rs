//! A pass of the radix sort in which one work item processes a whole chunk sequentially. This suits
//! a CPU. Devices whose threads have fewer than 32 lanes use it too.

use space_core::{
    AccessibleFrom, ConstView, Element, ExecutionSpace, MemorySpace, Plain, Result, View, kernel,
};

use super::{DIGITS, SortKey, digit, reserved_end, scan};

/// The fewest keys in a chunk. Each chunk stores and scans one count for each digit, so a much
/// shorter chunk would spend more time on its counts than on its keys.
const SHORTEST_CHUNK: usize = 4 * DIGITS;

/// Implements [`super::pass`], with about one chunk for each item that `exec` runs concurrently.
pub(super) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain>(
    exec: &E,
    shift: u32,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    let chunk_length = n.div_ceil(exec.concurrency()).max(SHORTEST_CHUNK);
    let chunks = n.div_ceil(chunk_length);
    let mut starts = exec.new_view("granum::sort, starts", DIGITS * chunks)?;
    let counts = starts.shared();
    let count = kernel!(|chunk| {
        let mut histogram = [0; DIGITS];
        for i in chunk * chunk_length..n.min(chunk * chunk_length + chunk_length) {
            histogram[digit(keys[i], shift) as usize] += 1;
        }
        for d in 0..DIGITS {
            counts[d * chunks + chunk] = histogram[d];
        }
    });
    exec.parallel_for("granum::sort, count", 0..chunks, count)?;
    scan(exec, &mut starts)?;

    let to_keys = to_keys.shared();
    let to_values = to_values.shared();
    let move_chunk = kernel!(|chunk: usize| {
        // For each digit, the output position of this chunk's next key with that digit.
        let mut places = [0usize; DIGITS];
        for d in 0..DIGITS {
            places[d] = starts[d * chunks + chunk];
        }
        let first = chunk * chunk_length;
        for i in first..n.min(first + chunk_length) {
            let key = keys[i];
            let d = digit(keys[i], shift) as usize;
            let to = places[d];
            // This test fails only if the keys have changed since they were counted.
            if to < to_keys.len() {
                to_keys[to] = key;
                if const { size_of::<V>() != 0 } {
                    to_values[to] = values[i];
                }
            }
            places[d] = to + 1;
        }

        // Changed keys can also leave the end of a reserved range unwritten.
        for d in 0..DIGITS {
            let mut to = places[d];
            let end = reserved_end(starts, d * chunks + chunk, n);
            while to < end {
                to_keys[to] = keys[first];
                if const { size_of::<V>() != 0 } {
                    to_values[to] = values[first];
                }
                to += 1;
            }
        }
    });
    exec.parallel_for("granum::sort, move", 0..chunks, move_chunk)
}
