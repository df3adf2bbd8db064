//! The stopping criteria of an iterative solver.

use crate::Error;

/// The stopping criteria of a [`Solver`](crate::Solver). Start from the default, and set the fields
/// that should differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The relative tolerance. The solver has converged when `|b - A x| / |b|`, in the 2-norm, is
    /// at most this value.
    ///
    /// The default is 1e-8, which a solve in `f32` seldom reaches.
    pub tolerance: f64,
    /// The maximum number of iterations. The default is 10,000.
    pub max_iterations: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { tolerance: 1e-8, max_iterations: 10_000 }
    }
}

impl Options {
    /// Checks the options, as a solver does when it starts.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidTolerance`] unless the tolerance is positive and finite.
    pub fn validate(&self) -> Result<(), Error> {
        let tolerance = self.tolerance;
        if tolerance > 0.0 && tolerance.is_finite() {
            return Ok(());
        }
        Err(Error::InvalidTolerance { tolerance })
    }
}
