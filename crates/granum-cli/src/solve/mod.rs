//! `granum solve`: solves one sparse linear system, and reports the outcome.

mod allocator;
mod arguments;
mod capacity;
mod memory;
mod method;
mod problem;
mod progress;
mod report;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use granum::{BackendName, Complex, ExecutionSpace, Visitor, allocation};
use granum_solvers::{Field, matrix_market};

pub(crate) use self::arguments::Arguments;
use self::problem::Problem;
use self::progress::ProgressLine;
use self::report::Report;
use crate::console;
use crate::job::Job;

pub(crate) fn run(job: &Job, arguments: &Arguments) -> Result<ExitCode> {
    let backend = job.agree(job.prepare_to_solve().and_then(|()| {
        arguments.check()?;
        if let Some(path) = arguments.output.as_ref().filter(|_| job.is_first()) {
            matrix_market::check_writable(path)?;
        }
        let backend = arguments.backend.resolve();
        backend.visit(Start)?;
        Ok(backend)
    }))?;
    allocator::watch(arguments.input_names(), capacity::of_host());
    let problem = Problem::open(job, arguments)?;
    let report = backend.visit(Solve { problem, backend })??;
    let text = if arguments.json { report.as_json().to_string() } else { report.as_text() };
    job.agree(if job.is_first() { console::print(text).map(drop) } else { Ok(()) })?;
    Ok(if report.outcome.converged() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A visitor that does nothing, and so only starts the backend. Starting may fail on some ranks
/// only, so it is a separate step whose result the ranks agree on.
struct Start;

impl Visitor for Start {
    type Output = ();

    fn visit<E: ExecutionSpace>(self, _: E) {}
}

/// A visitor that solves the problem on the visited backend.
struct Solve<'a> {
    problem: Problem<'a>,
    backend: BackendName,
}

impl<'a> Visitor for Solve<'a> {
    type Output = Result<Report<'a>>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output {
        if self.problem.is_complex {
            self.solve::<E, Complex<f64>>(&exec)
        } else {
            self.solve::<E, f64>(&exec)
        }
    }
}

impl<'a> Solve<'a> {
    fn solve<E: ExecutionSpace, T: Field>(self, exec: &E) -> Result<Report<'a>> {
        let Self { mut problem, backend } = self;
        let Problem { job, arguments, .. } = problem;
        let started = Instant::now();
        let progress = ProgressLine::new(backend, job.is_first());
        let (matrix, entries) = problem.matrix::<E, T>(exec)?;
        let vectors = problem.near_null_space::<E, T>(exec, &matrix.partition())?;
        let (mut solver, hierarchy) = method::solver(exec, &*matrix, vectors.as_deref(), arguments)
            .map_err(|error| method::explain(job, arguments, error))?;
        drop(vectors);
        let b = problem.right_hand_side(exec, &*matrix)?;
        let mut x = exec.new_view("x", b.len())?;
        job.agree(exec.fence("setup").map_err(Into::into))?;
        let setup_time = started.elapsed();
        let before = job.traffic();

        let options = arguments.options();
        let outcome = solver.solve_with_progress(&b, &mut x, &options, |now| progress.show(now))?;
        let solve_time = started.elapsed() - setup_time;
        let mut traffic = job.traffic();
        drop((progress, solver));
        for (count, before) in traffic.iter_mut().zip(before) {
            *count = job.largest(*count - before)?;
        }
        let peak_bytes = job.largest(allocation::usage::<E::Memory>().high_water_mark as u64)?;

        let partition = matrix.partition();
        let mut written = None;
        if let Some(path) = &arguments.output {
            let x = cfg_select! {
                feature = "mpi" => partition.gather(&x)?,
                _ => x.to_vec()?,
            };
            written =
                job.agree(if job.is_first() { write_solution(path, &x) } else { Ok(None) })?;
        }
        Ok(Report {
            arguments,
            backend,
            device: exec.device().name.clone(),
            ranks: job.ranks(),
            rows: partition.total_rows(),
            entries,
            is_complex: T::IS_COMPLEX,
            hierarchy,
            outcome,
            setup_time,
            solve_time,
            traffic,
            peak_bytes,
            written,
        })
    }
}

/// Writes `x` and returns its path. If `x` has an infinity or a NaN, which the file format cannot
/// hold, prints a note and returns `None`.
fn write_solution<'a, T: Field>(path: &'a Path, x: &[T]) -> Result<Option<&'a Path>> {
    if !x.iter().all(|value| value.has_finite_parts()) {
        console::note(format_args!("{} is not written: x is not finite", path.display()));
        return Ok(None);
    }
    matrix_market::write_vector(path, x)?;
    Ok(Some(path))
}
