//! Binary search, either inside a kernel or launched from the host for a whole View of queries.

use space_core::{
    AccessibleFrom, ConstView, Element, ExecutionSpace, MemorySpace, Plain, Read, Result, View,
    device, kernel,
};

use crate::{SortKey, require_same_length};

/// Returns the index of the first element for which `test` is false, or the length if there is
/// none. Call it inside a kernel.
///
/// All elements for which `test` is true must come first. Otherwise the result is an unspecified
/// number that is at most the length.
#[device(crate = space_core)]
pub fn partition_point<T: Element + Plain>(view: Read<T, 1>, test: impl Fn(T) -> bool) -> usize {
    let mut low = 0;
    let mut high = view.len();
    while low < high {
        let middle = low + (high - low) / 2;
        if test(view[middle]) { low = middle + 1 } else { high = middle }
    }
    low
}

/// Returns the number of keys in `sorted` that are less than `key`. Call it inside a kernel. The
/// View must be in the order that [`sort`](crate::sort()) produces.
#[device(crate = space_core)]
pub fn lower_bound<K: SortKey>(sorted: Read<K, 1>, key: K) -> usize {
    partition_point(sorted, |other| other.ordered_bits() < key.ordered_bits())
}

/// Returns the number of keys in `sorted` that are less than or equal to `key`. Call it inside a
/// kernel. The View must be in the order that [`sort`](crate::sort()) produces.
#[device(crate = space_core)]
pub fn upper_bound<K: SortKey>(sorted: Read<K, 1>, key: K) -> usize {
    partition_point(sorted, |other| other.ordered_bits() <= key.ordered_bits())
}

/// Sets `places[i]` to the [`lower_bound()`] of `queries[i]` in `sorted`, for each index `i`.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if `places` and `queries` differ in length, and
/// [`Error::Overlap`](space_core::Error::Overlap) if `places` shares memory with `sorted`.
pub fn lower_bounds<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    places: &mut View<usize, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    sorted: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    queries: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    require_same_length(places, queries)?;
    let search = kernel!(|i| places[i] = lower_bound(sorted, queries[i]));
    exec.parallel_for("granum::lower_bounds", 0..queries.len(), search)
}

/// Sets `places[i]` to the [`upper_bound()`] of `queries[i]` in `sorted`, for each index `i`.
///
/// # Errors
///
/// The same as for [`lower_bounds`].
pub fn upper_bounds<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    places: &mut View<usize, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    sorted: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    queries: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    require_same_length(places, queries)?;
    let search = kernel!(|i| places[i] = upper_bound(sorted, queries[i]));
    exec.parallel_for("granum::upper_bounds", 0..queries.len(), search)
}
