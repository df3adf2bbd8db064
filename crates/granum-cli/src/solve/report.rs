//! The report that `granum solve` prints, as text or as JSON.

use std::path::Path;
use std::time::Duration;

use granum::{BackendName, ExecutionSpace};
use granum_solvers::{CoarsestSolve, Field, LevelSize, Multigrid, Outcome, Status};
use serde_json::{Value, json};

use super::arguments::{Arguments, Method, PreconditionerName, spelling};

/// The report suggests a stronger preconditioner if a solve takes at least this many iterations.
const MANY_ITERATIONS: usize = 200;

/// A summary of the levels of a multigrid preconditioner.
pub(super) struct Hierarchy {
    levels: Vec<LevelSize>,
    operator_complexity: f64,
    coarsest_solve: CoarsestSolve,
}

impl Hierarchy {
    pub(super) fn of<T: Field>(multigrid: &Multigrid<T, impl ExecutionSpace>) -> Self {
        Self {
            levels: multigrid.levels().to_vec(),
            operator_complexity: multigrid.operator_complexity(),
            coarsest_solve: multigrid.coarsest_solve(),
        }
    }

    fn as_lines(&self) -> [(&'static str, String); 2] {
        let rows: Vec<_> = self.levels.iter().map(|level| level.rows.to_string()).collect();
        let complexity = self.operator_complexity;
        [
            (
                "levels",
                format!("{}, of {} rows; {}", rows.len(), rows.join(", "), self.coarsest_solve),
            ),
            ("complexity", format!("{complexity:.2}, as all levels' entries over the matrix's")),
        ]
    }

    fn as_json(&self) -> Value {
        let level = |level: &LevelSize| json!({ "rows": level.rows, "entries": level.entries });
        json!({
            "levels": self.levels.iter().map(level).collect::<Vec<_>>(),
            "operator_complexity": self.operator_complexity,
            "coarsest_solve": self.coarsest_solve.as_str(),
        })
    }
}

pub(super) struct Report<'a> {
    pub(super) arguments: &'a Arguments,
    pub(super) backend: BackendName,
    pub(super) device: String,
    pub(super) ranks: usize,
    pub(super) rows: usize,
    pub(super) entries: usize,
    pub(super) is_complex: bool,
    pub(super) hierarchy: Option<Hierarchy>,
    pub(super) outcome: Outcome,
    pub(super) setup_time: Duration,
    pub(super) solve_time: Duration,
    /// The messages, their bytes, the all-reduces and their bytes that the solve sent. Each count
    /// is the maximum over the ranks.
    pub(super) traffic: [u64; 4],
    /// The peak number of bytes in Views in the backend's memory space, as the maximum over the
    /// ranks.
    pub(super) peak_bytes: u64,
    /// The file to which the solution was written, if any.
    pub(super) written: Option<&'a Path>,
}

impl Report<'_> {
    pub(super) fn as_text(&self) -> String {
        let Self { arguments, rows, entries, outcome, .. } = self;
        let result = match outcome.status {
            Status::Converged => "converged".to_owned(),
            status if outcome.converged() => format!("converged: {status}"),
            status => format!("did not converge: {status}"),
        };
        let residual = outcome.relative_residual;
        let tolerance = arguments.options().tolerance;
        let solve = self.solve_time.as_secs_f64();
        let setup = self.setup_time.as_secs_f64();
        let kind = if self.is_complex { " complex" } else { "" };
        let ranks =
            if self.ranks > 1 { format!(", on {} ranks", self.ranks) } else { String::new() };
        let mut lines = vec![
            (
                "matrix",
                format!("{}: {rows} rows, {entries}{kind} entries", arguments.matrix_name()),
            ),
            ("backend", arguments.backend.describe(self.backend, &self.device) + &ranks),
            (
                "method",
                format!("{} with {}", spelling(arguments.method), arguments.preconditioner.title()),
            ),
        ];
        lines.extend(self.hierarchy.iter().flat_map(Hierarchy::as_lines));
        lines.extend([
            ("result", result),
            ("iterations", outcome.iterations.to_string()),
            ("residual", format!("{residual:.3e}, relative; the tolerance is {tolerance:e}")),
            ("time", format!("{solve:.3} s, after {setup:.3} s of setup")),
        ]);
        lines.extend(self.written.map(|path| ("solution", path.display().to_string())));
        lines.extend(self.suggestion().map(|text| ("suggestion", text.to_owned())));
        let lines: Vec<_> = lines.iter().map(|(name, text)| format!("{name:<12}{text}")).collect();
        lines.join("\n")
    }

    /// Returns advice to use a stronger preconditioner, if the solve took many iterations with
    /// Jacobi or Chebyshev.
    fn suggestion(&self) -> Option<&'static str> {
        let Arguments { method, preconditioner, .. } = *self.arguments;
        let is_weak =
            matches!(preconditioner, PreconditionerName::Jacobi | PreconditionerName::Chebyshev);
        (is_weak && self.outcome.iterations >= MANY_ITERATIONS).then_some(match method {
            Method::Cg => {
                "`--preconditioner amg` or `--preconditioner ic` may take far fewer iterations"
            }
            _ => "`--preconditioner ilu` or `--preconditioner amg` may take far fewer iterations",
        })
    }

    /// Returns the report as JSON, in which a residual that is NaN or infinite becomes `null`.
    pub(super) fn as_json(&self) -> Value {
        let [messages, bytes, reductions, reduced_bytes] = self.traffic;
        json!({
            "matrix": self.arguments.matrix_name(),
            "rows": self.rows,
            "entries": self.entries,
            "complex": self.is_complex,
            "ranks": self.ranks,
            "backend": self.backend.as_str(),
            "device": self.device,
            "method": spelling(self.arguments.method),
            "preconditioner": spelling(self.arguments.preconditioner),
            "multigrid": self.hierarchy.as_ref().map(Hierarchy::as_json),
            "suggestion": self.suggestion(),
            "tolerance": self.arguments.options().tolerance,
            "converged": self.outcome.converged(),
            "status": self.outcome.status.as_str(),
            "iterations": self.outcome.iterations,
            "relative_residual": self.outcome.relative_residual,
            "seconds": self.solve_time.as_secs_f64(),
            "setup_seconds": self.setup_time.as_secs_f64(),
            "peak_bytes": self.peak_bytes,
            "traffic": {
                "messages": messages,
                "bytes": bytes,
                "reductions": reductions,
                "reduced_bytes": reduced_bytes,
            },
            "output": self.written.map(|path| path.display().to_string()),
        })
    }
}
