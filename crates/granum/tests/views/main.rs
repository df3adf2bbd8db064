//! Tests printing, comparing and reshaping Views, in the many cases that need only the host or
//! `Checked`.

mod compare;
mod display;
mod reshape;

use granum::prelude::*;

/// A View whose elements count up from zero, with the last index fastest.
fn counting<const R: usize>(
    extents: [usize; R],
    layout: Layout,
) -> Result<View<usize, R, HostSpace>> {
    let values: Vec<_> = (0..extents.iter().product()).collect();
    View::builder("a", extents).layout(layout).copied_from(&values)
}
