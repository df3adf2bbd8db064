//! Cartesian domain decomposition: a grid is cut into one rectangular subdomain for each rank.

mod cut;
mod halo;

use std::array::from_fn;
use std::ops::Range;

pub use self::cut::even_share;
pub use self::halo::{Halo, Stencil};
use crate::{Communicator, Error};

/// The division of a grid into one rectangular subdomain for each rank. The grid's indices start
/// at 0.
///
/// ```no_run
/// use granum_mpi::{Communicator, Decomposition};
///
/// let world = Communicator::world()?;
/// let grid = Decomposition::with_parts(&world, [100, 80], [world.size(), 1])?;
/// assert_eq!(grid.owned()[1], 0..80);
/// # Ok::<(), granum_mpi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decomposition<const R: usize> {
    communicator: Communicator,
    extents: [usize; R],
    parts: [usize; R],
    periodic: [bool; R],
}

impl<const R: usize> Decomposition<R> {
    /// Cuts a grid so that the total area of the cuts is as small as possible. All ranks must pass
    /// the same extents.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] if no decomposition gives every rank at least one point, or if an
    /// extent exceeds a third of `isize::MAX`.
    pub fn new(communicator: &Communicator, extents: [usize; R]) -> Result<Self, Error> {
        let ranks = communicator.size();
        let parts = cut::best(extents, ranks).ok_or_else(|| {
            Error::invalid(format!("a grid of {extents:?} points cannot be cut into {ranks} boxes"))
        })?;
        Self::with_parts(communicator, extents, parts)
    }

    /// Cuts dimension `d` of a grid into `parts[d]` parts. Subdomains are assigned to ranks with
    /// the last dimension varying fastest.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] if the product of `parts` is not the number of ranks, if a
    /// dimension has more parts than points, or if an extent exceeds a third of `isize::MAX`.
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

    /// Makes each dimension `d` periodic for which `periodic[d]` is true. By default, no dimension
    /// is periodic.
    #[must_use]
    pub fn periodic(self, periodic: [bool; R]) -> Self {
        Self { periodic, ..self }
    }

    /// The number of parts in each dimension.
    pub fn parts(&self) -> [usize; R] {
        self.parts
    }

    /// The global indices of the points that this rank owns.
    pub fn owned(&self) -> [Range<isize>; R] {
        let place = self.place();
        from_fn(|d| {
            let share = even_share(self.extents[d], place[d], self.parts[d]);
            share.start as isize..share.end as isize
        })
    }

    /// Returns the rank whose subdomain is `offset` subdomains away from this rank's, or `None` if
    /// that position is beyond a non-periodic boundary.
    pub fn neighbour(&self, offset: [isize; R]) -> Option<usize> {
        let place = self.place();
        (0..R).try_fold(0, |rank, d| {
            let parts = self.parts[d] as isize;
            let position = offset[d].checked_add_unsigned(place[d])?;
            let exists = self.periodic[d] || (0..parts).contains(&position);
            exists.then(|| rank * self.parts[d] + position.rem_euclid(parts) as usize)
        })
    }

    /// The coordinates of this rank in the grid of subdomains.
    fn place(&self) -> [usize; R] {
        from_fn(|d| {
            self.communicator.rank() / self.parts[d + 1..].iter().product::<usize>() % self.parts[d]
        })
    }
}
