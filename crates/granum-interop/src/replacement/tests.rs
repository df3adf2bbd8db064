//! Each test starts a process that receives a signal in the middle of a replacement.

use std::ffi::c_int;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use super::Replacement;

const SIGNAL: &str = "GRANUM_TEST_SIGNAL";

#[test]
#[ignore = "the other tests run it in a process of its own"]
fn interrupted() {
    let Ok(signal) = env::var(SIGNAL) else { return };
    let replacements = ["a", "b"].map(|name| Replacement::of(name.as_ref()).unwrap());
    // Dropping one replacement early must leave the others guarded.
    drop(Replacement::of("c".as_ref()).unwrap());
    for replacement in &replacements {
        replacement.file().write_all(b"new").unwrap();
    }
    // SAFETY: `raise` takes no pointer, and has no precondition.
    unsafe { libc::raise(signal.parse().unwrap()) };
    replacements.into_iter().try_for_each(Replacement::commit).unwrap();
}

/// Runs the test `interrupted` from a shell that first runs `setup`. Returns the exit status, and
/// the contents of the files that the process leaves behind.
fn run(setup: &str, signal: c_int) -> (ExitStatus, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "old").unwrap();
    let script = format!("ulimit -c 0; {setup} exec \"$0\" --ignored ::interrupted");
    let mut command = Command::new("sh");
    command.args(["-c", &script]).arg(env::current_exe().unwrap());
    // SAFETY: `pre_exec` needs a closure that is async-signal-safe, because it runs between `fork`
    // and `exec`. This closure only calls `signal`, which is.
    unsafe {
        // A background process inherits some signals as ignored, so restore the default action.
        command.pre_exec(move || {
            libc::signal(signal, libc::SIG_DFL);
            Ok(())
        })
    };
    let output = command.env(SIGNAL, signal.to_string()).current_dir(&folder).output().unwrap();
    let files = fs::read_dir(&folder).unwrap();
    (output.status, files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect())
}

#[test]
fn a_fatal_signal_leaves_only_the_old_file_and_still_ends_the_program() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1] {
        let (status, files) = run("", signal);
        assert_eq!((status.signal(), files), (Some(signal), vec!["old".to_owned()]));
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let (status, files) = run("trap '' HUP;", libc::SIGHUP);
    assert_eq!((status.code(), files), (Some(0), vec!["new".to_owned(); 2]));
}
