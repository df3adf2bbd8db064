//! Runs a test program in child processes that share a cache, and reads the logs of their drivers.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{DEVICE, Launch};

/// The environment variable that marks a child process, and holds the test program's argument.
const CHILD: &str = "GRANUM_TEST_CHILD";
/// The text that precedes the log in a child's output.
const MARK: &str = "driver's log: ";

/// A cache that starts empty.
pub(crate) struct Cache(TempDir);

pub(crate) struct Process(Child);

/// What the driver of one process has seen.
#[derive(Debug)]
pub(crate) struct Log {
    /// The size of the groups of each launch.
    pub(crate) groups: Vec<usize>,
    /// The positions of the launches that were timed.
    pub(crate) timed: Vec<usize>,
    /// The number of launches that ran a function other than the first one loaded.
    pub(crate) of_candidates: usize,
    pub(crate) compiled: usize,
    pub(crate) compiled_apart: usize,
    /// The number of launches of native graphs.
    pub(crate) replays: usize,
    /// The simulated time at the end.
    pub(crate) seconds: f64,
}

impl Cache {
    /// Returns a cache for child runs of the calling test. In a child, it runs `program` and
    /// returns `None`.
    pub(crate) fn of(program: impl FnOnce(usize) -> space_core::Result<()>) -> Option<Self> {
        let Ok(argument) = env::var(CHILD) else { return Some(Self::empty()) };
        program(argument.parse().unwrap()).unwrap_or_else(|error| panic!("{error}"));
        println!("{MARK}{}", Log::of_this_process());
        None
    }

    pub(crate) fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Returns the command that runs the test program with `GRANUM_TUNE` set to `mode`.
    pub(crate) fn command(&self, mode: &str, argument: usize) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(CHILD, argument.to_string())
            .env("GRANUM_TUNE", mode)
            .env("GRANUM_CACHE_DIR", self.0.path())
            .env_remove("GRANUM_PROFILE")
            .env_remove("GRANUM_FUSE")
            .env_remove("GRANUM_PACK")
            .env_remove("GRANUM_SAVE_PACK");
        command
    }

    pub(crate) fn start(&self, mode: &str, argument: usize) -> Process {
        Process::of(&mut self.command(mode, argument))
    }

    pub(crate) fn run(&self, mode: &str, argument: usize) -> Log {
        self.start(mode, argument).finish()
    }

    /// Returns the files of the cached images and tuning records.
    pub(crate) fn entries(&self) -> Vec<PathBuf> {
        let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let is_entry = |path: &PathBuf| path.file_name().unwrap().len() == 64;
        list(self.0.path().to_owned()).flat_map(list).filter(is_entry).collect()
    }
}

impl Process {
    /// Starts a command. Its standard input is closed when it is waited for.
    pub(crate) fn of(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(piped.spawn().unwrap())
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.id()
    }

    pub(crate) fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }

    /// Waits for the process to fail, and returns its standard error.
    #[track_caller]
    pub(crate) fn failure(self) -> String {
        let output = self.0.wait_with_output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub(crate) fn finish(self) -> Log {
        let output = self.0.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        let line = text.split_once(MARK).unwrap().1.lines().next().unwrap();
        Log::from_json(&serde_json::from_str(line).unwrap())
    }
}

impl Log {
    fn of_this_process() -> Value {
        let device = DEVICE.lock();
        let launches = || device.launches.iter();
        let timed = |launch: &Launch| launch.is_timed.then_some(launch.number);
        json!({
            "groups": launches().map(|launch| launch.grid.group_size).collect::<Vec<_>>(),
            "timed": launches().filter_map(timed).collect::<Vec<_>>(),
            "of_candidates": launches().filter(|launch| launch.function.number > 0).count(),
            "compiled": device.compiled,
            "compiled_apart": device.compiled_apart,
            "replays": device.replays,
            "seconds": device.now.as_secs_f64(),
        })
    }

    fn from_json(log: &Value) -> Self {
        let count = |name: &str| log[name].as_u64().unwrap() as usize;
        let list = |name: &str| serde_json::from_value(log[name].clone()).unwrap();
        Self {
            groups: list("groups"),
            timed: list("timed"),
            of_candidates: count("of_candidates"),
            compiled: count("compiled"),
            compiled_apart: count("compiled_apart"),
            replays: count("replays"),
            seconds: log["seconds"].as_f64().unwrap(),
        }
    }

    /// Whether every launch had groups of this size, and nothing was timed or compiled.
    pub(crate) fn is_settled_on(&self, group_size: usize) -> bool {
        self.groups.iter().all(|size| *size == group_size)
            && self.timed.is_empty()
            && self.compiled + self.compiled_apart == 0
    }
}

/// Waits until every other thread is asleep, which means that the tuner's thread has finished its
/// jobs.
pub(crate) fn let_tuner_work() {
    let own = fs::read_link("/proc/thread-self").unwrap();
    let is_busy = |task: fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        !own.ends_with(task.file_name()) && !status.contains(") S ")
    };
    while fs::read_dir("/proc/self/task").unwrap().flatten().any(is_busy) {
        thread::sleep(Duration::from_millis(1));
    }
}
