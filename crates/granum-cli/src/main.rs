//! The `granum` program: lists backends, solves sparse systems and runs benchmarks.

#![deny(unsafe_code)]

mod backend;
mod bench;
mod check;
mod console;
mod info;
mod job;
mod solve;
mod thorough;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::job::Job;

/// The exit status for bad input, an unavailable backend or a failure at run time. clap uses the
/// same status for bad arguments.
const REFUSED: u8 = 2;

/// Solves sparse linear systems and runs benchmarks, on CPU threads or a GPU.
#[derive(Parser)]
#[command(name = "granum", version)]
enum Command {
    /// List each backend with its devices, or with the reason why it is unavailable
    Info(info::Arguments),
    /// Run a kernel on each backend, and copy its result to each of the other backends
    Check(check::Arguments),
    /// Solve A x = b, for a Matrix Market file or a built-in Poisson problem
    Solve(solve::Arguments),
    /// Run the benchmarks, and print the median time of each in microseconds
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    match Job::start() {
        Ok(job) => run(&job).unwrap_or_else(|error| job.fail(&error).into()),
        Err(error) => {
            console::note(format_args!("error: {error:#}"));
            REFUSED.into()
        }
    }
}

fn run(job: &Job) -> Result<ExitCode> {
    let command = match job.agree(Command::try_parse().map_err(Into::into)) {
        Ok(command) => command,
        Err(error) => {
            let usage = error.downcast::<clap::Error>()?;
            if job.is_first() {
                // A failure to print is ignored, because there is nowhere to report it.
                let _ = usage.print();
            }
            return Ok(if usage.use_stderr() { REFUSED.into() } else { ExitCode::SUCCESS });
        }
    };
    match command {
        Command::Info(arguments) => info::run(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Check(arguments) => check::run(&arguments),
        Command::Solve(arguments) => solve::run(job, &arguments),
        Command::Bench(arguments) => bench::run(&arguments).map(|()| ExitCode::SUCCESS),
    }
}
