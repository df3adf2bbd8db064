//! Converts extents and strides between other libraries and Views.

use std::ptr::NonNull;

use space_core::{Element, Error, MemorySpace, Result, View, ViewBuilder};

/// Returns a builder for a View with these extents and strides, and the pointer to its first
/// element. `data` is ignored for an empty array, which may have any address.
pub(crate) fn builder<T: Element, const R: usize, M: MemorySpace>(
    label: &str,
    data: *const T,
    extents: [usize; R],
    strides: [isize; R],
) -> Result<(ViewBuilder<'_, T, R, M>, NonNull<T>)> {
    let builder = View::builder(label, extents);
    if extents.contains(&0) {
        return Ok((builder, NonNull::dangling()));
    }
    if (0..R).any(|dimension| strides[dimension] < 0 && extents[dimension] > 1) {
        let problem = format_args!("a View cannot have the negative strides {strides:?}: copy it");
        return Err(Error::shape(label, problem));
    }
    let data = NonNull::new(data.cast_mut()).ok_or_else(|| Error::shape(label, "it is null"))?;
    Ok((builder.strides(strides.map(isize::unsigned_abs)), data))
}

/// Returns a View's strides in a form that other libraries accept. A stride that is never used may
/// have any value in a View, so an axis of extent 1 gets the stride 1, and an empty View gets
/// zeros.
#[cfg(any(feature = "faer", feature = "ndarray"))]
pub(crate) fn strides<const R: usize>(extents: [usize; R], strides: [usize; R]) -> [usize; R] {
    std::array::from_fn(|dimension| match extents[dimension] {
        _ if extents.contains(&0) => 0,
        1 => 1,
        _ => strides[dimension],
    })
}
