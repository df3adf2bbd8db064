//! `cargo xtask ci`: runs every check that a change must pass in addition to
//! `cargo test --workspace`.
//!
//! Two threads take jobs from a shared list. One of them first runs the lints in a separate target
//! folder, so that it does not wait for the other thread's Cargo lock.

use std::sync::{Mutex, OnceLock};
use std::thread;

use anyhow::{Result, anyhow, ensure};
use xshell::cmd;

use crate::backends::{self, Backend};
use crate::environment::Environment;
use crate::report::Report;
use crate::workspace::{Workspace, path_variable};
use crate::{api, applications, bindings, libtest, mpi, outside, performance, suite, test};

const MATRICES: &str = "GRANUM_TEST_MATRICES";

/// A group of tests that uses the build with all features. Any two jobs may run at the same time.
#[derive(Clone, Copy)]
enum Job {
    Suite(&'static dyn Backend),
    Solvers,
    Mpi,
    RealMatrices,
    Runtimes,
    NoDevice,
}

/// Runs steps one after another, and collects their results. Two workers run at a time, because
/// most steps leave a core idle.
struct Worker<'a> {
    workspace: Workspace,
    environment: &'a Environment,
    thorough: bool,
    report: Report,
}

pub(crate) fn run(workspace: &Workspace, thorough: bool) -> Result<()> {
    let mut environment = backends::environment(workspace, backends::ALL)?;
    mpi::configure(workspace, &mut environment)?;
    let worker = |workspace: Workspace| {
        if !thorough {
            workspace.shell.set_var(suite::ABRIDGED, "1");
        }
        Worker { workspace, environment: &environment, thorough, report: Report::default() }
    };
    let mut beside = worker(Workspace::open()?.building_in("beside"));
    let mut first = worker(Workspace::open()?);
    let mut second = worker(Workspace::open()?);

    // The short jobs come last, so that both threads finish at about the same time.
    let suites = backends::ALL.iter().copied().map(Job::Suite);
    let jobs =
        suites.chain([Job::Solvers, Job::Mpi, Job::Runtimes, Job::RealMatrices, Job::NoDevice]);
    let jobs = Mutex::new(jobs);
    let alone = OnceLock::new();
    let work = |worker: &mut Worker<'_>| {
        // Building with one feature at a time replaces the `granum` program that the jobs run. The
        // `OnceLock` makes one thread run these tests, while the other waits before its first job.
        if thorough {
            alone.get_or_init(|| {
                for name in backends::names() {
                    test::no_device(
                        &worker.workspace,
                        Some(name),
                        worker.environment,
                        &mut worker.report,
                    );
                }
            });
        }
        let next = || jobs.lock().ok()?.next();
        while let Some(job) = next() {
            worker.run(job);
        }
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| {
            beside.lint();
            if thorough {
                beside.optimised();
            }
            work(&mut second);
        });
        work(&mut first);
        other.join().map_err(|_| anyhow!("a step panicked"))
    })?;
    beside.report.append(first.report);
    beside.report.append(second.report);
    beside.report.finish()
}

