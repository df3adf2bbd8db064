//! One process's rows of a matrix, in the form that multigrid computes with.
//!
//! A share numbers the columns that it uses in their global order: the ghosts that belong to lower
//! ranks, this rank's own columns, and the ghosts of higher ranks. A kernel reads a vector that has
//! been extended in the same way. So the same kernels serve one process and many, and they sum in
//! the same order. Every operation here is collective.

mod columns;
#[cfg(feature = "mpi")]
mod remote;

use granum::prelude::*;

pub(crate) use self::columns::{Columns, Extension};
use crate::csr::transpose::transposed_values;
use crate::product::{Factors, Plan, Stash};
use crate::{CsrMatrix, Error, Field, Partition, SparsityPattern};

pub(crate) struct Share<T, M> {
    pub(crate) matrix: CsrMatrix<T, M>,
    pub(crate) columns: Columns,
}

/// The symbolic phase of a product of shares.
pub(crate) struct Symbolic<M> {
    plan: Plan<M>,
    pattern: SparsityPattern<M>,
}

impl<T: Field, M: MemorySpace> Share<T, M> {
    pub(crate) fn whole(matrix: CsrMatrix<T, M>) -> Self {
        Self { columns: Columns::whole(matrix.columns()), matrix }
    }

    /// The rows that `wanted` names, whichever ranks have them.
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

    /// The conjugate transpose. `rows` describes this share's rows, and `known` is an earlier
    /// result for the same pattern.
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

/// Two or three shares to multiply, each with the rows that the one before it needs.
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

    /// Counts this process's entries of the product.
    pub(crate) fn plan(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
    ) -> Result<(Plan<M>, Stash<T, M>), Error> {
        self.columns.partition.agree(Plan::new(exec, &self.factors))
    }

    pub(crate) fn multiply(
        self,
        exec: &impl ExecutionSpace<Memory = M>,
        (plan, stash): (Plan<M>, Stash<T, M>),
    ) -> Result<(Share<T, M>, Symbolic<M>), Error> {
        let matrix = plan.matrix(exec, &self.factors, stash)?;
        let symbolic = Symbolic { plan, pattern: matrix.pattern().clone() };
        Ok((Share { matrix, columns: self.columns }, symbolic))
    }

    /// The numeric phase alone.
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
