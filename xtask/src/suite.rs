//! Runs the conformance suite one backend at a time.

use anyhow::{Result, ensure};
use xshell::Cmd;

use crate::backends::Backend;
use crate::environment::Environment;
use crate::install::conda;
use crate::libtest::{self, Outcome};
use crate::report::Report;
use crate::workspace::Workspace;

/// The variable by which a build of the suite leaves out backends that need no feature.
pub(crate) const HOST_BACKENDS: &str = "GRANUM_TEST_HOST_BACKENDS";

/// The variable by which a build of the suite leaves out what only a thorough run needs.
pub(crate) const ABRIDGED: &str = "GRANUM_TEST_ABRIDGED";

/// One instance of the conformance suite.
pub(crate) struct Suite {
    /// The first segment of its tests' names.
    pub(crate) name: &'static str,
    /// If so, `ci` does not run it, and the bundle runs it.
    pub(crate) needs_gpu: bool,
}

/// One way to run a suite, which is a row of the report.
pub(crate) struct Variant {
    /// What follows the suite's name in the row, if anything.
    pub(crate) label: &'static str,
    pub(crate) environment: Environment,
    /// What the tests' names start with, after the suite's.
    pub(crate) tests: &'static str,
    /// Whether only a thorough run has it.
    pub(crate) is_extra: bool,
}

/// Runs each variant of each of a backend's suites that needs no GPU.
pub(crate) fn run_device(
    workspace: &Workspace,
    backend: &dyn Backend,
    environment: &Environment,
    thorough: bool,
    report: &mut Report,
) {
    let mut variants = backend.variants(&workspace.runtimes().join(backend.name()), environment);
    variants.retain(|variant| thorough || !variant.is_extra);
    for Suite { name, .. } in backend.suites().iter().filter(|suite| !suite.needs_gpu) {
        for Variant { label, environment, tests, .. } in &variants {
            report.tests(format!("{name}, {label}").trim_end_matches(", "), || {
                Binary::Devices(workspace, environment).run_prefix(&format!("{name}::{tests}"), &[])
            });
        }
    }
}

/// A build of the suite.
pub(crate) enum Binary<'a> {
    /// Optimised, with `Threads` alone.
    Host(&'a Workspace),
    /// With all features.
    Devices(&'a Workspace, &'a Environment),
}

impl Binary<'_> {
    /// Runs a backend's ordinary tests.
    pub(crate) fn run(&self, backend: &str) -> Result<Outcome> {
        self.run_prefix(&format!("{backend}::"), &[])
    }

    /// Runs a module of a backend's that a quick run leaves out, one test at a time.
    pub(crate) fn run_long(&self, backend: &str, module: &str) -> Result<Outcome> {
        let flags = ["--include-ignored", "--test-threads=1"];
        self.run_prefix(&format!("{backend}::{module}::"), &flags)
    }

    /// Runs a backend's ordinary tests under memcheck.
    pub(crate) fn run_under_valgrind(&self, backend: &str) -> Result<Outcome> {
        let (Self::Host(workspace) | Self::Devices(workspace, _)) = self;
        // Debian 12's version cannot decode a form of `vmovq` that the AVX2 loops have.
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
        // The suite's harness takes one filter, which matches anywhere in a name.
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
