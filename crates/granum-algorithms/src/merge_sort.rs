//! A stable bottom-up merge sort that uses the caller's comparator.
//!
//! An insertion sort first makes short sorted *runs*. Each *round* then merges neighbouring pairs
//! of runs, which doubles their length. A round uses the merge path method: it divides its output
//! into equal *chunks*, a binary search finds where each chunk starts in its two runs, and one work
//! item merges each chunk. So every round is parallel, however few runs are left.

use space_core::{
    AccessibleFrom, BackendId, Body, ConstView, Element, ExecutionSpace, Kernel, Max, MemorySpace,
    Plain, Result, RunsOn, Value, View, device, kernel,
};

/// The length of the runs that the insertion sort makes, which is also the shortest chunk.
const RUN: usize = 8;
/// The longest chunk on the host. The binary search is negligible beside merging this many elements.
const LONGEST_CHUNK: usize = 4096;

/// Sorts the elements with a stable merge sort. The comparator `less` receives `[a, b]`, and
/// returns whether `a` belongs before `b`. The sort allocates a temporary buffer as large as
/// `view`, and the host does not wait for it.
///
/// `less` should be a strict weak order, as `<` is on numbers other than NaN. With an inconsistent
/// comparator the order of the result is unspecified, but the sort keeps every element and takes no
/// longer.
///
/// ```
/// # use {granum_algorithms::sort_by, space_core::*};
/// let exec = Threads::new()?;
/// let mut x = exec.view_from_slice("x", &[1i32, -3, 2, 3])?;
/// sort_by(&exec, &mut x, kernel!(|[a, b]: [i32; 2]| a.abs() > b.abs()))?;
/// assert_eq!(x.to_vec()?, [-3, 3, 2, 1]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Allocation`](space_core::Error::Allocation) if memory runs out, or a fault in `less`.
/// After such a fault, the elements are unspecified.
pub fn sort_by<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    view: &mut View<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    less: Kernel<[T; 2], bool, impl Body<[T; 2], bool> + RunsOn<E>>,
) -> Result<()> {
    let n = view.len();
    if n < 2 {
        return Ok(());
    }
    // The temporary Views are zeroed. A fault in `less` leaves some of their elements unwritten,
    // and a device still runs the later kernels, which read those elements.
    let mut other = exec.new_view("granum::sort_by, buffer", n)?;
    // Chunks on a GPU are short, so that neighbouring items access the same cache lines.
    let longest_chunk = match E::BACKEND {
        BackendId::HOST => (n / exec.concurrency()).clamp(RUN, LONGEST_CHUNK),
        _ => RUN,
    };
    let mut rounds = std::iter::successors(Some(RUN), |run| run.checked_mul(2))
        .take_while(|run| *run < n)
        .map(|run| Round { length: n, run, chunk: (1 << longest_chunk.ilog2()).min(2 * run) })
        .peekable();
    // All rounds share this View. The first round has the most chunks.
    let most_chunks = rounds.peek().map_or(0, |round| n.div_ceil(round.chunk));
    let splits = exec.new_view("granum::sort_by, splits", most_chunks)?;

    sort_runs(exec, &mut other, view, &less)?;
    while let Some(round) = rounds.next() {
        merge(exec, round, view, &other, &splits, &less)?;
        let Some(round) = rounds.next() else { return Ok(()) };
        merge(exec, round, &mut other, view, &splits, &less)?;
    }
    exec.deep_copy(view, &other)
}

/// Copies `from` to `to`, and sorts each run of [`RUN`] elements by insertion on the way.
fn sort_runs<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    to: &mut View<T, 1, E::Memory>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    less: &Kernel<[T; 2], bool, impl Body<[T; 2], bool> + RunsOn<E>>,
) -> Result<()> {
    let n = from.len();
    let to = to.shared();
    let insert = kernel!(|number: usize| {
        let first = number * RUN;
        let length = RUN.min(n - first);
        let mut run = [from[first]; RUN];
        for next in 1..length {
            let element = from[first + next];
            let mut place = next;
            while place > 0 && less.call([element, run[place - 1]]) {
                run[place] = run[place - 1];
                place -= 1;
            }
            run[place] = element;
        }
        for place in 0..length {
            to[first + place] = run[place];
        }
    });
    exec.parallel_for("granum::sort_by, runs", 0..n.div_ceil(RUN), insert)
}

