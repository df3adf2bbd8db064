//! Groups items by their bin numbers.

mod by_counting;
mod by_sorting;
mod strays;

use std::fmt;

use space_core::{
    AccessibleFrom, BackendId, Body, ConstView, Error, ExecutionSpace, Integer, Kernel,
    MemorySpace, Real, Result, RunsOn, View, kernel,
};

use crate::{Grid, Permutation, require_short_indices};

const LABEL: &str = "granum::Binning";

/// Groups items by bin, for example to build the cell list of a particle code. It is the
/// counterpart of Kokkos's `BinSort`.
///
/// Create a `Binning` once, and fill it any number of times with [`bin`](Self::bin),
/// [`bin_points`](Self::bin_points) or [`bin_by`](Self::bin_by). The items of bin `b` are then
/// listed in the indices of the [`permutation`](Self::permutation), in the range
/// `offsets()[b]..offsets()[b + 1]`.
///
/// Filling overwrites the previous results and may move them, so request the Views again
/// afterwards. The host does not wait for a fill. The arrays are reallocated only when the number
/// of items exceeds their capacity.
///
/// ```
/// # use {granum_algorithms::{Binning, Grid}, space_core::*};
/// let exec = Threads::new()?;
/// let mut x = exec.view_from_slice("x", &[0.9, 0.1, 0.8, 0.3])?;
/// let grid = Grid::new([0.0], [1.0], [3])?;
/// let mut binning = Binning::new(&exec, grid.bin_count())?.stable();
/// binning.bin_by(&exec, x.len(), kernel!(|i| grid.bin([x[i]])))?;
/// binning.permutation().apply(&exec, &mut x)?;
/// assert_eq!(binning.offsets().to_vec()?, [0, 2, 2, 4]);
/// assert_eq!(x.to_vec()?, [0.1, 0.3, 0.9, 0.8]);
/// # Ok::<(), Error>(())
/// ```
pub struct Binning<E: ExecutionSpace> {
    is_stable: bool,
    counts: Numbers<E>,
    offsets: Numbers<E>,
    /// A record of the first item whose bin number was found to be out of range; see [`strays`].
    stray: View<i64, 1, E::Memory>,
    /// Arrays of equal capacity. The bins, the permutation and the intermediate results are
    /// subviews at the start of these arrays.
    storage: Vec<Numbers<E>>,
    bins: Numbers<E>,
    permutation: Permutation<E>,
}

type Numbers<E> = View<u32, 1, <E as ExecutionSpace>::Memory>;

impl<E: ExecutionSpace> Binning<E> {
    /// Creates `bin_count` empty bins. The order of the items within a bin may change from run to
    /// run, unless you call [`stable`](Self::stable).
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `bin_count` is zero or at least 2³², and [`Error::Allocation`] if memory
    /// runs out.
    pub fn new(exec: &E, bin_count: usize) -> Result<Self> {
        if bin_count == 0 || u32::try_from(bin_count).is_err() {
            let problem = format_args!("it has {bin_count} bins, but must have 1 to 2^32 - 1");
            return Err(Error::shape(LABEL, problem));
        }
        Ok(Self {
            is_stable: false,
            counts: exec.new_view("granum::Binning, counts", bin_count)?,
            offsets: exec.new_view("granum::Binning, offsets", bin_count + 1)?,
            stray: exec.new_view("granum::Binning, stray", strays::LENGTH)?,
            storage: Vec::new(),
            bins: exec.new_view(LABEL, 0)?,
            permutation: Permutation { indices: exec.new_view(LABEL, 0)? },
        })
    }

    /// Makes the binning stable: the items of each bin keep the order of their indices. The
    /// permutation is then the same in every run and on every backend.
    #[must_use]
    pub fn stable(self) -> Self {
        Self { is_stable: true, ..self }
    }

