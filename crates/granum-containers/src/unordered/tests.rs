//! Tests of what the conformance suite omits: further key types, further handles, and the lengths
//! of searches.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::Range;

use space_checked::Checked;
use space_core::{Error, ExecutionSpace, HostSpace, Result, Serial, Sum, Threads, kernel};

use super::key::{EMPTY, ERASED, RESERVED};
use super::{MapKey, UnorderedMap, UnorderedSet};

/// Inserts each key twice, rehashes, and erases every other one.
fn round_trip<K: MapKey + Ord + Debug, const N: usize>(keys: [K; N]) -> Result<()> {
    let exec = Checked::new()?;
    let mut set = UnorderedSet::new(&exec, "set", N)?;
    let inserter = set.inserter();
    let insert = kernel!(|i| usize::from(inserter.insert(keys[i % N]).is_new()));
    assert_eq!(exec.parallel_reduce("insert", 0..2 * N, Sum, insert)?, N);
    set.rehash(&exec, 0)?;
    assert_eq!(BTreeSet::from_iter(set.to_vec()?), BTreeSet::from(keys));
    let eraser = set.eraser();
    exec.parallel_for("erase", (0..N).step_by(2), kernel!(|i| assert!(eraser.erase(keys[i]))))?;
    exec.parallel_for("search", 0..N, kernel!(|i| assert!(set.contains(keys[i]) == (i % 2 == 1))))?;
    exec.fence("for the assertions")
}

#[test]
fn every_value_of_every_kind_of_key_comes_back() -> Result<()> {
    round_trip([false, true])?;
    round_trip([0, 1, 2, -1, i8::MIN, i8::MAX])?;
    round_trip([0, 1, 2, -1, i64::MIN, i64::MAX, 1 << 32])?;
    round_trip([[0, 0], [1, 0], [2, 0], [0, 1], [-1, -1], [0, i32::MIN]])?;
    round_trip([[0, 0], [1 << 63, 0], [0, 1 << 62], [0, 1 << 63], [u64::MAX; 2], [1, 0]])?;
    round_trip([(false, -1i16, [0, 0u8], 0), (true, 0, [0, 255], usize::MAX), (true, 0, [1, 0], 0)])
}

#[test]
fn wide_values_are_edited_and_erased_by_slot() -> Result<()> {
    let exec = Checked::new()?;
    let mut map = UnorderedMap::<i16, [u16; 3], _>::new(&exec, "map", 100)?;
    let inserter = map.inserter();
    let insert = kernel!(|key| assert!(inserter.insert(key, [1, 2, key as u16]).is_new()));
    exec.parallel_for("insert", 0..100, insert)?;
    let slots = map.slots();
    let editor = map.editor();
    let reverse = kernel!(|slot| {
        if let Some((_, [a, b, c])) = editor.entry_at(slot) {
            editor.set_at(slot, [c, b, a]);
        }
    });
    exec.parallel_for("reverse", 0..slots, reverse)?;
    let eraser = map.eraser();
    let thin = kernel!(|slot| {
        if let Some((key, value)) = eraser.entry_at(slot)
            && value[0] % 40 != 0
        {
            eraser.erase(key);
        }
    });
    exec.parallel_for("thin", 0..slots, thin)?;
    let kept = [(0, [0, 2, 1]), (40, [40, 2, 1]), (80, [80, 2, 1])];
    assert_eq!(BTreeSet::from_iter(map.to_vec()?), kept.into());
    Ok(())
}

#[test]
fn a_vacant_slot_cannot_be_given_a_value() -> Result<()> {
    let exec = Serial::new()?;
    let mut map = UnorderedMap::<u32, u32, _>::new(&exec, "map", 4)?;
    let editor = map.editor();
    let error = exec.parallel_for("set", 3..4, kernel!(|slot| editor.set_at(slot, 1))).unwrap_err();
    assert!(error.to_string().contains("slot 3 of the map has no key"), "{error}");
    Ok(())
}

