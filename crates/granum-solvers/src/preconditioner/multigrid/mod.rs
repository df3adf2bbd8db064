//! Smoothed aggregation algebraic multigrid (AMG).
//!
//! Each level is coarsened in four steps:
//!
//! 1. [`strength`] finds the strong couplings between nodes.
//! 2. [`aggregation`] groups the nodes along those couplings.
//! 3. [`tentative`] builds the tentative prolongator, and [`damping`] builds the Jacobi step that
//!    smooths it.
//! 4. A Galerkin product gives the coarse matrix.
//!
//! [`coarsening`] combines these steps, and [`cycle`] applies the resulting hierarchy. Every matrix
//! is a [`Share`], which is one rank's local part of a distributed matrix. A single process is the
//! special case without ghost columns.

mod aggregation;
mod candidates;
mod coarsening;
mod cycle;
mod damping;
mod direct;
mod operator;
mod options;
mod smoother;
mod spectrum;
mod strength;
mod tentative;

use std::cell::RefCell;
use std::fmt;

use granum::prelude::*;

use self::candidates::Candidates;
pub use self::candidates::rigid_body_modes;
use self::coarsening::{Coarsening, Fine, Matrices};
use self::cycle::{Level, Smoothed};
use self::operator::Applied;
pub use self::options::{CoarsestSolve, LevelSize, MultigridOptions};
use self::smoother::Smoother;
use crate::assembled::Version;
use crate::share::{Columns, Share};
use crate::sparse::sealed::{Entries, Internal};
use crate::vector::{check_distinct, check_length};
use crate::{Error, Field, Jacobi, Preconditioner, SparseOperator, SparsityPattern};

/// A coarse matrix should have at most this many times as many entries as the finest matrix.
const MOST_GROWTH: usize = 2;

/// A preconditioner that applies one cycle of smoothed aggregation algebraic multigrid. Both the
/// setup and the cycle run on the execution space that holds the matrix.
///
/// It suits matrices from elliptic equations, such as diffusion and elasticity. For those, the
/// number of solver iterations hardly grows as the mesh is refined. If the matrix is Hermitian
/// positive definite, so is the preconditioner, and CG can use it. With a distributed matrix, all
/// ranks must make the same calls.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{Multigrid, Options, Solver, poisson};
///
/// let exec = Threads::new()?;
/// let matrix = poisson(&exec, 10)?;
/// let b = exec.view_from_slice("b", &[1.0; 1000])?;
/// let mut x = exec.new_view("x", 1000)?;
///
/// let multigrid = Multigrid::new(&exec, &matrix)?;
/// let outcome = Solver::cg(&exec, &matrix, &multigrid)?.solve(&b, &mut x, &Options::default())?;
/// assert!(outcome.converged() && outcome.iterations <= 12);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Multigrid<T, E: ExecutionSpace> {
    options: MultigridOptions,
    /// The pattern of the finest matrix. `columns` is that matrix's column numbering.
    pattern: SparsityPattern<E::Memory>,
    columns: Columns,
    candidates: Candidates<T, E::Memory>,
    coarsenings: Vec<Coarsening<T, E::Memory>>,
    sizes: Vec<LevelSize>,
    levels: RefCell<Vec<Level<T, E>>>,
    /// Detects a reassembly of the user's matrix, whose values the finest level aliases.
    version: Version,
}

impl<T: Field, E: ExecutionSpace> Multigrid<T, E> {
    /// Sets up the hierarchy with the default options.
    ///
    /// # Errors
    ///
    /// - The errors of [`Jacobi::new`], because the smoother divides by the diagonal.
    /// - [`Error::NonFiniteEntry`] if an assembled matrix has an infinite or NaN value.
    /// - [`Error::TooManyEntries`] if a coarse matrix or a prolongator has more than [`u32::MAX`]
    ///   entries.
    pub fn new(exec: &E, matrix: &(impl SparseOperator<T, E> + ?Sized)) -> Result<Self, Error> {
        Self::with_options(exec, matrix, &MultigridOptions::default())
    }

    /// Sets up the hierarchy with the given options. The near-null space consists of one constant
    /// vector for each of a node's unknowns.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidParameter`] if an option is out of range, or if the block size does
    /// not divide the number of owned rows, and otherwise the same errors as [`new`](Self::new).
    pub fn with_options(
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
        options: &MultigridOptions,
    ) -> Result<Self, Error> {
        Self::set_up(exec, Finest::new(exec, matrix)?, None, options)
    }

