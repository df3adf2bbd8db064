//! The options of multigrid, and the types that describe its hierarchy.

use std::fmt;

use crate::Error;

/// The upper limit of `coarsest_rows`. The time to compute a dense inverse grows with the cube of
/// the number of rows.
const MOST_COARSEST_ROWS: usize = 4096;

/// The options of [`Multigrid`](super::Multigrid). Start from the default, and set the fields that
/// should differ.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{CsrMatrix, Multigrid, MultigridOptions, poisson};
///
/// let exec = Threads::new()?;
/// let matrix: CsrMatrix<f64, _> = poisson(&exec, 5)?;
/// let mut options = MultigridOptions::default();
/// options.coarsest_rows = 50;
/// assert!(Multigrid::with_options(&exec, &matrix, &options)?.levels().len() > 1);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MultigridOptions {
    /// The number of unknowns of each node. A node's unknowns must be consecutive rows. The
    /// default, `None`, uses the [block size](crate::SparsityPattern::block_size) of the matrix's
    /// pattern.
    pub block_size: Option<usize>,
    /// A coupling is strong if its weight is at least this fraction of its node's largest weight.
    /// The threshold must be from 0 to 1.
    ///
    /// The default, `None`, depends on the problem. With one unknown for each node and one
    /// near-null vector, it is 0.45 on the finest level and 0.3 on the coarser levels. Otherwise it
    /// is 0.25.
    pub strength_threshold: Option<f64>,
    /// The degree of the Chebyshev smoother that runs before and after each coarse-grid correction.
    /// The default is 2, and the minimum is 1.
    pub degree: usize,
    /// A level with at most this many rows is solved directly. The default is 200, and the maximum
    /// is 4,096.
    pub coarsest_rows: usize,
}

impl Default for MultigridOptions {
    fn default() -> Self {
        Self { block_size: None, strength_threshold: None, degree: 2, coarsest_rows: 200 }
    }
}

impl MultigridOptions {
    pub(super) fn validate(&self) -> Result<(), Error> {
        if self.block_size == Some(0) {
            return Err(Error::parameter("the block size", "at least 1", 0));
        }
        if let Some(threshold) = self.strength_threshold.filter(|t| !(0.0..=1.0).contains(t)) {
            return Err(Error::parameter("the strength threshold", "from 0 to 1", threshold));
        }
        if self.degree == 0 {
            return Err(Error::parameter("the Chebyshev degree", "at least 1", self.degree));
        }
        if self.coarsest_rows > MOST_COARSEST_ROWS {
            let expected = format!("at most {MOST_COARSEST_ROWS}");
            return Err(Error::parameter(
                "the coarsest level's rows",
                &expected,
                self.coarsest_rows,
            ));
        }
        Ok(())
    }
}

/// The size of one level's matrix, summed over all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LevelSize {
    /// The number of rows.
    pub rows: usize,
    /// The number of stored entries.
    pub entries: usize,
}

/// How the coarsest level is solved. `Display` formats it as a clause for use in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoarsestSolve {
    /// The level is solved with a dense inverse.
    Direct,
    /// The level is only smoothed, because it is too large to invert and cannot be coarsened
    /// further. Smoothing suffices if the level is diagonally dominant. Otherwise the solver may
    /// need many iterations.
    Smoothed,
}

impl CoarsestSolve {
    /// Returns a machine-readable name: `"direct"` or `"smoothed"`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Smoothed => "smoothed",
        }
    }
}

impl fmt::Display for CoarsestSolve {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Direct => "the last level is solved directly",
            Self::Smoothed => "the last level does not coarsen, and is only smoothed",
        })
    }
}