#[test]
fn a_key_starts_with_the_initial_value_after_an_erasure_a_clear_or_a_rehash() -> Result<()> {
    let exec = Checked::new()?;
    let mut map = UnorderedMap::with_initial(&exec, "least", 3, u64::MAX)?;
    let least = |map: &mut UnorderedMap<u64, u64, _>, numbers: Range<u64>| {
        let updater = map.updater();
        let lower = kernel!(|number| {
            let slot = updater.insert(number % 3).slot().unwrap();
            updater.values().fetch_min(slot, number);
        });
        exec.parallel_for("lower", numbers, lower)?;
        Ok::<_, Error>(BTreeSet::from_iter(map.to_vec()?))
    };
    assert_eq!(least(&mut map, 30..99)?, [(0, 30), (1, 31), (2, 32)].into());
    let eraser = map.eraser();
    exec.parallel_for("erase", 1..3, kernel!(|key| assert!(eraser.erase(key).is_some())))?;
    assert_eq!(least(&mut map, 60..99)?, [(0, 30), (1, 61), (2, 62)].into());
    map.clear(&exec)?;
    assert_eq!(least(&mut map, 92..93)?, [(2, 92)].into());
    map.rehash(&exec, 50)?;
    assert_eq!(least(&mut map, 93..99)?, [(0, 93), (1, 94), (2, 92)].into());
    Ok(())
}

#[test]
fn a_capacity_beyond_memory_is_an_error_that_changes_nothing() -> Result<()> {
    let exec = Serial::new()?;
    let mut set = Set::new(&exec, "set", 5)?;
    insert(&exec, &mut set, 0..5, 0)?;
    assert!(matches!(set.rehash(&exec, usize::MAX), Err(Error::TooLarge { .. })));
    assert_eq!((set.capacity(), set.len(&exec)?), (5, 5));
    Ok(())
}

type Set = UnorderedSet<u64, HostSpace>;

fn insert(
    exec: &impl ExecutionSpace<Memory = HostSpace>,
    set: &mut Set,
    numbers: Range<u64>,
    shift: u32,
) -> Result<()> {
    let inserter = set.inserter();
    exec.parallel_for("insert", numbers, kernel!(|number| _ = inserter.insert(number << shift)))
}

fn erase(exec: &Threads, set: &mut Set, keys: Range<u64>) -> Result<()> {
    let eraser = set.eraser();
    exec.parallel_for("erase", keys, kernel!(|key| _ = eraser.erase(key)))
}

/// The mean number of slots that a search for an absent key reads.
fn mean_miss(set: &Set) -> Result<f64> {
    let mut run = 0;
    let mut total = 0;
    for cell in set.cells.to_vec()?.into_iter().rev() {
        run = if cell == EMPTY { 1 } else { run + 1 };
        total += run;
    }
    Ok(f64::from(total) / set.slots() as f64)
}

const KEYS: u64 = 8000;

/// With a random hash, linear probing reads `(1 + 1 / (1 - load)^2) / 2` slots, which is 2.5 here.
#[test]
fn multiples_of_a_power_of_two_are_spread_as_random_keys_are() -> Result<()> {
    let exec = Serial::new()?;
    for shift in 0..=51 {
        let mut set = Set::new(&exec, "set", KEYS as usize)?;
        insert(&exec, &mut set, 0..KEYS, shift)?;
        assert!(mean_miss(&set)? < 2.8, "{shift}: {}", mean_miss(&set)?);
    }
    Ok(())
}

/// If tombstones were kept, hardly a slot would be empty after thirty generations of keys.
#[test]
fn searches_stay_short_while_keys_come_and_go() -> Result<()> {
    const STEP: u64 = KEYS / 10;

    let exec = Threads::new()?;
    let mut set = Set::new(&exec, "set", KEYS as usize)?;
    insert(&exec, &mut set, 0..KEYS, 0)?;
    for oldest in (0..30 * KEYS).step_by(STEP as usize) {
        erase(&exec, &mut set, oldest..oldest + STEP)?;
        insert(&exec, &mut set, oldest + KEYS..oldest + KEYS + STEP, 0)?;
    }
    set.check(&exec)?;
    assert_eq!(set.len(&exec)?, KEYS as usize);
    assert!(mean_miss(&set)? < 6.0, "{}", mean_miss(&set)?);
    Ok(())
}

#[test]
fn a_set_that_was_full_has_no_tombstone_once_its_keys_are_erased() -> Result<()> {
    let exec = Serial::new()?;
    let mut set = Set::new(&exec, "set", 400)?;
    insert(&exec, &mut set, 0..2000, 0)?;
    let cells = set.cells.to_vec()?;
    assert!(set.refusals()? > 0 && cells.iter().filter(|cell| **cell >= RESERVED).count() > 800);
    let eraser = set.eraser();
    exec.parallel_for("erase", 0..2000, kernel!(|key| _ = eraser.erase(key)))?;
    assert!(!set.cells.to_vec()?.contains(&ERASED));
    assert!(set.is_empty(&exec)?);
    Ok(())
}
