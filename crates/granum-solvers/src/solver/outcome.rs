//! What an iterative solver reports, as it goes and at its end.

use std::fmt;

/// How a solve ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Outcome {
    /// Why it stopped.
    pub status: Status,
    /// The number of iterations that it completed.
    pub iterations: usize,
    /// `|b - A x| / |b|`, recomputed from the final `x`. It is zero if `b` is.
    pub relative_residual: f64,
}

impl Outcome {
    /// Whether `x` solves the system to the tolerance.
    pub fn converged(&self) -> bool {
        matches!(self.status, Status::Converged | Status::ZeroRightHandSide)
    }
}

/// Why a solver stopped. It is displayed as a clause that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The residual recomputed from `x` meets the tolerance.
    Converged,
    /// `b` is zero, so `x` was set to zero.
    ZeroRightHandSide,
    /// The iterations ran out. `x` is the last iterate, and its residual is at most the first guess's.
    IterationLimit,
    /// The next step would divide by zero, and starting anew does not help. `x` is the last iterate,
    /// or an earlier one if that has a larger residual than the first guess.
    Breakdown,
    /// A NaN or an infinity was in `b` or the first guess, or arose later. `x` may hold some.
    NotFinite,
    /// The solver could not go on, and `x` is an iterate with a larger residual than the first guess.
    /// The residual of CG or BiCGStab may rise for a while, so more iterations may still converge.
    ResidualGrew,
}

impl Status {
    /// A name for programs to read, such as `"iteration_limit"`.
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
    /// The number of iterations completed, from 1 up.
    pub iterations: usize,
    /// The method's own estimate of `|b - A x| / |b|`, which rounding can make too small.
    pub relative_residual: f64,
}
