//! Tests that a pack which one run has saved provides all the kernels and tuning results that
//! another run needs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use space_core::*;
use tempfile::TempDir;

use crate::driver::{ARCHITECTURE, DEVICE, NO_COMPILER};
use crate::run::{Cache, Process};
use crate::workload::{BEST, FIRST, ITEMS, increment, increments, open, planted};

/// The argument for which [`program`] launches its other kernel.
const OTHER: usize = 0;

fn program(argument: usize) -> Result<()> {
    if argument != OTHER {
        return increments(argument);
    }
    let exec = open(planted)?;
    let mut x = exec.new_view::<f64, 1>("x", ITEMS)?;
    exec.parallel_for("double", 0..ITEMS, kernel!(|i| x[i] *= 2.0))
}

/// The path of a pack, which does not exist at first.
struct Pack {
    path: PathBuf,
    folder: TempDir,
}

impl Pack {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("my kernels.pack"), folder }
    }

    /// A run that saves to the pack.
    fn saving(&self, cache: &Cache, mode: &str, argument: usize) -> Command {
        let mut command = cache.command(mode, argument);
        command.env("GRANUM_SAVE_PACK", &self.path);
        command
    }

    /// A run that has nothing but the pack: no compiler, and no cache.
    fn alone(&self, mode: &str, argument: usize) -> Command {
        let mut command = Cache::empty().command(mode, argument);
        command.env("GRANUM_PACK", &self.path).env("GRANUM_CACHE_DIR", "/proc/absent");
        command.env(NO_COMPILER, "1");
        command
    }

    fn saved(cache: &Cache, mode: &str, argument: usize) -> Self {
        let pack = Self::new();
        Process::of(&mut pack.saving(cache, mode, argument)).finish();
        pack
    }
}

#[track_caller]
fn assert_fails(command: &mut Command, expected: &[&str]) {
    let error = Process::of(command).failure();
    assert!(expected.iter().all(|words| error.contains(words)), "{error}");
}

