//! A regular grid, which assigns points to bins by their position.

use space_core::{Error, Number, Real, Result, Value, device};

/// The bin number of a point outside the grid. It is out of range for every
/// [`Binning`](crate::Binning).
pub(crate) const OUTSIDE: u32 = u32::MAX;

/// An axis-aligned box in `D` dimensions that is divided into equal cells. A kernel captures a grid
/// by copy.
///
/// A point on the face between two cells belongs to the upper cell. All faces of the box itself are
/// inside the grid. Each cell has a bin number, which is its linear index with the last axis
/// varying fastest.
///
/// ```
/// # use granum_algorithms::Grid;
/// let grid = Grid::new([0.0, 0.0], [1.0, 2.0], [2, 4])?;
/// assert_eq!(grid.cell([0.75, 0.5]), [1, 1]);
/// assert_eq!(grid.bin([0.75, 0.5]), 5);
/// # Ok::<(), space_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct Grid<T: Real, const D: usize> {
    low: [T; D],
    high: [T; D],
    cells_per_length: [T; D],
    cells: [u32; D],
}

impl<T: Real, const D: usize> Grid<T, D> {
    /// Creates a grid between the corners `low` and `high`, with `cells[axis]` cells along each
    /// axis.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if an axis has no cells, if the length of an axis is not positive and
    /// finite, or if the grid has 2³² cells or more.
    pub fn new(low: [T; D], high: [T; D], cells: [u32; D]) -> Result<Self> {
        let mut cells_per_length = [T::ZERO; D];
        for (axis, density) in cells_per_length.iter_mut().enumerate() {
            *density = cells[axis].cast::<T>() / (high[axis] - low[axis]);
            if !(*density > T::ZERO && *density < T::HIGHEST) {
                let problem = format_args!(
                    "axis {axis} has {} cells from {:?} to {:?}, but a cell's length must be positive and finite",
                    cells[axis], low[axis], high[axis]
                );
                return Err(Error::shape("granum::Grid", problem));
            }
        }
        if cells.into_iter().try_fold(1, u32::checked_mul).is_none() {
            let problem = format_args!("it has {cells:?} cells, but must have fewer than 2^32");
            return Err(Error::shape("granum::Grid", problem));
        }
        Ok(Self { low, high, cells_per_length, cells })
    }
}

#[device(crate = space_core)]
impl<T: Real, const D: usize> Grid<T, D> {
    /// The number of cells along each axis.
    pub fn cells(self) -> [u32; D] {
        self.cells
    }

    /// The total number of cells.
    pub fn bin_count(self) -> usize {
        let mut count = 1;
        for axis in 0..D {
            count *= self.cells[axis] as usize;
        }
        count
    }

    /// Whether the point is inside the box. A point with a NaN coordinate is outside.
    pub fn contains(self, point: [T; D]) -> bool {
        let mut inside = true;
        for axis in 0..D {
            inside &= (point[axis] >= self.low[axis]) & (point[axis] <= self.high[axis]);
        }
        inside
    }

    /// Returns the position along each axis of the cell that contains `point`. For a point outside
    /// the box, it returns the nearest cell.
    pub fn cell(self, point: [T; D]) -> [u32; D] {
        let mut cell = [0u32; D];
        for axis in 0..D {
            let position = (point[axis] - self.low[axis]) * self.cells_per_length[axis];
            cell[axis] = position.cast::<u32>().min(self.cells[axis] - 1);
        }
        cell
    }

    /// Returns the bin number of a cell, or `u32::MAX` if the grid has no such cell.
    pub fn bin_of_cell(self, cell: [u32; D]) -> u32 {
        let mut bin = 0u32;
        let mut exists = true;
        for axis in 0..D {
            bin = bin.wrapping_mul(self.cells[axis]).wrapping_add(cell[axis]);
            exists &= cell[axis] < self.cells[axis];
        }
        if exists { bin } else { OUTSIDE }
    }

    /// Returns the bin number of the cell that contains `point`. For a point outside the box it
    /// returns `u32::MAX`, which a [`Binning`](crate::Binning) reports as an error.
    pub fn bin(self, point: [T; D]) -> u32 {
        let nearest = self.bin_of_cell(self.cell(point));
        if self.contains(point) { nearest } else { OUTSIDE }
    }
}

#[cfg(test)]
mod tests {
    use super::Grid;

    #[test]
    fn a_box_includes_its_faces_and_nothing_beyond() {
        let grid = Grid::new([-1.0f32], [1.0], [4]).unwrap();
        assert_eq!([-1.0, -0.5, 0.0, 0.99, 1.0].map(|x| grid.bin([x])), [0, 1, 2, 3, 3]);
        let outside = [(-1.0f32).next_down(), 1.0f32.next_up(), f32::NAN, f32::INFINITY];
        assert_eq!(outside.map(|x| grid.bin([x])), [u32::MAX; 4]);
        assert_eq!(outside.map(|x| grid.cell([x])), [[0], [3], [0], [3]]);
        assert_eq!(grid.bin_of_cell([4]), u32::MAX);
    }

    #[test]
    fn a_grid_without_a_size_is_refused() {
        let refusal =
            |high, cells| Grid::new([0.0; 2], [1.0, high], cells).unwrap_err().to_string();
        assert_eq!(
            refusal(2.0, [3, 0]),
            "\"granum::Grid\": axis 1 has 0 cells from 0.0 to 2.0, but a cell's length must be positive and finite"
        );
        for high in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert!(refusal(high, [3, 3]).contains("axis 1 has 3 cells"));
        }
        assert!(refusal(1.0, [1 << 16; 2]).ends_with("must have fewer than 2^32"));
    }
}
