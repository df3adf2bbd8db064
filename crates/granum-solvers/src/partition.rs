//! Which rows of a problem a process has, and sums over all of them.

use std::ops::Range;

use granum::prelude::*;
#[cfg(feature = "mpi")]
use granum_mpi::Communicator;

use crate::{Error, Field, vector};

/// The rows of a problem that this process has: all of them, or with MPI one rank's range.
///
/// What looks at all rows is collective: every rank calls it, and gets the same result.
#[derive(Clone, Debug)]
pub struct Partition {
    pub(crate) own: Range<usize>,
    pub(crate) total: usize,
    #[cfg(feature = "mpi")]
    pub(crate) ranks: Option<Communicator>,
}

impl Partition {
    /// This process has all `rows` rows.
    pub fn whole(rows: usize) -> Self {
        Self {
            own: 0..rows,
            total: rows,
            #[cfg(feature = "mpi")]
            ranks: None,
        }
    }

    /// The rows that this process has.
    pub fn own_rows(&self) -> Range<usize> {
        self.own.clone()
    }

    /// The number of rows in all processes.
    pub fn total_rows(&self) -> usize {
        self.total
    }

    /// `xᴴ y` over all rows.
    pub fn dot<E: ExecutionSpace, T: Field>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
        y: &ConstView<T, 1, E::Memory>,
    ) -> Result<T, Error> {
        vector::check_length("dot", x, self.own.len())?;
        self.sum(vector::dot(exec, x, y)?)
    }

    /// The 2-norm over all rows, as [`vector::norm`] takes it.
    pub fn norm<E: ExecutionSpace, T: Field>(
        &self,
        exec: &E,
        x: &ConstView<T, 1, E::Memory>,
    ) -> Result<T::Real, Error> {
        vector::check_length("a norm", x, self.own.len())?;
        let total = |own: T::Real| self.sum(T::from_real(own)).map(Field::real);
        let square = kernel!(|i| x[i].squared_magnitude());
        let squares = total(exec.parallel_reduce("norm", 0..x.len(), Sum, square)?)?;
        // Above this bound, the squares that underflowed are less than the sum's rounding error.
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

/// Declares each way to combine a value of every process, which without MPI leaves it as it is.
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

    /// Fails in all processes if `result` is an error in any.
    pub(crate) fn agree<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            return ranks.agree(result);
        }
        result
    }

    /// Another problem of the same processes, in which this one has `rows` rows.
    pub(crate) fn with_rows(&self, rows: usize) -> Result<Self, Error> {
        #[cfg(feature = "mpi")]
        if let Some(ranks) = &self.ranks {
            return Self::new(ranks, rows);
        }
        Ok(Self::whole(rows))
    }

    /// Replaces each element by its sum over all processes.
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
    /// The same cut of a problem whose row `scale(i)` stands where row `i` does here.
    pub(crate) fn rescaled(&self, scale: impl Fn(usize) -> usize) -> Self {
        let mut scaled = self.clone();
        scaled.own = scale(self.own.start)..scale(self.own.end);
        scaled.total = scale(self.total);
        scaled
    }

    /// The mean number of rows in a process.
    pub(crate) fn mean_rows(&self) -> usize {
        cfg_select! {
            feature = "mpi" => self.total / self.ranks.as_ref().map_or(1, Communicator::size),
            _ => self.total,
        }
    }

    /// Whether other processes take part.
    pub(crate) fn is_shared(&self) -> bool {
        cfg_select! {
            feature = "mpi" => self.ranks.is_some(),
            _ => false,
        }
    }
}