    /// Sets up the hierarchy with the columns of `vectors` as its near-null space.
    ///
    /// `vectors` has one row for each row that this process owns. Its columns should be the vectors
    /// that the matrix maps to zero before boundary conditions are applied, such as the
    /// [`rigid_body_modes`] of elasticity.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidParameter`] if `vectors` has the wrong number of rows, has no
    /// columns, is all zero or is not finite, and otherwise the same errors as
    /// [`with_options`](Self::with_options).
    pub fn with_near_null_space(
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
        vectors: &ConstView<T, 2, E::Memory>,
        options: &MultigridOptions,
    ) -> Result<Self, Error> {
        Self::set_up(exec, Finest::new(exec, matrix)?, Some(vectors), options)
    }

    fn set_up(
        exec: &E,
        Finest { entries: Entries { share, version }, is_hermitian }: Finest<T, E::Memory>,
        vectors: Option<&ConstView<T, 2, E::Memory>>,
        options: &MultigridOptions,
    ) -> Result<Self, Error> {
        let pattern = share.matrix.pattern().clone();
        let columns = share.columns.clone();
        let unit = candidates::largest_element(exec, &columns.partition, vectors)?;
        let block_size = options.block_size.unwrap_or(pattern.block_size());
        let candidates = options
            .validate()
            .and_then(|()| Candidates::finest(exec, &share, block_size, vectors, unit));
        let candidates = columns.partition.agree(candidates)?;
        let entries = columns.partition.count(pattern.entry_count() as u64)? as usize;
        let most_entries = (MOST_GROWTH * entries).max(options.coarsest_rows.pow(2));

        let mut coarsenings: Vec<Coarsening<T, E::Memory>> = Vec::new();
        let (levels, sizes) =
            descend(exec, share, options, is_hermitian, |_, matrix, smoother| {
                let candidates = coarsenings.last().map_or(&candidates, |last| &last.candidates);
                let fine = Fine { matrix, smoother, candidates };
                let found = Coarsening::new(
                    exec,
                    &fine,
                    options.strength_threshold,
                    coarsenings.last(),
                    most_entries,
                )?;
                Ok(found.map(|(coarsening, matrices)| {
                    coarsenings.push(coarsening);
                    matrices
                }))
            })?;
        let options = options.clone();
        let levels = RefCell::new(levels);
        Ok(Self { options, pattern, columns, candidates, coarsenings, sizes, levels, version })
    }

    /// Updates the hierarchy for a matrix that has new values and the same pattern. The aggregates
    /// and the patterns of all levels are reused, and only the values are recomputed.
    ///
    /// An update works well as long as the same couplings remain strong. If the solver starts to
    /// need more iterations, set up a new hierarchy.
    ///
    /// # Errors
    ///
    /// Returns [`Error::PatternMismatch`] if the pattern has changed, and otherwise the same errors
    /// as [`new`](Self::new). After an error, the hierarchy is unchanged.
    pub fn update(
        &mut self,
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
    ) -> Result<(), Error> {
        const OPERAND: &str = "the matrix of a multigrid update";
        let Finest { entries: Entries { share, version }, is_hermitian } =
            Finest::new(exec, matrix)?;
        self.columns.partition.agree(if self.columns == share.columns {
            self.pattern.check_same(exec, OPERAND, share.matrix.pattern())
        } else {
            Err(Error::PatternMismatch { operand: OPERAND })
        })?;
        let Self { options, candidates, coarsenings, levels, .. } = self;
        let old = levels.get_mut();
        (*old, _) = descend(exec, share, options, is_hermitian, |depth, matrix, smoother| {
            let Level::Smoothed(level) = &old[depth] else { return Ok(None) };
            let Some(transfer) = &level.transfer else { return Ok(None) };
            let candidates =
                coarsenings[..depth].last().map_or(&*candidates, |last| &last.candidates);
            let fine = Fine { matrix, smoother, candidates };
            coarsenings[depth].matrices(exec, &fine, &transfer.restriction.share).map(Some)
        })?;
        self.version = version;
        Ok(())
    }

    /// The size of each level, from the finest to the coarsest.
    pub fn levels(&self) -> &[LevelSize] {
        &self.sizes
    }

