//! A pass of the radix sort in which a team processes a chunk. This suits a GPU, where a team is a
//! CUDA block, each of the team's threads is a warp, and each lane is a CUDA thread.
//!
//! Writing each key directly to its output position would scatter the writes. So the team moves its
//! chunk one *tile* at a time, and first sorts the tile by digit in scratch (CUDA's shared memory).
//! For each tile:
//!
//! 1. Each thread loads a contiguous part of the tile into the registers of its lanes. It counts
//!    the digits of that part, and ranks each key among the part's keys with the same digit.
//! 2. A prefix sum of the counts, ordered by digit and then by thread, computes the position in the
//!    sorted tile of each thread's first key with each digit.
//! 3. Each lane stores its keys in scratch, at that position plus the key's rank.
//! 4. The lanes copy the sorted tile to the output. Keys with the same digit are neighbours both in
//!    the tile and in the output, so these writes are coalesced.

use space_core::{
    AccessibleFrom, ConstView, Element, ExecutionSpace, MemorySpace, Plain, Policy, Result,
    Scratch, Sum, Team, TeamPolicy, View, kernel,
};

use super::{DIGITS, Output, SortKey, digit, reserved_end, scan};

/// The lanes of each thread in the move kernel, which is the width of an NVIDIA warp.
pub(super) const LANES: usize = 32;
/// The threads of a team in the move kernel. The team then has one lane for each digit.
const THREADS: usize = DIGITS / LANES;
/// The keys of a tile that each lane holds. A longer tile needs fewer barriers and prefix sums for
/// each key. This is the most for which a tile of 8-byte keys with values fits in the 32 KiB of
/// scratch: the tile takes 20 KiB, and the counters take 11 KiB.
pub(super) const KEYS_PER_LANE: usize = 8;
/// Replaces [`KEYS_PER_LANE`] for keys of at most 4 bytes without values, whose tile then also
/// takes up to 20 KiB.
pub(super) const SMALL_KEYS_PER_LANE: usize = 20;
/// The compiler is asked to limit the registers of the move kernel, so that a multiprocessor can
/// run this many teams at once.
const TEAMS_PER_MULTIPROCESSOR: usize = 3;
/// A pass has at most one chunk for this many items that the device runs concurrently. That is
/// several times more teams than can run at once, and it bounds the number of counts to scan.
const CONCURRENCY_PER_CHUNK: usize = 32;
/// The most keys in a chunk, before rounding up to whole tiles. The count of a digit in a chunk
/// must fit in a `u32`.
const LONGEST_CHUNK: usize = 1 << 30;
/// The keys that a thread of the count kernel loads before it counts the first of them, so that
/// the latencies of the loads overlap.
const BATCH: usize = 10;

