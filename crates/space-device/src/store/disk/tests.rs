//! Tests of the disk cache, above all of its behaviour when something goes wrong.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::*;

fn cache() -> (tempfile::TempDir, DiskCache) {
    let root = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(root.path().join("new/folder"));
    (root, cache)
}

#[test]
fn an_image_is_found_only_under_its_compiler_and_source() {
    let (_root, cache) = cache();
    cache.write(&Key::new("ab", "c"), b"image");
    assert_eq!(cache.read(&Key::new("ab", "c")).unwrap(), b"image");
    assert_eq!(cache.read(&Key::new("a", "bc")), None);
    assert_eq!(cache.read(&Key::new("ab", "d")), None);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let (_root, cache) = cache();
    let key = Key::new("compiler", "source");
    cache.write(&key, b"image");
    let path = cache.shelf(&key).join(key.name());
    let whole = fs::read(&path).unwrap();
    for damaged in [&whole[..0], &whole[..whole.len() - 1], &[&whole[..32], b"imago"].concat()] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(cache.read(&key), None);
    }
    cache.write(&key, b"image");
    assert_eq!(cache.read(&key).unwrap(), b"image");
}

#[test]
fn a_folder_that_cannot_be_made_is_a_miss() {
    let (root, cache) = cache();
    let key = Key::new("compiler", "source");
    fs::write(root.path().join("new"), "a file").unwrap();
    cache.write(&key, b"image");
    assert_eq!(cache.read(&key), None);
}

#[test]
fn a_folder_that_nobody_may_write_is_a_miss() {
    let cache = DiskCache::new("/proc".into());
    let key = Key::new("compiler", "source");
    cache.write(&key, b"image");
    assert_eq!(cache.read(&key), None);
}

#[test]
fn entries_are_private_and_one_that_others_may_write_is_not_trusted() {
    let (_root, cache) = cache();
    let key = Key::new("compiler", "source");
    cache.write(&key, b"image");
    let path = cache.shelf(&key).join(key.name());
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [&cache.folder, &cache.shelf(&key), &path].map(|at| mode(at)),
        [0o700, 0o700, 0o600]
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o620)).unwrap();
    assert_eq!(cache.read(&key), None);
}

#[test]
fn a_full_shelf_loses_what_was_used_longest_ago_and_no_other_file() {
    let (_root, mut cache) = cache();
    cache.shelf_bytes = 3 * (32 + 100);
    let keys = ["1", "2", "3", "4"].map(|digit| Key::named(&format!("{digit:0>64}")).unwrap());
    for (key, second) in keys[..3].iter().zip(1..) {
        cache.write(key, &[0; 100]);
        let file = File::open(cache.shelf(key).join(key.name())).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    }
    let notes = cache.shelf(&keys[0]).join("notes");
    fs::write(&notes, [0; 1000]).unwrap();
    cache.read(&keys[0]).unwrap();
    cache.write(&keys[3], &[0; 100]);
    assert_eq!(keys.map(|key| cache.read(&key).is_some()), [true, false, true, true]);
    assert!(notes.is_file());
}

const FOLDER: &str = "GRANUM_TEST_CACHE";

fn entries() -> impl Iterator<Item = (Key, Vec<u8>)> {
    (0..8u8).map(|number| (Key::new("compiler", &number.to_string()), vec![number; 20_000]))
}

/// Starts [`a_process_that_uses_the_cache`] in a shell that first runs the commands in `limits`.
fn start(cache: &DiskCache, limits: &str) -> Child {
    let test = "store::disk::tests::a_process_that_uses_the_cache";
    Command::new("sh")
        .args(["-c", &format!("{limits} exec \"$0\" --ignored --exact {test}")])
        .arg(env::current_exe().unwrap())
        .env(FOLDER, &cache.folder)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
#[ignore = "the tests below start it"]
fn a_process_that_uses_the_cache() {
    let Some(folder) = env::var_os(FOLDER) else { return };
    let cache = DiskCache::new(folder.into());
    let is_seen = &mut [false; 8];
    for (number, (key, image)) in (0..20).flat_map(|_| entries().enumerate()) {
        let found = cache.read(&key);
        assert!(found.as_ref().map_or(!is_seen[number], |found| *found == image));
        is_seen[number] = found.is_some();
        cache.write(&key, &image);
    }
}

fn files(cache: &DiskCache) -> usize {
    let shelves = fs::read_dir(&cache.folder).unwrap();
    shelves.map(|shelf| fs::read_dir(shelf.unwrap().path()).unwrap().count()).sum()
}

#[test]
fn eight_processes_never_see_part_of_an_entry() {
    let (_root, cache) = cache();
    for mut process in [(); 8].map(|()| start(&cache, "")) {
        assert!(process.wait().unwrap().success());
    }
    assert!(entries().all(|(key, image)| cache.read(&key) == Some(image)));
    assert_eq!(files(&cache), 8);
}

#[test]
fn a_full_disk_and_a_kill_while_writing_leave_no_entry() {
    let (_root, cache) = cache();
    // A write beyond the file size limit fails if SIGXFSZ is ignored, and otherwise kills the
    // process.
    assert!(start(&cache, "trap '' XFSZ; ulimit -f 4;").wait().unwrap().success());
    assert_eq!(files(&cache), 0);
    assert_eq!(start(&cache, "ulimit -c 0; ulimit -f 4;").wait().unwrap().code(), None);
    assert_eq!(files(&cache), 1);
    assert!(entries().all(|(key, _)| cache.read(&key).is_none()));
    assert!(start(&cache, "").wait().unwrap().success());
    assert!(entries().all(|(key, image)| cache.read(&key) == Some(image)));
}