impl Worker<'_> {
    fn run(&mut self, job: Job) {
        match job {
            Job::Suite(backend) => self.suite(backend),
            Job::Solvers if self.thorough => self.solvers(),
            Job::Solvers => self.report.skip("solvers", "not run: needs --thorough"),
            Job::Mpi => mpi::test(&self.workspace, self.environment, &mut self.report),
            Job::RealMatrices => self.real_matrices(),
            Job::Runtimes => self.runtimes(),
            Job::NoDevice => {
                test::no_device(&self.workspace, None, self.environment, &mut self.report);
            }
        }
    }

    fn lint(&mut self) {
        let Self { workspace, environment, thorough, report } = self;
        report.check("rustfmt", cmd!(workspace.shell, "cargo fmt --all --check"));
        report.run("performance tables", || performance::run(workspace, true));

        let clippy = workspace.cargo("clippy", &[], environment);
        let flags = ["--all-targets", "--all-features", "--", "-D", "warnings"];
        report.check("clippy, all features", clippy.args(flags));
        crate::targets::check(workspace, *thorough, report);

        report.run("rustdoc and public API", || api::run(workspace, true));
        let package = "package --no-verify --allow-dirty".split(' ');
        report.check("packages", workspace.shell.cmd("cargo").args(package));
        outside::lint(workspace, environment, report);
        if *thorough {
            outside::test(workspace, environment, report);
            report.run("sycl-sys, bindings", || bindings::check(workspace));
        }
    }

    /// Runs the tests of the host again in an optimised build, and the other slow tests that need
    /// no vendor runtime. The device backends are left out, because device code is optimised in
    /// every build.
    fn optimised(&mut self) {
        let host = suite::Binary::Host(&self.workspace);
        let report = &mut self.report;
        for arguments in [&["threads", "small"][..], &["checked", "small", "once"]] {
            let run = || applications::run_optimised(&self.workspace, arguments);
            report.run(&format!("{}, applications", arguments[0]), run);
        }
        report.tests("threads", || host.run("threads"));
        for module in ["large", "soak"] {
            report.tests(&format!("threads, {module}"), || host.run_long("threads", module));
        }
        report.tests("threads, under valgrind", || host.run_under_valgrind("threads"));
        let passes = cmd!(self.workspace.shell, "cargo test --package granum-passes --lib");
        let passes = passes.env("GRANUM_TEST_KERNELS", "2000");
        report.tests("passes, on more random kernels", || libtest::run(passes));
    }

    fn suite(&mut self, backend: &dyn Backend) {
        let Self { workspace, environment, thorough, report } = self;
        suite::run_device(workspace, backend, environment, *thorough, report);
        for suite in backend.suites().iter().filter(|suite| suite.needs_gpu) {
            if !*thorough {
                report.skip(suite.name, "linted, not run: needs a GPU");
                continue;
            }
            let flags = ["--test=suite", "--test=drivers", "--no-run"];
            let build = workspace.test_all_features(environment).args(flags);
            report.build_only(suite.name, "built, not run: needs a GPU", build);
        }
    }

    fn solvers(&mut self) {
        self.test("solvers", &["--test=backends", "--", "--skip=cuda::"]);
    }

    /// Runs the tests of the backends' own crates, of the optional features and of the examples in
    /// the documentation.
    fn runtimes(&mut self) {
        self.test("sycl-sys", &["--test", "sycl_queues"]);
        self.vendors();
        self.interop();
        self.test("examples in the docs", &["--doc"]);
        self.test("between backends", &["--test=program", "--", "--ignored"]);

        // These tests are selected by package, because `--workspace --lib` would build the unit
        // tests of every crate.
        let Self { workspace, environment, thorough, report } = self;
        for name in ["sycl", "omptarget"] {
            let command = cmd!(
                workspace.shell,
                "cargo test --package space-{name} --all-features --lib -- --include-ignored"
            );
            let command = workspace.with_runtimes(command, environment);
            report.tests(&format!("{name}, unit tests"), || libtest::run(command));
        }
        if *thorough {
            let run = || applications::run_on_device(workspace, environment);
            report.run("omptarget, applications", run);
            // The step "between backends" has already built the program with all features.
            let check = workspace.shell.cmd(workspace.target.join("debug/granum"));
            let check = check.args("check --thorough hip sycl omptarget checked".split(' '));
            report.check("granum check --thorough", workspace.with_runtimes(check, environment));
        }
    }

    fn vendors(&mut self) {
        self.test("vendors' rules", &["--test=vendors"]);
        if self.thorough {
            let command = self.workspace.test_all_features(self.environment);
            let command = command.args(["--test=vendors", "--", "--ignored"]);
            let run = || libtest::run(crate::ocloc::provide(&self.workspace, command)?);
            self.report.tests("sycl, machine code for Intel's GPUs", run);
        }
    }

    fn interop(&mut self) {
        let tests = ["--test=arrays", "--test=dlpack", "--test=nalgebra", "--test=npy"];
        let command = self.workspace.test_all_features(self.environment).args(tests);
        let command = command.args(["--", "--skip=cuda::"]);
        let run = || libtest::run(outside::with_numpy(&self.workspace, command)?);
        self.report.tests("interop", run);
    }

    fn real_matrices(&mut self) {
        let (name, filters): (_, &[_]) = match self.thorough {
            true => ("real matrices", &["--skip=cuda::"]),
            false => ("real matrices, on the host", &["serial::", "threads::"]),
        };
        let Some(folder) = path_variable(MATRICES).transpose() else {
            return self.report.skip(name, "not run: GRANUM_TEST_MATRICES is not set");
        };
        let command = self.workspace.test_all_features(self.environment);
        self.report.tests(name, || {
            let folder = folder?;
            ensure!(folder.is_dir(), "{MATRICES} is {}, which is not a folder", folder.display());
            let flags = ["--no-fail-fast", "--test=real_matrices", "--", "--include-ignored"];
            libtest::run(command.args(flags).args(filters).env(MATRICES, &folder))
        });
    }

    /// Runs `cargo test` with all features and these flags, as the row `name` of the report.
    fn test(&mut self, name: &str, flags: &[&str]) {
        let command = self.workspace.test_all_features(self.environment).args(flags);
        self.report.tests(name, || libtest::run(command));
    }
}