/// Implements [`super::pass`]. Each lane holds `N` keys of a tile.
pub(super) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain, const N: usize>(
    exec: &E,
    shift: u32,
    output: Output,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    let longest_tile = THREADS * LANES * N;
    let most_chunks = exec.concurrency().div_ceil(CONCURRENCY_PER_CHUNK);
    let chunk_length = n.div_ceil(most_chunks).min(LONGEST_CHUNK).next_multiple_of(longest_tile);
    let teams = n.div_ceil(chunk_length);
    let mut starts = count(exec, shift, keys, chunk_length)?;
    scan(exec, &mut starts)?;

    // For each thread and digit: after step 1 the number of keys, and after step 2 the position of
    // the first of those keys in the sorted tile.
    let places = Scratch::<u32, 2>::level_0("places", [THREADS, DIGITS])?.atomic();
    // For each thread, the number of keys whose digits that thread handles in step 2.
    let totals = Scratch::<u32, 1>::level_0("totals", THREADS)?;
    // For each digit, the end of its keys in the sorted tile. Like all scratch, it starts as zeros.
    let ends = Scratch::<u32, 1>::level_0("ends", DIGITS)?;
    // For each digit, the output position of a key minus its position in the sorted tile. The
    // difference may wrap around. The next tile continues at `offsets[d] + ends[d]`.
    let offsets = Scratch::<usize, 1>::level_0("offsets", DIGITS)?;
    // The sorted tile, and if there are values, the position of each key in the unsorted tile.
    let staged = Scratch::<K, 1>::level_0("staged keys", longest_tile)?;
    let sources = Scratch::<u16, 1>::level_0("sources", longest_tile * size_of::<V>().min(1))?;
    let to_keys = to_keys.shared();
    let to_values = to_values.shared();
    let fills_gaps = output == Output::Uninitialized;
    let move_chunk = kernel!(|team: Team| {
        let rank = team.rank();
        let threads = team.size();
        let lanes = team.vector_length();
        let first = team.league_rank() * chunk_length;
        // This thread handles the digits `low..high` in step 2.
        let digits = DIGITS.div_ceil(threads);
        let low = rank * digits;
        let high = DIGITS.min(rank * digits + digits);
        // The length of a tile, and the start of this thread's part of it.
        let tile = threads * lanes * N;
        let begin = (rank * lanes * N) as u32;
        team.vector_for(low..high, |d| offsets[d] = starts[d * teams + team.league_rank()]);

        let of_digit = |d: usize| {
            let mut sum = 0;
            for thread in 0..threads {
                sum += places[[thread, d]];
            }
            sum
        };
        // Step 2.
        let counts_to_places = || {
            team.barrier();
            totals[rank] = team.vector_reduce(low..high, Sum, of_digit);
            team.barrier();
            let before = team.vector_reduce(0..rank, Sum, |thread| totals[thread]);
            team.vector_scan(low..high, Sum, of_digit, |d, within, sum| {
                let mut place = before + within;
                offsets[d] = offsets[d].wrapping_add(ends[d] as usize).wrapping_sub(place as usize);
                ends[d] = place + sum;
                for thread in 0..threads {
                    let keys = places[[thread, d]];
                    places.store([thread, d], place);
                    place += keys;
                }
            });
            team.barrier();
        };

        let end = n.min(first + chunk_length);
        for base in (first..end).step_by(tile) {
            // A partial last tile is padded with the greatest key. The padding is sorted to the end
            // of the tile, and is not copied to the output.
            let length = tile.min(end - base) as u32;
            team.vector_for(0..DIGITS, |d| places.store([rank, d], 0));
            // Steps 1 to 3.
            team.vector_partition::<N, K>(
                // Whether the ranking must be stable. It need not be for the lowest digit of keys
                // without values, unless the tile has padding, which must stay behind the keys.
                const { size_of::<V>() != 0 } || shift != 0 || (length as usize) < tile,
                |k| if begin + k < length { keys[base + (begin + k) as usize] } else { K::LAST },
                |key| digit(key, shift),
                |d, keys| places.fetch_add([rank, d as usize], keys),
                counts_to_places,
                |k, number, key| {
                    let place = places[[rank, digit(key, shift) as usize]] + number;
                    staged[place] = key;
                    if const { size_of::<V>() != 0 } {
                        sources[place] = (begin + k) as u16;
                    }
                },
            );
            team.barrier();
            // Step 4.
            team.vector_for(0..lanes as u32, |lane| {
                for k in 0..N {
                    let place = begin + (k * lanes) as u32 + lane;
                    let key = staged[place];
                    let to = offsets[digit(key, shift)].wrapping_add(place as usize);
                    // The second test fails only if the keys have changed since they were counted.
                    if place < length && to < to_keys.len() {
                        to_keys[to] = key;
                        if const { size_of::<V>() != 0 } {
                            to_values[to] = values[base + sources[place] as usize];
                        }
                    }
                }
            });
        }

        // Changed keys can also leave the end of a reserved range unwritten.
        if fills_gaps {
            team.vector_for(low..high, |d| {
                let padding =
                    if d == DIGITS - 1 { (tile - (end - first) % tile) % tile } else { 0 };
                let mut to = offsets[d].wrapping_add(ends[d] as usize).wrapping_sub(padding);
                let range_end = reserved_end(starts, d * teams + team.league_rank(), n);
                while to < range_end {
                    to_keys[to] = keys[first];
                    if const { size_of::<V>() != 0 } {
                        to_values[to] = values[first];
                    }
                    to += 1;
                }
            });
        }
    });
    let policy = TeamPolicy::new(teams)
        .team_size(THREADS)
        .vector_length(LANES)
        .launch_bounds(THREADS * LANES, TEAMS_PER_MULTIPROCESSOR);
    exec.parallel_for("granum::sort, move", policy, move_chunk)
}

/// Returns the histograms of all chunks, in which the count of digit `d` in chunk `c` is at index
/// `d * chunks + c`. Each team accumulates the histogram of one chunk in scratch.
fn count<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    shift: u32,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    chunk_length: usize,
) -> Result<View<usize, 1, E::Memory>> {
    let n = keys.len();
    let teams = n.div_ceil(chunk_length);
    let mut counts = exec.new_view("granum::sort, starts", DIGITS * teams)?;
    let all = counts.shared();
    let own = Scratch::<u32, 1>::level_0("counts", DIGITS)?.atomic();
    let count = kernel!(|team: Team| {
        let first = team.league_rank() * chunk_length;
        let step = team.size();
        let mut i = first + team.rank();
        let end = n.min(first + chunk_length);
        while i + (BATCH - 1) * step < end {
            let mut batch = [K::ZERO; BATCH];
            for k in 0..BATCH {
                batch[k] = keys[i + k * step];
            }
            for k in 0..BATCH {
                own.add(digit(batch[k], shift), 1);
            }
            i += BATCH * step;
        }
        while i < end {
            own.add(digit(keys[i], shift), 1);
            i += step;
        }
        team.barrier();
        team.parallel_for(0..DIGITS, |d| all[d * teams + team.league_rank()] = own[d] as usize);
    });
    exec.parallel_for("granum::sort, count", TeamPolicy::new(teams), count)?;
    Ok(counts)
}