#[test]
fn a_pack_gives_the_tuned_kernel_at_the_first_launch_without_a_compiler() {
    let Some(cache) = Cache::of(program) else { return };
    // The first run compiles and tunes. The second finds all that in the cache.
    for launches in [80, 1] {
        let pack = Pack::saved(&cache, "eager", launches);
        for mode in ["on", "eager"] {
            let log = Process::of(&mut pack.alone(mode, 5)).finish();
            assert!(log.is_settled_on(BEST), "{log:?}");
        }
        assert!(Process::of(&mut pack.alone("off", 5)).finish().is_settled_on(FIRST));
        assert_eq!(pack.path.metadata().unwrap().permissions().mode() & 0o222, 0);
        assert_eq!(fs::read_dir(pack.folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn an_unfinished_search_times_nothing_without_a_compiler() {
    let Some(cache) = Cache::of(program) else { return };
    let pack = Pack::saved(&cache, "eager", 5);
    assert!(Process::of(&mut pack.alone("eager", 50)).finish().is_settled_on(FIRST));
}

#[test]
fn a_missing_kernel_is_compiled_or_else_named() {
    let Some(cache) = Cache::of(program) else { return };
    let pack = Pack::saved(&cache, "off", 1);
    let expected = [": kernel \"double\" is not in the pack", "my kernels.pack", "has no compiler"];
    assert_fails(&mut pack.alone("off", OTHER), &expected);
    assert_eq!(Process::of(pack.alone("off", OTHER).env_remove(NO_COMPILER)).finish().compiled, 1);
    assert_eq!(Process::of(pack.alone("off", 1).env_remove(NO_COMPILER)).finish().compiled, 0);

    let expected = ["has code for [\"idle 1\"] and none for \"idle 2\""];
    assert_fails(pack.alone("off", 1).env(ARCHITECTURE, "2"), &expected);
    let expected = ["has no compiler; a kernel pack in GRANUM_PACK needs no compiler"];
    assert_fails(pack.alone("off", 1).env_remove("GRANUM_PACK"), &expected);
}

#[test]
fn other_numbers_run_a_general_version_without_a_compiler() {
    let Some(cache) = Cache::of(|shift| {
        let exec = open(planted)?;
        let x = exec.new_view::<f64, 1>("x", 200)?;
        let mut y = exec.new_view::<f64, 1>("y", 100)?;
        for _ in 0..3 {
            let gather = kernel!(|i| if y[i] > 0.0 {
                y[i] = x[i + shift];
            });
            exec.parallel_for("gather", 0..100, gather)?;
        }
        assert_eq!(DEVICE.lock().launches[2].function.number, 0);
        Ok(())
    }) else {
        return;
    };
    // Only the smaller shift proves that no index is out of bounds.
    for (saved, other) in [(1, 150), (150, 1)] {
        let pack = Pack::saved(&cache, "off", saved);
        Process::of(&mut pack.alone("off", other)).finish();
    }
}

#[test]
fn other_sizes_of_scratch_and_of_private_copies_run_without_a_compiler() {
    let Some(cache) = Cache::of(|width| {
        let exec = open(planted)?;
        let tile = Scratch::<f64, 1>::level_0("tile", width)?;
        let fill = kernel!(|team: Team| team.parallel_for(0..width, |k| tile[k] = 1.0));
        exec.parallel_for("fill", TeamPolicy::new(4), fill)?;
        let mut counts = exec.new_view::<u32, 1>("counts", width)?;
        let bins = counts.scatter();
        exec.parallel_for("count", 0..20_000, kernel!(|i| bins.add(i % width, 1)))
    }) else {
        return;
    };
    // The largest has too many bins for private copies to pay.
    let widths = [8, 1000, 4096];
    for saved in [widths[0], widths[2]] {
        let pack = Pack::saved(&cache, "off", saved);
        widths
            .into_iter()
            .for_each(|width| drop(Process::of(&mut pack.alone("off", width)).finish()));
    }
}

#[test]
fn another_variant_of_a_kernel_is_named_as_such() {
    let Some(cache) = Cache::of(|step| {
        let exec = open(planted)?;
        let matrix = exec.new_view::<f64, 2>("matrix", [4, 4])?;
        let mut line =
            if step == 1 { matrix.subview((0, ..))? } else { matrix.subview((.., 0))? };
        increment(&exec, &mut line)
    }) else {
        return;
    };
    let pack = Pack::saved(&cache, "off", 1);
    let expected = ["this variant of kernel \"increment\" is not in the pack"];
    assert_fails(&mut pack.alone("off", 2), &expected);
}

#[test]
fn a_graph_runs_unfused_if_the_pack_lacks_its_fused_kernel() {
    let Some(cache) = Cache::of(|steps| {
        let exec = open(planted)?;
        let mut x = exec.new_view("x", 4)?;
        exec.record("steps", |exec| (0..steps).try_for_each(|_| increment(exec, &mut x)))?.launch()
    }) else {
        return;
    };
    let pack = Pack::saved(&cache, "off", 2);
    let launches = |steps| Process::of(&mut pack.alone("off", steps)).finish().groups.len();
    assert_eq!([2, 3].map(launches), [1, 3]);
}

#[test]
fn ranks_and_later_runs_add_to_one_pack() {
    let Some(cache) = Cache::of(program) else { return };
    let pack = Pack::saved(&cache, "off", OTHER);
    let architectures = ["2", "3", "4", "5", "6", "7"];
    let start = |name| Process::of(pack.saving(&cache, "off", 1).env(ARCHITECTURE, name));
    for rank in architectures.map(start) {
        rank.finish();
    }
    Process::of(&mut pack.alone("off", OTHER)).finish();
    for name in architectures {
        Process::of(pack.alone("off", 1).env(ARCHITECTURE, name)).finish();
    }
}

/// Rewrites a pack so that it belongs to another build and still has a valid checksum.
fn of_another_build(pack: &[u8]) -> Vec<u8> {
    const SIGNATURE: &str = "Granum kernel pack, format ";
    let mut content = pack[..pack.len() - 32].to_vec();
    content[SIGNATURE.len() + "1\n".len()] = b'x';
    let hash = Sha256::new().chain_update(SIGNATURE.len().to_le_bytes()).chain_update(SIGNATURE);
    let checksum = hash.chain_update(&content).finalize();
    [&content[..], &checksum].concat()
}

fn replace(path: &Path, content: &[u8]) {
    fs::remove_file(path).unwrap();
    fs::write(path, content).unwrap();
}

#[test]
fn a_pack_that_is_damaged_or_of_another_build_is_refused_and_can_be_saved_again() {
    let Some(cache) = Cache::of(program) else { return };
    let pack = Pack::saved(&cache, "off", 1);
    let whole = fs::read(&pack.path).unwrap();
    for (content, cause) in [
        (&of_another_build(&whole)[..], "which belongs to build x"),
        (&whole[..whole.len() / 2], "which is damaged or cut short"),
        (&[], "which is damaged or cut short"),
    ] {
        replace(&pack.path, content);
        // The error is reported even if a compiler is available.
        assert_fails(pack.alone("off", 1).env_remove(NO_COMPILER), &["GRANUM_PACK is", cause]);
        Process::of(&mut pack.saving(&cache, "off", 1)).finish();
        assert!(fs::read(&pack.path).unwrap() == whole);
    }
}

#[test]
fn another_file_is_neither_read_nor_replaced() {
    let Some(cache) = Cache::of(program) else { return };
    let pack = Pack::new();
    assert_fails(&mut pack.alone("off", 1), &["which cannot be read: No such file"]);
    fs::write(&pack.path, "results").unwrap();
    assert_fails(&mut pack.alone("off", 1), &["which is not a kernel pack"]);
    assert_fails(pack.alone("off", 1).env("GRANUM_PACK", "/dev/zero"), &["not a kernel pack"]);

    let saving = &mut pack.saving(&cache, "off", 1);
    assert_fails(saving, &["for GRANUM_SAVE_PACK: it exists, and is not a kernel pack"]);
    assert_eq!(fs::read(&pack.path).unwrap(), b"results");
    let folder = pack.folder.path().join("absent/");
    assert_fails(saving.env("GRANUM_SAVE_PACK", folder), &["cannot write", "is a directory"]);
    let nowhere = pack.folder.path().join("absent/pack");
    assert_fails(saving.env("GRANUM_SAVE_PACK", nowhere), &["cannot write", "No such file"]);
}
