//! Tests `UnorderedMap` against `BTreeMap`. A map stores a key in one or more *cells*, which are
//! atomic integers. The keys here need one cell or two, and the tests of `granum-containers` cover
//! other types.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use bytemuck::{Pod, Zeroable};
use granum::algorithms::Random;
use granum::prelude::*;
use granum::{MapKey, UnorderedMap};

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        integer_keys_come_and_go_as_in_a_tree,
        wide_keys_come_and_go_as_in_a_tree,
        a_full_map_refuses_keys_and_loses_none,
        many_items_count_the_same_keys_in_a_map_that_just_holds_them,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, Value)]
#[repr(C)]
struct Voxel {
    level: u32,
    position: [i32; 2],
}

#[device]
impl MapKey for Voxel {
    type Parts = (u32, [i32; 2]);

    fn to_parts(self) -> (u32, [i32; 2]) {
        (self.level, self.position)
    }

    fn from_parts(parts: (u32, [i32; 2])) -> Self {
        Self { level: parts.0, position: parts.1 }
    }
}

trait TestKey: MapKey + Element + Ord + Debug {}

impl<K: MapKey + Element + Ord + Debug> TestKey for K {}

type Map<K, E> = UnorderedMap<K, u32, <E as ExecutionSpace>::Memory>;

/// The values by which a work item reports the outcome for its key.
const ABSENT: u32 = u32::MAX;
const NEW: u32 = u32::MAX - 1;
const KNOWN: u32 = u32::MAX - 2;

/// Inserts each key with its index as its value. Returns `NEW`, `KNOWN` or `ABSENT` for each key,
/// where `ABSENT` means that the map was full.
fn insert<E: ExecutionSpace, K: TestKey>(
    exec: &E,
    map: &mut Map<K, E>,
    keys: &[K],
) -> Result<Vec<u32>> {
    let keys = exec.view_from_slice("keys", keys)?;
    let mut outcomes = exec.new_view("outcomes", keys.len())?;
    let inserter = map.inserter();
    let insert = kernel!(|i| {
        let insertion = inserter.insert(keys[i], i as u32);
        let present = if insertion.is_new() { NEW } else { KNOWN };
        outcomes[i] = if insertion.is_refused() { ABSENT } else { present };
    });
    exec.parallel_for("insert", 0..keys.len(), insert)?;
    outcomes.to_vec()
}

fn erase<E: ExecutionSpace, K: TestKey>(
    exec: &E,
    map: &mut Map<K, E>,
    keys: &[K],
) -> Result<Vec<u32>> {
    let keys = exec.view_from_slice("keys", keys)?;
    let mut values = exec.new_view("values", keys.len())?;
    let eraser = map.eraser();
    let erase = kernel!(|i| values[i] = eraser.erase(keys[i]).unwrap_or(ABSENT));
    exec.parallel_for("erase", 0..keys.len(), erase)?;
    values.to_vec()
}

fn get<E: ExecutionSpace, K: TestKey>(exec: &E, map: &Map<K, E>, keys: &[K]) -> Result<Vec<u32>> {
    let keys = exec.view_from_slice("keys", keys)?;
    let mut values = exec.new_view("values", keys.len())?;
    let get = kernel!(|i| values[i] = map.get(keys[i]).unwrap_or(ABSENT));
    exec.parallel_for("get", 0..keys.len(), get)?;
    values.to_vec()
}

