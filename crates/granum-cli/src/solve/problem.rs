//! Reads or generates the matrix and the vectors that the arguments name, and puts them in a
//! backend's memory.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use granum::{ExecutionSpace, View};
#[cfg(feature = "mpi")]
use granum_solvers::DistributedMatrix;
use granum_solvers::matrix_market::Reader;
use granum_solvers::{
    CsrMatrix, Error, Field, HostCsr, Operator, Partition, SparseOperator, poisson_rows,
};

use super::{Arguments, capacity, memory};
use crate::job::Job;

/// The most vectors that a near-null space may have. With k vectors, each coupling on a coarse
/// multigrid level is a dense k x k block, so more would make that level too large.
const MOST_VECTORS: usize = 64;

/// A matrix, and its number of entries summed over all ranks.
type Matrix<T, E> = (Box<dyn SparseOperator<T, E>>, usize);

/// The inputs of a solve. Only rank 0 opens the files, so the readers are `None` on other ranks.
pub(super) struct Problem<'a> {
    pub(super) job: &'a Job,
    pub(super) arguments: &'a Arguments,
    pub(super) is_complex: bool,
    matrix: Option<Reader<'a>>,
    rhs: Option<Reader<'a>>,
    near_null_space: Option<Reader<'a>>,
}

impl<'a> Problem<'a> {
    pub(super) fn open(job: &'a Job, arguments: &'a Arguments) -> Result<Self> {
        let open = |path: &Option<PathBuf>| {
            let reader = path.as_ref().filter(|_| job.is_first()).map(Reader::open).transpose();
            job.agree(reader.map_err(Into::into))
        };
        let matrix = open(&arguments.matrix)?;
        let rhs = open(&arguments.rhs)?;
        let near_null_space = open(&arguments.near_null_space)?;
        let is_complex = job.largest(
            matrix.iter().chain(&rhs).chain(&near_null_space).any(Reader::is_complex).into(),
        )? == 1;
        Ok(Self { job, arguments, is_complex, matrix, rhs, near_null_space })
    }

    pub(super) fn matrix<E: ExecutionSpace, T: Field>(&mut self, exec: &E) -> Result<Matrix<T, E>> {
        let Self { job, arguments, .. } = *self;
        if arguments.matrix.is_none() {
            return self.poisson(exec);
        }
        let host =
            job.agree(self.matrix.take().map(|file| self.read::<E, T>(exec, file)).transpose())?;
        #[cfg(feature = "mpi")]
        if let Some(world) = &job.world {
            let matrix = DistributedMatrix::scatter(exec, world, host.as_ref())?;
            let entries = matrix.entry_count();
            return Ok((Box::new(matrix), entries));
        }
        let host = host.expect("a process that is alone reads the file");
        let matrix = CsrMatrix::from_host(exec, &host).with_context(|| arguments.matrix_name())?;
        Ok((Box::new(matrix), host.values.len()))
    }

    fn read<E: ExecutionSpace, T: Field>(&self, exec: &E, file: Reader<'_>) -> Result<HostCsr<T>> {
        let triplets = file.matrix()?;
        let checked = || {
            let rows = triplets.rows();
            let columns = triplets.columns();
            ensure!(rows == columns, Error::NotSquare { rows, columns });
            self.check_memory::<T>(exec, rows, triplets.entries().len())?;
            triplets.to_csr().map_err(counted_from_one)
        };
        checked().with_context(|| self.arguments.matrix_name())
    }

    fn poisson<E: ExecutionSpace, T: Field>(&self, exec: &E) -> Result<Matrix<T, E>> {
        let Self { job, arguments, .. } = self;
        let side = arguments.poisson;
        let rows = arguments.poisson.pow(3);
        let name = || format!("--poisson {side}");
        job.agree(self.check_memory::<T>(exec, rows, 7 * rows).with_context(name))?;
        let own = |rows: Range<usize>| job.agree(poisson_rows(exec, side, rows).with_context(name));
        let entries = 7 * rows - 6 * side * side;
        #[cfg(feature = "mpi")]
        if let Some(world) = &job.world {
            let own = own(Partition::even(world, rows).own_rows())?;
            return Ok((Box::new(DistributedMatrix::new(exec, world, own)?), entries));
        }
        Ok((Box::new(own(0..rows)?), entries))
    }