/// The lengths of the View, of a run and of a chunk in one round. `run` and `chunk` are powers of
/// two, and `chunk` is at most `2 * run`, so each chunk is within one pair of runs.
#[derive(Clone, Copy, Value)]
#[granum(crate = space_core)]
struct Round {
    length: usize,
    run: usize,
    chunk: usize,
}

/// A chunk of a round's output, which has the positions `first..=last`. Its elements come from the
/// left run `start..middle` and the right run `middle..end`.
#[derive(Clone, Copy, Value)]
#[granum(crate = space_core)]
struct Chunk {
    first: usize,
    last: usize,
    start: usize,
    middle: usize,
    end: usize,
}

#[device(crate = space_core)]
impl Round {
    fn chunk(self, number: usize) -> Chunk {
        let first = number * self.chunk;
        let start = first & !(2 * self.run - 1);
        Chunk {
            first,
            last: self.length.min(first + self.chunk) - 1,
            start,
            middle: self.length.min(start + self.run),
            end: self.length.min(start + 2 * self.run),
        }
    }
}

/// Runs one round, which merges each pair of runs of `from` into `to`. `splits` is working memory,
/// with at least one element for each chunk.
fn merge<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    round: Round,
    to: &mut View<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    splits: &View<usize, 1, E::Memory>,
    less: &Kernel<[T; 2], bool, impl Body<[T; 2], bool> + RunsOn<E>>,
) -> Result<()> {
    let chunks = round.length.div_ceil(round.chunk);
    // For each chunk, the position of the first element of the left run that no earlier chunk takes.
    let mut splits = splits.subview(..chunks)?;
    let search = kernel!(|number| {
        let Chunk { first, start, middle, end, .. } = round.chunk(number);
        let mut low = start.max(first.saturating_sub(end - middle));
        let mut high = first.min(middle);
        while low < high {
            let left = low + (high - low) / 2;
            let right = middle + (first - left) - 1;
            if less.call([from[right], from[left]]) { high = left } else { low = left + 1 }
        }
        splits[number] = low;
    });
    exec.parallel_for("granum::sort_by, split", 0..chunks, search)?;
    let crossed = find_crossing(exec, round, &splits)?;

    let to = to.shared();
    let merge_chunk = kernel!(|number: usize| {
        let Chunk { first, last, middle, end, .. } = round.chunk(number);
        if crossed[[]] != 0 {
            for place in first..last + 1 {
                to[place] = from[place];
            }
            return;
        }
        let mut left = splits[number];
        let left_end = if last + 1 == end { middle } else { splits[number + 1] };
        let mut right = middle + (first - left);
        let right_end = middle + (last + 1 - left_end);
        for place in first..last + 1 {
            if left == left_end || right < right_end && less.call([from[right], from[left]]) {
                to[place] = from[right];
                right += 1;
            } else {
                to[place] = from[left];
                left += 1;
            }
        }
    });
    exec.parallel_for("granum::sort_by, merge", 0..chunks, merge_chunk)
}

/// Returns a View that holds 1 if two chunks would take the same element, and otherwise 0. Only an
/// inconsistent comparator can cause such a crossing. The round then copies its runs unmerged, so
/// that no element is lost.
fn find_crossing<E: ExecutionSpace>(
    exec: &E,
    round: Round,
    splits: &ConstView<usize, 1, E::Memory>,
) -> Result<View<u32, 0, E::Memory>> {
    let mut crossed = exec.new_view("granum::sort_by, crossed", [])?;
    let crosses = kernel!(|number: usize| {
        let Chunk { first, last, middle, end, .. } = round.chunk(number);
        let left_end = if last + 1 == end { middle } else { splits[number + 1] };
        (left_end.wrapping_sub(splits[number]) > last + 1 - first) as u32
    });
    exec.parallel_reduce_into(
        "granum::sort_by, check",
        0..splits.len(),
        Max,
        &mut crossed,
        crosses,
    )?;
    Ok(crossed)
}
