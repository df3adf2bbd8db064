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

/// The tests of some backends.
#[derive(Debug, Default)]
pub struct Suite {
    trials: Vec<Trial>,
}

/// Adds the tests that only some backends have.
#[derive(Debug)]
pub struct BackendTests<'a, E> {
    suite: &'a mut Suite,
    name: &'a str,
    /// Makes the instance that a test is given of a new one.
    prepare: fn(E) -> E,
}

impl Suite {
    /// Adds the tests that every backend passes.
    pub fn backend<'a, E: ExecutionSpace>(&'a mut self, name: &'a str) -> BackendTests<'a, E> {
        self.prepared_backend(name, identity)
    }

    /// The same, and each test runs on what `prepare` makes of its instance.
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

    /// Leaves out the long tests, and the modules that mostly test what all devices share: the
    /// compiler, and the libraries that are written in the kernel language.
    pub fn abridged_backend<'a, E: ExecutionSpace>(
        &'a mut self,
        name: &'a str,
    ) -> BackendTests<'a, E> {
        let mut tests = BackendTests { suite: self, name, prepare: identity };
        tests.add_basics();
        tests.add_the_rest();
        tests
    }

    /// Adds only the tests that need no kernel, for a backend that cannot run one yet.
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
        /// Tests share the process, but for those that look at all of it.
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
                // On its own instance, a test is not told of the faults that others provoke.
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
    /// What an isolated test must print, each once.
    lines: &'static [&'static str],
}

/// What may run beside a test.
#[derive(PartialEq)]
enum Company {
    Any,
    None,
    Isolated,
    /// It runs in several processes, each of which gives its kernels other schedules.
    Schedules,
}

/// Set in the process of an isolated test.
const ISOLATED: &str = "GRANUM_TEST_ISOLATED";

/// What a line starts with that must be the same under every schedule.
pub(crate) const OUTCOME: &str = "outcome of";

/// Compares the outcomes of a test under the cost model's schedules and under random ones, of which
/// `GRANUM_TEST_SCHEDULES` sets the number.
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

/// A command that starts the suite again, through the emulator that `GRANUM_TEST_EMULATOR` names.
pub(crate) fn this_program() -> io::Result<Command> {
    let program = env::current_exe()?;
    let Some(emulator) = env::var_os("GRANUM_TEST_EMULATOR") else {
        return Ok(Command::new(program));
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    Ok(command)
}

/// Gives what the test has printed.
fn in_its_own_process(name: &str, lines: &[&str], tuning: Option<&str>) -> Result<String, Failed> {
    let mut command = this_program()?;
    // With one thread the test runs on the main one, as most programs do.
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

    /// Runs it while no other test does.
    pub(crate) fn alone(self) -> Self {
        Self { company: Company::None, ..self }
    }

    /// Runs it in a process of its own.
    pub(crate) fn isolated(self) -> Self {
        Self { company: Company::Isolated, ..self }
    }

    /// Runs it under several schedules, whose [outcomes](OUTCOME) must be the same.
    pub(crate) fn under_schedules(self) -> Self {
        Self { company: Company::Schedules, ..self }
    }

    /// Runs it in a process of its own, which must print each of these lines once.
    pub(crate) fn printing(self, lines: &'static [&'static str]) -> Self {
        Self { lines, ..self.isolated() }
    }
}
