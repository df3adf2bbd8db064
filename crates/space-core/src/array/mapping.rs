//! Maps indices to offsets. The extents, strides and subscripts of Views are validated here.

use granum_ir::Cut;
use smallvec::SmallVec;

use crate::error::{Error, Result};

/// The order of a View's elements in memory. Unlike in Kokkos, the layout is a run-time property
/// and not part of the View's type.
///
/// ```
/// # use space_core::*;
/// let a = View::<f64, 2, HostSpace>::builder("a", [2, 3]).layout(Layout::Left).zeroed()?;
/// assert_eq!(a.strides(), [1, 2]);
/// assert_eq!(a.subview((0, ..))?.layout(), Layout::Strided);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Column-major order: the first index varies fastest, as in Fortran. This is the default on
    /// GPUs.
    Left,
    /// Row-major order: the last index varies fastest, as in C. This is the default on the host.
    Right,
    /// Any other strides, such as those of a subview. A new View that requests this layout without
    /// giving strides gets the default layout of its memory space.
    Strided,
}

/// The shape of a View of rank `R`: an array of extents, or a single `usize` for rank 1.
pub trait Extents<const R: usize>: sealed::Sealed {
    /// Returns the extent of each dimension.
    fn extents(self) -> [usize; R];
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl<const R: usize> Sealed for [usize; R] {}
}

impl Extents<1> for usize {
    fn extents(self) -> [usize; 1] {
        [self]
    }
}

impl<const R: usize> Extents<R> for [usize; R] {
    fn extents(self) -> [usize; R] {
        self
    }
}

/// The extents and strides of a View. No two indices share an offset, and the span in bytes fits
/// in an `isize`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mapping<const R: usize> {
    pub(crate) extents: [usize; R],
    pub(crate) strides: [usize; R],
    pub(crate) layout: Layout,
}

impl<const R: usize> Mapping<R> {
    /// Creates a mapping without gaps. Any layout other than `Left` is laid out as `Right`.
    pub(crate) fn new(
        label: &str,
        extents: [usize; R],
        layout: Layout,
        element_size: usize,
    ) -> Result<Self> {
        const { assert!(R <= 8, "a View has at most 8 dimensions") };
        // An extent of zero counts as one, so that the strides of an empty View cannot overflow
        // either.
        let bytes = extents
            .iter()
            .try_fold(element_size.max(1), |bytes, extent| bytes.checked_mul(*extent.max(&1)));
        if bytes.is_none_or(|bytes| isize::try_from(bytes).is_err()) {
            return Err(Error::TooLarge {
                label: label.to_owned(),
                extents: extents.to_vec(),
                element_size,
            });
        }
        Ok(Self { extents, strides: dense_strides(extents, layout), layout })
    }

    /// Creates a mapping with the given strides. Each stride must be at least the span of the
    /// dimensions with smaller strides.
    pub(crate) fn strided(
        label: &str,
        extents: [usize; R],
        strides: [usize; R],
        element_size: usize,
    ) -> Result<Self> {
        Self::new(label, extents, Layout::Right, element_size)?;
        let refusal = |problem| {
            Error::shape(
                label,
                format_args!("the strides {strides:?} {problem}, with extents {extents:?}"),
            )
        };
        let mut span = 1;
        for dimension in fastest_first(&strides) {
            let steps = extents[dimension].saturating_sub(1);
            let stride = strides[dimension];
            if steps > 0 && stride < span && !extents.contains(&0) {
                return Err(refusal("may give two indices one address"));
            }
            span = (steps.checked_mul(stride).and_then(|reach| reach.checked_add(span)))
                .filter(|span| {
                    span.checked_mul(element_size.max(1))
                        .is_some_and(|bytes| isize::try_from(bytes).is_ok())
                })
                .ok_or_else(|| refusal("overflow"))?;
        }
        Ok(Self::classified(extents, strides, Layout::Right))
    }

