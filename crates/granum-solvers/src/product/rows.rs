//! The kernel of a sparse product, which computes each row by Gustavson's algorithm with a hash
//! table as the accumulator.
//!
//! A product of three factors uses two tables. The first accumulates a row of the product of the
//! first two factors, and the second accumulates the product of that row with the third factor. No
//! intermediate matrix is stored.

use granum::BackendId;
use granum::prelude::*;

use super::table::{Shape, Table};
use crate::pattern::Indices;
use crate::{CsrMatrix, Field};

/// The length that is recorded for a row whose hash tables were too small.
pub(super) const OVERFLOWED: u32 = u32::MAX;

/// The level-0 scratch memory that a team may use, minus an allowance for alignment.
const FAST_BYTES: usize = 32 * 1024 - 512;
/// The smallest team on a device. If the tables of this many threads do not fit in level-0 scratch,
/// they are put in level 1. On an H200, that is four times as fast as teams of one warp. Teams
/// whose threads are whole warps always have this size, because each team size is compiled
/// separately.
const FEWEST_THREADS: usize = 2;
/// The largest team on a device, for threads that have one lane each.
const TEAM: usize = 128;
/// The most lanes that a thread can have.
const MOST_LANES: usize = 32;
/// A row with at most about this many terms would leave most of a warp idle, so each lane then
/// computes a separate row.
const MOST_TERMS_ALONE: usize = 16;
/// The most rows that each thread of a team computes. The cost of zeroing the thread's tables is
/// amortized over these rows.
const MOST_ROWS_PER_THREAD: usize = 64;
/// A thread takes several rows only if the launch still has this many times as many work items as
/// the device runs at once.
const OVERSUBSCRIPTION: usize = 8;

/// Two or three matrices to multiply. Their rows need not be sorted.
pub(crate) struct Factors<T, M: MemorySpace> {
    /// With two factors, the third element repeats the second.
    indices: [Indices<M>; 3],
    values: [ConstView<T, 1, M>; 3],
    is_triple: bool,
    /// The number of columns of the last factor.
    pub(super) columns: usize,
}

impl<M: MemorySpace> Factors<f32, M> {
    /// Creates factors that have only patterns, for the symbolic phase.
    pub(crate) fn symbolic(
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &[Indices<M>],
        columns: usize,
    ) -> Result<Self> {
        let none: ConstView<f32, 1, M> = exec.new_view("no values", 0)?.into();
        Ok(Self {
            indices: [0, 1, factors.len() - 1].map(|k| factors[k].clone()),
            values: [none.clone(), none.clone(), none],
            is_triple: factors.len() == 3,
            columns,
        })
    }
}

