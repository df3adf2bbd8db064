//! A sparse matrix whose rows are distributed among MPI ranks.
//!
//! As in PETSc's `MPIAIJ` format, each rank splits its owned rows into a diagonal block (`local`)
//! and an off-diagonal block (`remote`). Only the off-diagonal block needs ghost entries of a
//! vector.

mod entries;
mod ghosts;
mod hermitian;
mod ranks;
mod split;

use std::cell::RefCell;
use std::fmt;

use granum::prelude::*;
use granum_mpi::Communicator;

pub(crate) use self::ghosts::{Ghosts, requests};
use self::split::{Remote, split};
use crate::vector::{check_distinct, check_length};
use crate::{CsrMatrix, Error, Field, HostCsr, Operator, Partition};

/// A square sparse matrix of which each rank owns a contiguous range of rows. The range may be
/// empty.
///
/// The matrix is an [`Operator`] on vectors that are partitioned in the same way as its rows. Its
/// constructors, products and checks are collective. A product multiplies the diagonal block by the
/// rank's own part of the vector while the ghost entries are in flight. The memory that a rank
/// needs does not grow with the number of rows on other ranks.
///
/// ```no_run
/// use granum::prelude::*;
/// use granum_mpi::Communicator;
/// use granum_solvers::{DistributedMatrix, Jacobi, Options, Partition, Solver, poisson_rows};
///
/// let world = Communicator::world()?;
/// let exec = Threads::new()?;
/// let own = Partition::even(&world, 10 * 10 * 10).own_rows();
/// let b = exec.view_from_slice("b", &vec![1.0; own.len()])?;
/// let mut x = exec.new_view("x", own.len())?;
/// let matrix = DistributedMatrix::new(&exec, &world, poisson_rows(&exec, 10, own)?)?;
/// let mut cg = Solver::cg(&exec, &matrix, Jacobi::new(&exec, &matrix)?)?;
/// assert!(cg.solve(&b, &mut x, &Options::default())?.converged());
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct DistributedMatrix<T, E: ExecutionSpace> {
    communicator: Communicator,
    partition: Partition,
    entries: usize,
    /// The diagonal block: the entries whose columns this rank also owns.
    local: CsrMatrix<T, E::Memory>,
    remote: Remote<T, E::Memory>,
    work: RefCell<Work<T, E>>,
}

struct Work<T, E: ExecutionSpace> {
    ghosts: Ghosts<T, E>,
    /// The product of the off-diagonal block with the ghost entries.
    extra: View<T, 1, E::Memory>,
    local_dot: View<T, 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> DistributedMatrix<T, E> {
    /// Creates a matrix from the `rows` that each rank passes, concatenated in rank order. Each
    /// rank's rows use global column indices.
    ///
    /// # Errors
    ///
    /// - [`Error::NotSquare`] on all ranks, unless the number of columns on every rank equals the
    ///   total number of rows.
    /// - [`Error::Mpi`] if communication fails, or if another rank fails to split its rows.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn new(
        exec: &E,
        communicator: &Communicator,
        rows: CsrMatrix<T, E::Memory>,
    ) -> Result<Self, Error> {
        let shapes = communicator.all_gather([rows.rows(), rows.columns(), rows.entry_count()])?;
        let counts: Vec<_> = shapes.iter().map(|shape| shape[0]).collect();
        let partition = Partition::from_counts(communicator, &counts);
        let total = partition.total_rows();
        if let Some(&[_, columns, _]) = shapes.iter().find(|shape| shape[1] != total) {
            return Err(Error::NotSquare { rows: total, columns });
        }
        let (local, remote) = communicator.agree(split(exec, rows, partition.own_rows()))?;
        let work = Work {
            ghosts: Ghosts::new(exec, communicator, &counts, &remote.columns)?,
            extra: exec.new_view("remote product", remote.rows.len())?,
            local_dot: exec.new_view("local dot", [])?,
        };
        Ok(Self {
            communicator: communicator.clone(),
            partition,
            entries: shapes.iter().map(|shape| shape[2]).sum(),
            local,
            remote,
            work: RefCell::new(work),
        })
    }

