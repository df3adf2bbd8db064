//! The ghost points around a rank's box, and their exchange.

use std::array::from_fn;
use std::fmt;
use std::ops::Range;

use granum::prelude::*;

use crate::{Decomposition, Error, Exchange};

type Indices<const R: usize> = [Range<isize>; R];

/// Which neighbours of a point a kernel reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stencil {
    /// Those along the axes, so only the ghosts at the faces are exchanged.
    Star,
    /// The diagonal ones too, so the edges and corners are as well.
    Box,
}

/// Fills the ghost points of `OffsetView`s from the ranks that own them.
///
/// A View has the grid's own indices: a rank's [box](Decomposition::owned), and `width` more on each
/// side. Ghosts past an end that is not periodic are left as they are, and so hold boundary values.
pub struct Halo<T, const R: usize, E: ExecutionSpace> {
    exec: E,
    exchange: Exchange<T, R, E>,
    owned: Indices<R>,
    width: isize,
    sends: Vec<(usize, Indices<R>)>,
    receives: Vec<(usize, Indices<R>)>,
}

impl<T: Element, const R: usize, E: ExecutionSpace> Halo<T, R, E> {
    /// Plans the exchange of `width` layers of ghosts.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] on all ranks, if some rank's box is thinner than that.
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
        // All ranks take the directions in one order, so messages meet also where two ranks are
        // neighbours on several sides.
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

    /// Zeros at this rank's points and their ghosts.
    pub fn new_view(&self, label: &str) -> Result<OffsetView<T, R, E::Memory>, Error> {
        let ranges = self.with_ghosts();
        let builder = View::builder(label, ranges.each_ref().map(|range| range.len()));
        let view = builder.layout(Layout::Right).on(&self.exec).zeroed()?;
        Ok(OffsetView::over(view, ranges.map(|range| range.start))?)
    }

    /// The points of this rank that have no ghost within the width. There may be none.
    pub fn interior(&self) -> [Range<isize>; R] {
        self.owned.each_ref().map(|range| {
            let start = range.start + self.width;
            start..start.max(range.end - self.width)
        })
    }

    /// Its other points, as boxes that do not overlap.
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

    /// Fills the ghosts of `view`. Collective.
    pub fn exchange(&mut self, view: &mut OffsetView<T, R, E::Memory>) -> Result<(), Error> {
        self.exchange_during(view, |_| Ok(()))
    }

    /// The same, and calls `interior` with the rank's own points as the messages travel. That is
    /// the time for a kernel over the [`interior`](Self::interior); the [`rim`](Self::rim) follows.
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
