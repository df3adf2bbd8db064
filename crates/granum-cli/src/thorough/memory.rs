//! Checks copies, layouts, fills, and memory that both the host and the device can access.

use anyhow::Result;
use granum::prelude::{ExecutionSpace, Layout, MemorySpace, View, kernel};
use granum::{AccessibleFrom, HostAccessible};

use super::compare;

/// A number of 8-byte elements that is large enough for a copy from ordinary host memory to be
/// split into several pieces and among several threads.
const LONG: usize = 1_200_007;

/// Returns a test value for `index`. The multiplication mixes the bits, so that a misplaced element
/// is unlikely to match.
pub(super) fn pattern(index: usize) -> u64 {
    (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(super) fn copies<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in [1, 1001, LONG] {
        let first = exec.view_from_slice("first", &Vec::from_iter((0..length).map(pattern)))?;
        let mut second = exec.new_view("second", length)?;
        let mut staged = View::<u64, 1, E::Staging>::new("staged", length)?;
        exec.deep_copy(&mut second, &first)?;
        compare::elements("a copy on the device", &second.to_vec()?, pattern)?;
        exec.deep_copy(&mut staged, &second)?;
        compare::elements("a copy to staging memory", &staged.to_vec()?, pattern)?;
    }

    let byte = |index| (pattern(index) >> 56) as u8;
    let from = exec.view_from_slice("from", &Vec::from_iter((0..999).map(byte)))?;
    let to = exec.new_view::<u8, 1>("to", 999)?;
    exec.deep_copy(&mut to.subview(3..900)?, &from.subview(6..903)?)?;
    let expected = |index| if (3..900).contains(&index) { byte(index + 3) } else { 0 };
    compare::elements("a copy between odd addresses", &to.to_vec()?, expected)
}

pub(super) fn layouts<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const ROWS: usize = 67;
    const COLUMNS: usize = 131;

    let matrix = |label, extents, layout| {
        View::<u64, 2, E::Memory>::builder(label, extents).layout(layout).on(exec)
    };
    let values = Vec::from_iter((0..ROWS * COLUMNS).map(pattern));
    let right = matrix("right", [ROWS, COLUMNS], Layout::Right).copied_from(&values)?;
    let mut left = matrix("left", [ROWS, COLUMNS], Layout::Left).zeroed()?;
    exec.deep_copy(&mut left, &right)?;
    compare::elements("the left layout", &left.to_vec()?, pattern)?;
    let transposed = |index| pattern(index % ROWS * COLUMNS + index / ROWS);
    compare::elements("the memory of the left layout", &left.transpose().to_vec()?, transposed)?;

    let mut block = matrix("block", [20, 33], Layout::Right).zeroed()?;
    exec.deep_copy(&mut block, &right.subview((5..25, 7..40))?)?;
    let expected = |index| pattern((5 + index / 33) * COLUMNS + 7 + index % 33);
    compare::elements("a block", &block.to_vec()?, expected)?;
    let column = right.subview((.., 9))?.to_vec()?;
    compare::elements("a column", &column, |row| pattern(row * COLUMNS + 9))
}

pub(super) fn fills<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // In the second iteration, the memory pool returns the block that the first iteration filled.
    for _ in 0..2 {
        let words = exec.new_view::<u64, 1>("words", 5003)?;
        compare::elements("a new View", &words.to_vec()?, |_| 0)?;
        exec.fill(&mut words.subview(1..5002)?, pattern(0))?;
        let expected = |index| if (1..5002).contains(&index) { pattern(0) } else { 0 };
        compare::elements("a fill with 8 bytes", &words.to_vec()?, expected)?;
    }
    let triples = exec.new_view::<[u8; 3], 2>("triples", [9, 11])?;
    exec.fill(&mut triples.subview((2..7, 1..10))?, [1, 2, 3])?;
    let is_inside = |index| (2..7).contains(&(index / 11)) && (1..10).contains(&(index % 11));
    let expected = |index| if is_inside(index) { [1, 2, 3] } else { [0; 3] };
    compare::elements("a fill of a block with 3 bytes", &triples.to_vec()?, expected)
}

/// Checks that the host and the device can update a View in the memory space `M` in turn, with no
/// explicit fence between them.
pub(super) fn in_turns<E: ExecutionSpace, M>(exec: &E) -> Result<()>
where
    M: MemorySpace<Base = M> + HostAccessible + AccessibleFrom<E>,
{
    const LENGTH: usize = 20_011;

    let mut x = View::<u64, 1, M>::new("x", LENGTH)?;
    for round in 1..=3 {
        x.write()?.iter_mut().for_each(|value| *value += 1);
        exec.parallel_for("add", 0..LENGTH, kernel!(|i| x[i] += i as u64))?;
        compare::elements(format_args!("round {round}"), &x.read()?, |i| round * (i as u64 + 1))?;
    }
    Ok(())
}
