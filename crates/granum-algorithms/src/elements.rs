//! Algorithms that treat each element independently. Each takes a kernel whose parameter is the
//! value of one element.

use space_core::{
    AccessibleFrom, Body, ConstView, Element, ExecutionSpace, Kernel, MemorySpace, Min, Plain,
    Result, RunsOn, Sum, View, kernel,
};

use crate::{require_distinct, require_same_length};

/// Sets `to[i]` to `function(from[i])` for each index `i`. The two Views may be handles to the same
/// elements.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if the Views differ in length, and
/// [`Error::Overlap`](space_core::Error::Overlap) if they share memory but are not the same
/// elements. A fault in `function` is an error too.
pub fn transform<E: ExecutionSpace, T: Element + Plain, U: Element + Plain>(
    exec: &E,
    to: &mut View<U, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    function: Kernel<T, U, impl Body<T, U> + RunsOn<E>>,
) -> Result<()> {
    require_same_length(to, from)?;
    exec.parallel_for("granum::transform", 0..to.len(), kernel!(|i| to[i] = function.call(from[i])))
}

/// Returns the number of elements for which `test` is true.
///
/// # Errors
///
/// A fault in `test`, or any other error of [`parallel_reduce`](ExecutionSpace::parallel_reduce).
pub fn count_if<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    view: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    test: Kernel<T, bool, impl Body<T, bool> + RunsOn<E>>,
) -> Result<usize> {
    let passes = kernel!(|i| test.call(view[i]) as usize);
    exec.parallel_reduce("granum::count_if", 0..view.len(), Sum, passes)
}

/// Returns the index of the first element for which `test` is true, if there is such an element.
///
/// # Errors
///
/// A fault in `test`, or any other error of [`parallel_reduce`](ExecutionSpace::parallel_reduce).
/// The search does not stop early, so `test` is called for the elements after the first match too.
pub fn find_if<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    view: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    test: Kernel<T, bool, impl Body<T, bool> + RunsOn<E>>,
) -> Result<Option<usize>> {
    let place = kernel!(|i| if test.call(view[i]) { i } else { usize::MAX });
    let first = exec.parallel_reduce("granum::find_if", 0..view.len(), Min, place)?;
    Ok((first != usize::MAX).then_some(first))
}

/// Copies the elements for which `test` is true to the start of `to`, in their original order, and
/// returns how many it copied. This is also known as stream compaction.
///
/// # Errors
///
/// [`Error::Shape`](space_core::Error::Shape) if the Views share memory, and
/// [`Error::OutOfBounds`](space_core::Error::OutOfBounds) if `to` is too short. A fault in `test`
/// is an error too.
pub fn copy_if<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    to: &mut View<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    test: Kernel<T, bool, impl Body<T, bool> + RunsOn<E>>,
) -> Result<usize> {
    require_distinct(to, from)?;
    let to = to.shared();
    let passes = kernel!(|i| test.call(from[i]) as usize);
    let place = kernel!(|i, before, passes| {
        if passes == 1 {
            to[before] = from[i];
        }
    });
    exec.parallel_scan("granum::copy_if", 0..from.len(), Sum, passes, place)
}
