//! The local numbering of a share's columns, and the extension of vectors with their ghost entries.

use std::ops::Range;
use std::sync::Arc;

use granum::prelude::*;

#[cfg(feature = "mpi")]
use crate::distributed::Ghosts;
use crate::{Error, Partition};

/// A local-to-global mapping of indices. The local indices cover the indices that this process owns
/// and some ghost indices, all in increasing global order.
#[derive(Clone)]
pub(crate) struct Columns {
    pub(crate) partition: Partition,
    /// The ghost indices, which other processes own. They are global indices in increasing order.
    pub(super) ghosts: Arc<[u32]>,
}

impl Columns {
    pub(crate) fn whole(count: usize) -> Self {
        Self::new(Partition::whole(count), Vec::new())
    }

    /// Creates the numbering whose ghosts are the global `indices`. The indices may be in any order
    /// and may contain duplicates. Those that this process owns are ignored.
    pub(crate) fn new(partition: Partition, mut indices: Vec<u32>) -> Self {
        indices.retain(|index| !partition.own.contains(&(*index as usize)));
        indices.sort_unstable();
        indices.dedup();
        Self { partition, ghosts: indices.into() }
    }

    /// Converts global `indices` to local indices in place, and returns the numbering that they
    /// then refer to. `u32::MAX` is left unchanged.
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

    /// Returns the numbering in which each index is replaced by a block of `size` consecutive
    /// indices.
    pub(crate) fn expanded(&self, size: usize) -> Self {
        let block = |ghost: &u32| *ghost * size as u32..(*ghost + 1) * size as u32;
        let ghosts = self.ghosts.iter().flat_map(block).collect();
        Self { partition: self.partition.rescaled(|index| index * size), ghosts }
    }

    pub(crate) fn len(&self) -> usize {
        self.partition.own.len() + self.ghosts.len()
    }

    /// Returns the range of local indices that this process owns.
    pub(crate) fn own(&self) -> Range<usize> {
        let own = &self.partition.own;
        let below = self.ghosts.partition_point(|ghost| (*ghost as usize) < own.start);
        below..below + own.len()
    }

    /// Returns the owned entries `own` of a vector, surrounded by its ghost entries. To extend many
    /// vectors, keep an [`Extension`] instead.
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

/// A reusable buffer and communication plan that extend vectors with the ghost entries of some
/// [`Columns`].
pub(crate) struct Extension<X, E: ExecutionSpace> {
    #[cfg(feature = "mpi")]
    ghosts: Option<Ghosts<X, E>>,
    #[cfg(feature = "mpi")]
    own: Range<usize>,
    /// The extended vector, or an empty View if there are no ghosts.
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

    /// Fetches the ghost entries, and returns the vector in the local numbering. The result is
    /// valid until the next call.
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
