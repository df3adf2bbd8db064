//! Checks multidimensional ranges, reductions, scans and sorting.

use anyhow::Result;
use granum::algorithms;
use granum::prelude::{ExecutionSpace, MaxLoc, MdRange, Min, Number, Sum, kernel};

use super::compare;
use super::memory::pattern;

/// These lengths fall on both sides of the size of a warp (32), of an AMD wavefront (64) and of a
/// work-group.
const LENGTHS: [usize; 7] = [1, 31, 33, 65, 257, 4099, 200_003];

/// Checks that a kernel over an `MdRange` visits each index once, and no index outside the range.
pub(super) fn boxes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut cells = exec.new_view::<u32, 3>("cells", [7, 19, 70])?;
    let number = kernel!(|[i, j, k]| cells[[i, j, k]] += (i * 19 + j) * 70 + k);
    exec.parallel_for("number", MdRange::new([1..7u32, 0..19, 0..69]), number)?;
    let expected = |index| if index >= 19 * 70 && index % 70 < 69 { index as u32 } else { 0 };
    compare::elements("the cells", &cells.to_vec()?, expected)
}

pub(super) fn reductions<E: ExecutionSpace, T: Number>(exec: &E) -> Result<()> {
    for length in LENGTHS {
        // The values are small integers, so every partial sum is exact, even in `f32`.
        let values = Vec::from_iter((0..length).map(|i| (pattern(i) >> 58) as i64 - 20));
        let x = exec.view_from_slice("x", &Vec::from_iter(values.iter().map(|v| v.cast::<T>())))?;
        let each = kernel!(|i| (x[i], x[i], (x[i], i)));
        let found = exec.parallel_reduce("reduce", 0..length, (Sum, Min, MaxLoc), each)?;

        let sum = values.iter().sum::<i64>();
        let least = values.iter().fold(i64::MAX, |least, value| least.min(*value));
        let at = (0..length).fold(0, |at, i| if values[i] > values[at] { i } else { at });
        let expected = (sum.cast(), least.cast(), (values[at].cast(), at));
        compare::value(format_args!("(Sum, Min, MaxLoc) of {length} items"), found, expected)?;
    }
    Ok(())
}

pub(super) fn scans<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in LENGTHS {
        let mut sums = exec.new_view::<u64, 1>("sums", length)?;
        let odd = kernel!(|i| 2 * i as u64 + 1);
        let store = kernel!(|i, before, _| sums[i] += before);
        let total = exec.parallel_scan("scan", 0..length, Sum, odd, store)?;
        let square = |count| (count as u64).pow(2);
        compare::elements("the sums of the first odd numbers", &sums.to_vec()?, square)?;
        compare::value(format_args!("the total of {length} items"), total, square(length))?;
    }
    Ok(())
}

pub(super) fn sort<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in [33, 4099, 70_001] {
        // The shift produces keys of every bit length, and many duplicates.
        let mut keys = Vec::from_iter((0..length).map(|i| (pattern(i) >> (32 + i % 32)) as u32));
        let mut view = exec.view_from_slice("keys", &keys)?;
        algorithms::sort(exec, &mut view)?;
        keys.sort_unstable();
        compare::elements("the sorted keys", &view.to_vec()?, |index| keys[index])?;
    }
    Ok(())
}
