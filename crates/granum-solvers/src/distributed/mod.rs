//! A sparse matrix whose rows are shared out among MPI ranks.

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

/// A square sparse matrix of which each rank has a range of rows, possibly empty.
///
/// It is an [`Operator`] on vectors that are cut as its rows are, and all of its operations are
/// collective. A product multiplies by the rank's own part of the vector while the elements that it
/// needs of other ranks travel. Nothing that a rank holds grows with the rows of others.
pub struct DistributedMatrix<T, E: ExecutionSpace> {
    communicator: Communicator,
    partition: Partition,
    entries: usize,
    /// The entries whose columns are this rank's rows.
    local: CsrMatrix<T, E::Memory>,
    remote: Remote<T, E::Memory>,
    work: RefCell<Work<T, E>>,
}

struct Work<T, E: ExecutionSpace> {
    ghosts: Ghosts<T, E>,
    /// The product of the remote entries.
    extra: View<T, 1, E::Memory>,
    local_dot: View<T, 0, E::Memory>,
}

impl<T: Field, E: ExecutionSpace> DistributedMatrix<T, E> {
    /// Joins the `rows` of each rank, in the order of the ranks. They have the columns of the whole.
    ///
    /// # Errors
    ///
    /// [`Error::NotSquare`] on all ranks, unless each has as many columns as all have rows.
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

    /// Shares out a matrix that rank 0 has, as [`Partition::even`] does. Other ranks pass `None`.
    ///
    /// # Errors
    ///
    /// Those of [`CsrMatrix::new`] and of [`new`](Self::new). All ranks fail if one does.
    pub fn scatter(
        exec: &E,
        communicator: &Communicator,
        matrix: Option<&HostCsr<T>>,
    ) -> Result<Self, Error> {
        let rows = ranks::scatter_rows(exec, communicator, matrix)?;
        Self::new(exec, communicator, rows)
    }

    /// The rows that this rank has.
    pub fn partition(&self) -> Partition {
        self.partition.clone()
    }

    /// The number of stored entries on all ranks.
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