    /// Creates a mapping of `extents` without gaps, whose dimensions have the same memory order as
    /// in this mapping.
    pub(crate) fn alike(
        &self,
        label: &str,
        extents: [usize; R],
        element_size: usize,
    ) -> Result<Self> {
        let mapping = Self::new(label, extents, self.layout, element_size)?;
        if self.layout != Layout::Strided {
            return Ok(mapping);
        }
        let packed = packed_strides(&extents, &self.strides);
        Ok(Self::classified(
            extents,
            std::array::from_fn(|dimension| packed[dimension]),
            Layout::Right,
        ))
    }

    /// Creates a mapping from valid strides, and determines its layout. If the strides match both
    /// `Left` and `Right`, the layout is `preferred`.
    fn classified(extents: [usize; R], strides: [usize; R], preferred: Layout) -> Self {
        for layout in [preferred, Layout::Right, Layout::Left] {
            let dense = dense_strides(extents, layout);
            if layout != Layout::Strided
                && (0..R).all(|d| extents[d] <= 1 || strides[d] == dense[d])
            {
                return Self { extents, strides: dense, layout };
            }
        }
        Self { extents, strides, layout: Layout::Strided }
    }

    /// Returns the offset of a subview's first element, and the subview's mapping. `origins` is the
    /// first index of each dimension, relative to which the cuts are given.
    pub(crate) fn cut<const N: usize>(
        &self,
        label: &str,
        origins: [isize; R],
        cuts: [Cut; R],
    ) -> Result<(usize, Mapping<N>)> {
        let mut offset = 0usize;
        let mut extents = [0; N];
        let mut strides = [0; N];
        let mut kept = 0;
        for (dimension, cut) in cuts.into_iter().enumerate() {
            let first = origins[dimension] as i128;
            let stride = self.strides[dimension];
            let last = first + self.extents[dimension] as i128;
            let refusal = |what: std::fmt::Arguments<'_>| {
                Error::shape(
                    label,
                    format_args!(
                        "{what} does not lie within {first}..{last}, in dimension {dimension}"
                    ),
                )
            };
            let start = match cut {
                Cut::At(index) if (first..last).contains(&index) => index,
                Cut::At(index) => return Err(refusal(format_args!("the index {index}"))),
                Cut::Range { start, end, step } => {
                    let start = start.unwrap_or(first);
                    let end = end.unwrap_or(last);
                    if !(first <= start && start <= end && end <= last) {
                        return Err(refusal(format_args!("the range {start}..{end}")));
                    }
                    extents[kept] =
                        if step == 0 { 0 } else { ((end - start) as usize).div_ceil(step) };
                    strides[kept] = if extents[kept] > 1 { stride * step } else { stride };
                    kept += 1;
                    start
                }
            };
            offset = offset.wrapping_add(((start - first) as usize).wrapping_mul(stride));
        }
        let mapping = Mapping::classified(extents, strides, self.layout);
        // The computed start of an empty subview may be beyond the allocation, so its offset is
        // zero.
        Ok((if mapping.len() == 0 { 0 } else { offset }, mapping))
    }

    /// Returns a mapping of the same elements with the dimensions in reverse order.
    pub(crate) fn transposed(&self) -> Self {
        let mut reversed = *self;
        reversed.extents.reverse();
        reversed.strides.reverse();
        reversed.layout = match self.layout {
            Layout::Left if R > 1 => Layout::Right,
            Layout::Right if R > 1 => Layout::Left,
            same => same,
        };
        reversed
    }

    /// Returns a mapping of the same elements whose dimension `d` is dimension `dimensions[d]` of
    /// this mapping.
    pub(crate) fn permuted(&self, label: &str, dimensions: [usize; R]) -> Result<Self> {
        if !(0..R).all(|dimension| dimensions.contains(&dimension)) {
            let problem =
                format_args!("{dimensions:?} does not name each of the dimensions 0..{R} once");
            return Err(Error::shape(label, problem));
        }
        let extents = dimensions.map(|dimension| self.extents[dimension]);
        let strides = dimensions.map(|dimension| self.strides[dimension]);
        Ok(Self::classified(extents, strides, self.layout))
    }

    /// Returns a mapping with other extents that lists the same elements in the same sequence when
    /// both mappings are traversed in `order`.
    pub(crate) fn reshaped<const N: usize>(
        &self,
        label: &str,
        extents: [usize; N],
        order: Layout,
        element_size: usize,
    ) -> Result<Mapping<N>> {
        let refusal = |reason: std::fmt::Arguments<'_>| {
            let problem = format_args!("cannot reshape {:?} to {extents:?}{reason}", self.extents);
            Error::shape(label, problem)
        };
        let fastest = match order {
            Layout::Left => "first",
            Layout::Right => "last",
            Layout::Strided => {
                return Err(refusal(format_args!(
                    ": the order must be `Layout::Left` or `Layout::Right`"
                )));
            }
        };
        let dense = Mapping::new(label, extents, order, element_size)?;
        if dense.len() != self.len() {
            return Err(refusal(format_args!(
                ": it has {} elements, not {}",
                self.len(),
                dense.len()
            )));
        }
        if dense.len() == 0 {
            return Ok(dense);
        }
        let strides = self.strides_for(extents, order).ok_or_else(|| {
            refusal(format_args!(
                " with the {fastest} index fastest, since its strides are {:?}: copy it into a \
                 View of `Layout::{order:?}` first",
                self.strides
            ))
        })?;
        Ok(Mapping::classified(extents, strides, order))
    }

    /// Returns the strides of a reshape, or `None` if no strides can describe it.
    ///
    /// The old dimensions merge into runs of evenly spaced elements, and the extent of each new
    /// dimension must divide what remains of one run. Both shapes must have the same nonzero number
    /// of elements.
    fn strides_for<const N: usize>(
        &self,
        extents: [usize; N],
        order: Layout,
    ) -> Option<[usize; N]> {
        let mut old = in_order(R, order).filter(|d| self.extents[*d] > 1).peekable();
        let mut strides = [0; N];
        // The current run has `left` more steps of `stride` elements to distribute among new
        // dimensions.
        let mut left = 1usize;
        let mut stride = 1;
        for dimension in in_order(N, order) {
            if left == 1 && extents[dimension] > 1 {
                stride = self.strides[*old.peek()?];
                while let Some(next) = old.next_if(|d| self.strides[*d] == stride * left) {
                    left *= self.extents[next];
                }
            }
            if !left.is_multiple_of(extents[dimension]) {
                return None;
            }
            strides[dimension] = stride;
            stride *= extents[dimension];
            left /= extents[dimension];
        }
        Some(strides)
    }

    pub(crate) fn len(&self) -> usize {
        self.extents.iter().product()
    }

    pub(crate) fn span(&self) -> usize {
        span(&self.extents, &self.strides)
    }
}

