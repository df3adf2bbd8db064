//! How the work of a product is shared out, given the lengths of the rows.

use granum::prelude::*;

/// The threads of a team, counting each lane as one.
const TEAM: usize = 128;
/// The entries of a row that each of its lanes should get, on average.
const ENTRIES_PER_LANE: usize = 4;
/// A row is long if each of its lanes would get more entries than this.
const MOST_PER_LANE: usize = 128;
/// The entries of a long row that one team takes.
const PIECE: u32 = 4096;

pub(crate) struct Schedule<M> {
    lanes: usize,
    /// The most entries in a row that is not long.
    pub(crate) longest: u32,
    pub(crate) long: Option<LongRows<M>>,
}

/// The rows that would keep a few lanes busy long after all others have finished.
pub(crate) struct LongRows<M> {
    /// Ranges of entries, each within one row.
    pub(crate) pieces: ConstView<[u32; 2], 1, M>,
    /// Each row, with its range of pieces.
    pub(crate) rows: ConstView<[u32; 3], 1, M>,
}

impl<M> Schedule<M> {
    /// The lanes that share a row there.
    pub(crate) fn lanes(&self, exec: &impl ExecutionSpace) -> usize {
        self.lanes.min(exec.device().lanes)
    }

    /// Teams whose threads take one of `rows` rows each, and the number of rows for a team.
    pub(crate) fn teams(&self, exec: &impl ExecutionSpace, rows: usize) -> (TeamPolicy, usize) {
        let lanes = self.lanes(exec);
        let each = TEAM / lanes;
        (TeamPolicy::new(rows.div_ceil(each)).team_size(each).vector_length(lanes), each)
    }
}

/// Looks at the rows, and waits for that.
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

/// A matrix that leaves much of the device idle gets twice as many.
fn lanes_for(exec: &impl ExecutionSpace, entries: usize, rows: usize) -> usize {
    let is_small = entries / ENTRIES_PER_LANE < exec.concurrency();
    let each = if is_small { ENTRIES_PER_LANE / 2 } else { ENTRIES_PER_LANE };
    1 << (entries / rows.max(1) / each).clamp(1, 32).ilog2()
}
