//! The stored form of a search's progress. A record holds the times measured so far, and a later
//! run reconstructs the search by replaying them.
//!
//! A record never supplies a schedule. It only says how long the search's own candidates took, so
//! the worst that a corrupt record can do is to select a slow candidate.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use granum_codegen::Schedule;
use rustc_hash::FxBuildHasher;

use super::search::Search;
use crate::store::{Key, Store};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Record {
    /// The positions of the specialisable values that have changed between launches.
    pub(super) varying: BTreeSet<usize>,
    /// The hash of each schedule that was timed, and its time.
    samples: Vec<(u64, f64)>,
}

impl Record {
    pub(super) fn of(search: &Search, varying: BTreeSet<usize>) -> Self {
        let samples = search.samples().iter().map(|sample| (hash(sample.schedule), sample.time));
        Self { varying, samples: samples.collect() }
    }

    /// Reads the record from the pack or from the disk cache, whichever has more samples.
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

    /// Writes the record to the disk cache, unless another process has stored a longer one. `found`
    /// is the length of a stored record that this process has superseded, and may overwrite.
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

    /// Feeds the times to a new search, for as long as they belong to the schedules that the search
    /// requests.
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
