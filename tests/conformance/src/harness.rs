//! Collects the tests of each backend, and runs them as `cargo test` would.

use std::convert::identity;
use std::process::{Command, ExitCode};
use std::{env, io};

use granum::{ExecutionSpace, Result, SharesMemory};
use libtest_mimic::{Arguments, Failed, Trial};
use parking_lot::RwLock;

use crate::{
    attacks, containers, examples, faults, kernels, language, large, memory, patterns, soak, spaces,
};

/// A collection of tests for one or more backends.
#[derive(Debug, Default)]
pub struct Suite {
    trials: Vec<Trial>,
}

/// The tests of one backend in a [`Suite`]. Its methods add the tests of optional features.
#[derive(Debug)]
pub struct BackendTests<'a, E> {
    suite: &'a mut Suite,
    name: &'a str,
    /// The function that configures each test's new instance.
    prepare: fn(E) -> E,
}

impl Suite {
    /// Adds the tests that every backend must pass.
    pub fn backend<'a, E: ExecutionSpace>(&'a mut self, name: &'a str) -> BackendTests<'a, E> {
        self.prepared_backend(name, identity)
    }

    /// Adds the same tests as [`backend`](Self::backend), but passes each test's instance through
    /// `prepare` first.
    pub fn prepared_backend<'a, E: ExecutionSpace>(
        &'a mut self,
        name: &'a str,
        prepare: fn(E) -> E,
    ) -> BackendTests<'a, E> {
        let mut tests = BackendTests { suite: self, name, prepare };
        tests.add_basics();
        tests.add(kernels::schedules::cases());
        tests.add(language::cases());
        tests.add_the_rest();
        tests.add(patterns::library_cases());
        tests.add(containers::cases());
        tests.add(large::cases());
        tests.add(soak::cases());
        tests
    }

    /// Adds a shorter suite. It omits the long tests, and the modules that mostly test code which
    /// all devices share: the kernel compiler, and the libraries that are written in the kernel
    /// language.
    pub fn abridged_backend<'a, E: ExecutionSpace>(
        &'a mut self,
        name: &'a str,
    ) -> BackendTests<'a, E> {
        let mut tests = BackendTests { suite: self, name, prepare: identity };
        tests.add_basics();
        tests.add_the_rest();
        tests
    }

    /// Adds only the tests that launch no kernel, for a backend that cannot run kernels yet.
    pub fn memory_only<E: ExecutionSpace>(&mut self, name: &str) {
        BackendTests::<E> { suite: self, name, prepare: identity }.add(memory::cases());
    }

    /// Runs the tests that the command line selects.
    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&Arguments::from_args(), self.trials).exit_code()
    }
}

impl<E: ExecutionSpace> BackendTests<'_, E> {
    /// Adds the tests of the backend's shared and pinned memory.
    pub fn shared_and_pinned(mut self) -> Self
    where
        E: SharesMemory,
    {
        self.add(spaces::shared_and_pinned::cases());
        self
    }

    fn add_basics(&mut self) {
        self.add(memory::cases());
        self.add(kernels::cases());
    }

    fn add_the_rest(&mut self) {
        self.add(spaces::cases());
        self.add(patterns::cases());
        self.add(faults::cases());
        self.add(examples::cases());
        self.add(attacks::cases());
    }

    fn add(&mut self, cases: Vec<Case<E>>) {
        /// Most tests share the process and take this lock for reading. A test that observes
        /// process-wide state takes it for writing.
        static PROCESS: RwLock<()> = RwLock::new(());

        let prepare = self.prepare;
        for Case { module, name, test, company, lines } in cases {
            let name = format!("{}::{module}::{name}", self.name);
            let trial = Trial::test(name.clone(), move || {
                match company {
                    _ if env::var_os(ISOLATED).is_some() => {}
                    Company::Isolated => return in_its_own_process(&name, lines, None).map(drop),
                    Company::Schedules => return under_schedules(&name),
                    Company::Any | Company::None => {}
                }
                let alone = company != Company::Any;
                let _turn = (alone.then(|| PROCESS.write()), (!alone).then(|| PROCESS.read()));
                // Each test has its own instance, so that it does not receive the faults that other
                // tests provoke.
                let exec = E::new()?.new_instance()?;
                let exec = prepare(exec);
                test(&exec)?;
                if !granum::is_finalized() {
                    exec.fence("the end of the test")?;
                }
                Ok(())
            });
            self.suite.trials.push(trial.with_ignored_flag(matches!(module, "large" | "soak")));
        }
    }
}