/// Inserts and erases random keys from `universe`, and compares the map with a `BTreeMap`. Many
/// keys occur twice in the same launch.
fn come_and_go<E: ExecutionSpace, K: TestKey>(exec: &E, universe: &[K]) -> Result<()> {
    let mut random = Random::new(1, 0);
    let mut sample = || -> Vec<_> {
        universe.iter().map(|_| universe[random.below(universe.len() as u64) as usize]).collect()
    };
    let mut map = UnorderedMap::new(exec, "map", universe.len())?;
    let mut tree = BTreeMap::new();
    for _ in 0..6 {
        let keys = sample();
        for (index, outcome) in insert(exec, &mut map, &keys)?.into_iter().enumerate() {
            if outcome == NEW {
                assert_eq!(tree.insert(keys[index], index as u32), None);
            }
        }
        assert!(keys.iter().all(|key| tree.contains_key(key)));

        let keys = sample();
        for (key, value) in keys.iter().zip(erase(exec, &mut map, &keys)?) {
            if value != ABSENT {
                assert_eq!(tree.remove(key), Some(value));
            }
        }
        assert!(!keys.iter().any(|key| tree.contains_key(key)));

        let expected: Vec<_> =
            universe.iter().map(|key| *tree.get(key).unwrap_or(&ABSENT)).collect();
        assert_eq!(get(exec, &map, universe)?, expected);
    }
    let mut entries = map.to_vec()?;
    entries.sort_unstable();
    assert_eq!(entries, Vec::from_iter(tree));
    assert_eq!(map.refusals()?, 0);
    Ok(())
}

fn integer_keys_come_and_go_as_in_a_tree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let edges = [0, 1, 2, 3, u32::MAX, u32::MAX - 1];
    come_and_go(exec, &edges)?;
    come_and_go(exec, &Vec::from_iter((1..1000).map(|i| i << 22).chain(edges)))
}

/// Returns distinct keys, many of which have the same first cell. Two work items may therefore
/// start to fill the same slot.
fn voxels(count: i32) -> Vec<Voxel> {
    (0..count).map(|i| Voxel { level: 0, position: [i % 3 - 1, i / 3 - 2] }).collect()
}

fn wide_keys_come_and_go_as_in_a_tree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    come_and_go(exec, &voxels(12))?;
    come_and_go(exec, &voxels(500))
}

fn a_full_map_refuses_keys_and_loses_none<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let keys = voxels(200);
    for capacity in [0, 1, 30] {
        let mut map = UnorderedMap::new(exec, "map", capacity)?;
        let outcomes = insert(exec, &mut map, &keys)?;
        let accepted = outcomes.iter().filter(|outcome| **outcome == NEW).count();
        assert!(accepted >= capacity && !outcomes.contains(&KNOWN));
        let Err(Error::Full { needed, .. }) = map.check(exec) else { panic!("the map is full") };
        assert_eq!((needed, map.len(exec)?), (keys.len(), accepted));

        // The slots of erased keys can be reused.
        let values = erase(exec, &mut map, &keys)?;
        let held = (0..keys.len()).filter(|index| values[*index] == *index as u32);
        let held: Vec<_> = held.map(|index| keys[index]).collect();
        assert_eq!((held.len(), map.len(exec)?), (accepted, 0));
        assert!(!insert(exec, &mut map, &held[..capacity])?.contains(&ABSENT));

        insert(exec, &mut map, &keys)?;
        let before = BTreeSet::from_iter(map.to_vec()?);
        map.rehash(exec, needed)?;
        assert_eq!(BTreeSet::from_iter(map.to_vec()?), before);
        insert(exec, &mut map, &keys)?;
        map.check(exec)?;
        assert_eq!(map.len(exec)?, keys.len());
    }
    Ok(())
}

fn many_items_count_the_same_keys_in_a_map_that_just_holds_them<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    const ITEMS: usize = 3000;

    for count in [1, 12, 300] {
        let mut expected: Vec<_> =
            voxels(count as i32).into_iter().map(|key| (key, 7 + (ITEMS / count) as u32)).collect();
        let keys = exec.view_from_slice("keys", &voxels(count as i32))?;
        let mut map = UnorderedMap::with_initial(exec, "counts", count, 7u32)?;
        let updater = map.updater();
        let add = kernel!(|i| usize::from(updater.add(keys[i % count], 1).is_new()));
        assert_eq!(exec.parallel_reduce("count", 0..ITEMS, Sum, add)?, count);
        let mut counts = map.to_vec()?;
        counts.sort_unstable();
        expected.sort_unstable();
        assert_eq!(counts, expected);
    }
    Ok(())
}