impl<T: Field, M: MemorySpace> Factors<T, M> {
    pub(crate) fn new(factors: &[&CsrMatrix<T, M>]) -> Self {
        let all = [0, 1, factors.len() - 1].map(|k| factors[k]);
        Self {
            indices: all.map(|factor| factor.pattern().indices()),
            values: all.map(|factor| factor.values().clone()),
            is_triple: factors.len() == 3,
            columns: all[2].columns(),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.indices[0].rows()
    }

    pub(super) fn entry_count(&self) -> usize {
        self.indices.iter().map(|indices| indices.columns.len()).sum()
    }

    /// Returns the number of lanes that cooperate on a row. A row gets either a whole warp or a
    /// single lane, because divergent parts of a warp would be serialized.
    fn lanes(&self, exec: &impl ExecutionSpace) -> usize {
        let [a, b, c] = self.indices.each_ref().map(Indices::mean_length);
        let terms = a.saturating_mul(b).saturating_mul(if self.is_triple { c } else { 1 });
        if terms <= MOST_TERMS_ALONE { 1 } else { exec.device().lanes.min(MOST_LANES) }
    }

    /// Returns the initial capacity of a hash table, in columns: the sum of the mean row lengths of
    /// the first two factors, plus one for each lane.
    pub(super) fn typical_room(&self, exec: &impl ExecutionSpace) -> usize {
        self.indices[0].mean_length() + self.indices[1].mean_length() + self.lanes(exec)
    }

    /// Whether this is a product of three matrices with values. Its rows are too expensive to
    /// compute twice.
    pub(super) fn is_costly(&self) -> bool {
        self.is_triple && !self.values[0].is_empty()
    }
}

/// The outputs of one pass over the rows. The Views that the pass does not use are empty.
pub(super) struct Output<T, M> {
    /// The length of each row, in a counting pass. A counting pass may also stash the rows in
    /// `columns` and `values`, in any order, until those Views are full.
    pub(super) lengths: View<u32, 1, M>,
    /// The offset of each row in the stash. The last element is the total number of entries for
    /// which space has been requested.
    pub(super) stashed_at: View<usize, 1, M>,
    pub(super) starts: ConstView<u32, 1, M>,
    pub(super) columns: View<u32, 1, M>,
    /// The column indices of the product, for a pass that writes only the values.
    pub(super) known_columns: ConstView<u32, 1, M>,
    pub(super) values: View<T, 1, M>,
}

impl<T: Field, M: MemorySpace> Output<T, M> {
    pub(super) fn nothing(exec: &impl ExecutionSpace<Memory = M>) -> Result<Self> {
        let none = exec.new_view::<u32, 1>("nothing", 0)?;
        Ok(Self {
            lengths: none.clone(),
            stashed_at: exec.new_view("nothing", 0)?,
            starts: none.clone().into(),
            columns: none.clone(),
            known_columns: none.into(),
            values: exec.new_view("nothing", 0)?,
        })
    }
}

/// The rows that use hash tables of the same size.
pub(super) struct Class<M> {
    pub(super) slots: usize,
    /// The indices of the rows, or `None` for all rows.
    pub(super) rows: Option<ConstView<u32, 1, M>>,
}

/// Computes the rows of one class, and writes the parts of `output` that are not empty.
pub(super) fn multiply<E: ExecutionSpace, T: Field>(
    exec: &E,
    factors: &Factors<T, E::Memory>,
    class: &Class<E::Memory>,
    output: &mut Output<T, E::Memory>,
) -> Result<()> {
    let [a, b, c] = &factors.indices;
    let [a_values, b_values, c_values] = &factors.values;
    let is_triple = factors.is_triple;
    let has_sums = !output.values.is_empty();
    let lanes = factors.lanes(exec);
    let shape = |slots, right: &Indices<_>| Shape {
        slots,
        lanes,
        has_sums,
        row_length: right.mean_length(),
    };
    // The rows of a Galerkin product are shorter than the rows of the product of its first two
    // factors, so the second table is half the size.
    let shapes = [shape(class.slots, b), shape(if is_triple { class.slots / 2 } else { 0 }, c)];
    let bytes = shapes[0].bytes::<T>() + shapes[1].bytes::<T>();
    let is_fast = bytes <= FAST_BYTES / FEWEST_THREADS;
    let threads = match E::BACKEND {
        BackendId::HOST => 1,
        _ if is_fast && lanes == 1 => 1 << (FAST_BYTES / bytes).min(TEAM).ilog2(),
        _ => FEWEST_THREADS,
    };
    let first = Table::<T>::new(shapes[0], threads, is_fast)?;
    let second = Table::<T>::new(shapes[1], threads, is_fast)?;

    let Output { lengths, stashed_at, starts, columns, known_columns, values } = output;
    let lengths = lengths.shared();
    let columns = columns.shared();
    let values = values.shared();
    let stashed_at = stashed_at.atomic();
    let is_listed = class.rows.is_some();
    let list = class.rows.as_ref().unwrap_or(starts);
    let count = if is_listed { list.len() } else { a.rows() };
    let each = threads
        * (count * lanes / (OVERSUBSCRIPTION * exec.concurrency())).clamp(1, MOST_ROWS_PER_THREAD);

    let some_rows = kernel!(|team| {
        let from = Team::league_rank(team) * each;
        team.parallel_for(from..count.min(from + each), |place| {
            let row = if is_listed { list[place] as usize } else { place };
            let of_a = |entry: usize| {
                (a.column(entry), if first.has_sums() { a_values[entry] } else { T::zero() })
            };
            let (in_first, mut fits) = first.add_rows(team, a.row(row), of_a, &b, b_values);
            let mut in_second = 0usize;
            if is_triple && fits {
                first.settle(team, in_first);
                let of_first = |place: usize| first.entry(team, place);
                (in_second, fits) = second.add_rows(team, 0..in_first, of_first, &c, c_values);
            }

            let length = if is_triple { in_second } else { in_first };
            let sum = |column: u32| {
                if is_triple { second.sum(team, column) } else { first.sum(team, column) }
            };
            let mut start = if lengths.is_empty() { starts[row] as usize } else { usize::MAX };
            if !lengths.is_empty() {
                lengths[row] = if fits { length as u32 } else { OVERFLOWED };
                if fits && !stashed_at.is_empty() {
                    start = stashed_at.fetch_add(stashed_at.len() - 1, length);
                    stashed_at.store(row, start);
                }
            }
            if !known_columns.is_empty() {
                team.vector_for(start..start + length, |entry| {
                    values[entry] = sum(known_columns[entry]);
                });
            } else if start.saturating_add(length) <= columns.len() {
                let emit = |place: usize, column: u32| {
                    columns[start + place] = column;
                    if first.has_sums() {
                        values[start + place] = sum(column);
                    }
                };
                if is_triple {
                    second.for_sorted(team, length, emit);
                } else {
                    first.for_sorted(team, length, emit);
                }
            }
            first.clear(team, in_first);
            second.clear(team, in_second);
        });
    });
    let teams = TeamPolicy::new(count.div_ceil(each)).team_size(threads).vector_length(lanes);
    exec.parallel_for("sparse product", teams, some_rows)
}