/// Returns the size of the range from the first element to the last, in elements and including
/// gaps.
pub(super) fn span(extents: &[usize], strides: &[usize]) -> usize {
    if extents.contains(&0) {
        return 0;
    }
    1 + extents.iter().zip(strides).map(|(extent, stride)| (extent - 1) * stride).sum::<usize>()
}

fn dense_strides<const R: usize>(extents: [usize; R], layout: Layout) -> [usize; R] {
    std::array::from_fn(|dimension| {
        let faster =
            if layout == Layout::Left { &extents[..dimension] } else { &extents[dimension + 1..] };
        faster.iter().map(|extent| extent.max(&1)).product()
    })
}

/// Returns the dimensions, fastest first. Any layout other than `Left` is treated as `Right`.
fn in_order(rank: usize, layout: Layout) -> impl Iterator<Item = usize> {
    (0..rank).map(move |place| if layout == Layout::Left { place } else { rank - 1 - place })
}

fn fastest_first(strides: &[usize]) -> SmallVec<[usize; 8]> {
    let mut dimensions: SmallVec<[usize; 8]> = (0..strides.len()).collect();
    dimensions.sort_by_key(|dimension| strides[*dimension]);
    dimensions
}

/// Returns strides that leave no gaps, and that order the dimensions as the strides `model` do.
pub(crate) fn packed_strides(extents: &[usize], model: &[usize]) -> SmallVec<[usize; 8]> {
    let mut strides = SmallVec::from_slice(model);
    let mut next = 1;
    for dimension in fastest_first(model) {
        strides[dimension] = next;
        next *= extents[dimension].max(1);
    }
    strides
}
