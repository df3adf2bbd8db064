//! The two versions of each loop, and the choice between them.
//!
//! The fast version is for items in row-major order, and Views with unit strides that do not
//! overlap and need no check at the item's index. It is compiled for wide vector units, and used if
//! the processor has them. The general version runs every other launch.

use std::ptr::NonNull;

use granum_ir::{Aliasing, Mode};

use super::share::Share;
use crate::kernel::Prepared;
use crate::launch::{Coverage, Cursor, EXCLUSIVE};

/// The work of one share.
pub(super) trait Loop {
    type Output;

    /// Whether a kernel may have a View that any item writes anywhere.
    const SHARES: bool;

    /// It must be `#[inline(always)]`, so that the cursor's constants reach the body.
    fn run<const FAST: bool>(&self, share: &Share<'_>, cursor: Cursor<'_>) -> Self::Output;
}

/// Runs a share in the best version that the launch and the processor allow.
pub(super) fn dispatch<L: Loop>(work: &L, share: &Share<'_>) -> L::Output {
    let cursor = &share.cursor();
    let Some([local, a, b, c, d, e, f, g, h]) = fast_starts(&share.launch.prepared, cursor.local)
    else {
        return general(work, share, cursor);
    };
    // SAFETY: the processor has what that version uses. A reference to no bytes is valid at any
    // address but null. The memory behind each is the share's own, or that of a View which overlaps
    // no other and of which no other share touches the same elements.
    unsafe {
        fast(
            work,
            share,
            cursor,
            &mut *local,
            &mut *a,
            &mut *b,
            &mut *c,
            &mut *d,
            &mut *e,
            &mut *f,
            &mut *g,
            &mut *h,
        )
    }
}

/// If it were inlined, it would be optimised a second time in its caller.
#[inline(never)]
fn general<L: Loop>(work: &L, share: &Share<'_>, cursor: &Cursor<'_>) -> L::Output {
    let exclusive = const { [None; EXCLUSIVE] };
    work.run::<false>(
        share,
        Cursor { fast: false, may_race: L::SHARES, exclusive, slot: 0, ..*cursor },
    )
}

/// The first address of memory that is reached only through pointers made from this one. It has no
/// bytes, since a View's elements interleave with those of other shares.
///
/// LLVM and the Tree Borrows model of Rust's references allow an access beyond a reference's own
/// bytes. The stricter Stacked Borrows model forbids it. This code has not been run under Miri.
type Start = [u8; 0];

/// A `&mut` parameter is the one way to say `noalias` in Rust. It lets the compiler keep an element
/// in a register across other accesses, and vectorise without tests for overlap.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi2"))]
#[inline(never)]
#[expect(clippy::too_many_arguments, reason = "references inside an array promise nothing")]
unsafe fn fast<L: Loop>(
    work: &L,
    share: &Share<'_>,
    cursor: &Cursor<'_>,
    local: &mut Start,
    a: &mut Start,
    b: &mut Start,
    c: &mut Start,
    d: &mut Start,
    e: &mut Start,
    f: &mut Start,
    g: &mut Start,
    h: &mut Start,
) -> L::Output {
    let exclusive =
        [start(a), start(b), start(c), start(d), start(e), start(f), start(g), start(h)];
    let local = (&raw mut *local).cast();
    work.run::<true>(
        share,
        Cursor { fast: true, may_race: false, exclusive, local, slot: 0, ..*cursor },
    )
}

#[inline(always)]
fn start(start: &mut Start) -> Option<NonNull<u8>> {
    Some(NonNull::from_mut(start).cast())
}

/// If the fast version may run, where the share's own memory and the first Views in own mode start.
fn fast_starts(prepared: &Prepared<'_>, local: *mut u8) -> Option<[*mut Start; 1 + EXCLUSIVE]> {
    if !has_wide_vectors() || !suits_fast(prepared) {
        return None;
    }
    let mut starts = [NonNull::dangling().as_ptr(); 1 + EXCLUSIVE];
    starts[0] = NonNull::new(local)?.as_ptr().cast();
    let own = prepared.views.iter().filter(|view| view.mode == Mode::Own);
    for (number, view) in own.take(EXCLUSIVE).enumerate() {
        starts[1 + number] = NonNull::new(view.elements.data)?.as_ptr().cast();
    }
    Some(starts)
}

fn suits_fast(Prepared { plan, views, .. }: &Prepared<'_>) -> bool {
    let traversal = plan.variant.traversal;
    let in_order = (0..traversal.rank.min(3))
        .all(|place| traversal.order[usize::from(place)] + place + 1 == traversal.rank);
    let views_suit = views.iter().zip(&plan.variant.views).all(|(view, facts)| {
        view.strides().last().is_none_or(|stride| *stride == 1)
            && (facts.covered || view.coverage == Coverage::Never)
            && facts.aliasing == Aliasing::None
    });
    views_suit && in_order && !traversal.stepped
}

fn has_wide_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi2"),
        _ => true,
    }
}
