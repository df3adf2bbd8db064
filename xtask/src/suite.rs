//! Runs the conformance suite of `tests/conformance`, one backend at a time.

use anyhow::{Result, ensure};
use xshell::Cmd;

use crate::backends::Backend;
use crate::environment::Environment;
use crate::install::conda;
use crate::libtest::{self, Outcome};
use crate::report::Report;
use crate::workspace::Workspace;

/// The build-time variable that limits which of the backends without a Cargo feature are compiled
/// into the suite. The values used here are `threads` and `none`.
pub(crate) const HOST_BACKENDS: &str = "GRANUM_TEST_HOST_BACKENDS";

/// The build-time variable that leaves out of the suite the tests that only a thorough run needs.
pub(crate) const ABRIDGED: &str = "GRANUM_TEST_ABRIDGED";

/// The conformance suite as it is instantiated for one execution space.
pub(crate) struct Suite {
    /// The first segment of the tests' names, such as `cuda`.
    pub(crate) name: &'static str,
    /// Whether the suite needs a GPU. Such a suite is run by the bundle, and not by `ci`.
    pub(crate) needs_gpu: bool,
}

/// One way to run a suite, such as with a particular stand-in device. It becomes one row of the
/// report.
pub(crate) struct Configuration {
    /// The text that follows the suite's name in the row. It may be empty.
    pub(crate) label: &'static str,
    pub(crate) environment: Environment,
    /// The prefix that selects the tests, after the suite's name. An empty prefix selects all of
    /// them.
    pub(crate) tests: &'static str,
    /// Whether only a thorough run includes this configuration.
    pub(crate) is_thorough_only: bool,
}

/// Runs every configuration of those of a backend's suites that need no GPU.
pub(crate) fn run_device(
    workspace: &Workspace,
    backend: &dyn Backend,
    environment: &Environment,
    thorough: bool,
    report: &mut Report,
) {
    let mut configurations =
        backend.configurations(&workspace.runtimes().join(backend.name()), environment);
    configurations.retain(|configuration| thorough || !configuration.is_thorough_only);
    for Suite { name, .. } in backend.suites().iter().filter(|suite| !suite.needs_gpu) {
        for Configuration { label, environment, tests, .. } in &configurations {
            report.tests(format!("{name}, {label}").trim_end_matches(", "), || {
                Binary::Devices(workspace, environment).run_prefix(&format!("{name}::{tests}"), &[])
            });
        }
    }
}

/// A build of the suite.
pub(crate) enum Binary<'a> {
    /// An optimised build that tests only `Threads`.
    Host(&'a Workspace),
    /// A debug build with all features, which tests the device backends.
    Devices(&'a Workspace, &'a Environment),
}

impl Binary<'_> {
    /// Runs a backend's tests, except the ignored ones.
    pub(crate) fn run(&self, backend: &str) -> Result<Outcome> {
        self.run_prefix(&format!("{backend}::"), &[])
    }

    /// Runs one module of a backend's long tests, which are ignored by default, one test at a time.
    pub(crate) fn run_long(&self, backend: &str, module: &str) -> Result<Outcome> {
        let flags = ["--include-ignored", "--test-threads=1"];
        self.run_prefix(&format!("{backend}::{module}::"), &flags)
    }

    /// Runs a backend's tests, except the ignored ones, under valgrind's memcheck.
    pub(crate) fn run_under_valgrind(&self, backend: &str) -> Result<Outcome> {
        let (Self::Host(workspace) | Self::Devices(workspace, _)) = self;
        // Debian 12's valgrind cannot decode a form of `vmovq` that the AVX2 loops contain, so a
        // newer one comes from conda-forge.
        let valgrind = conda::Prefix {
            folder: workspace.runtimes().join("valgrind"),
            packages: &["valgrind=3.27.1"],
            wanted: "bin/valgrind".into(),
        };
        let folder = valgrind.install(&workspace.shell)?.with_file_name("");
        let mut environment = Environment::default();
        environment.prepend("PATH", &folder)?;
        let runner = "valgrind --quiet --error-exitcode=1 --fair-sched=yes --trace-children=yes";
        let command = self
            .command()
            .envs(environment.variables())
            .env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", runner)
            .env("RUST_BACKTRACE", "0");
        libtest::run(command.arg(format!("{backend}::")))
    }

    fn run_prefix(&self, prefix: &str, flags: &[&str]) -> Result<Outcome> {
        // The suite's harness takes one filter, which matches anywhere in a name. Check that it
        // selects only the tests that start with the prefix.
        let listing = self.command().args(["--list", prefix]).read()?;
        let selected = libtest::names(&listing, "");
        let meant = libtest::names(&listing, prefix);
        ensure!(selected == meant, "the name of another backend's test contains {prefix}");
        libtest::run(self.command().args(flags).arg(prefix))
    }

    fn command(&self) -> Cmd<'_> {
        match self {
            Self::Host(workspace) => workspace.optimised("test").args(["--test=suite", "--"]),
            Self::Devices(workspace, environment) => workspace
                .test_all_features(environment)
                .args(["--test=suite", "--test=drivers", "--"]),
        }
    }
}
