//! The rows that each process owns, and reductions over all processes.

use std::ops::Range;

use granum::prelude::*;
#[cfg(feature = "mpi")]
use granum_mpi::Communicator;

use crate::{Error, Field, vector};

/// The rows of a problem that this process owns: all rows, or with MPI one rank's contiguous range.
///
/// The methods that involve all rows are collective: every rank must call them. `dot` and `norm`
/// return the same result on every rank.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::Partition;
///
/// let exec = Threads::new()?;
/// let x = exec.view_from_slice("x", &[3.0_f64, 4.0])?;
/// let partition = Partition::whole(2);
/// assert_eq!(partition.own_rows(), 0..2);
/// assert_eq!(partition.norm(&exec, &x)?, 5.0);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Partition {
    pub(crate) own: Range<usize>,
    pub(crate) total: usize,
    #[cfg(feature = "mpi")]
    pub(crate) ranks: Option<Communicator>,
}

impl Partition {
    /// Creates a partition in which this process owns all `rows` rows.
    pub fn whole(rows: usize) -> Self {
        Self {
            own: 0..rows,
            total: rows,
            #[cfg(feature = "mpi")]
            ranks: None,
        }
    }

    /// The global indices of the rows that this process owns.
    pub fn own_rows(&self) -> Range<usize> {
        self.own.clone()
    }

    /// The total number of rows in all processes.
    pub fn total_rows(&self) -> usize {
        self.total
    }

    /// Returns the dot product `xᴴ y` over the rows of all processes.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] unless `x` and `y` have one element for each owned row.
    /// - [`Error::Granum`] if a kernel fails.
    /// - `Error::Mpi` if communication fails.
    pub fn dot<E: ExecutionSpace, T: Field>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &ConstView<T, 1, E::Memory>,
    ) -> Result<T, Error> {
        vector::check_length("dot", x, self.own.len())?;
        self.sum(vector::dot(exec, x, y)?)
    }

    /// Returns the 2-norm over the rows of all processes. Like [`vector::norm`], it avoids overflow
    /// and underflow.
    ///
    /// # Errors
    ///
    /// - [`Error::LengthMismatch`] unless `x` has one element for each owned row.
    /// - [`Error::Granum`] if a kernel fails.
    /// - `Error::Mpi` if communication fails.
    pub fn norm<E: ExecutionSpace, T: Field>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
    ) -> Result<T::Real, Error> {
        vector::check_length("a norm", x, self.own.len())?;
        let total = |own: T::Real| self.sum(T::from_real(own)).map(Field::real);
        let square = kernel!(|i| x[i].squared_magnitude());
        let squares = total(exec.parallel_reduce("norm", 0..x.len(), Sum, square)?)?;
        // Above this bound, any squares that underflowed are smaller than the rounding error of the
        // sum.
        if squares.is_nan() || squares.is_finite() && squares > T::Real::EPSILON.powi(4) {
            return Ok(squares.sqrt());
        }
        let larger_part = kernel!(|i| x[i].real().abs().max(x[i].imaginary().abs()));
        let largest = exec.parallel_reduce("largest part", 0..x.len(), Max, larger_part)?;
        let largest: T::Real = self.max(largest.cast::<f64>().max(0.0))?.cast();
        if largest == T::Real::ZERO || largest.is_infinite() {
            return Ok(largest);
        }
        let square = kernel!(|i| x[i].divided_by(largest).squared_magnitude());
        Ok(largest * total(exec.parallel_reduce("scaled norm", 0..x.len(), Sum, square)?)?.sqrt())
    }
}

/// Defines methods that all-reduce one value from each process. With a single process they return
/// the value unchanged.
macro_rules! combinations {
    ($($name:ident($ty:ty) = $operation:ident;)*) => {
        impl Partition {$(
            pub(crate) fn $name(&self, own: $ty) -> Result<$ty, Error> {
                #[cfg(feature = "mpi")]
                if let Some(ranks) = &self.ranks {
                    return Ok(ranks.all_reduce_value(own, $operation)?);
                }
                Ok(own)
            }
        )*}
    };
}

combinations! {
    count(u64) = Sum;
    min(u64) = Min;
    max(f64) = Max;
}

#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "one process has the sum"))]
impl Partition {
    pub(crate) fn sum<T: crate::field::Summable>(&self, own: T) -> Result<T, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            return Ok(ranks.all_reduce_value(own, Sum)?);
        }
        Ok(own)
    }

    /// Returns an error in all processes if `result` is an error in any process.
    pub(crate) fn agree<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            return ranks.agree(result);
        }
        result
    }

    /// Creates another partition among the same processes, in which this process owns `rows` rows.
    pub(crate) fn with_rows(&self, rows: usize) -> Result<Self, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            return Self::new(ranks, rows);
        }
        Ok(Self::whole(rows))
    }

    /// Replaces each element of `sums` by its sum over all processes.
    pub(crate) fn add_up<E: ExecutionSpace, T: crate::field::Summable, const R: usize>(
        &self,
        exec: &E,
        sums: &mut View<T, R, E::Memory>,
    ) -> Result<(), Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            ranks.all_reduce(exec, sums, Sum)?;
        }
        Ok(())
    }
}

impl Partition {
    /// Returns the partition whose boundaries are those of this partition mapped through `scale`.
    /// This converts between nodes and unknowns, for example.
    pub(crate) fn rescaled(&self, scale: impl Fn(usize) -> usize) -> Self {
        let mut scaled = self.clone();
        scaled.own = scale(self.own.start)..scale(self.own.end);
        scaled.total = scale(self.total);
        scaled
    }

    /// The mean number of rows that a process owns.
    pub(crate) fn mean_rows(&self) -> usize {
        cfg_select! {
            feature = "mpi" => self.total / self.ranks.as_ref().map_or(1, Communicator::size),
            _ => self.total,
        }
    }

    /// Whether the rows are distributed among more than one process.
    pub(crate) fn is_shared(&self) -> bool {
        cfg_select! {
            feature = "mpi" => self.ranks.is_some(),
            _ => false,
        }
    }
}
