//! Runs a part of a test in a child process, because the runtimes read their environment only once.

#![allow(dead_code, reason = "each backend's tests use a part")]

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs, thread};

/// The environment variable that tells a child process which part of its test to run.
const PART: &str = "GRANUM_TEST_PART";

/// Declares a part of a test. In the child process for the part `name`, this runs `body` and exits.
/// Elsewhere it does nothing. A test must declare its parts before it runs any.
pub(crate) fn part(name: &str, body: impl FnOnce() -> granum::Result<()>) {
    if env::var_os(PART).is_some_and(|part| part == name) {
        body().unwrap();
        println!("{PART} is over");
        process::exit(0);
    }
}

/// Runs a part of the calling test with an empty kernel cache, and returns everything that it
/// printed.
pub(crate) fn run_part(name: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> String {
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    command.args(["--include-ignored", "--nocapture"]);
    command.env(PART, name).env("GRANUM_CACHE_DIR", cache.path()).env("GRANUM_TUNE", "off");
    let text = output_of(prepare(&mut command));
    assert!(text.contains(&format!("{PART} is over")), "{text}");
    text
}

/// Runs a command, asserts that it succeeds, and returns everything that it printed.
pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} ended with {}:\n{text}", output.status);
    text
}

/// Returns the files in `folder` that have `extension`, sorted by name.
pub(crate) fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.filter(|file| file.extension().is_some_and(|own| own == extension)).collect();
    files.sort();
    files
}

/// Returns the path in an environment variable that `cargo xtask` sets.
pub(crate) fn path_in(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}
