//! Tests ranges with a step, and multidimensional ranges (`MdRange`) with their tiles and orders.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        stepped_ranges_visit_each_step,
        negative_box_is_visited,
        reversed_bounds_are_refused,
        box_beyond_grid_limits,
        oversized_tile_loses_nothing,
        boxes_of_any_shape_and_order_are_visited_once,
        a_large_box_is_visited_once,
        an_index_that_wraps_is_checked_as_it_is,
        a_stencil_that_leaves_its_view_is_an_error,
    ]
}

fn stepped_ranges_visit_each_step<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut seen = exec.new_view::<i32, 1>("seen", 12)?;
    let marks = seen.atomic();
    for range in [(-5..6).step_by(4), (6..7).step_by(100), (2..2).step_by(3)] {
        exec.parallel_for("steps", range, kernel!(|i| marks.add(i + 5, 1)))?;
    }
    assert_eq!(seen.to_vec()?, [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1]);
    let whole = (i64::MIN..i64::MAX).step_by(1 << 62);
    let value = kernel!(|i: i64| (1u32, i >> 62));
    assert_eq!(exec.parallel_reduce("wide", whole, Sum, value)?, (4, -2));
    Ok(())
}

fn negative_box_is_visited<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let visit = kernel!(|[i, j]| (1u32, i + j));
    assert_eq!(exec.parallel_reduce("box", MdRange::new([-4..4, -4..4]), Sum, visit)?, (64, -64));
    Ok(())
}

#[expect(clippy::reversed_empty_ranges, reason = "that is what is tested")]
fn reversed_bounds_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let refused = |policy: MdRange<i32, 2>| {
        exec.parallel_for("box", policy, kernel!(|_| ())).unwrap_err().to_string()
    };
    assert_eq!(
        refused(MdRange::new([100..95, 100..105])),
        "kernel \"box\" has the reversed range 100..95"
    );
    assert_eq!(refused(MdRange::new([0..0, 5..4])), "kernel \"box\" has the reversed range 5..4");
    assert_eq!(
        refused(MdRange::new([0..1, 0..1]).tile([1, 0])),
        "kernel \"box\" has a tile with an extent of zero"
    );
    Ok(())
}

/// Launches over the range from zero to `extents`, and returns the lowest and the highest number of
/// times that any index was visited.
fn visits<E: ExecutionSpace>(
    exec: &E,
    extents: [usize; 3],
    shape: impl Fn(MdRange<usize, 3>) -> MdRange<usize, 3>,
) -> Result<(u32, u32)> {
    let mut visits = exec.new_view::<u32, 3>("visits", extents)?;
    let policy = shape(MdRange::new(extents.map(|extent| 0..extent)));
    let counts = visits.atomic();
    exec.parallel_for("visit", policy, kernel!(|[i, j, k]| counts.add([i, j, k], 1)))?;
    Ok(visits
        .to_vec()?
        .into_iter()
        .fold((u32::MAX, 0), |(low, high), count| (low.min(count), high.max(count))))
}

fn box_beyond_grid_limits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for extents in [[2, 131_072], [131_072, 2]] {
        let mut visits = exec.new_view::<u8, 2>("visits", extents)?;
        let policy = MdRange::new(extents.map(|extent| 0..extent));
        exec.parallel_for("visit", policy, kernel!(|[i, j]| visits[[i, j]] += 1))?;
        assert_eq!(visits.to_vec()?, vec![1; 262_144]);
    }
    Ok(())
}

fn oversized_tile_loses_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (extents, tile) in
        [([1, 1, 256], [1, 1, 128]), ([5, 7, 9], [2, 3, 4]), ([3, 2, 70], [usize::MAX, 5000, 64])]
    {
        assert_eq!(visits(exec, extents, |policy| policy.tile(tile))?, (1, 1));
    }
    Ok(())
}

fn boxes_of_any_shape_and_order_are_visited_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for extents in [[1, 1, 1], [130, 37, 21], [3, 50, 301], [67, 1, 67]] {
        assert_eq!(visits(exec, extents, |policy| policy.order(Layout::Left))?, (1, 1));
        assert_eq!(visits(exec, extents, |policy| policy.order(Layout::Right))?, (1, 1));
    }
    let policy = MdRange::new([0..2, 0..3, 0..2, 0..3, 0..2, 0..3i64]);
    let bit = kernel!(|[a, b, c, d, e, f]| {
        let number = a + 2 * (b + 3 * (c + 2 * (d + 3 * (e + 2 * f))));
        (number, number * number)
    });
    assert_eq!(
        exec.parallel_reduce("rank six", policy, Sum, bit)?,
        (215 * 216 / 2, 215 * 216 * 431 / 6)
    );
    Ok(())
}

/// A device uses different tiles for a range of this size.
fn a_large_box_is_visited_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut visits = OffsetView::<u8, 3, E::Memory>::new("visits", [-2..47, 0..55, -9..430])?;
    let visit = kernel!(|[i, j, k]| visits[[i, j, k]] += 1);
    exec.parallel_for("visit", MdRange::new([-1..46, 1..54, -7..429]), visit)?;
    let inside = |at: usize| {
        (1..48).contains(&(at / 439 / 55))
            && (1..54).contains(&(at / 439 % 55))
            && (2..438).contains(&(at % 439))
    };
    assert!(
        visits.view().to_vec()?.into_iter().eq((0..49 * 55 * 439).map(|at| u8::from(inside(at))))
    );
    Ok(())
}

fn an_index_that_wraps_is_checked_as_it_is<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let x = exec.view_from_slice("x", &[1u32; 300])?;
    let sum =
        |range| exec.parallel_reduce("wrap", range, Sum, kernel!(|i: i8| x[i.wrapping_add(100)]));
    assert_eq!(sum(-100..28)?, 128);
    assert_eq!(
        message::<E>(&sum(0..29).unwrap_err()),
        "kernel \"wrap\" read \"x\" at index -128, but its extent is 300"
    );
    Ok(())
}

fn a_stencil_that_leaves_its_view_is_an_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let u = exec.new_view::<f64, 2>("u", [40, 50])?;
    let mut v = exec.new_view("v", [40, 50])?;
    let mut apply = |rows, columns| {
        let stencil = kernel!(|[i, j]: [i32; 2]| v[[i, j]] = u[[i - 1, j]] + u[[i, j + 2]]);
        exec.parallel_for("stencil", MdRange::new([rows, columns]), stencil)
    };
    apply(1..40, 0..48)?;
    exec.fence("the stencil fits")?;
    assert_eq!(
        message::<E>(&failure(exec, apply(0..40, 0..48))),
        "kernel \"stencil\" read \"u\" at index -1 of dimension 0, but its extent is 40"
    );
    assert_eq!(
        message::<E>(&failure(exec, apply(1..40, 0..49))),
        "kernel \"stencil\" read \"u\" at index 50 of dimension 1, but its extent is 50"
    );
    Ok(())
}
