//! Creates the solver and the preconditioner that the arguments name, and explains the error if the
//! matrix does not suit them.

use anyhow::anyhow;
use granum::{ConstView, ExecutionSpace};
use granum_solvers::{
    Chebyshev, Error, Field, Ilu, IncompleteCholesky, Jacobi, Multigrid, MultigridOptions,
    Operator, Preconditioner, Solver, SparseOperator,
};

use super::arguments::{Arguments, Method, PreconditionerName};
use super::report::Hierarchy;
use crate::job::Job;

/// Creates the solver. If the preconditioner is multigrid, also returns a summary of its levels.
pub(super) fn solver<'a, E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &'a dyn SparseOperator<T, E>,
    near_null_space: Option<&ConstView<T, 2, E::Memory>>,
    arguments: &Arguments,
) -> Result<(Solver<'a, T, E>, Option<Hierarchy>), Error> {
    let mut hierarchy = None;
    let solver = match arguments.preconditioner {
        PreconditionerName::Jacobi => with(exec, matrix, Jacobi::new(exec, matrix)?, arguments),
        PreconditionerName::Chebyshev => {
            with(exec, matrix, Chebyshev::new(exec, matrix, arguments.degree)?, arguments)
        }
        PreconditionerName::Amg => {
            let mut options = MultigridOptions::default();
            options.block_size = Some(arguments.block_size);
            let multigrid = match near_null_space {
                Some(vectors) => Multigrid::with_near_null_space(exec, matrix, vectors, &options)?,
                None => Multigrid::with_options(exec, matrix, &options)?,
            };
            hierarchy = Some(Hierarchy::of(&multigrid));
            with(exec, matrix, multigrid, arguments)
        }
        PreconditionerName::Ilu => with(exec, matrix, Ilu::new(exec, matrix)?, arguments),
        PreconditionerName::Ic => {
            with(exec, matrix, IncompleteCholesky::new(exec, matrix)?, arguments)
        }
        PreconditionerName::None => {
            with(exec, matrix, Jacobi::identity(exec, matrix.rows())?, arguments)
        }
    };
    Ok((solver?, hierarchy))
}

/// Creates the solver of the chosen method with the given preconditioner.
fn with<'a, E: ExecutionSpace, T: Field>(
    exec: &E,
    matrix: &'a dyn Operator<T, E>,
    preconditioner: impl Preconditioner<T, E> + 'a,
    arguments: &Arguments,
) -> Result<Solver<'a, T, E>, Error> {
    match arguments.method {
        Method::Cg => Solver::cg(exec, matrix, preconditioner),
        Method::Bicgstab => Solver::bicgstab(exec, matrix, preconditioner),
        Method::Gmres => Solver::gmres(exec, matrix, preconditioner, arguments.restart),
    }
}

/// Rewords an error from [`solver`] for the command line. The message suggests other options, and
/// counts rows and columns from 1 as the user's file does, where the library counts from 0.
pub(super) fn explain(job: &Job, arguments: &Arguments, error: Error) -> anyhow::Error {
    let diagonal = |state: String| {
        let name = arguments.preconditioner.title();
        anyhow!(
            "the {name} preconditioner is undefined: the diagonal is {state}; try `--preconditioner none`"
        )
    };
    let asymmetry = |property: &str, problem: String| {
        let (user, remedy) = match arguments.preconditioner {
            PreconditionerName::Ic => {
                ("incomplete Cholesky", "`--method gmres --preconditioner ilu`")
            }
            _ => ("CG", "`--method bicgstab` or `--method gmres`"),
        };
        anyhow!("the matrix is not {property}, as {user} needs: {problem}; try {remedy}")
    };
    let explained = match error {
        Error::ZeroDiagonal { row, count: 1, .. } => diagonal(format!("zero in row {}", row + 1)),
        Error::ZeroDiagonal { row, count, .. } => {
            diagonal(format!("zero in {count} rows, of which the first is row {}", row + 1))
        }
        Error::TinyDiagonal { row, .. } => {
            diagonal(format!("too small to invert in row {}", row + 1))
        }
        Error::NotSymmetric { row, column, .. } => asymmetry(
            "symmetric",
            format!("entries ({0}, {1}) and ({1}, {0}) differ", row + 1, column + 1,),
        ),
        Error::NotHermitian { row, column, .. } => asymmetry(
            "Hermitian",
            format!(
                "entry ({0}, {1}) is not the conjugate of entry ({1}, {0})",
                row + 1,
                column + 1,
            ),
        ),
        Error::ZeroPivot { row, .. } => anyhow!(
            "ILU(0) has no usable pivot in row {}: it is absent, zero to within rounding, or not finite; \
             try `--preconditioner none`",
            row + 1
        ),
        Error::NotPositiveDefinite { row, .. } => anyhow!(
            "the matrix is not positive definite, as incomplete Cholesky needs: row {} has no positive \
             pivot; try `--preconditioner ilu`",
            row + 1
        ),
        Error::NotSquare { .. } | Error::InvalidParameter { .. } => error.into(),
        // All ranks detect the errors above together. Any other error may be on this rank alone.
        _ => return anyhow::Error::from(error).context(arguments.matrix_name()),
    };
    job.known_to_all(explained.context(arguments.matrix_name()))
}
