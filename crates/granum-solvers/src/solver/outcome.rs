//! What an iterative solver reports during a solve and at its end.

use std::fmt;

/// The result of a solve: why it stopped, and how far it got.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Outcome {
    /// The reason why the solver stopped.
    pub status: Status,
    /// The number of completed iterations.
    pub iterations: usize,
    /// `|b - A x| / |b|`, recomputed from the final `x`. It is zero if `b` is zero.
    pub relative_residual: f64,
}

impl Outcome {
    /// Whether `x` solves the system to the tolerance.
    pub fn converged(&self) -> bool {
        matches!(self.status, Status::Converged | Status::ZeroRightHandSide)
    }
}

/// The reason why a solver stopped. `Display` formats it as a clause for use in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The residual recomputed from `x` meets the tolerance.
    Converged,
    /// `b` is zero, so `x` was set to zero.
    ZeroRightHandSide,
    /// The iteration limit was reached. `x` is the last iterate, and its residual is no larger than
    /// that of the initial guess.
    IterationLimit,
    /// The next step would divide by zero, and restarting does not help. `x` is the last iterate,
    /// or an earlier iterate if the last has a larger residual than the initial guess.
    Breakdown,
    /// `b` or the initial guess contained a NaN or an infinity, or one arose during the solve. `x`
    /// may contain such values.
    NotFinite,
    /// The solver broke down or reached the iteration limit, and `x` has a larger residual than the
    /// initial guess. The residual of CG or BiCGStab can rise temporarily, so a solve with more
    /// iterations may still converge.
    ResidualGrew,
}

impl Status {
    /// Returns a machine-readable name, such as `"iteration_limit"`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::ZeroRightHandSide => "zero_right_hand_side",
            Self::IterationLimit => "iteration_limit",
            Self::Breakdown => "breakdown",
            Self::NotFinite => "not_finite",
            Self::ResidualGrew => "residual_grew",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "the residual meets the tolerance",
            Self::ZeroRightHandSide => "the right-hand side is zero, and so is the solution",
            Self::IterationLimit => "the iteration limit was reached",
            Self::Breakdown => {
                "the method broke down, as the matrix is singular or does not suit it"
            }
            Self::NotFinite => "a value overflowed or is NaN",
            Self::ResidualGrew => "the solver stopped at a larger residual than the first guess's",
        })
    }
}

/// The state of a solve after an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of completed iterations, starting at 1.
    pub iterations: usize,
    /// The method's own estimate of `|b - A x| / |b|`, which rounding can make too small.
    pub relative_residual: f64,
}
