//! Keeps the time that LLVM spends on a long native body linear in the body's length.

/// Separates two sections of a long run of statements. An optimised build has no code for it.
///
/// Each access to a View has branches that turn out to be constant. LLVM's jump threading removes
/// them one by one, and each time moves all the straight-line code before the branch, which takes
/// quadratic time. Jump threading does not merge code across a loop, so this empty loop limits the
/// work. A later pass deletes the loop.
#[inline(always)]
pub const fn seam() {
    let mut round = 0u8;
    while round < 2 {
        round += 1;
    }
}
