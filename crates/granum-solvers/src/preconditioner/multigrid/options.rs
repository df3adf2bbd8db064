//! The settings of multigrid, and what it reports of its hierarchy.

use std::fmt;

use crate::Error;

/// The dense inverse of the coarsest level takes a time that grows with the cube of its rows.
const MOST_COARSEST_ROWS: usize = 4096;

/// The settings of [`Multigrid`](super::Multigrid). Start from the default, and set the fields that
/// should differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MultigridOptions {
    /// The unknowns of each node, which must be consecutive rows. The default, `None`, takes the
    /// [block size](crate::SparsityPattern::block_size) of the matrix's pattern.
    pub block_size: Option<usize>,
    /// A coupling is strong if it is at least this fraction of the largest one of its node. The
    /// default, `None`, is 0.45 for one unknown a node and one vector, and 0.25 otherwise.
    pub strength_threshold: Option<f64>,
    /// The degree of the Chebyshev polynomial before and after each coarse correction. The default is 2.
    pub degree: usize,
    /// A level of at most this many rows is solved directly. The default is 200, and the limit 4,096.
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

/// The size of one level's matrix, over all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LevelSize {
    /// Its rows.
    pub rows: usize,
    /// Its stored entries.
    pub entries: usize,
}

/// How the last level is solved. It is displayed as a clause that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoarsestSolve {
    /// By a dense inverse.
    Direct,
    /// By the smoother alone, because the level is too large for an inverse and does not coarsen.
    /// That suffices if its diagonal dominates. Otherwise the solver may need many iterations.
    Smoothed,
}

impl CoarsestSolve {
    /// A name for programs to read: `"direct"` or `"smoothed"`.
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
