//! Times the sorting of points into the cells of a grid. The Kokkos counterpart is
//! `tests/peers/kokkos_binning.cpp`.
//!
//! Each problem prints several rows. The row without a suffix computes the permutation and applies
//! it to a copy of the points. `_permutation` only computes the permutation, `_stable` repeats the
//! first row with a stable binning, and `_sum` is a checksum.

use granum::algorithms::{Binning, Grid};
use granum::prelude::*;

use crate::row;

/// Coordinates are multiples of `1 / STEPS`, so that the Kokkos counterpart computes identical
/// ones.
const STEPS: u64 = 1 << 20;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for is_random in [true, false] {
        measure::<E, 1>(exec, "1d/few", 1 << 24, 1 << 20, is_random)?;
        measure::<E, 1>(exec, "1d/many", 1 << 24, 1 << 10, is_random)?;
        measure::<E, 3>(exec, "3d/few", 1 << 24, 100, is_random)?;
        measure::<E, 3>(exec, "3d/many", 1 << 24, 20, is_random)?;
        measure::<E, 3>(exec, "3d/small", 1 << 20, 40, is_random)?;
    }
    Ok(())
}

/// Times the binning of `n` points in a grid that has `side` cells of unit length along each axis.
fn measure<E: ExecutionSpace, const D: usize>(
    exec: &E,
    shape: &str,
    n: usize,
    side: u32,
    is_random: bool,
) -> Result<()> {
    let name = format!("binning/{shape}/{}", if is_random { "random" } else { "nearly_sorted" });
    let grid = Grid::new([0.0; D], [f64::from(side); D], [side; D])?;
    let points = generate(exec, [n, D], side.into(), is_random)?;
    let mut values = exec.new_view("values", [n, D])?;
    let bin = |binning: &mut Binning<E>| {
        let rule = kernel!(|i| {
            let mut point = [0.0; D];
            for axis in 0..D {
                point[axis] = points[[i, axis]];
            }
            grid.bin(point)
        });
        binning.bin_by(exec, n, rule)
    };
    let sort = |binning: &mut Binning<E>, values: &mut View<f64, 2, E::Memory>| {
        bin(binning)?;
        match D {
            1 => binning.permutation().apply(exec, &mut values.subview((.., 0))?),
            _ => binning.permutation().apply(exec, values),
        }
    };

    let mut binning = Binning::new(exec, grid.bin_count())?;
    let mut stable = Binning::new(exec, grid.bin_count())?.stable();
    row(&name, 3, || sort(&mut binning, &mut values))?;
    row(&format!("{name}_permutation"), 3, || bin(&mut binning))?;
    row(&format!("{name}_stable"), 3, || sort(&mut stable, &mut values))?;
    for (suffix, binning) in [("sum", &mut binning), ("stable_sum", &mut stable)] {
        exec.deep_copy(&mut values, &points)?;
        sort(binning, &mut values)?;
        println!("{name}_{suffix}\t{}", checksum(exec, &values, side.into())?);
    }
    Ok(())
}

/// Hashes `seed` with SplitMix64.
#[device]
fn mix(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// Generates points that are either random or nearly sorted. Nearly sorted points start in the
/// order of their cells, and then move by up to a tenth of a cell along each axis of a periodic
/// domain.
fn generate<E: ExecutionSpace>(
    exec: &E,
    [n, axes]: [usize; 2],
    side: u64,
    is_random: bool,
) -> Result<View<f64, 2, E::Memory>> {
    let mut points = exec.new_view("points", [n, axes])?;
    let cells = side.pow(axes as u32);
    let place = kernel!(|i| {
        let mut cell = if is_random { mix(i as u64) % cells } else { i as u64 * cells / n as u64 };
        for axis in (0..axes).rev() {
            let bits = mix(((axis as u64 + 1) << 40) + i as u64);
            let start = cell % side * STEPS + bits % STEPS;
            let moved = start + (bits >> 32) % (STEPS / 5) + side * STEPS - STEPS / 10;
            points[[i, axis]] = (moved % (side * STEPS)) as f64 / STEPS as f64;
            cell /= side;
        }
    });
    exec.parallel_for("generate", 0..n, place)?;
    Ok(points)
}

/// Returns a checksum of the sorted points. It depends on the set of points and on the cell at each
/// position, but not on the order of the points within a cell.
fn checksum<E: ExecutionSpace>(
    exec: &E,
    points: &ConstView<f64, 2, E::Memory>,
    side: u64,
) -> Result<u64> {
    let term = kernel!(|i| {
        let mut cell = 0u64;
        let mut hash = 0u64;
        for axis in 0..points.extent(1) {
            let steps = (points[[i, axis]] * STEPS as f64) as u64;
            cell = cell * side + steps / STEPS;
            hash = mix(hash ^ steps);
        }
        (mix((cell << 32) + i as u64) >> 40) + (hash >> 40)
    });
    exec.parallel_reduce("checksum", 0..points.extent(0), Sum, term)
}
