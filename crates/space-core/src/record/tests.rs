//! Tests of `UseMap` against a plain list, and of the ledger's fairness and number of comparisons.

use std::ptr::NonNull;
use std::sync::Arc;
use std::thread;

use granum_ir::Access::{self, Read, Write};
use parking_lot::Mutex;
use proptest::prelude::*;

use super::Record;
use super::claim::Claim;
use crate::array::footprint::COMPARISONS;
use crate::array::footprint::tests::{both, shapes};
use crate::array::{Footprint, UseMap};
use crate::ledger::{Ending, Holder};

proptest! {
    #[test]
    fn the_map_finds_the_conflicts_that_a_list_has(
        steps in prop::collection::vec((0..8, any::<bool>(), shapes(), 0..120usize), 1..100)
    ) {
        let mut map = UseMap::<usize>::new();
        let mut list = Vec::<(Access, Footprint, usize)>::new();
        let first_axes = steps[0].2.2.clone();
        for (number, (kind, writes, mut shape, position)) in steps.into_iter().enumerate() {
            // Half of the uses have the same strides, and so share a tree.
            if position % 2 == 0 {
                shape = (shape.0, 2, first_axes.clone());
            }
            let access = if writes { Write } else { Read };
            let footprint = both(&shape).0;
            let conflicts = |(other, used, _): &(Access, Footprint, usize)| {
                [access, *other].contains(&Write) && used.overlaps(&footprint)
            };
            let mut found = Vec::new();
            map.find_conflict(access, &footprint, |_, _, number| {
                found.push(*number);
                None::<()>
            });
            found.sort_unstable();
            let expected = list.iter().filter(|entry| conflicts(entry)).map(|entry| entry.2);
            prop_assert_eq!(found, Vec::from_iter(expected));

            if kind == 0 && !list.is_empty() {
                let (access, footprint, _) = list.remove(position % list.len());
                map.remove(access, &footprint);
            } else if kind == 1 {
                map.retain_conflicts(access, &footprint, |_, _, number| *number % 3 != 0);
                list.retain(|entry| !conflicts(entry) || entry.2 % 3 != 0);
            } else {
                *map.entry(access, &footprint) = number;
                list.retain(|entry| (entry.0, &entry.1) != (access, &footprint));
                list.push((access, footprint, number));
            }
            prop_assert_eq!(map.is_empty(), list.is_empty());
        }
    }
}

fn record() -> Arc<Record> {
    Record::borrow("x", NonNull::dangling(), 0)
}

fn claim(record: &Arc<Record>, access: Access, footprint: Footprint) -> [Claim<'_>; 1] {
    [Claim { record, access, footprint, is_synced: true }]
}

#[test]
fn a_guard_is_compared_with_few_of_many_others_and_is_in_the_way_until_it_is_dropped() {
    const SIDE: usize = 16;
    const N: usize = SIDE * SIDE * SIDE;
    /// An address that is not a multiple of any stride.
    const BASE: usize = 1003;

    type Pattern = fn(usize) -> Footprint;
    let patterns: [(Access, Pattern); 6] = [
        (Read, |_| Footprint::of_bytes(0..8)),
        (Read, |window| Footprint::of_bytes(window..window + N)),
        (Write, |row| Footprint::of_bytes(8 * row..8 * row + 8)),
        (Write, |column| Footprint::new(BASE + 8 * column, 8, &[4], &[N])),
        (Write, |tile| {
            Footprint::new(BASE + tile / 64 * 256 + tile % 64 * 2, 1, &[2, 2], &[128, 1])
        }),
        (Write, |block| {
            let strides = [4 * SIDE * SIDE, 2 * SIDE, 1];
            let index = [block / SIDE / SIDE, block / SIDE % SIDE, block % SIDE];
            let offset: usize = index.iter().zip(strides).map(|(at, stride)| 2 * at * stride).sum();
            Footprint::new(BASE + offset, 1, &[2; 3], &strides)
        }),
    ];
    let record = record();
    let take =
        |claims: &[Claim<'_>]| record.ledger().acquire(Holder::Guard, claims, |_, _| ()).is_ok();
    let release =
        |claims: &[Claim<'_>]| record.ledger().release(Holder::Guard, claims, Ending::Finished);
    for (access, pattern) in patterns {
        let scattered = || (0..N).map(|turn| pattern(turn * 1237 % N));
        COMPARISONS.set(0);
        assert!((0..N).all(|number| take(&claim(&record, access, pattern(number)))));
        assert!(COMPARISONS.get() < 100 * N, "{}", COMPARISONS.get());
        for footprint in scattered() {
            assert!(!take(&claim(&record, Write, footprint.clone())));
            release(&claim(&record, access, footprint));
        }
        let everything = claim(&record, Write, Footprint::of_bytes(0..1 << 30));
        assert!(take(&everything));
        release(&everything);
    }
}

#[test]
fn a_caller_that_waits_is_not_passed_by_a_later_one() {
    let record = record();
    let ledger = record.ledger();
    let order = Mutex::new(Vec::new());
    let run = |name, access| {
        let claims = claim(&record, access, Footprint::of_bytes(0..8));
        assert!(ledger.acquire(Holder::Operation, &claims, |_, _| ()).is_ok());
        order.lock().push(name);
        ledger.release(Holder::Operation, &claims, Ending::Finished);
    };
    let first = claim(&record, Write, Footprint::of_bytes(0..8));
    assert!(ledger.acquire(Holder::Operation, &first, |_, _| ()).is_ok());
    thread::scope(|scope| {
        scope.spawn(|| run("waiter", Read));
        while ledger.waiters() == 0 {
            thread::yield_now();
        }
        ledger.release(Holder::Operation, &first, Ending::Finished);
        run("later", Write);
    });
    assert_eq!(order.into_inner(), ["waiter", "later"]);
}
