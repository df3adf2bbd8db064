//! Granum's development tasks, run as `cargo xtask`. `docs/development.md` describes them.

mod api;
mod applications;
mod backends;
mod bindings;
mod bundle;
mod ci;
mod documented;
mod environment;
mod exec;
mod install;
mod libtest;
mod mpi;
mod ocloc;
mod outside;
mod performance;
mod report;
mod setup;
mod suite;
mod targets;
mod test;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::workspace::Workspace;

/// Granum's development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the vendor runtimes that the system lacks into .runtimes/
    Setup {
        /// The only backend to set up, or mpi [default: all]
        #[arg(value_parser = [backends::names(), vec![mpi::NAME]].concat())]
        backend: Option<String>,
    },
    /// Run a command with the vendor runtimes in its environment
    Exec {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Run the workspace's tests, then the tests that need vendor runtimes
    Test,
    /// Lint everything, and run the conformance suite on every device backend that needs no GPU
    Ci {
        /// Also run the slow checks, such as valgrind, the bindings, the tests of the crates
        /// outside the workspace, and real matrices and the application kernels on devices
        #[arg(long)]
        thorough: bool,
    },
    /// Type-check the host backends, the solvers and the program for Windows, macOS and ARM Linux
    Targets {
        /// Also run the conformance suite on Threads and `granum check --thorough` for ARM Linux,
        /// under qemu
        #[arg(long)]
        thorough: bool,
    },
    /// Add new items to the snapshot of the public API, and fail on a breaking change
    Api {
        /// Write nothing, and fail if the snapshot is out of date
        #[arg(long)]
        check: bool,
    },
    /// Generate the bindings of sycl-sys from its header
    Bindings {
        /// Write nothing, and fail if the committed bindings differ
        #[arg(long)]
        check: bool,
    },
    /// Generate the tables and the chart of docs/performance.md from the raw results
    Performance {
        /// Write nothing, and fail if the tables or the chart are out of date
        #[arg(long)]
        check: bool,
    },
    /// Pack the program and the tests into .bundle/, for a GPU machine without Rust
    Bundle {
        /// The features to build with, separated by commas
        #[arg(long, default_value = "cuda", value_delimiter = ',')]
        features: Vec<String>,
        /// The Cargo profile to build with
        #[arg(long, default_value = "release")]
        profile: String,
    },
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    let workspace = Workspace::open()?;
    match task {
        Task::Setup { backend } => setup::run(&workspace, backend.as_deref())?,
        Task::Exec { command } => return exec::run(&workspace, &command),
        Task::Test => test::run(&workspace)?,
        Task::Api { check } => api::run(&workspace, check)?,
        Task::Ci { thorough } => ci::run(&workspace, thorough)?,
        Task::Targets { thorough } => targets::run(&workspace, thorough)?,
        Task::Performance { check } => performance::run(&workspace, check)?,
        Task::Bundle { features, profile } => bundle::run(&workspace, &features, &profile)?,
        Task::Bindings { check: true } => bindings::check(&workspace)?,
        Task::Bindings { check: false } => bindings::write(&workspace)?,
    }
    Ok(ExitCode::SUCCESS)
}
