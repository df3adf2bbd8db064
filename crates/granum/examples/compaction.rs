//! Stream compaction: a scan (prefix sum) computes the new index of each particle that is still
//! inside the box.

mod support;

use granum::prelude::*;

/// Copies the positions inside the box to the front of `kept`, and returns their number.
fn compact<E: ExecutionSpace>(
    exec: &E,
    positions: &ConstView<f32, 1, E::Memory>,
    kept: &mut View<f32, 1, E::Memory>,
) -> Result<usize> {
    let kept = kept.shared();
    let inside = kernel!(|i| (positions[i].abs() < 0.5) as usize);
    // The scan's second kernel receives the sum over all earlier items, and the item's own value.
    let keep = kernel!(|i, place, inside| {
        if inside == 1 {
            kept[place] = positions[i];
        }
    });
    exec.parallel_scan("compact", 0..positions.len(), Sum, inside, keep)
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let positions: Vec<_> = (0..50_000).map(|i| (i as f32).sin()).collect();
    let mut kept = exec.new_view("kept", positions.len())?;
    let count = compact(exec, &exec.view_from_slice("positions", &positions)?.into(), &mut kept)?;
    let expected: Vec<_> = positions.into_iter().filter(|x| -0.5 < *x && *x < 0.5).collect();
    assert_eq!(kept.subview(..count)?.to_vec()?, expected);
    println!("{count} of 50000 particles are kept");
    Ok(())
}

support::main!(run);
