//! Work graphs: a fixed set of items, each of which runs after the items that it depends on.

mod dependencies;
mod levels;
mod stage;

use std::fmt;

use space_core::{ConstView, Error, ExecutionSpace, Integer, MemorySpace, Result, View};

use self::dependencies::Dependencies;
use self::levels::{Levels, Span};
pub use self::stage::Stage;

/// The default for the most items of a level that one team takes. A GPU's team has this many
/// threads by default, so each thread gets one item.
const DEFAULT_GRAIN: usize = 256;

/// A directed acyclic graph of the items `0..len`, in which each item runs after the items that it
/// depends on. It is the counterpart of Kokkos's `WorkGraphPolicy`.
///
/// Creating a graph sorts the items into *levels* on the host, in time linear in the number of
/// items and dependencies. An item's level is the length of the longest chain of dependencies that
/// leads to it. The graph can then be [run](Self::run) any number of times, with different code
/// each time.
///
/// ```
/// # use {granum_tasks::*, space_core::*};
/// let exec = Threads::new()?;
/// let graph = WorkGraph::new(&exec, "the two before", 8, |i| i.saturating_sub(2)..i)?;
/// let mut fibonacci = exec.new_view::<u64, 1>("fibonacci", 8)?;
/// let f = fibonacci.shared();
/// graph.run(&exec, "add", work!(|i| f[i] = if i < 2 { 1 } else { f[i - 1] + f[i - 2] }))?;
/// assert_eq!(fibonacci.to_vec()?, [1, 1, 2, 3, 5, 8, 13, 21]);
/// # Ok::<(), Error>(())
/// ```
pub struct WorkGraph<E: ExecutionSpace> {
    label: String,
    /// The items, level by level.
    order: View<usize, 1, E::Memory>,
    /// The start of each level in `order`, followed by the end of the last level.
    starts: View<usize, 1, E::Memory>,
    /// A copy of `starts` on the host.
    host_starts: Vec<usize>,
    /// The levels of each launch.
    spans: Vec<Span>,
    grain: usize,
    strict: bool,
}

impl<E: ExecutionSpace> WorkGraph<E> {
    /// Creates a graph of `len` items, in which item `i` runs after the items that
    /// `dependencies(i)` returns. An item's dependencies may be listed in any order, and may
    /// contain duplicates.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidDependencies`] if a dependency is not below `len`, [`Error::Cycle`] if an
    /// item depends on itself, directly or through other items, and [`Error::Allocation`] if memory
    /// runs out.
    pub fn new<D: IntoIterator<Item = usize>>(
        exec: &E,
        label: &str,
        len: usize,
        dependencies: impl FnMut(usize) -> D,
    ) -> Result<Self> {
        Self::analysed(exec, label, &Dependencies::from_fn(label, len, dependencies)?)
    }

    /// Creates a graph from dependencies in compressed sparse row (CSR) format: item `i` runs after
    /// the items `dependencies[offsets[i]..offsets[i + 1]]`.
    ///
    /// The Views may be in any memory space. The host waits for the work that writes them and
    /// copies them, and the graph keeps no reference to them.
    ///
    /// # Errors
    ///
    /// The errors of [`new`](Self::new), and of copying the Views to the host.
    /// [`Error::InvalidDependencies`] is also returned unless the offsets start at zero, never
    /// decrease, and end at the length of `dependencies`.
    pub fn from_csr(
        exec: &E,
        label: &str,
        offsets: &ConstView<impl Integer, 1, impl MemorySpace>,
        dependencies: &ConstView<impl Integer, 1, impl MemorySpace>,
    ) -> Result<Self> {
        let checked = Dependencies::from_csr(label, &offsets.to_vec()?, &dependencies.to_vec()?)?;
        Self::analysed(exec, label, &checked)
    }

    fn analysed(exec: &E, label: &str, dependencies: &Dependencies) -> Result<Self> {
        let Levels { order, starts } =
            Levels::of(dependencies).map_err(|cycle| Error::cycle(label, cycle))?;
        Ok(Self {
            label: label.to_owned(),
            order: exec.view_from_slice(&format!("{label}, order"), &order)?,
            starts: exec.view_from_slice(&format!("{label}, levels"), &starts)?,
            spans: Span::all(&starts, DEFAULT_GRAIN),
            host_starts: starts,
            grain: DEFAULT_GRAIN,
            strict: false,
        })
    }

    /// Sets the *grain*, which is the most items of one level that a team takes. The default
    /// is 256.
    ///
    /// Consecutive levels that each fit in one team share a launch. On the host a team is one
    /// thread, so lower the grain if the levels have few items and each item takes a long time.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `items` is zero.
    pub fn grain(self, items: usize) -> Result<Self> {
        if items == 0 {
            return Err(Error::shape(&self.label, "its grain must be at least one item"));
        }
        Ok(Self { spans: Span::all(&self.host_starts, items), grain: items, ..self })
    }

    /// Makes the graph's launches [strict](space_core::Policy::strict).
    #[must_use]
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// The label that the graph was created with.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Whether the graph has no items.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The number of levels, which is the number of items in the longest chain of dependencies.
    pub fn levels(&self) -> usize {
        self.host_starts.len() - 1
    }

    /// The number of launches in a run.
    pub fn launches(&self) -> usize {
        self.spans.len()
    }

    /// Runs the closure in a [`work!`](crate::work) once for each item. An item sees all writes of
    /// the items that it depends on, directly or through other items.
    ///
    /// The run is ordered on `exec` like a kernel launch. The host does not wait for it, and it can
    /// be recorded in a graph of launches.
    ///
    /// # Errors
    ///
    /// The errors of [`parallel_for`](ExecutionSpace::parallel_for). After a fault in one item, any
    /// other item may or may not have run, even an item that depends on the failed one.
    pub fn run(
        &self,
        exec: &E,
        label: &str,
        mut work: impl FnMut(Stage<'_, E>) -> Result<()>,
    ) -> Result<()> {
        self.spans.iter().try_for_each(|span| work(Stage::new(exec, label, self, *span, false)))
    }

    /// Like [`run`](Self::run), but with every dependency reversed: an item runs after the items
    /// that depend on it. So one graph can serve for solves with both a triangular matrix and its
    /// transpose.
    ///
    /// # Errors
    ///
    /// The same as for [`run`](Self::run).
    pub fn run_reversed(
        &self,
        exec: &E,
        label: &str,
        mut work: impl FnMut(Stage<'_, E>) -> Result<()>,
    ) -> Result<()> {
        let mut spans = self.spans.iter().rev();
        spans.try_for_each(|span| work(Stage::new(exec, label, self, *span, true)))
    }
}

impl<E: ExecutionSpace> fmt::Debug for WorkGraph<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("WorkGraph")
            .field("label", &self.label)
            .field("len", &self.len())
            .field("levels", &self.levels())
            .finish_non_exhaustive()
    }
}
