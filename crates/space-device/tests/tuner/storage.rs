//! Tests that several processes can share a cache, and that bad content in the cache costs only
//! time.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::run::Cache;
use crate::workload::{BEST, increments};

/// The size of the checksum at the start of an entry, in bytes.
const CHECKSUM: usize = 32;

fn is_image(entry: &Path) -> bool {
    fs::read(entry).unwrap()[CHECKSUM..].starts_with(b"#define")
}

/// Writes an entry with a valid checksum.
fn write_whole(entry: &Path, content: &[u8]) {
    let name = entry.file_name().unwrap().as_encoded_bytes();
    let hash = Sha256::new().chain_update(name.len().to_le_bytes()).chain_update(name);
    fs::write(entry, [&hash.chain_update(content).finalize()[..], content].concat()).unwrap();
}

#[track_caller]
fn assert_settles(cache: &Cache) {
    assert_eq!(cache.run("eager", 80).groups[79], BEST);
    assert!(cache.run("on", 3).is_settled_on(BEST));
}

#[test]
fn processes_tune_into_one_cache_at_once() {
    let Some(cache) = Cache::of(increments) else { return };
    let runs = [("eager", 7), ("eager", 15), ("on", 200), ("eager", 25), ("eager", 25)];
    for process in runs.map(|(mode, launches)| cache.start(mode, launches)) {
        process.finish();
    }
    assert_settles(&cache);
}

#[test]
fn damaged_truncated_and_misplaced_entries_are_made_again() {
    let Some(cache) = Cache::of(increments) else { return };
    assert_settles(&cache);
    let damages: [fn(&mut Vec<Vec<u8>>); 3] = [
        |entries| entries.iter_mut().for_each(|entry| *entry.last_mut().unwrap() ^= 1),
        |entries| entries.iter_mut().for_each(|entry| entry.truncate(entry.len() / 2)),
        |entries| entries.rotate_left(1),
    ];
    for damage in damages {
        let paths = cache.entries();
        let mut entries = paths.iter().map(|path| fs::read(path).unwrap()).collect();
        damage(&mut entries);
        paths.iter().zip(entries).for_each(|(path, entry)| fs::write(path, entry).unwrap());
        assert_eq!(cache.run("on", 5).of_candidates, 0);
        assert_settles(&cache);
    }
}

#[test]
fn a_winner_whose_image_is_lost_is_compiled_again() {
    let Some(cache) = Cache::of(increments) else { return };
    assert_settles(&cache);
    let images = cache.entries().into_iter().filter(|entry| is_image(entry));
    images.for_each(|image| fs::write(image, []).unwrap());
    let log = cache.run("eager", 3);
    assert!(log.timed.is_empty() && log.groups == [BEST; 3] && log.compiled == 2, "{log:?}");
}

#[test]
fn whole_records_with_foreign_content_only_cost_time() {
    let Some(cache) = Cache::of(increments) else { return };
    assert_settles(&cache);
    let record = cache.entries().into_iter().find(|entry| !is_image(entry)).unwrap();
    let own = String::from_utf8(fs::read(&record).unwrap().split_off(CHECKSUM)).unwrap();
    write_whole(&record, own.as_bytes());
    assert!(cache.run("on", 3).is_settled_on(BEST), "the test writes entries in another format");

    let with_times = |time: &str| {
        let schedules = own.lines().skip(1).map(|line| line.split_once(' ').unwrap().0);
        schedules.map(|schedule| format!("\n{schedule} {time}")).collect::<String>()
    };
    for time in ["0", "inf", "1e308"] {
        write_whole(&record, with_times(time).as_bytes());
        cache.run("on", 10);
        cache.run("eager", 10);
    }
    let of_other_schedules = format!("99999\n{}", "7 1e-9\n".repeat(500));
    for content in ["", "no\nrecord", &with_times("NaN"), &with_times("-1"), &of_other_schedules] {
        write_whole(&record, content.as_bytes());
        assert_settles(&cache);
    }
}
