//! Times insertions and lookups in an `UnorderedMap`. The Kokkos counterpart,
//! `tests/peers/kokkos_map.cpp`, has the same keys, capacities and rows, and must print the same
//! checksums. The time of the insertions includes `clear`.

use granum::prelude::*;
use granum::{BackendId, MapKey, UnorderedMap};

use crate::row;

/// The average number of times that a key occurs in the row `map_count`.
const REPEATS: u64 = 64;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let count = if E::BACKEND == BackendId::HOST { 1 << 20 } else { 1 << 26 };
    for (order, is_random) in [("random", true), ("sequential", false)] {
        distinct::<E, u32>(exec, &format!("32/{order}"), count, is_random)?;
        distinct::<E, u64>(exec, &format!("64/{order}"), count, is_random)?;
    }
    repeated(exec, count)
}

/// Scrambles the low `bits` bits of a number. Distinct numbers of that width stay distinct.
#[device]
fn scramble(number: u64, bits: u32) -> u64 {
    let mask = u64::MAX >> (64 - bits);
    let mut state = number;
    for _ in 0..3 {
        state = state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask;
        state ^= state >> (bits / 2);
    }
    state
}

/// Times the insertion of `count` distinct keys, each with its index as a value of the key's type.
/// It then times lookups of all those keys, and of as many keys that are absent.
fn distinct<E: ExecutionSpace, K: MapKey + Integer>(
    exec: &E,
    name: &str,
    count: usize,
    is_random: bool,
) -> Result<()> {
    let mut all = exec.new_view::<K, 1>("keys", 2 * count)?;
    let generate = kernel!(|i| {
        all[i] = if is_random { scramble(i, K::BITS) } else { i }.cast::<K>();
    });
    exec.parallel_for("generate", 0..2 * count as u64, generate)?;
    let (present, absent) = all.split_at(0, count)?;

    let mut map = UnorderedMap::<K, K, _>::new(exec, "map", count)?;
    row(&format!("map_insert/{name}"), 1, || {
        map.clear(exec)?;
        let inserter = map.inserter();
        let insert = kernel!(|i: usize| _ = inserter.insert(present[i], i.cast::<K>()));
        exec.parallel_for("insert", 0..count, insert)
    })?;
    map.check(exec)?;
    println!("map_insert/{name}_sum\t{}", map.len(exec)?);

    for (kind, keys) in [("find", present), ("miss", absent)] {
        let mut found = exec.new_view::<K, 1>("found", count)?;
        row(&format!("map_{kind}/{name}"), 1, || {
            let find = kernel!(|i| found[i] = map.get(keys[i]).unwrap_or(K::ONE));
            exec.parallel_for("find", 0..count, find)
        })?;
        let term = kernel!(|i| found[i].cast::<u64>() * (i as u64 % 3));
        println!("map_{kind}/{name}_sum\t{}", exec.parallel_reduce("sum", 0..count, Sum, term)?);
    }
    Ok(())
}

/// Times the counting of keys that each occur about [`REPEATS`] times. The capacity is twice the
/// number of distinct keys, because in Kokkos every work item that inserts a key temporarily
/// occupies an entry.
fn repeated<E: ExecutionSpace>(exec: &E, count: usize) -> Result<()> {
    let kinds = count as u64 / REPEATS;
    let mut keys = exec.new_view::<u32, 1>("keys", count)?;
    let generate = kernel!(|i| keys[i] = scramble(scramble(i, 64) % kinds, 32) as u32);
    exec.parallel_for("generate", 0..count as u64, generate)?;

    let mut map = UnorderedMap::<u32, u32, _>::new(exec, "map", 2 * kinds as usize)?;
    row("map_count/32/repeated", 1, || {
        map.clear(exec)?;
        let updater = map.updater();
        exec.parallel_for("count", 0..count, kernel!(|i| _ = updater.add(keys[i], 1)))
    })?;
    map.check(exec)?;
    let term = kernel!(|i| u64::from(map.get(keys[i]).unwrap()));
    println!("map_count/32/repeated_sum\t{}", exec.parallel_reduce("sum", 0..count, Sum, term)?);
    Ok(())
}
