//! The runs of items that the host loops over.

use std::ops::Range;

use granum_ir::Traversal;

use super::Items;

/// Items that differ in one dimension alone.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    first: [usize; 6],
    dimension: usize,
    step: usize,
    pub(crate) length: usize,
}

impl Run {
    /// The index of one of its items. If `fast`, it goes along the last dimension in steps of one.
    #[inline(always)]
    pub(crate) fn position(&self, item: usize, rank: usize, fast: bool) -> [usize; 6] {
        let mut position = self.first;
        for (dimension, component) in position[..rank].iter_mut().enumerate() {
            let moves =
                if fast || rank == 1 { dimension + 1 == rank } else { dimension == self.dimension };
            *component = component.wrapping_add(if !moves {
                0
            } else if fast {
                item
            } else {
                item.wrapping_mul(self.step)
            });
        }
        position
    }
}

/// The runs that some numbers of items make up.
pub(crate) struct Runs<'a> {
    pub(crate) items: &'a Items,
    pub(crate) traversal: Traversal,
    pub(crate) numbers: Range<usize>,
}

impl Iterator for Runs<'_> {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        let (Items { firsts, extents, radices, step, .. }, rank) =
            (self.items, usize::from(self.traversal.rank));
        let (dimension, step) = (usize::from(self.traversal.order[0]), *step as usize);
        while !self.numbers.is_empty() {
            let (mut steps, mut rest, mut length) =
                ([0; 6], self.numbers.start, self.numbers.len());
            if rank == 1 {
                steps[0] = rest;
            } else {
                length = length.min(radices[0] - rest % radices[0]);
                for (digit, dimension) in self.traversal.digits().enumerate() {
                    steps[dimension] += rest % radices[digit]
                        * digit.checked_sub(rank).map_or(1, |inner| radices[inner]);
                    rest /= radices[digit];
                }
            }
            self.numbers.start += length;
            if steps.iter().zip(extents).all(|(steps, extent)| steps < extent) {
                let first = std::array::from_fn(|d| {
                    (firsts[d] as usize).wrapping_add(steps[d].wrapping_mul(step))
                });
                return Some(Run {
                    first,
                    dimension,
                    step,
                    length: length.min(extents[dimension] - steps[dimension]),
                });
            }
        }
        None
    }
}
