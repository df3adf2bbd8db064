//! Traverses the work items of a chunk, row by row.

use std::marker::PhantomData;

use granum_ir::for_each_dimension;

use super::share::Share;
use crate::cpu::note_position;
use crate::handle::Item;
use crate::launch::Cursor;
use crate::policy::{Policy, Run};

/// The position of the next item of a row.
pub(super) struct Walk<P, const FAST: bool> {
    position: [usize; 6],
    /// What is added to the position to move to the next item. The fast version does not use this
    /// field, because its step is a constant.
    along: [usize; 6],
    /// The number of items in the launch.
    count: usize,
    /// The scratch, which is zeroed for each team.
    scratch: *mut u8,
    scratch_bytes: usize,
    policy: PhantomData<P>,
}

impl<P: Policy, const FAST: bool> Walk<P, FAST> {
    /// Calls `row` for each row of the chunk, with a walk at the row's first item and with the
    /// row's length, which is never zero.
    #[inline(always)]
    pub(super) fn each_row(
        share: &Share<'_>,
        cursor: &Cursor<'_>,
        mut row: impl FnMut(&mut Self, usize),
    ) {
        let mut runs = share.runs();
        let [along, to_next_row, to_next_plane] =
            if FAST { const { [[0; 6]; 3] } } else { runs.moves() };
        let mut walk = Self {
            position: [0; 6],
            along,
            count: runs.items.count,
            scratch: cursor.local,
            scratch_bytes: share.local_bytes(),
            policy: PhantomData,
        };
        for Run { first: mut plane, counts: [length, rows, mut planes] } in &mut runs {
            loop {
                let mut first = plane;
                let mut rows = rows;
                loop {
                    walk.position = first;
                    row(&mut walk, length);
                    rows -= 1;
                    if P::RANK < 2 || rows == 0 {
                        break;
                    }
                    Self::step::<1>(&mut first, &to_next_row);
                }
                planes -= 1;
                if P::RANK < 3 || planes == 0 {
                    break;
                }
                Self::step::<2>(&mut plane, &to_next_plane);
            }
        }
    }

    /// Starts the current item, and returns the proof that this thread is running it.
    ///
    /// # Safety
    ///
    /// Since the start of the row, the walk must have advanced fewer times than the row has items.
    #[inline(always)]
    pub(super) unsafe fn item(&self) -> Item<'_> {
        if const { P::TEAMS } && self.scratch_bytes > 0 {
            // SAFETY: `scratch` is the chunk's local memory, which has `scratch_bytes` bytes and
            // which only this thread uses.
            unsafe { self.scratch.write_bytes(0, self.scratch_bytes) }
        }
        // SAFETY: the caller guarantees that the position is within the current row. That row
        // belongs to this thread's chunk, and chunks are disjoint, so no other thread runs the
        // item.
        unsafe { Item::new(&self.position, P::RANK) }
    }

    /// Marks the current item as running until [`Running::end`] is called.
    #[inline(always)]
    pub(super) fn running(&self) -> Running<'_, P> {
        Running(&self.position, PhantomData)
    }

    /// Returns the kernel's parameter for the current item.
    #[inline(always)]
    pub(super) fn index(&self) -> P::Index {
        P::index(&self.position, self.count)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        Self::step::<0>(&mut self.position, &self.along);
    }

    /// Returns whether consecutive items of a row differ only in the last index component, and by
    /// one.
    #[inline(always)]
    pub(super) fn follows_last_dimension(&self) -> bool {
        FAST || self.along[P::RANK - 1] == 1
    }

    /// Advances along a row that follows the last dimension. Unlike `advance`, it shows the
    /// compiler that the other components do not change.
    #[inline(always)]
    pub(super) fn advance_last_dimension(&mut self) {
        self.position[P::RANK - 1] = self.position[P::RANK - 1].wrapping_add(1);
    }

    /// Moves one step along the dimension at position `PLACE` of the traversal order, fastest
    /// first.
    #[inline(always)]
    fn step<const PLACE: usize>(position: &mut [usize; 6], by: &[usize; 6]) {
        for_each_dimension!(D < P::RANK => {
            if !FAST {
                position[D] = position[D].wrapping_add(by[D]);
            } else if D + PLACE + 1 == P::RANK {
                position[D] = position[D].wrapping_add(1);
            }
        });
    }
}

/// A drop guard for the running item. If a panic drops the guard, it notes the item's index for the
/// error.
pub(super) struct Running<'a, P: Policy>(&'a [usize; 6], PhantomData<P>);

impl<P: Policy> Running<'_, P> {
    /// Disarms the guard after the item has returned `value`, and passes that value on.
    #[inline(always)]
    pub(super) fn end<T>(self, value: T) -> T {
        std::mem::forget(self);
        value
    }
}

impl<P: Policy> Drop for Running<'_, P> {
    #[inline(always)]
    fn drop(&mut self) {
        let mut position = [0; 6];
        for_each_dimension!(D < P::RANK => { position[D] = self.0[D] });
        let [a, b, c, d, e, f] = position;
        note_position(a, b, c, d, e, f);
    }
}
