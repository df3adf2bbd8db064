//! The progress of a search as it is stored: the times so far, from which the search is made again.
//!
//! A record names no schedule that is then trusted. It only says how long the search's own candidates
//! took, so whatever it holds, the worst outcome is a slow one of those.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use granum_codegen::Schedule;
use rustc_hash::FxBuildHasher;

use super::search::Search;
use crate::store::{Key, Store};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Record {
    /// The positions of the kernel's numbers that have changed between launches.
    pub(super) varying: BTreeSet<usize>,
    /// The hash of each schedule that was timed, and its time.
    samples: Vec<(u64, f64)>,
}

impl Record {
    pub(super) fn of(search: &Search, varying: BTreeSet<usize>) -> Self {
        let samples = search.samples().iter().map(|sample| (hash(sample.schedule), sample.time));
        Self { varying, samples: samples.collect() }
    }

    /// The pack's record or the cache's, whichever has got further.
    pub(super) fn read(store: &Store, key: &Key) -> Option<Self> {
        let texts = [store.cached_record(key), store.packed_record(key)].into_iter().flatten();
        let record = texts.filter_map(|text| Self::parse(&text)).max_by_key(Self::len)?;
        store.save_record(key, || record.text());
        Some(record)
    }

    fn parse(text: &str) -> Option<Self> {
        let (varying, samples) = text.split_once('\n')?;
        let sample = |line: &str| {
            let (hash, time) = line.split_once(' ')?;
            Some((hash.parse().ok()?, time.parse().ok().filter(|time| *time >= 0.0)?))
        };
        Some(Self {
            varying: varying
                .split_whitespace()
                .map(|word| word.parse().ok())
                .collect::<Option<_>>()?,
            samples: samples.lines().map(sample).collect::<Option<_>>()?,
        })
    }

    /// Caches it, unless another process has got further since this one `found` so many samples.
    pub(super) fn write(&self, store: &Store, key: &Key, found: usize) {
        let cached = store.cached_record(key).and_then(|text| Self::parse(&text));
        let cached = cached.map_or(0, |cached| cached.len());
        if cached <= self.len() || cached == found {
            store.cache_record(key, &self.text());
        }
    }

    pub(super) fn text(&self) -> String {
        let mut text: String = self.varying.iter().map(|position| format!("{position} ")).collect();
        text.push('\n');
        text.extend(self.samples.iter().map(|(hash, time)| format!("{hash} {time:e}\n")));
        text
    }

    pub(super) fn len(&self) -> usize {
        self.samples.len()
    }

    /// Gives a new search the times, for as long as they are of the schedules that it wants.
    pub(super) fn replay(&self, search: &mut Search) {
        for (schedule, time) in &self.samples {
            if search.wanted().first().copied().map(hash) != Some(*schedule) {
                return;
            }
            search.add(*time);
        }
    }
}

fn hash(schedule: Schedule) -> u64 {
    FxBuildHasher.hash_one(schedule)
}
