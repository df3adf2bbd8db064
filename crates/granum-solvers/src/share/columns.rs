//! The numbering of a share's columns, and the vectors that go with it.

use std::ops::Range;
use std::sync::Arc;

use granum::prelude::*;

#[cfg(feature = "mpi")]
use crate::distributed::Ghosts;
use crate::{Error, Partition};

/// This process's part of an index space, with some indices of other processes around it.
#[derive(Clone)]
pub(crate) struct Columns {
    pub(crate) partition: Partition,
    /// The global indices that belong to other processes, in increasing order.
    pub(super) ghosts: Arc<[u32]>,
}

impl Columns {
    pub(crate) fn whole(count: usize) -> Self {
        Self::new(Partition::whole(count), Vec::new())
    }

    /// `indices` may be in any order, and may repeat or be this process's own.
    pub(crate) fn new(partition: Partition, mut indices: Vec<u32>) -> Self {
        indices.retain(|index| !partition.own.contains(&(*index as usize)));
        indices.sort_unstable();
        indices.dedup();
        Self { partition, ghosts: indices.into() }
    }

    /// Renumbers global `indices` in place, as the result numbers them. `u32::MAX` stays as it is.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "they are all own"))]
    pub(crate) fn localize<E: ExecutionSpace>(
        exec: &E,
        partition: &Partition,
        indices: &mut View<u32, 1, E::Memory>,
    ) -> Result<Self> {
        #[cfg(feature = "mpi")]
        if partition.is_shared() {
            return super::remote::localize(exec, partition, indices);
        }
        Ok(Self::new(partition.clone(), Vec::new()))
    }

    /// The same with `size` consecutive indices in place of each.
    pub(crate) fn expanded(&self, size: usize) -> Self {
        let block = |ghost: &u32| *ghost * size as u32..(*ghost + 1) * size as u32;
        let ghosts = self.ghosts.iter().flat_map(block).collect();
        Self { partition: self.partition.rescaled(|index| index * size), ghosts }
    }

    pub(crate) fn len(&self) -> usize {
        self.partition.own.len() + self.ghosts.len()
    }

    /// Where this process's own indices are.
    pub(crate) fn own(&self) -> Range<usize> {
        let own = &self.partition.own;
        let below = self.ghosts.partition_point(|ghost| (*ghost as usize) < own.start);
        below..below + own.len()
    }

    /// `own`, with the values of the ghosts around it. For many vectors, keep an [`Extension`].
    pub(crate) fn extend<E: ExecutionSpace, X: Element + Plain>(
        &self,
        exec: &E,
        own: &ConstView<X, 1, E::Memory>,
    ) -> Result<ConstView<X, 1, E::Memory>, Error> {
        Ok(Extension::new(exec, self)?.extend(exec, own)?.clone())
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.partition.own == other.partition.own && self.ghosts == other.ghosts
    }
}

/// Extends vectors to some [`Columns`].
pub(crate) struct Extension<X, E: ExecutionSpace> {
    #[cfg(feature = "mpi")]
    ghosts: Option<Ghosts<X, E>>,
    #[cfg(feature = "mpi")]
    own: Range<usize>,
    /// It is empty if there are no ghosts.
    extended: View<X, 1, E::Memory>,
}

impl<X: Element + Plain, E: ExecutionSpace> Extension<X, E> {
    pub(crate) fn new(exec: &E, columns: &Columns) -> Result<Self, Error> {
        let length = if columns.ghosts.is_empty() { 0 } else { columns.len() };
        Ok(Self {
            #[cfg(feature = "mpi")]
            ghosts: super::remote::ghosts(exec, columns)?,
            #[cfg(feature = "mpi")]
            own: columns.own(),
            extended: exec.new_view("extended vector", length)?,
        })
    }

    /// The result holds until the next call.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "there are no ghosts"))]
    pub(crate) fn extend<'a>(
        &'a mut self,
        exec: &E,
        own: &'a ConstView<X, 1, E::Memory>,
    ) -> Result<&'a ConstView<X, 1, E::Memory>, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ghosts) = &mut self.ghosts {
            ghosts.update(exec, own, || Ok(()))?;
            let ghosts = ghosts.values();
            let extended = &mut self.extended;
            let Range { start, end } = self.own;
            let all = 0..extended.len();
            let join = kernel!(|i| {
                extended[i] = if i < start {
                    ghosts[i]
                } else if i < end {
                    own[i - start]
                } else {
                    ghosts[i - (end - start)]
                };
            });
            exec.parallel_for("extend", all, join)?;
        }
        Ok(if self.extended.is_empty() { own } else { &self.extended })
    }
}
