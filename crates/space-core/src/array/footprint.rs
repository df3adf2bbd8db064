//! Footprints. A footprint is the exact set of bytes that a View covers, without its gaps. Two
//! Views overlap if their footprints share a byte.

use std::ops::Range;

use smallvec::SmallVec;

/// The largest number of steps in the search for a common byte, which bounds the time of an overlap
/// test. The search is exponential in the worst case.
const MOST_SEARCH_STEPS: usize = 10_000;

/// A set of contiguous runs of `run` bytes each. A run starts at `start` plus one multiple of each
/// axis's stride. Footprints are ordered by their first byte.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Footprint {
    start: usize,
    /// The length of each run in bytes, which is zero for an empty View.
    run: usize,
    axes: SmallVec<[Axis; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Axis {
    stride: usize,
    /// The largest multiple of the stride, which is one less than the extent.
    last: usize,
}

#[cfg(test)]
thread_local! {
    /// The number of overlap tests that this thread has made.
    pub(crate) static COMPARISONS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

impl Footprint {
    /// Returns the footprint of a View whose first element is at the address `start`. The strides
    /// are counted in elements.
    pub(crate) fn new(
        start: usize,
        element_size: usize,
        extents: &[usize],
        strides: &[usize],
    ) -> Self {
        if let ([extent], [1]) = (extents, strides) {
            return Self::of_bytes(start..start + extent * element_size);
        }
        if extents.contains(&0) {
            return Self::of_bytes(start..start);
        }
        let mut axes: SmallVec<[Axis; 8]> = (extents.iter().zip(strides))
            .filter(|(extent, stride)| **extent > 1 && **stride > 0)
            .map(|(extent, stride)| Axis { stride: stride * element_size, last: extent - 1 })
            .collect();
        axes.sort_unstable();
        let mut footprint = Self::of_bytes(start..start + element_size);
        for axis in axes {
            match footprint.axes.last_mut() {
                None if axis.stride == footprint.run => footprint.run *= axis.last + 1,
                Some(inner) if inner.stride.checked_mul(inner.last + 1) == Some(axis.stride) => {
                    inner.last += (inner.last + 1) * axis.last;
                }
                _ => footprint.axes.push(axis),
            }
        }
        footprint
    }

    pub(crate) fn of_bytes(bytes: Range<usize>) -> Self {
        Self { start: bytes.start, run: bytes.len(), axes: SmallVec::new() }
    }

    /// Returns the addresses from the first byte to the last, including the gaps.
    pub(crate) fn hull(&self) -> Range<usize> {
        let reach: usize = self.axes.iter().map(|axis| axis.stride * axis.last).sum();
        self.start..self.start + reach + self.run
    }

    /// Returns the two largest strides, largest first. A missing stride is zero.
    pub(super) fn largest_strides(&self) -> [usize; 2] {
        let mut strides = self.axes.iter().rev().map(|axis| axis.stride);
        std::array::from_fn(|_| strides.next().unwrap_or(0))
    }

    /// Returns a range that starts below `modulus`, and that contains a number congruent to each
    /// address of the footprint.
    pub(super) fn residues(&self, modulus: usize) -> Range<usize> {
        let reach: usize = self.axes.iter().map(|axis| axis.stride % modulus * axis.last).sum();
        let start = self.start % modulus;
        start..start + reach + self.run
    }

    /// Returns whether this footprint is known to contain every byte of `other`. The test is
    /// conservative, and may return `false` for a superset.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let outer = self.hull();
        let inner = other.hull();
        self == other
            || self.axes.is_empty() && outer.start <= inner.start && inner.end <= outer.end
    }

    /// Returns whether the two footprints share a byte.
    ///
    /// If the search exceeds [`MOST_SEARCH_STEPS`], the footprints are assumed to overlap. Subviews
    /// of one array need far fewer steps.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        #[cfg(test)]
        COMPARISONS.set(COMPARISONS.get() + 1);
        let one = self.hull();
        let two = other.hull();
        if one.start.max(two.start) >= one.end.min(two.end) {
            return false;
        }
        if self.axes.is_empty() && other.axes.is_empty() {
            return true;
        }
        // Walk forwards from the first byte of `self` and backwards from the last byte of `other`.
        // The walks meet exactly if the distance between those bytes is a sum of multiples of all
        // the strides, plus offsets within both runs. This is a bounded linear Diophantine
        // equation.
        let mut axes: SmallVec<[Axis; 16]> = self.axes.iter().chain(&other.axes).copied().collect();
        axes.sort_unstable_by(|one, two| two.cmp(one));
        axes.dedup_by(|later, earlier| {
            let same = later.stride == earlier.stride;
            earlier.last += if same { later.last } else { 0 };
            same
        });
        let mut steps = MOST_SEARCH_STEPS;
        can_make_up(two.end - 1 - one.start, &axes, self.run + other.run - 2, &mut steps)
    }
}

