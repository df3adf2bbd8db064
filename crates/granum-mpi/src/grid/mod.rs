//! A grid that is cut into one box for each rank.

mod cut;
mod halo;

use std::array::from_fn;
use std::ops::Range;

pub use self::cut::even_share;
pub use self::halo::{Halo, Stencil};
use crate::{Communicator, Error};

/// How the points of a grid, whose indices start at 0, are shared out among ranks.
#[derive(Clone, Debug)]
pub struct Decomposition<const R: usize> {
    communicator: Communicator,
    extents: [usize; R],
    parts: [usize; R],
    periodic: [bool; R],
}

impl<const R: usize> Decomposition<R> {
    /// Cuts a grid so that the fewest points lie along the cuts. All ranks must pass the same extents.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if no cut gives every rank a point.
    pub fn new(communicator: &Communicator, extents: [usize; R]) -> Result<Self, Error> {
        let ranks = communicator.size();
        let parts = cut::best(extents, ranks).ok_or_else(|| {
            Error::invalid(format!("a grid of {extents:?} points cannot be cut into {ranks} boxes"))
        })?;
        Self::with_parts(communicator, extents, parts)
    }

    /// Cuts each dimension into this many parts. The last dimension varies fastest among the ranks.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless that gives each rank one box with a point in it.
    pub fn with_parts(
        communicator: &Communicator,
        extents: [usize; R],
        parts: [usize; R],
    ) -> Result<Self, Error> {
        let ranks = communicator.size();
        let boxes = parts.into_iter().try_fold(1, usize::checked_mul);
        if boxes != Some(ranks)
            || (0..R).any(|d| parts[d] > extents[d] || extents[d] > isize::MAX as usize / 3)
        {
            return Err(Error::invalid(format!(
                "{parts:?} parts of a grid of {extents:?} points do not give each of {ranks} ranks a box"
            )));
        }
        Ok(Self { communicator: communicator.clone(), extents, parts, periodic: [false; R] })
    }

    /// Joins the two ends of these dimensions.
    #[must_use]
    pub fn periodic(self, periodic: [bool; R]) -> Self {
        Self { periodic, ..self }
    }

    /// The number of parts in each dimension.
    pub fn parts(&self) -> [usize; R] {
        self.parts
    }

    /// The indices of this rank's points.
    pub fn owned(&self) -> [Range<isize>; R] {
        let place = self.place();
        from_fn(|d| {
            let share = even_share(self.extents[d], place[d], self.parts[d]);
            share.start as isize..share.end as isize
        })
    }

    /// The rank whose box is this many boxes away, unless that is past an end.
    pub fn neighbour(&self, offset: [isize; R]) -> Option<usize> {
        let place = self.place();
        (0..R).try_fold(0, |rank, d| {
            let parts = self.parts[d] as isize;
            let position = offset[d].checked_add_unsigned(place[d])?;
            let exists = self.periodic[d] || (0..parts).contains(&position);
            exists.then(|| rank * self.parts[d] + position.rem_euclid(parts) as usize)
        })
    }

    fn place(&self) -> [usize; R] {
        from_fn(|d| {
            self.communicator.rank() / self.parts[d + 1..].iter().product::<usize>() % self.parts[d]
        })
    }
}
