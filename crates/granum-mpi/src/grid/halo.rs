//! Halo exchange: fills the ghost points around a rank's subdomain.

use std::array::from_fn;
use std::fmt;
use std::ops::Range;

use granum::prelude::*;

use crate::{Decomposition, Error, Exchange};

type Indices<const R: usize> = [Range<isize>; R];

/// The shape of a stencil, which determines the ghost points that must be exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stencil {
    /// The kernel reads neighbours along the axes only, so only the ghost points at the faces are
    /// exchanged.
    Star,
    /// The kernel also reads diagonal neighbours, so the ghost points at the edges and corners are
    /// exchanged too.
    Box,
}

/// Fills the ghost points of `OffsetView`s with values from the ranks that own those points.
///
/// Each View uses the global indices of the grid. It covers the rank's [owned
/// points](Decomposition::owned) and `width` layers of ghost points on each side. Ghost points
/// beyond a non-periodic boundary are left unchanged, so they can hold boundary values.
///
/// ```no_run
/// use granum::prelude::*;
/// use granum_mpi::{Communicator, Decomposition, Halo, Stencil};
///
/// let world = Communicator::world()?;
/// let exec = Threads::new()?;
/// let grid = Decomposition::new(&world, [100])?.periodic([true]);
/// let mut halo = Halo::<f64, 1, _>::new(&exec, &grid, 1, Stencil::Star)?;
/// let mut u = halo.new_view("u")?;
/// exec.parallel_for("start", MdRange::new(grid.owned()), kernel!(|[i]| u[[i]] = 1.0))?;
/// halo.exchange(&mut u)?;
/// assert!(u.view().to_vec()?.iter().all(|value| *value == 1.0));
/// # Ok::<(), granum_mpi::Error>(())
/// ```
pub struct Halo<T, const R: usize, E: ExecutionSpace> {
    exec: E,
    exchange: Exchange<T, R, E>,
    owned: Indices<R>,
    width: isize,
    sends: Vec<(usize, Indices<R>)>,
    receives: Vec<(usize, Indices<R>)>,
}

impl<T: Element, const R: usize, E: ExecutionSpace> Halo<T, R, E> {
    /// Plans the exchange of `width` layers of ghost points.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] on all ranks if the subdomain of any rank is thinner than
    /// `width`.
    pub fn new(
        exec: &E,
        grid: &Decomposition<R>,
        width: usize,
        stencil: Stencil,
    ) -> Result<Self, Error> {
        let thinnest = (0..R).map(|d| grid.extents[d] / grid.parts[d]).min().unwrap_or(width);
        if width > thinnest {
            let problem =
                format!("a halo of width {width} needs boxes as thick, but one is {thinnest}");
            return Err(Error::invalid(problem));
        }
        let owned = grid.owned();
        let width = width as isize;
        let mut sends = Vec::new();
        let mut receives = Vec::new();
        // All ranks list the directions in the same order, so sends match the right receives even
        // if two ranks are neighbours on several sides.
        for number in 0..3isize.pow(R as u32) {
            let direction: [isize; R] = from_fn(|d| number / 3isize.pow(d as u32) % 3 - 1);
            let axes = direction.iter().filter(|step| **step != 0).count();
            if width == 0 || axes == 0 || axes > 1 && stencil == Stencil::Star {
                continue;
            }
            let mut leaving = owned.clone();
            let mut arriving = owned.clone();
            for (d, &Range { start, end }) in owned.iter().enumerate() {
                match direction[d] {
                    1 => (leaving[d], arriving[d]) = (end - width..end, start - width..start),
                    -1 => (leaving[d], arriving[d]) = (start..start + width, end..end + width),
                    _ => {}
                }
            }
            sends.extend(grid.neighbour(direction).map(|rank| (rank, leaving)));
            receives
                .extend(grid.neighbour(direction.map(|step| -step)).map(|rank| (rank, arriving)));
        }
        let exchange = Exchange::new(exec, &grid.communicator);
        Ok(Self { exec: exec.clone(), exchange, owned, width, sends, receives })
    }