/// One test, on one backend.
pub(crate) struct Case<E> {
    module: &'static str,
    name: &'static str,
    test: fn(&E) -> Result<()>,
    company: Company,
    /// The lines that an isolated test must print, each exactly once.
    lines: &'static [&'static str],
}

/// How a test is separated from the other tests.
#[derive(PartialEq)]
enum Company {
    /// The test may run concurrently with others.
    Any,
    /// The test runs while no other test in its process does.
    None,
    /// The test runs in a separate process.
    Isolated,
    /// The test runs in several processes, each of which uses different schedules for its kernels.
    Schedules,
}

/// The variable that is set in the child process of an isolated test.
const ISOLATED: &str = "GRANUM_TEST_ISOLATED";

/// The prefix of the printed lines that must be identical under every schedule.
pub(crate) const OUTCOME: &str = "outcome of";

/// Runs a test with the schedules that the cost model picks and then with random schedules, and
/// compares the outcomes. `GRANUM_TEST_SCHEDULES` sets the number of random runs.
fn under_schedules(name: &str) -> Result<(), Failed> {
    let outcomes = |mode: &str| {
        let text = in_its_own_process(name, &[], Some(mode))?;
        let outcomes = text.lines().filter_map(|line| Some(line.split_once(OUTCOME)?.1.to_owned()));
        Ok::<Vec<_>, Failed>(outcomes.collect())
    };
    let expected = outcomes("off")?;
    assert!(!expected.is_empty(), "the test has no outcome");
    let count = env::var("GRANUM_TEST_SCHEDULES").map_or(Ok(2), |count| count.parse())?;
    for mode in (0..count).map(|seed: u64| format!("random:{seed}")) {
        assert_eq!(outcomes(&mode)?, expected, "with GRANUM_TUNE={mode}");
    }
    Ok(())
}

/// Returns a command that starts this test program again. If `GRANUM_TEST_EMULATOR` names an
/// emulator, the program runs under it.
pub(crate) fn this_program() -> io::Result<Command> {
    let program = env::current_exe()?;
    let Some(emulator) = env::var_os("GRANUM_TEST_EMULATOR") else {
        return Ok(Command::new(program));
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    Ok(command)
}

/// Runs a test in a child process, and returns its output. Fails unless the test passes and prints
/// each of `lines` once.
fn in_its_own_process(name: &str, lines: &[&str], tuning: Option<&str>) -> Result<String, Failed> {
    let mut command = this_program()?;
    // With one test thread, the test runs on the main thread, as most programs do.
    command.args(["--test-threads=1", "--include-ignored", "--exact", name]).env(ISOLATED, "1");
    let output = command.envs(tuning.map(|mode| ("GRANUM_TUNE", mode))).output()?;
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let printed = lines.iter().all(|line| text.matches(&format!("{line}\n")).count() == 1);
    if output.status.success() && text.contains(" 1 passed") && printed {
        Ok(text.into_owned())
    } else {
        Err(format!("{}\n{text}", output.status).into())
    }
}

impl<E> Case<E> {
    pub(crate) fn new(path: &'static str, name: &'static str, test: fn(&E) -> Result<()>) -> Self {
        let (_, module) = path.split_once("::").expect("tests are in modules");
        Self { module, name, test, company: Company::Any, lines: &[] }
    }

    /// Makes the test run while no other test in its process does.
    pub(crate) fn alone(self) -> Self {
        Self { company: Company::None, ..self }
    }

    /// Makes the test run in a separate process.
    pub(crate) fn isolated(self) -> Self {
        Self { company: Company::Isolated, ..self }
    }

    /// Makes the test run under several schedules, whose [outcomes](OUTCOME) must be identical.
    pub(crate) fn under_schedules(self) -> Self {
        Self { company: Company::Schedules, ..self }
    }

    /// Makes the test run in a separate process, which must print each of `lines` exactly once.
    pub(crate) fn printing(self, lines: &'static [&'static str]) -> Self {
        Self { lines, ..self.isolated() }
    }
}
