//! A pass in which a team moves a share, tile by tile. A tile is first put in order in scratch, so
//! that the keys of one digit go to memory together.

use space_core::{
    AccessibleFrom, ConstView, Element, ExecutionSpace, MemorySpace, Plain, Policy, Result,
    Scratch, Sum, Team, TeamPolicy, View, kernel,
};

use super::{DIGITS, SortKey, digit, scan};

pub(super) const LANES: usize = 32;
const THREADS: usize = 8;
/// How many keys a thread loads at once as it counts.
const BATCH: usize = 10;

/// Each lane has `N` keys of a tile.
pub(super) fn pass<E: ExecutionSpace, K: SortKey, V: Element + Plain, const N: usize>(
    exec: &E,
    shift: u32,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<()> {
    let n = keys.len();
    let room = THREADS * LANES * N;
    let share = n.div_ceil(exec.concurrency().div_ceil(32)).min(1 << 30).next_multiple_of(room);
    let teams = n.div_ceil(share);
    let mut starts = count(exec, shift, keys, share)?;
    scan(exec, &mut starts)?;

    // For each thread and digit: how many keys it has, and then where the first goes in the tile.
    let places = Scratch::<u32, 2>::level_0("places", [THREADS, DIGITS])?.atomic();
    let totals = Scratch::<u32, 1>::level_0("totals", THREADS)?;
    // For each digit: where its run in the tile ends, and what makes a place there one in the result.
    let ends = Scratch::<u32, 1>::level_0("ends", DIGITS)?;
    let offsets = Scratch::<usize, 1>::level_0("offsets", DIGITS)?;
    let staged = Scratch::<K, 1>::level_0("staged keys", room)?;
    let sources = Scratch::<u16, 1>::level_0("sources", room * size_of::<V>().min(1))?;
    let to_keys = to_keys.shared();
    let to_values = to_values.shared();
    let shift_share = kernel!(|team: Team| {
        let rank = team.rank();
        let threads = team.size();
        let lanes = team.vector_length();
        let first = team.league_rank() * share;
        let digits = DIGITS.div_ceil(threads);
        let low = rank * digits;
        let high = DIGITS.min(rank * digits + digits);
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

        let end = n.min(first + share);
        for base in (first..end).step_by(tile) {
            // What is missing of the last tile is filled with keys that stay at its end.
            let length = tile.min(end - base) as u32;
            team.vector_for(0..DIGITS, |d| places.store([rank, d], 0));
            team.vector_partition::<N, K>(
                // Keys alone have no order to keep in the first pass, but for the filling.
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
            team.vector_for(0..lanes as u32, |lane| {
                for round in 0..N {
                    let place = begin + (round * lanes) as u32 + lane;
                    let key = staged[place];
                    let to = offsets[digit(key, shift)].wrapping_add(place as usize);
                    if place < length {
                        to_keys[to] = key;
                        if const { size_of::<V>() != 0 } {
                            to_values[to] = values[base + sources[place] as usize];
                        }
                    }
                }
            });
        }
    });
    let policy = TeamPolicy::new(teams).team_size(THREADS).vector_length(LANES);
    exec.parallel_for("granum::sort, move", policy.launch_bounds(THREADS * LANES, 3), shift_share)
}

/// How many keys of each digit each share has, digit by digit.
fn count<E: ExecutionSpace, K: SortKey>(
    exec: &E,
    shift: u32,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    share: usize,
) -> Result<View<usize, 1, E::Memory>> {
    let n = keys.len();
    let teams = keys.len().div_ceil(share);
    let mut counts = exec.new_view("granum::sort, starts", DIGITS * teams)?;
    let all = counts.shared();
    let own = Scratch::<u32, 1>::level_0("counts", DIGITS)?.atomic();
    let count = kernel!(|team: Team| {
        let first = team.league_rank() * share;
        let step = team.size();
        let mut i = first + team.rank();
        let end = n.min(first + share);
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
