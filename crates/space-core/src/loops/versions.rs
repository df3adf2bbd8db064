//! The two compiled versions of each host loop, and the choice between them.
//!
//! The fast version needs items in row-major order, and Views that have a last stride of one, do
//! not overlap, and need no bounds check at the item's index. It is compiled for wide vector units
//! (AVX2 on x86-64), and is used only if the processor has them. The general version runs every
//! other launch.

use std::ptr::NonNull;

use granum_ir::{Aliasing, Mode};

use super::share::Share;
use crate::kernel::Prepared;
use crate::launch::{Coverage, Cursor, EXCLUSIVE};

/// A loop over one chunk, which is compiled in both versions.
pub(super) trait Loop {
    type Output;

    /// Whether the kernel may have a View that any item can write at any index.
    const SHARES: bool;

    /// Runs the loop. An implementation must be `#[inline(always)]`, so that the cursor's constant
    /// fields propagate into the kernel's body.
    fn run<const FAST: bool>(&self, share: &Share<'_>, cursor: Cursor<'_>) -> Self::Output;
}

/// Runs a chunk with the fastest version that the launch and the processor allow.
pub(super) fn dispatch<L: Loop>(work: &L, share: &Share<'_>) -> L::Output {
    let cursor = &share.cursor();
    let Some([local, a, b, c, d, e, f, g, h]) = fast_starts(&share.launch.prepared, cursor.local)
    else {
        return general(work, share, cursor);
    };
    // SAFETY: `fast_starts` has checked that the processor has the features of `fast`, and that the
    // launch suits it. The pointers are not null, which is all that a reference to a zero-sized
    // type needs. Each pointer is unused, or points to the chunk's local memory, or points to a
    // View in own mode. Such a View overlaps no other View, and no other chunk accesses the same
    // elements.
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

/// Runs the general version. It is never inlined, because it would then be optimised a second time
/// in its caller.
#[inline(never)]
fn general<L: Loop>(work: &L, share: &Share<'_>, cursor: &Cursor<'_>) -> L::Output {
    let exclusive = const { [None; EXCLUSIVE] };
    work.run::<false>(
        share,
        Cursor { fast: false, may_race: L::SHARES, exclusive, slot: 0, ..*cursor },
    )
}

/// The start of memory that is accessed only through pointers derived from one reference. The type
/// is zero-sized, because the elements that a chunk accesses are interleaved with those of other
/// chunks.
///
/// LLVM and the Tree Borrows model of Rust's references allow an access beyond a reference's own
/// bytes. The stricter Stacked Borrows model forbids it. This code has not been run under Miri.
type Start = [u8; 0];

/// Runs the fast version.
///
/// A `&mut` parameter is the only way to express LLVM's `noalias` in Rust. It lets the compiler
/// keep an element in a register across other accesses, and vectorise without run-time tests for
/// overlap.
///
/// # Safety
///
/// The processor must have the target features below, and the launch must pass `suits_fast`.
/// `local` and `a` to `h` must be the addresses that `fast_starts` returned for this chunk.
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

/// Returns the start of the chunk's local memory, followed by the starts of the first Views in own
/// mode. Returns `None` if the fast version cannot run.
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