    /// Distributes a matrix that rank 0 holds, with the rows divided as by [`Partition::even`]. The
    /// other ranks pass `None`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidParameter`] if rank 0 passes `None`, and otherwise the errors of
    /// [`CsrMatrix::new`] and [`new`](Self::new). If one rank rejects the matrix, the other ranks
    /// return [`Error::Mpi`] with its message.
    pub fn scatter(
        exec: &E,
        communicator: &Communicator,
        matrix: Option<&HostCsr<T>>,
    ) -> Result<Self, Error> {
        let rows = ranks::scatter_rows(exec, communicator, matrix)?;
        Self::new(exec, communicator, rows)
    }

    /// Returns the row partition, which gives the rows that this rank owns.
    pub fn partition(&self) -> Partition {
        self.partition.clone()
    }

    /// The total number of stored entries on all ranks.
    pub fn entry_count(&self) -> usize {
        self.entries
    }

    fn product(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
        dot: Option<&mut View<T, 0, E::Memory>>,
    ) -> Result<(), Error> {
        check_length("SpMV", x, self.local.rows())?;
        check_length("SpMV", y, self.local.rows())?;
        check_distinct("SpMV", x, y)?;
        let Work { ghosts, extra, local_dot } = &mut *self.work.borrow_mut();
        let rows = &self.remote.rows;
        let mut local = |dot| match dot {
            Some(dot) => self.local.spmv_dot(exec, x, y, dot),
            None => self.local.spmv(exec, x, y),
        };
        if rows.is_empty() {
            return ghosts.update(exec, x, || local(dot));
        }
        ghosts.update(exec, x, || local(dot.is_some().then_some(local_dot)))?;
        if dot.is_none() && self.remote.matrix.has_short_rows(exec) {
            return Ok(self.remote.matrix.add_product_at(exec, ghosts.values(), rows, y)?);
        }
        self.remote.matrix.spmv(exec, ghosts.values(), extra)?;

        let y = y.shared();
        let all = 0..rows.len();
        let Some(dot) = dot else {
            return Ok(exec.parallel_for(
                "add remote",
                all,
                kernel!(|k| y[rows[k]] += extra[k]),
            )?);
        };
        let add = kernel!(|k| {
            y[rows[k]] += extra[k];
            x[rows[k]].conjugate() * extra[k] + if k == 0 { local_dot[[]] } else { T::zero() }
        });
        Ok(exec.parallel_reduce_into("add remote and dot", all, Sum, dot, add)?)
    }
}

impl<T: Field, E: ExecutionSpace> Operator<T, E> for DistributedMatrix<T, E> {
    fn rows(&self) -> usize {
        self.local.rows()
    }

    fn apply(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
    ) -> Result<(), Error> {
        self.product(exec, x, y, None)
    }

    fn apply_dot(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &mut View<T, 1, E::Memory>,
        dot: &mut View<T, 0, E::Memory>,
    ) -> Result<(), Error> {
        self.product(exec, x, y, Some(dot))
    }

    fn partition(&self) -> Partition {
        self.partition()
    }

    fn diagonal(&self, exec: &E) -> Result<View<T, 1, E::Memory>, Error> {
        self.local.diagonal(exec)
    }

    fn check_hermitian(&self, exec: &E) -> Result<(), Error> {
        hermitian::check(exec, self)
    }

    fn is_recordable(&self) -> bool {
        !self.partition.is_shared()
    }
}

impl<T, E: ExecutionSpace> fmt::Debug for DistributedMatrix<T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("DistributedMatrix")
            .field("partition", &self.partition)
            .field("entries", &self.entries)
            .finish_non_exhaustive()
    }
}
