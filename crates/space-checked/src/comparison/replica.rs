//! Copies of the memory that a launch may write, so that its kernel can run again without changing
//! the user's Views.

use std::slice;

use granum_ir::{Aliasing, Mode, ViewId};
use space_core::RuntimeError;
use space_core::backend::Block;

use super::Tolerance;
use crate::buffer::Buffer;
use crate::launch::Context;
use crate::layout::regions;
use crate::machine::read_word;
use crate::report::{Place, Word};

/// A set of Views for a launch. Those that the launch may change are copies, which overlap each
/// other as the originals do. The other Views are the originals.
pub(super) struct Replica {
    /// The address of each View's first element.
    pub(super) addresses: Vec<*mut u8>,
    _buffers: Vec<Buffer>,
}

impl Replica {
    /// Copies the Views at `originals` that the launch may change.
    ///
    /// # Safety
    ///
    /// Each address must point to readable memory that has the layout of the corresponding View of
    /// the launch. Nothing may write that memory during this call.
    pub(super) unsafe fn of(
        context: &Context<'_>,
        originals: &[*mut u8],
    ) -> Result<Self, RuntimeError> {
        let bytes = |view: usize| {
            originals[view].addr()..originals[view].addr() + context.layouts[view].span()
        };
        let mut addresses = originals.to_vec();
        let mut buffers = Vec::new();
        for region in regions(changeable(context).map(bytes)) {
            // Rounding the start down gives the copy the same alignment as the original.
            let start = region.start / Block::ALIGNMENT * Block::ALIGNMENT;
            let buffer = Buffer::new(region.end - start)?;
            for view in changeable(context).filter(|view| region.contains(&bytes(*view).start)) {
                let copy = buffer.data().as_ptr().wrapping_add(bytes(view).start - start);
                // The launch has the right to access only the elements, so the gaps between them
                // are not copied.
                for run in context.layouts[view].runs() {
                    // SAFETY: both ranges must be valid and must not overlap. The run lies within
                    // the source View, which the caller guarantees to be readable. The buffer is a
                    // new allocation that covers the region, and so the View's whole span.
                    unsafe {
                        copy.add(run.start)
                            .copy_from_nonoverlapping(originals[view].add(run.start), run.len())
                    };
                }
                addresses[view] = copy;
            }
            buffers.push(buffer);
        }
        Ok(Self { addresses, _buffers: buffers })
    }

    /// Returns the first scalar that differs from its counterpart in `others` by more than
    /// `tolerance`, with the value in `others` and then the value in this replica.
    ///
    /// # Safety
    ///
    /// Each address in `others` must point to readable memory that has the layout of the
    /// corresponding View. Nothing may write that memory, or this replica, during this call.
    pub(super) unsafe fn first_difference(
        &self,
        context: &Context<'_>,
        others: &[*mut u8],
        tolerance: Tolerance,
    ) -> Option<(Place, [Word; 2])> {
        changeable(context).find_map(|view| {
            let layout = &context.layouts[view];
            let sides = [others[view], self.addresses[view]];
            // SAFETY: the bytes must be readable and unchanged while the slice lives. The run lies
            // within the View on both sides: `self` owns one, and the caller guarantees the other
            // and excludes writers.
            let bytes = |side: *mut u8, run: &std::ops::Range<usize>| unsafe {
                slice::from_raw_parts(side.add(run.start), run.len())
            };
            if layout.runs().all(|run| bytes(sides[0], &run) == bytes(sides[1], &run)) {
                return None;
            }
            let fields = context.program.elements[view].scalars();
            let scalars = || {
                let elements = layout.runs().flat_map(|run| run.step_by(layout.element_size));
                elements
                    .flat_map(|element| {
                        fields.iter().map(move |(offset, ty)| (element + offset, *ty))
                    })
                    .map(|(offset, ty)| {
                        // SAFETY: the scalar must be readable. It is a field of an element in one
                        // of the View's runs, in memory that `self` owns or that the caller
                        // guarantees.
                        (offset, sides.map(|side| unsafe { read_word(side.add(offset), ty) }))
                    })
            };
            let largest =
                scalars().filter_map(|(_, [word, _])| word.magnitude()).fold(0.0, f64::max);
            let tolerance = tolerance.with_magnitude(largest);
            let (offset, words) = scalars().find(|(_, words)| !tolerance.accepts(*words))?;
            Some((Place { view: ViewId(view), offset }, words))
        })
    }
}

/// Returns the positions of the Views whose memory the launch may write, directly or through an
/// overlapping View. Scratch is left out.
fn changeable(context: &Context<'_>) -> impl Iterator<Item = usize> {
    let views = context.program.views.iter().zip(&context.launch.plan.variant.views).enumerate();
    views
        .filter(|(_, (view, facts))| {
            facts.scratch.is_none() && (view.mode != Mode::Read || facts.aliasing != Aliasing::None)
        })
        .map(|(position, _)| position)
}
