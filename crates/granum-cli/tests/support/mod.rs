//! Test support that runs the `granum` program in a temporary folder.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// A temporary folder, which is the program's working directory.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with(self, name: &str, text: &str) -> Self {
        self.with_bytes(name, text.as_bytes())
    }

    pub(crate) fn with_bytes(self, name: &str, bytes: &[u8]) -> Self {
        fs::write(self.0.path().join(name), bytes).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let program =
            env::var_os("GRANUM_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_granum").into());
        let mut command = Command::new(std::path::absolute(program).unwrap());
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// Returns a command that runs the program under a resource limit. `limit` holds the options of
    /// `ulimit`.
    pub(crate) fn limited(&self, limit: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit {limit}; exec \"$0\" \"$@\"")]);
        command.arg(self.command(&[]).get_program()).args(arguments).current_dir(self.0.path());
        command
    }

    /// Returns the sorted names of the files in the folder, including hidden files.
    pub(crate) fn names(&self) -> Vec<String> {
        let files = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs the program, and asserts that it exits with `status`.
    #[track_caller]
    pub(crate) fn run(&self, status: i32, arguments: &[&str]) -> Printed {
        Printed::by(self.command(arguments), status)
    }

    /// Runs the program, and asserts that it exits with status 2, prints `cause` on the standard
    /// error, prints nothing on the standard output, and creates no file.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &[&str], cause: &str) {
        let before = self.names();
        let printed = self.run(2, arguments);
        assert!(printed.stderr.contains(cause), "{arguments:?}: {}", printed.stderr);
        assert_eq!((printed.stdout.as_str(), self.names()), ("", before), "{arguments:?}");
    }
}

/// What a finished program printed.
pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Printed {
    /// Runs `command`, and asserts that it exits with `status`.
    #[track_caller]
    pub(crate) fn by(mut command: Command, status: i32) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