    /// Puts each item `i` into the bin `bins[i]`.
    ///
    /// # Errors
    ///
    /// The same as for [`bin_by`](Self::bin_by), including a bin number that is out of range.
    pub fn bin<I: Integer>(
        &mut self,
        exec: &E,
        bins: &ConstView<I, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<()> {
        self.bin_by(exec, bins.len(), kernel!(|i| bins[i]))
    }

    /// Puts each point into the bin of the grid cell that contains it.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the number of cells differs from the number of bins, and the errors of
    /// [`bin_by`](Self::bin_by). A point outside the grid counts as a bin number that is out of
    /// range.
    pub fn bin_points<T: Real, const D: usize>(
        &mut self,
        exec: &E,
        grid: Grid<T, D>,
        points: &ConstView<[T; D], 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<()> {
        if grid.bin_count() != self.bin_count() {
            let problem = format_args!(
                "it has {} bins, but the grid has {} cells",
                self.bin_count(),
                grid.bin_count()
            );
            return Err(Error::shape(LABEL, problem));
        }
        self.bin_by(exec, points.len(), kernel!(|i| grid.bin(points[i])))
    }

    /// Puts each item `i` in `0..length` into the bin that the kernel `rule` returns for `i`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `length` is 2³² or more, and [`Error::Allocation`] if memory runs out.
    /// After a fault in `rule`, the results are unspecified until the binning is filled again.
    ///
    /// A bin number that is out of range is a kernel fault, [`Error::KernelPanic`], which a device
    /// reports at the next wait. Such items are put into the last bin, so the permutation is still
    /// valid, and applying it loses no data.
    pub fn bin_by<I: Integer>(
        &mut self,
        exec: &E,
        length: usize,
        rule: Kernel<usize, I, impl Body<usize, I> + RunsOn<E>>,
    ) -> Result<()> {
        require_short_indices(LABEL, length)?;
        exec.fill(&mut self.stray, 0)?;
        // The host always sorts, because its threads would contend for the cache lines of atomic
        // counters.
        if const { E::BACKEND.is(BackendId::HOST) } || self.is_stable {
            let spare = self.make_room(exec, length)?;
            self.bin_by_sorting(exec, rule, spare)?;
        } else {
            let [ranks] = self.make_room(exec, length)?;
            self.bin_by_counting(exec, rule, ranks)?;
        }
        strays::report(exec, &self.stray, self.bin_count())
    }

    /// The number of bins.
    pub fn bin_count(&self) -> usize {
        self.counts.len()
    }

    /// The number of items in each bin.
    pub fn counts(&self) -> &ConstView<u32, 1, E::Memory> {
        &self.counts
    }

    /// For each bin, the number of items in all earlier bins. One further element at the end holds
    /// the total number of items.
    pub fn offsets(&self) -> &ConstView<u32, 1, E::Memory> {
        &self.offsets
    }

    /// The bin of each item, indexed by the item's position before the permutation is applied.
    pub fn bins(&self) -> &ConstView<u32, 1, E::Memory> {
        &self.bins
    }

    /// The permutation that groups the items by bin.
    pub fn permutation(&self) -> &Permutation<E> {
        &self.permutation
    }

    /// Resizes the bins and the permutation to `length` items, and returns `N` more arrays of that
    /// length for intermediate results.
    fn make_room<const N: usize>(&mut self, exec: &E, length: usize) -> Result<[Numbers<E>; N]> {
        let mut room = self.storage.first().map_or(0, |array| array.len());
        if length > room {
            // The capacity grows by at least a quarter, so that a slowly rising number of items
            // does not cause an allocation in every call.
            room = length.max(room + room / 4);
            self.storage.clear();
        }
        while self.storage.len() < N + 2 {
            self.storage.push(exec.new_view(LABEL, room)?);
        }
        let start = |array: usize| {
            self.storage[array].subview(..length).expect("the storage has room for the items")
        };
        self.bins = start(0);
        self.permutation.indices = start(1);
        Ok(std::array::from_fn(|spare| start(2 + spare)))
    }
}

impl<E: ExecutionSpace> fmt::Debug for Binning<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Binning")
            .field("bin_count", &self.bin_count())
            .field("items", &self.bins.len())
            .field("is_stable", &self.is_stable)
            .finish_non_exhaustive()
    }
}
