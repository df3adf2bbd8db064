//! Sorting, binning, permutations, searching and random numbers over Granum's Views. Programs use
//! this crate as `granum::algorithms`.
//!
//! Each algorithm takes an instance of an execution space, `exec`, and is ordered on that instance
//! like a kernel launch. The host waits for an algorithm only if it returns a computed value, or if
//! its documentation says so.
//!
//! Every algorithm can fail as a launch does, for example if a host guard on one of its Views is
//! alive. A device reports a kernel fault (an out-of-bounds index, a panic, ...) at the next wait,
//! which may be a later call.

mod binning;
mod buffer;
mod elements;
mod grid;
mod merge_sort;
mod permutation;
mod random;
mod runs;
mod search;
mod sort;
mod sort_keys;
#[cfg(test)]
mod tests;

pub use binning::Binning;
pub use elements::{copy_if, count_if, find_if, transform};
pub use grid::Grid;
pub use merge_sort::sort_by;
pub use permutation::Permutation;
pub use random::Random;
pub use runs::{reduce_by_key, unique, unique_by};
pub use search::{lower_bound, lower_bounds, partition_point, upper_bound, upper_bounds};
pub use sort::{SortKey, sort, sort_by_key};
pub use sort_keys::SortKeys;

use space_core::{ConstView, Element, Error, MemorySpace, Result};

fn require_same_length<T: Element, U: Element>(
    to: &ConstView<T, 1, impl MemorySpace>,
    from: &ConstView<U, 1, impl MemorySpace>,
) -> Result<()> {
    if to.len() == from.len() {
        return Ok(());
    }
    let label = from.label();
    let length = from.len();
    Err(Error::shape(
        to.label(),
        format_args!("its length is {}, but that of {label:?} is {length}", to.len()),
    ))
}

fn require_distinct<T: Element, U: Element, const R: usize>(
    to: &ConstView<T, R, impl MemorySpace>,
    from: &ConstView<U, R, impl MemorySpace>,
) -> Result<()> {
    if to.overlaps(from) {
        return Err(Error::shape(
            to.label(),
            format_args!("it must not share memory with {:?}", from.label()),
        ));
    }
    Ok(())
}

/// Checks that the indices of `items` items fit in a `u32`.
fn require_short_indices(label: &str, items: usize) -> Result<()> {
    if u32::try_from(items).is_err() {
        let problem = format_args!("it has {items} items, but must have fewer than 2^32");
        return Err(Error::shape(label, problem));
    }
    Ok(())
}
