//! Sorting, binning, permutations, searching and random numbers over Granum's Views. Programs use
//! it as `granum::algorithms`.
//!
//! A call is ordered on its instance as a kernel is, and
//! waits only if it has something to give back, or says so.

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

fn require_short_indices(label: &str, items: usize) -> Result<()> {
    if u32::try_from(items).is_err() {
        let problem = format_args!("it has {items} items, but must have fewer than 2^32");
        return Err(Error::shape(label, problem));
    }
    Ok(())
}
