//! The command line of `granum solve`.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use granum_solvers::{LARGEST_POISSON_SIDE, Options};

use crate::backend::BackendChoice;

#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Exit status: 0 converged, 1 did not, 2 bad input or an unavailable backend."
)]
pub(crate) struct Arguments {
    /// The matrix A, as a Matrix Market file, which may be gzipped
    #[arg(value_name = "FILE.mtx", conflicts_with = "poisson")]
    pub(super) matrix: Option<PathBuf>,

    /// Without a file, solve the 3-D Poisson problem on N x N x N points
    #[arg(long, value_name = "N", default_value_t = 80, value_parser = side())]
    pub(super) poisson: usize,

    #[command(flatten)]
    pub(super) backend: BackendChoice,

    /// The iterative method
    #[arg(long, value_enum, default_value_t = Method::Cg)]
    pub(super) method: Method,

    /// The number of iterations after which GMRES restarts
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = positive())]
    pub(super) restart: usize,

    /// The preconditioner
    #[arg(long, value_name = "NAME", value_enum, default_value_t = PreconditionerName::Jacobi)]
    pub(super) preconditioner: PreconditionerName,

    /// The degree of the Chebyshev preconditioner
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = positive())]
    pub(super) degree: usize,

    /// For multigrid, the number of unknowns at each node, which must be consecutive rows
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive())]
    pub(super) block_size: usize,

    /// For multigrid, vectors that A nearly maps to zero, as the columns of a Matrix Market file
    #[arg(long, value_name = "V.mtx")]
    pub(super) near_null_space: Option<PathBuf>,

    /// Stop when the relative residual |b - A x| / |b| is at most this
    #[arg(long, default_value = "1e-8", value_parser = tolerance, allow_hyphen_values = true)]
    tol: f64,

    /// Give up after this many iterations
    #[arg(long, value_name = "N", default_value_t = Options::default().max_iterations)]
    max_iterations: usize,

    /// The right-hand side b, as a Matrix Market file [default: A times a vector of ones]
    #[arg(long, value_name = "B.mtx")]
    pub(super) rhs: Option<PathBuf>,

    /// Write the solution x to this Matrix Market file
    #[arg(long, value_name = "X.mtx")]
    pub(super) output: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Arguments {
    /// Rejects the options of multigrid if another preconditioner is chosen, which would ignore
    /// them.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.preconditioner == PreconditionerName::Amg
                || self.block_size == 1 && self.near_null_space.is_none(),
            "`--block-size` and `--near-null-space` are only for `--preconditioner amg`"
        );
        Ok(())
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.tolerance = self.tol;
        options.max_iterations = self.max_iterations;
        options
    }

    /// Estimates the memory of a solve with this many rows. Returns the number of vectors of that
    /// length, including b and x, and the number of further scalars, which only GMRES needs.
    pub(super) fn workspace(&self, rows: usize) -> (usize, usize) {
        let restart = self.restart.min(rows);
        let (method, others) = match self.method {
            Method::Cg => (4, 0),
            Method::Bicgstab => (7, 0),
            Method::Gmres => (restart + 3, restart * restart),
        };
        let preconditioner =
            if self.preconditioner == PreconditionerName::Chebyshev { 3 } else { 1 };
        (2 + method + preconditioner, others)
    }

    /// Returns a lower bound on the memory of the preconditioner's matrices, as a multiple of the
    /// memory of A.
    pub(super) fn matrix_copies(&self) -> f64 {
        match self.preconditioner {
            PreconditionerName::Amg => 1.5,
            PreconditionerName::Ilu | PreconditionerName::Ic => 1.0,
            _ => 0.0,
        }
    }

    /// Returns the names of the matrix and of the other input files, for use in messages.
    pub(super) fn input_names(&self) -> String {
        let others = self.rhs.iter().chain(&self.near_null_space);
        others.fold(self.matrix_name(), |names, path| format!("{names}, {}", path.display()))
    }

    /// Returns the name of the matrix, for use in messages.
    pub(super) fn matrix_name(&self) -> String {
        match &self.matrix {
            Some(path) => path.display().to_string(),
            None => format!("Poisson {0} x {0} x {0}", self.poisson),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Method {
    /// Conjugate gradients, for a symmetric or Hermitian positive definite matrix
    Cg,
    /// BiCGStab, for any square matrix
    Bicgstab,
    /// Restarted GMRES, for any square matrix
    Gmres,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum PreconditionerName {
    /// The inverse of the diagonal
    Jacobi,
    /// A Chebyshev polynomial of the Jacobi-scaled matrix, for a positive definite matrix
    Chebyshev,
    /// Algebraic multigrid, for a large matrix from an elliptic equation
    Amg,
    /// The incomplete LU factorization without fill, for a matrix that is not symmetric
    Ilu,
    /// The incomplete Cholesky factorization without fill, for a positive definite matrix
    Ic,
    /// No preconditioner, for a matrix with zeros on its diagonal
    None,
}

impl PreconditionerName {
    /// Returns the preconditioner's name as it is written in a sentence.
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Jacobi => "Jacobi",
            Self::Chebyshev => "Chebyshev",
            Self::Amg => "multigrid",
            Self::Ilu => "ILU(0)",
            Self::Ic => "IC(0)",
            Self::None => "no preconditioner",
        }
    }
}

/// Returns the word that selects `choice` on the command line.
pub(super) fn spelling(choice: impl ValueEnum) -> String {
    choice.to_possible_value().expect("no choice is hidden").get_name().to_owned()
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn side() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=LARGEST_POISSON_SIDE as u64)
}

fn tolerance(text: &str) -> anyhow::Result<f64> {
    let mut options = Options::default();
    options.tolerance = text.parse()?;
    options.validate()?;
    Ok(options.tolerance)
}
