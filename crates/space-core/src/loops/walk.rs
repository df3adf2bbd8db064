//! Goes through the items of a share, row by row.

use std::marker::PhantomData;

use granum_ir::for_each_dimension;

use super::share::Share;
use crate::cpu::note_position;
use crate::handle::Item;
use crate::launch::Cursor;
use crate::policy::{Policy, Run};

/// The next item of a row.
pub(super) struct Walk<P, const FAST: bool> {
    position: [usize; 6],
    /// What each item adds to the position. The fast version knows that without it.
    along: [usize; 6],
    /// The number of items in the launch.
    count: usize,
    /// The scratch that each team finds zeroed, and its size.
    scratch: *mut u8,
    scratch_bytes: usize,
    policy: PhantomData<P>,
}

impl<P: Policy, const FAST: bool> Walk<P, FAST> {
    /// Calls `row` with the first item and the length of each row, which is not zero.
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

    /// Starts the present item. Gives the proof of that.
    ///
    /// # Safety
    ///
    /// It has advanced fewer times than its row is long.
    #[inline(always)]
    pub(super) unsafe fn item(&self) -> Item<'_> {
        if const { P::TEAMS } && self.scratch_bytes > 0 {
            // SAFETY: the memory is this thread's, and has that size.
            unsafe { self.scratch.write_bytes(0, self.scratch_bytes) }
        }
        // SAFETY: the shares and their rows are disjoint, and this item is in one of this thread's.
        unsafe { Item::new(&self.position, P::RANK) }
    }

    /// Marks the present item as running, until the result is [ended](Running::end).
    #[inline(always)]
    pub(super) fn running(&self) -> Running<'_, P> {
        Running(&self.position, PhantomData)
    }

    /// The kernel's parameter for the present item.
    #[inline(always)]
    pub(super) fn index(&self) -> P::Index {
        P::index(&self.position, self.count)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        Self::step::<0>(&mut self.position, &self.along);
    }

    /// Whether the items of a row differ only in the last component of their index, by one.
    #[inline(always)]
    pub(super) fn follows_last_dimension(&self) -> bool {
        FAST || self.along[P::RANK - 1] == 1
    }

    /// Advances along such a row, in a way that shows the compiler which components stay.
    #[inline(always)]
    pub(super) fn advance_last_dimension(&mut self) {
        self.position[P::RANK - 1] = self.position[P::RANK - 1].wrapping_add(1);
    }

    /// Moves along the dimension that is at `PLACE` in the order, fastest first.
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

/// An item that is running. If a panic drops this, it notes the item.
pub(super) struct Running<'a, P: Policy>(&'a [usize; 6], PhantomData<P>);

impl<P: Policy> Running<'_, P> {
    /// Ends the item, which has given `value`.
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
