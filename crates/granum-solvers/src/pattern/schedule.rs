//! Load balancing for SpMV and other row-wise kernels, based on the lengths of the rows.
//!
//! A `Schedule` here is a property of a sparsity pattern. It is unrelated to the schedules among
//! which Granum's tuner chooses.

use granum::prelude::*;

/// The size of a team, as its number of threads times the lanes of each thread.
const TEAM: usize = 128;
/// The number of a row's entries that each lane should process, on average.
const ENTRIES_PER_LANE: usize = 4;
/// On a GPU, a row counts as long if each of its lanes would process more entries than this.
const MOST_PER_LANE: usize = 128;
/// A long row is cut into pieces of this many entries, and one team processes each piece. On a CPU,
/// a row counts as long if it has more than one piece.
const PIECE: u32 = 4096;

pub(crate) struct Schedule<M> {
    lanes: usize,
    /// The largest number of entries that a row can have without counting as long.
    pub(crate) longest: u32,
    pub(crate) long: Option<LongRows<M>>,
}

/// The long rows, which would otherwise keep a few lanes busy long after all other lanes have
/// finished.
pub(crate) struct LongRows<M> {
    /// The start and end of each piece, as a range of entries within one row.
    pub(crate) pieces: ConstView<[u32; 2], 1, M>,
    /// The index of each long row, followed by the start and end of its range in `pieces`.
    pub(crate) rows: ConstView<[u32; 3], 1, M>,
}

impl<M> Schedule<M> {
    /// Returns the number of lanes that cooperate on one row on `exec`.
    pub(crate) fn lanes(&self, exec: &impl ExecutionSpace) -> usize {
        self.lanes.min(exec.device().lanes)
    }

    /// Returns a team policy in which each thread processes one of `rows` rows, and the number of
    /// rows that each team processes.
    pub(crate) fn teams(&self, exec: &impl ExecutionSpace, rows: usize) -> (TeamPolicy, usize) {
        let lanes = self.lanes(exec);
        let each = TEAM / lanes;
        (TeamPolicy::new(rows.div_ceil(each)).team_size(each).vector_length(lanes), each)
    }
}

/// Computes the schedule from the lengths of the rows. This waits for the device.
pub(crate) fn schedule<E: ExecutionSpace>(
    exec: &E,
    row_starts: &ConstView<u32, 1, E::Memory>,
    entries: usize,
) -> Result<Schedule<E::Memory>> {
    let rows = row_starts.len() - 1;
    let lanes = lanes_for(exec, entries, rows);
    let longest = if exec.device().lanes == 1 { PIECE } else { (MOST_PER_LANE * lanes) as u32 };
    let is_long = kernel!(|i| (row_starts[i + 1] - row_starts[i] > longest) as u32);
    let count = exec.parallel_reduce("count long rows", 0..rows, Sum, is_long)?;
    if count == 0 {
        return Ok(Schedule { lanes, longest, long: None });
    }

    let mut found = exec.new_view::<[u32; 3], 1>("long rows", count as usize)?;
    let list = found.shared();
    let is_long = kernel!(|i| (row_starts[i + 1] - row_starts[i] > longest) as u32);
    let add = kernel!(|i, before, is_long| {
        if is_long == 1u32 {
            list[before] = [i as u32, row_starts[i], row_starts[i + 1]];
        }
    });
    exec.parallel_scan("list long rows", 0..rows, Sum, is_long, add)?;

    let mut long = found.to_vec()?;
    let mut pieces = Vec::new();
    let mut in_long = 0;
    for [_, start, end] in &mut long {
        let first = pieces.len();
        let starts = (*start..*end).step_by(PIECE as usize);
        pieces.extend(starts.map(|start| [start, start.saturating_add(PIECE).min(*end)]));
        in_long += (*end - *start) as usize;
        (*start, *end) = (first as u32, pieces.len() as u32);
    }
    Ok(Schedule {
        lanes: lanes_for(exec, entries - in_long, rows - long.len()),
        longest,
        long: Some(LongRows {
            pieces: exec.view_from_slice("pieces of long rows", &pieces)?.into(),
            rows: exec.view_from_slice("long rows", &long)?.into(),
        }),
    })
}

/// Chooses the number of lanes for each row, as a power of two from 1 to 32. A matrix that is too
/// small to occupy the device gets twice as many lanes.
fn lanes_for(exec: &impl ExecutionSpace, entries: usize, rows: usize) -> usize {
    let is_small = entries / ENTRIES_PER_LANE < exec.concurrency();
    let each = if is_small { ENTRIES_PER_LANE / 2 } else { ENTRIES_PER_LANE };
    1 << (entries / rows.max(1) / each).clamp(1, 32).ilog2()
}