    /// The operator complexity: the total number of entries on all levels, divided by the number on
    /// the finest level.
    pub fn operator_complexity(&self) -> f64 {
        let all: usize = self.sizes.iter().map(|size| size.entries).sum();
        all.max(1) as f64 / self.sizes[0].entries.max(1) as f64
    }

    /// How the coarsest level is solved. [`CoarsestSolve::Smoothed`] means that coarsening stalled.
    pub fn coarsest_solve(&self) -> CoarsestSolve {
        match self.levels.borrow().last() {
            Some(Level::Direct(_)) => CoarsestSolve::Direct,
            _ => CoarsestSolve::Smoothed,
        }
    }
}

/// The user's matrix, once it has been checked.
struct Finest<T, M> {
    entries: Entries<T, M>,
    is_hermitian: bool,
}

impl<T: Field, M: MemorySpace> Finest<T, M> {
    fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        matrix: &(impl SparseOperator<T, E> + ?Sized),
    ) -> Result<Self, Error> {
        let entries = matrix.entries(exec, Internal)?;
        Jacobi::new(exec, matrix)?;
        let is_hermitian = match matrix.check_hermitian(exec) {
            Ok(()) => true,
            Err(Error::NotSymmetric { .. } | Error::NotHermitian { .. }) => false,
            Err(error) => return Err(error),
        };
        Ok(Self { entries, is_hermitian })
    }
}

type Hierarchy<T, E> = (Vec<Level<T, E>>, Vec<LevelSize>);
type Step<T, M> = Result<Option<Matrices<T, M>>, Error>;

/// Builds the hierarchy, with `share` as its finest matrix. `coarsen` is called with the depth, the
/// matrix and the smoother of each level that is too large to invert.
fn descend<E: ExecutionSpace, T: Field>(
    exec: &E,
    share: Share<T, E::Memory>,
    options: &MultigridOptions,
    is_hermitian: bool,
    mut coarsen: impl FnMut(usize, &Share<T, E::Memory>, &Smoother<T, E::Memory>) -> Step<T, E::Memory>,
) -> Result<Hierarchy<T, E>, Error> {
    let mut levels = Vec::new();
    let mut sizes = Vec::new();
    let mut next = Some(share);
    while let Some(share) = next.take() {
        let rows = share.columns.partition.total_rows();
        let entries = share.columns.partition.count(share.matrix.entry_count() as u64)? as usize;
        sizes.push(LevelSize { rows, entries });
        if rows <= options.coarsest_rows {
            levels.push(Level::Direct(Box::new(Applied::new(
                exec,
                direct::inverse(exec, &share, sizes[0].rows)?,
            )?)));
            break;
        }
        let mut matrix = Applied::new(exec, share)?;
        let smoother = Smoother::new(exec, &mut matrix, options.degree, is_hermitian)?;
        let matrices = coarsen(levels.len(), &matrix.share, &smoother)?;
        let level = Smoothed::new(exec, matrix, smoother, matrices.as_ref())?;
        levels.push(Level::Smoothed(Box::new(level)));
        next = matrices.map(|matrices| matrices.coarse);
    }
    cycle::prepare(exec, &mut levels, &sizes)?;
    Ok((levels, sizes))
}

impl<T: Field, E: ExecutionSpace> Preconditioner<T, E> for Multigrid<T, E> {
    fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// Applies one multigrid cycle.
    ///
    /// # Errors
    ///
    /// In addition to the errors of [`Preconditioner::apply`], returns [`Error::StaleHierarchy`] if
    /// the matrix has changed since the setup or the last update. To keep a hierarchy across such
    /// changes, set it up from a [copy](crate::AssembledMatrix::to_csr) of the matrix.
    fn apply(
        &self,
        exec: &E,
        r: &ConstView<T, 1, E::Memory>,
        z: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        check_length("multigrid", r, self.pattern.rows())?;
        check_length("multigrid", z, self.pattern.rows())?;
        check_distinct("multigrid", r, z)?;
        if !self.version.is_current() {
            return Err(Error::StaleHierarchy);
        }
        cycle::cycle(exec, &mut self.levels.borrow_mut(), r, z)
    }
}

impl<T, E: ExecutionSpace> fmt::Debug for Multigrid<T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Multigrid").field("levels", &self.sizes).finish_non_exhaustive()
    }
}
