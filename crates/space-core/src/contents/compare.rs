//! Compares two Views within a tolerance.

use std::array::from_fn;
use std::fmt;

use super::pieces::{index_of, pieces};
use super::tolerance::{Comparable, Deviation, Tolerance};
use crate::error::{Error, Result};
use crate::space::MemorySpace;
use crate::view::ConstView;

impl<T: Comparable, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Compares each element with the element of `expected` at the same index. The Views may have
    /// any memory spaces and layouts.
    ///
    /// The comparison runs on the host, which copies a few megabytes at a time. Views that differ
    /// are not an error: inspect the returned [`Comparison`].
    ///
    /// ```
    /// # use space_core::*;
    /// let x = View::<f64, 1, HostSpace>::from_slice("x", &[1.0, 2.5, 3.0])?;
    /// let exact = ConstView::borrowed("exact", &[1.0, 2.0, 3.0 + 1e-14])?;
    /// let comparison = x.compare(&exact, Tolerance::relative(1e-12).with_absolute(1e-15))?;
    /// assert!(!comparison.is_close());
    /// assert_eq!(comparison.worst().map(|worst| worst.index), Some([1]));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the extents differ, and [`Error::Setting`] if a part of the tolerance is
    /// negative or not finite. Reading either View may fail as [`to_vec`](Self::to_vec) does.
    pub fn compare<S: MemorySpace>(
        &self,
        expected: &impl AsRef<ConstView<T, R, S>>,
        tolerance: Tolerance,
    ) -> Result<Comparison<T, R>> {
        let expected = expected.as_ref();
        tolerance.validate()?;
        if self.extents() != expected.extents() {
            let problem = format_args!(
                "cannot compare its extents {:?} with those of {:?}, which are {:?}",
                self.extents(),
                expected.label(),
                expected.extents()
            );
            return Err(Error::shape(self.label(), problem));
        }
        let mut comparison = Comparison {
            labels: [self.label(), expected.label()].map(str::to_owned),
            len: self.len(),
            mismatches: 0,
            worst: None,
        };
        for piece in pieces(self.extents(), size_of::<T>()) {
            let actual_values = self.subview(piece.clone())?.to_vec()?;
            let expected_values = expected.subview(piece.clone())?.to_vec()?;
            let pairs = actual_values.into_iter().zip(expected_values);
            for (number, (actual, expected)) in pairs.enumerate() {
                let deviation = T::deviation(actual, expected, tolerance);
                comparison.mismatches += usize::from(!deviation.is_close());
                if comparison.worst.is_none_or(|worst| deviation.is_worse_than(worst.deviation)) {
                    let within = index_of(number, piece.each_ref().map(ExactSizeIterator::len));
                    let index = from_fn(|dimension| piece[dimension].start + within[dimension]);
                    comparison.worst = Some(Difference { index, actual, expected, deviation });
                }
            }
        }
        Ok(comparison)
    }
}

/// The result of [`compare`](ConstView::compare).
///
/// It is displayed as a sentence, which suits `assert!(comparison.is_close(), "{comparison}")`.
#[derive(Clone, Debug)]
#[must_use = "Views that differ are no error: ask `is_close`"]
pub struct Comparison<T, const R: usize> {
    labels: [String; 2],
    len: usize,
    mismatches: usize,
    worst: Option<Difference<T, R>>,
}

/// The two elements at one index of a comparison, and their deviation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference<T, const R: usize> {
    /// The index of the elements, counted from zero even in an offset View.
    pub index: [usize; R],
    /// The element of the View that was compared.
    pub actual: T,
    /// The element of the expected View.
    pub expected: T,
    /// The distance between the two elements, and the distance that was allowed.
    pub deviation: Deviation,
}

impl<T, const R: usize> Comparison<T, R> {
    /// Returns whether every element is within the tolerance.
    pub fn is_close(&self) -> bool {
        self.mismatches == 0
    }

    /// Returns the number of elements that are outside the tolerance.
    pub fn mismatches(&self) -> usize {
        self.mismatches
    }

    /// Returns the element whose distance is the largest multiple of its allowed distance, even if
    /// all elements are close. Returns `None` if the Views are empty.
    ///
    /// A NaN is worse than any number. In a tie the larger distance wins, and then the earlier
    /// index.
    pub fn worst(&self) -> Option<&Difference<T, R>> {
        self.worst.as_ref()
    }
}

impl<T: fmt::Debug, const R: usize> fmt::Display for Comparison<T, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { labels: [actual, expected], len, mismatches, worst } = self;
        if self.is_close() {
            write!(formatter, "{actual:?} is close to {expected:?}")?;
        } else {
            write!(
                formatter,
                "{actual:?} differs from {expected:?} in {mismatches} of {len} elements"
            )?;
        }
        match worst {
            Some(Difference { index, actual, expected, deviation })
                if deviation.distance() != 0.0 =>
            {
                write!(
                    formatter,
                    "; the worst, at {index:?}, is {actual:?} instead of {expected:?}, which is \
                     {:.2e} away where {:.2e} is allowed",
                    deviation.distance(),
                    deviation.allowed()
                )
            }
            _ => Ok(()),
        }
    }
}
