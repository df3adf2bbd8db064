//! Prints the elements of a View.

use std::array::from_fn;
use std::fmt::{self, Formatter};
use std::iter;
use std::ops::Range;

use super::pieces::index_of;
use crate::array::Element;
use crate::error::Result;
use crate::instance::keeping_faults;
use crate::space::MemorySpace;
use crate::view::{ConstOffsetView, ConstView, OffsetView, View};

/// The largest number of elements that are all shown. It equals NumPy's print threshold.
const MOST_SHOWN: usize = 1000;
/// The largest number of elements that are shown at each end of an abbreviated dimension.
const MOST_AT_AN_END: usize = 3;

impl<T: Element, const R: usize, M: MemorySpace> ConstView<T, R, M> {
    /// Returns a value that displays the View as `Display` does, but formats each element with
    /// `show`. Use it for elements that do not implement `Display`, such as arrays.
    ///
    /// ```
    /// # use space_core::*;
    /// let points = View::<[f64; 2], 1, HostSpace>::from_slice("points", &[[0.5, 1.0]])?;
    /// assert_eq!(format!("{:.2}", points.display_with(std::fmt::Debug::fmt)), "[[0.50, 1.00]]");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn display_with(
        &self,
        show: impl Fn(&T, &mut Formatter<'_>) -> fmt::Result,
    ) -> impl fmt::Display {
        fmt::from_fn(move |formatter| self.print(&show, formatter))
    }

    fn print(&self, show: Show<'_, T>, formatter: &mut Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return formatter.write_str("[]");
        }
        // Formatting cannot return a kernel's fault, so the fault is kept for the program's next
        // wait.
        match keeping_faults(|| Excerpt::of(self, formatter.alternate())) {
            Ok(excerpt) => excerpt.print(0, Place::default(), show, formatter),
            Err(error) => write!(formatter, "<cannot read {:?}: {error}>", self.label()),
        }
    }
}

type Show<'a, T> = &'a dyn Fn(&T, &mut Formatter<'_>) -> fmt::Result;

/// A host copy of the elements that are shown.
struct Excerpt<T, const R: usize> {
    /// The indices shown in each dimension: one range with all of them, or one range at each end.
    ranges: [Vec<Range<usize>>; R],
    /// The elements of each corner. A corner is a choice of one range in each dimension. Both the
    /// corners and the elements of a corner are in row-major order.
    corners: Vec<Vec<T>>,
}

/// A position in an excerpt, as row-major linear indices over the dimensions chosen so far.
#[derive(Clone, Copy, Default)]
struct Place {
    corner: usize,
    element: usize,
}

impl<T: Element, const R: usize> Excerpt<T, R> {
    fn of(view: &ConstView<T, R, impl MemorySpace>, is_whole: bool) -> Result<Self> {
        let extents = view.extents();
        let end = if is_whole { None } else { shown_at_an_end(&extents) };
        let ranges = extents.map(|extent| match end {
            Some(end) if extent > 2 * end => vec![0..end, extent - end..extent],
            _ => iter::once(0..extent).collect(),
        });
        let counts = ranges.each_ref().map(Vec::len);
        let corners = (0..counts.iter().product()).map(|corner| {
            let choice = index_of(corner, counts);
            view.subview(from_fn::<_, R, _>(|d| ranges[d][choice[d]].clone()))?.to_vec()
        });
        let corners = corners.collect::<Result<_>>()?;
        Ok(Self { ranges, corners })
    }

    fn print(
        &self,
        dimension: usize,
        outer: Place,
        show: Show<'_, T>,
        formatter: &mut Formatter<'_>,
    ) -> fmt::Result {
        let Some(ranges) = self.ranges.get(dimension) else {
            return show(&self.corners[outer.corner][outer.element], formatter);
        };
        let separator = match R - 1 - dimension {
            0 => ", ".to_owned(),
            inner => format!(",{}{}", "\n".repeat(inner), " ".repeat(dimension + 1)),
        };
        formatter.write_str("[")?;
        for (side, range) in ranges.iter().enumerate() {
            if side > 0 {
                write!(formatter, "{separator}...{separator}")?;
            }
            for step in 0..range.len() {
                if step > 0 {
                    formatter.write_str(&separator)?;
                }
                let place = Place {
                    corner: outer.corner * ranges.len() + side,
                    element: outer.element * range.len() + step,
                };
                self.print(dimension + 1, place, show, formatter)?;
            }
        }
        formatter.write_str("]")
    }
}

/// Returns the number of elements to show at each end of a long dimension, or `None` to show all.
fn shown_at_an_end(extents: &[usize]) -> Option<usize> {
    let shown = |side: usize| extents.iter().map(|extent| side.min(*extent)).product::<usize>();
    (shown(usize::MAX) > MOST_SHOWN)
        .then(|| (2..=MOST_AT_AN_END).rfind(|end| shown(2 * end) <= MOST_SHOWN).unwrap_or(1))
}

macro_rules! formats {
    ($($format:ident),*) => {$(
        formats!(@one $format, ConstView, View, ConstOffsetView, OffsetView);
    )*};
    (@one $format:ident, $($handle:ident),*) => {$(
        /// Formats the elements in nested brackets, in row-major order, whatever the layout or the
        /// memory space. The format's options apply to each element.
        ///
        /// Above 1,000 elements, only the ends of long dimensions are copied and shown, unless the
        /// format has the flag `#`. If the View cannot be read, the error is shown in place of the
        /// elements.
        impl<T: Element + fmt::$format, const R: usize, M: MemorySpace> fmt::$format
            for $handle<T, R, M>
        {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                AsRef::<ConstView<T, R, M>>::as_ref(self).print(&fmt::$format::fmt, formatter)
            }
        }
    )*};
}
formats!(Display, LowerExp);