    /// Rejects a system of this size if it cannot fit in memory when it is divided evenly among the
    /// ranks.
    fn check_memory<T>(
        &self,
        exec: &impl ExecutionSpace,
        rows: usize,
        entries: usize,
    ) -> Result<()> {
        let number = size_of::<T>() as f64;
        let ranks = self.job.ranks() as f64;
        // A CSR matrix has a 4-byte offset for each row, and a 4-byte column for each value.
        let matrix = (4.0 * rows as f64 + (4.0 + number) * entries as f64) / ranks;
        let (vectors, others) = self.arguments.workspace(rows);
        let solver = number * (vectors as f64 * rows as f64 / ranks + others as f64);
        let solver = solver + self.arguments.matrix_copies() * matrix;
        // With several ranks, each briefly holds a second copy of its rows while it splits them by
        // column.
        let bytes = matrix + if ranks > 1.0 { solver.max(matrix) } else { solver };
        let sharers = cfg_select! {
            feature = "mpi" => self.job.world.as_ref().map_or(1, |world| world.local_size()),
            _ => 1,
        };
        let host = capacity::of_host().map(|bytes| bytes / sharers as u64);
        memory::check(exec.device(), bytes as u64, host)
    }

    pub(super) fn right_hand_side<E: ExecutionSpace, T: Field>(
        &mut self,
        exec: &E,
        matrix: &dyn Operator<T, E>,
    ) -> Result<View<T, 1, E::Memory>> {
        let Some(path) = &self.arguments.rhs else {
            let mut ones = exec.new_view("ones", matrix.rows())?;
            let mut b = exec.new_view("b", matrix.rows())?;
            exec.fill(&mut ones, T::one())?;
            matrix.apply(exec, &ones, &mut b)?;
            return Ok(b);
        };
        let partition = matrix.partition();
        let values = self.job.agree(self.rhs.take().map_or(Ok(Vec::new()), |file| {
            let values = file.vector()?;
            let rows = partition.total_rows();
            ensure!(
                values.len() == rows,
                "{}: the right-hand side has {} elements, but the matrix has {rows} rows",
                path.display(),
                values.len(),
            );
            Ok(values)
        }))?;
        scatter(exec, &partition, "b", &values)
    }

    /// Returns this rank's rows of the vectors in the `--near-null-space` file, if there is such a
    /// file.
    pub(super) fn near_null_space<E: ExecutionSpace, T: Field>(
        &mut self,
        exec: &E,
        partition: &Partition,
    ) -> Result<Option<View<T, 2, E::Memory>>> {
        let Some(path) = &self.arguments.near_null_space else { return Ok(None) };
        let read = |file: Reader<'_>| {
            let listed = file.matrix::<T>()?;
            let rows = partition.total_rows();
            ensure!(
                listed.rows() == rows && (1..=MOST_VECTORS).contains(&listed.columns()),
                "{}: the near-null space is {} x {}, but needs the matrix's {rows} rows and from 1 to \
                 {MOST_VECTORS} columns",
                path.display(),
                listed.rows(),
                listed.columns(),
            );
            let mut vectors = vec![vec![T::zero(); rows]; listed.columns()];
            listed.entries().for_each(|(row, column, value)| vectors[column][row] += value);
            Ok(vectors)
        };
        let vectors = self.job.agree(self.near_null_space.take().map_or(Ok(Vec::new()), read))?;
        let count = self.job.largest(vectors.len() as u64)? as usize;
        let own = exec.new_view::<T, 2>("near-null space", [partition.own_rows().len(), count])?;
        for column in 0..count {
            let whole = vectors.get(column).map_or(&[][..], Vec::as_slice);
            exec.deep_copy(
                &mut own.subview((.., column))?,
                &*scatter(exec, partition, "vector", whole)?,
            )?;
        }
        Ok(Some(own))
    }
}

/// Returns this rank's part of a vector. Only rank 0 needs to have the elements in `whole`.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "one process has it all"))]
fn scatter<E: ExecutionSpace, T: Field>(
    exec: &E,
    partition: &Partition,
    label: &str,
    whole: &[T],
) -> Result<View<T, 1, E::Memory>> {
    cfg_select! {
        feature = "mpi" => Ok(partition.scatter(exec, label, whole)?),
        _ => Ok(exec.view_from_slice(label, whole)?),
    }
}

/// Rewords an error to count rows and columns from 1, as the user's file does. The library counts
/// them from 0.
fn counted_from_one(error: Error) -> anyhow::Error {
    match error {
        Error::NonFiniteEntry { row, column, value, .. } => {
            anyhow!("the values listed for entry ({}, {}) sum to {value}", row + 1, column + 1)
        }
        other => other.into(),
    }
}
