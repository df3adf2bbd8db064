//! The progress of a search as it is stored: the times so far, from which the search is made again.
//!
//! A record names no schedule that is then trusted. It only says how long the search's own candidates
//! took, so whatever it holds, the worst outcome is a slow one of those.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use granum_codegen::Schedule;
use rustc_hash::FxBuildHasher;

use super::search::Search;
use crate::disk::{DiskCache, Key};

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

    pub(super) fn read(disk: &DiskCache, key: &Key) -> Option<Self> {
        let text = String::from_utf8(disk.read(key)?).ok()?;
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

    /// Stores it, unless another process has got further since this one `found` so many samples.
    pub(super) fn write(&self, disk: &DiskCache, key: &Key, found: usize) {
        let stored = Self::read(disk, key).map_or(0, |stored| stored.len());
        if stored > self.len() && stored != found {
            return;
        }
        let mut text: String = self.varying.iter().map(|position| format!("{position} ")).collect();
        text.push('\n');
        text.extend(self.samples.iter().map(|(hash, time)| format!("{hash} {time:e}\n")));
        disk.write(key, text.as_bytes());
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