/// Returns whether `distance` equals a sum of multiples of the axes' strides plus at most `slack`.
/// The axes are sorted by decreasing stride. Returns `true` if the backtracking search uses up
/// `steps`.
fn can_make_up(distance: usize, axes: &[Axis], slack: usize, steps: &mut usize) -> bool {
    let Some((axis, rest)) = axes.split_first() else {
        return distance <= slack;
    };
    if *steps == 0 {
        return true;
    }
    *steps -= 1;
    if distance % axes.iter().fold(0, |divisor, axis| gcd(divisor, axis.stride)) > slack {
        return false;
    }
    let reach =
        rest.iter().fold(slack, |reach, axis| reach.saturating_add(axis.stride * axis.last));
    let multiples = distance.saturating_sub(reach).div_ceil(axis.stride)
        ..=axis.last.min(distance / axis.stride);
    multiples
        .into_iter()
        .any(|multiple| can_make_up(distance - multiple * axis.stride, rest, slack, steps))
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::Footprint;

    type Shape = (usize, usize, Vec<(usize, usize)>);

    pub(crate) fn shapes() -> impl Strategy<Value = Shape> {
        (0..120usize, 1..5usize, prop::collection::vec((0..5usize, 1..14usize), 0..4))
    }

    pub(crate) fn both((start, size, axes): &Shape) -> (Footprint, HashSet<usize>) {
        let (extents, strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let bytes = axes.iter().fold(
            (*start..start + size).collect(),
            |bytes: HashSet<_>, (extent, stride)| {
                (0..*extent)
                    .flat_map(|index| bytes.iter().map(move |byte| byte + index * stride * size))
                    .collect()
            },
        );
        (Footprint::new(*start, *size, &extents, &strides), bytes)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]

        #[test]
        fn footprints_agree_with_their_sets_of_bytes(one in shapes(), two in shapes()) {
            let (one, one_bytes) = both(&one);
            let (two, two_bytes) = both(&two);
            prop_assert_eq!(one.overlaps(&two), !one_bytes.is_disjoint(&two_bytes));
            prop_assert!(!one.covers(&two) || one_bytes.is_superset(&two_bytes));
        }
    }

    #[test]
    fn parts_of_a_vast_array_are_told_apart() {
        let n = 100_001;
        let part = |[i, j]: [usize; 2], extents: [usize; 2], [down, across]: [usize; 2]| {
            Footprint::new(8 * (i * n + j), 8, &extents, &[down * n, across])
        };
        let interior = part([1, 1], [n - 2, n - 2], [1, 1]);
        assert!(!interior.overlaps(&part([0, n - 1], [n, 1], [1, 1])));
        assert!(interior.overlaps(&part([0, n - 2], [n, 1], [1, 1])));
        assert!(!part([0, 0], [n, n / 2], [1, 2]).overlaps(&part([0, 1], [n, n / 4], [1, 4])));
    }
}
