//! Cases in which `n` guards, leases, `DualView`s or idle blocks of a memory pool exist at once.

use granum::{DualView, ExecutionSpace, HostSpace, Result, View};

use crate::Vector;
use crate::probe::Probe;

/// Creates all the values, and then drops them in a scattered order.
fn take_and_drop<T>(probe: &Probe, values: impl Iterator<Item = Result<T>>) -> Result<()> {
    /// The step is prime, so that its multiples are spread over all positions.
    const STEP: usize = 7919;

    let mut values = probe.measure("take", || values.collect::<Result<Vec<_>>>())?;
    probe.measure("drop", || {
        (0..values.len()).for_each(|turn| drop(values.swap_remove(turn * STEP % values.len())));
        Ok(())
    })
}

/// A baseline that does not use Granum. It shows how much of a ratio is due to the CPU's caches
/// alone.
pub(crate) fn plain_boxes<E>(_: &E, n: usize, probe: &Probe) -> Result<()> {
    take_and_drop(probe, (0..n).map(|_| Ok(std::hint::black_box(Box::new([1u8; 256])))))
}

pub(crate) fn same_guards<E>(_: &E, n: usize, probe: &Probe) -> Result<()> {
    let x = View::<i64, 1, HostSpace>::new("x", 4)?;
    take_and_drop(probe, (0..n).map(|_| x.read()))
}

/// Each guard reads a different range of elements, which overlaps all the other ranges.
pub(crate) fn overlapping_guards<E>(_: &E, n: usize, probe: &Probe) -> Result<()> {
    let x = View::<i64, 1, HostSpace>::new("x", 2 * n)?;
    let windows = (0..n).map(|start| x.subview(start..start + n)).collect::<Result<Vec<_>>>()?;
    take_and_drop(probe, windows.iter().map(|window| window.read()))
}

/// Each guard writes a tile of a square matrix.
pub(crate) fn guards_of_tiles<E>(_: &E, n: usize, probe: &Probe) -> Result<()> {
    let side = n.isqrt() + 1;
    let matrix = View::<i64, 2, HostSpace>::new("matrix", [2 * side, 2 * side])?;
    let range = |position: usize| 2 * position..2 * position + 2;
    let tiles = (0..n).map(|tile| matrix.subview((range(tile / side), range(tile % side))));
    let mut tiles = tiles.collect::<Result<Vec<_>>>()?;
    take_and_drop(probe, tiles.iter_mut().map(|tile| tile.write()))
}

/// Each lease writes one element.
pub(crate) fn leases<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let x: Vector<E> = exec.new_view("x", n)?;
    let mut parts = (0..n).map(|at| x.subview(at..at + 1)).collect::<Result<Vec<_>>>()?;
    take_and_drop(probe, parts.iter_mut().map(|part| exec.lease_mut(part)))
}

/// Each `DualView` pairs one element of a View with the same element of its mirror.
pub(crate) fn dual_views<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let x: Vector<E> = exec.new_view("x", n)?;
    let mirror = x.mirror_view()?;
    let pair = |at| DualView::from_views(mirror.subview(at..at + 1)?, x.subview(at..at + 1)?);
    take_and_drop(probe, (0..n).map(pair))
}

pub(crate) fn pool_of_one_size<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    pool(exec, probe, (0..n).map(|_| 4))
}

pub(crate) fn pool_of_many_sizes<E: ExecutionSpace>(
    exec: &E,
    n: usize,
    probe: &Probe,
) -> Result<()> {
    pool(exec, probe, (0..n).map(|view| 1 + view % 1000))
}

fn pool<E: ExecutionSpace>(
    exec: &E,
    probe: &Probe,
    lengths: impl Iterator<Item = usize>,
) -> Result<()> {
    take_and_drop(probe, lengths.map(|length| exec.new_view::<i64, 1>("x", length)))?;
    probe.measure("release_pools", granum::allocation::release_pools)
}