    /// Allocates a View of zeros that covers this rank's owned points and their ghost points.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Granum`] if the allocation fails.
    pub fn new_view(&self, label: &str) -> Result<OffsetView<T, R, E::Memory>, Error> {
        let ranges = self.with_ghosts();
        let builder = View::builder(label, ranges.each_ref().map(|range| range.len()));
        let view = builder.layout(Layout::Right).on(&self.exec).zeroed()?;
        Ok(OffsetView::over(view, ranges.map(|range| range.start))?)
    }

    /// Returns the owned points that are more than `width` points away from every ghost point, so
    /// that a stencil can be applied to them before the exchange has finished. The ranges may be
    /// empty.
    pub fn interior(&self) -> [Range<isize>; R] {
        self.owned.each_ref().map(|range| {
            let start = range.start + self.width;
            start..start.max(range.end - self.width)
        })
    }

    /// Returns the owned points outside the [`interior`](Self::interior), as multidimensional
    /// ranges that do not overlap.
    pub fn rim(&self) -> Vec<[Range<isize>; R]> {
        let mut rest = self.owned.clone();
        let mut boxes = Vec::new();
        for (d, inner) in self.interior().into_iter().enumerate() {
            for side in [rest[d].start..inner.start, inner.end..rest[d].end] {
                rest[d] = side;
                boxes.extend(rest.iter().all(|range| !range.is_empty()).then(|| rest.clone()));
            }
            rest[d] = inner;
        }
        boxes
    }

    /// Fills the ghost points of `view`. This is a collective operation.
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`] if `view` does not have the index ranges of a View from
    ///   [`new_view`](Self::new_view).
    /// - The errors of [`Exchange::run`].
    pub fn exchange(&mut self, view: &mut OffsetView<T, R, E::Memory>) -> Result<(), Error> {
        self.exchange_during(view, |_| Ok(()))
    }

    /// Fills the ghost points of `view`, and overlaps the communication with computation. This is a
    /// collective operation.
    ///
    /// While the messages are in flight, the closure `interior` is called with the owned points of
    /// `view`. Launch the kernel over the [`interior`](Self::interior) points there, and the
    /// kernels over the [`rim`](Self::rim) after this method returns.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`exchange`](Self::exchange). An error from the closure is
    /// returned as [`Error::Granum`].
    pub fn exchange_during<O>(
        &mut self,
        view: &mut OffsetView<T, R, E::Memory>,
        interior: impl FnOnce(&ConstOffsetView<T, R, E::Memory>) -> Result<O>,
    ) -> Result<O, Error> {
        if view.ranges() != self.with_ghosts() {
            let label = view.label();
            let found = view.ranges();
            let needed = self.with_ghosts();
            let problem =
                format!("{label:?} has the indices {found:?}, but the halo needs {needed:?}");
            return Err(Error::invalid(problem));
        }
        let part = |(rank, indices): &(usize, Indices<R>)| {
            Ok((*rank, view.subview(indices.clone())?.view().clone()))
        };
        let sends =
            self.sends.iter().map(|send| part(send).map(|(rank, view)| (rank, view.into())));
        let sends: Vec<_> = sends.collect::<Result<_>>()?;
        let mut receives: Vec<_> = self.receives.iter().map(part).collect::<Result<_>>()?;
        let owned = view.subview(self.owned.clone())?;
        Ok(self.exchange.run(&sends, &mut receives, || interior(&owned))??)
    }

    fn with_ghosts(&self) -> Indices<R> {
        self.owned.each_ref().map(|range| range.start - self.width..range.end + self.width)
    }
}

impl<T, const R: usize, E: ExecutionSpace> fmt::Debug for Halo<T, R, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Halo")
            .field("owned", &self.owned)
            .field("width", &self.width)
            .finish_non_exhaustive()
    }
}
