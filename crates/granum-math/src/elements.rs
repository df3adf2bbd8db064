//! Formatting and approximate comparison of vectors, matrices and dual numbers, so that Views of
//! them can be printed and compared.

use std::fmt::{self, Display, Formatter, LowerExp};

use space_core::{Comparable, Deviation, Tolerance};

use crate::{Dual, Matrix, Vector};

/// Writes a list in brackets. Each element gets the formatter's width and precision.
fn list<T>(
    formatter: &mut Formatter<'_>,
    elements: &[T],
    write: impl Fn(&T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    formatter.write_str("[")?;
    for (position, element) in elements.iter().enumerate() {
        formatter.write_str(if position == 0 { "" } else { ", " })?;
        write(element, formatter)?;
    }
    formatter.write_str("]")
}

macro_rules! formats {
    ($($style:ident),*) => {$(
        impl<T: $style, const N: usize> $style for Vector<T, N> {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                list(formatter, &self.0, T::fmt)
            }
        }

        impl<T: $style, const R: usize, const C: usize> $style for Matrix<T, R, C> {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                list(formatter, &self.0, |row, formatter| list(formatter, row, T::fmt))
            }
        }

        impl<T: $style, const N: usize> $style for Dual<T, N> {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                self.value.fmt(formatter)?;
                formatter.write_str(" + ")?;
                list(formatter, &self.derivatives, T::fmt)?;
                formatter.write_str("ε")
            }
        }
    )*};
}

formats!(Display, LowerExp);

impl<T: Comparable, const N: usize> Comparable for Vector<T, N> {
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
        Comparable::deviation(actual.0, expected.0, tolerance)
    }
}

impl<T: Comparable, const R: usize, const C: usize> Comparable for Matrix<T, R, C> {
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
        Comparable::deviation(actual.0, expected.0, tolerance)
    }
}

/// Both the value and the derivatives must be close.
impl<T: Comparable, const N: usize> Comparable for Dual<T, N> {
    fn deviation(actual: Self, expected: Self, tolerance: Tolerance) -> Deviation {
        let value = T::deviation(actual.value, expected.value, tolerance);
        let rest = Comparable::deviation(actual.derivatives, expected.derivatives, tolerance);
        if rest.is_worse_than(value) { rest } else { value }
    }
}
