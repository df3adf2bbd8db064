//! A rank's local part of a distributed matrix, in the form that multigrid uses.
//!
//! A *share* ([`Share`]) is that local part: a CSR matrix of the rank's owned rows, together with
//! the mapping from its local column indices to global indices. A *ghost* column is a column that
//! the rows use but another rank owns. With a single process, the share is the whole matrix and has
//! no ghosts.
//!
//! A share numbers its columns in their global order: first the ghosts that lower ranks own, then
//! this rank's own columns, and then the ghosts that higher ranks own. A kernel reads a vector that
//! has been extended with ghost entries in the same order. The same kernels therefore work for one
//! process and for many, and they add the terms of a row in the same order. Every operation in this
//! module that communicates is collective.

mod columns;
#[cfg(feature = "mpi")]
mod remote;

use granum::prelude::*;

pub(crate) use self::columns::{Columns, Extension};
use crate::csr::transpose::transposed_values;
use crate::product::{Counted, Factors, Plan};
use crate::{CsrMatrix, Error, Field, Partition, SparsityPattern};

/// A rank's local part of a distributed matrix: its owned rows, with the columns numbered by
/// `columns`.
pub(crate) struct Share<T, M> {
    pub(crate) matrix: CsrMatrix<T, M>,
    pub(crate) columns: Columns,
}

/// The result of the symbolic phase of a distributed product.
pub(crate) struct Symbolic<M> {
    plan: Plan<M>,
    pattern: SparsityPattern<M>,
}

impl<T: Field, M: MemorySpace> Share<T, M> {
    pub(crate) fn whole(matrix: CsrMatrix<T, M>) -> Self {
        Self { columns: Columns::whole(matrix.columns()), matrix }
    }

    /// Returns the rows that `wanted` lists: this rank's owned rows, and copies of the ghost rows
    /// from their owners.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "one process has them"))]
    pub(crate) fn rows_for(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        wanted: &Columns,
    ) -> Result<Self, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &wanted.partition.ranks {
            return remote::fetch_rows(exec, ranks, self, wanted);
        }
        Ok(self.clone())
    }

    /// Returns this rank's part of the conjugate transpose. `rows` is the row partition of this
    /// matrix. `known` is an earlier result for the same pattern, whose structure is then reused.
    pub(crate) fn adjoint(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        rows: &Partition,
        known: Option<&Self>,
    ) -> Result<Self, Error> {
        let columns = match known {
            Some(known) => known.columns.clone(),
            #[cfg(feature = "mpi")]
            None => remote::rows_in_own_columns(exec, self, rows)?,
            #[cfg(not(feature = "mpi"))]
            None => Columns::whole(rows.total_rows()),
        };
        let source = self.rows_for(exec, &columns)?;
        let own = source.columns.own();
        let pattern = match known {
            Some(known) => known.matrix.pattern().clone(),
            None => {
                let indices = source.matrix.pattern().indices().transpose(exec, own.clone())?;
                SparsityPattern::from_valid_views(
                    exec,
                    columns.len(),
                    indices.starts,
                    indices.columns,
                )?
            }
        };
        let matrix = transposed_values(exec, &source.matrix, &pattern, own.start, true)?;
        Ok(Self { matrix, columns })
    }
}

/// The two or three factors of a distributed product. Each later factor includes the ghost rows
/// that match the ghost columns of the factor before it.
pub(crate) struct Operands<T, M: MemorySpace> {
    factors: Factors<T, M>,
    columns: Columns,
}

impl<T: Field, M: MemorySpace> Operands<T, M> {
    pub(crate) fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        shares: &[&Share<T, M>],
    ) -> Result<Self, Error> {
        let mut matrices = vec![shares[0].matrix.clone()];
        let mut columns = shares[0].columns.clone();
        for share in &shares[1..] {
            let fetched = share.rows_for(exec, &columns)?;
            matrices.push(fetched.matrix);
            columns = fetched.columns;
        }
        Ok(Self { factors: Factors::new(&matrices.iter().collect::<Vec<_>>()), columns })
    }

    /// Counts the entries of this process's rows of the product.
    pub(crate) fn plan(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
    ) -> Result<Counted<T, M>, Error> {
        self.columns.partition.agree(Plan::count(exec, &self.factors))
    }

    /// Computes the product. Also returns its symbolic phase, for
    /// [`multiply_again`](Self::multiply_again).
    pub(crate) fn multiply(
        self,
        exec: &impl ExecutionSpace<Memory = M>,
        Counted { plan, stash }: Counted<T, M>,
    ) -> Result<(Share<T, M>, Symbolic<M>), Error> {
        let matrix = plan.matrix(exec, &self.factors, stash)?;
        let symbolic = Symbolic { plan, pattern: matrix.pattern().clone() };
        Ok((Share { matrix, columns: self.columns }, symbolic))
    }

    /// Runs only the numeric phase, for factors that have the same patterns as before.
    pub(crate) fn multiply_again(
        self,
        exec: &impl ExecutionSpace<Memory = M>,
        Symbolic { plan, pattern }: &Symbolic<M>,
    ) -> Result<Share<T, M>, Error> {
        let mut values = exec.new_view("values", pattern.entry_count())?;
        plan.values(exec, &self.factors, pattern, &mut values)?;
        Ok(Share { matrix: CsrMatrix::from_parts(pattern.clone(), values), columns: self.columns })
    }
}

impl<T, M> Clone for Share<T, M> {
    fn clone(&self) -> Self {
        Self { matrix: self.matrix.clone(), columns: self.columns.clone() }
    }
}
