//! A short cut to an element, for builds that are not optimised.
//!
//! There every variable, branch and inlined call costs a round trip through the stack. So the usual
//! access, to a plain View of rank 1 to 3 by indices of a word's size, is one expression with one
//! branch. Any other access, and one that misses, is left to the general code.

/// If the index lies within a window that [is plain](super::Window::plain), returns `$found`, in which
/// `$element` is the element's address. `$index` is a variable of type `$ty`.
macro_rules! short_cut {
    ($window:expr, $rank:ident, $index:ident: $ty:ident, |$element:ident| $found:expr) => {
        short_cut!(@at $window, $rank == 1, $index: $ty, $element, $found, 0);
        short_cut!(@at $window, $rank == 2, $index: $ty, $element, $found, 0 1);
        short_cut!(@at $window, $rank == 3, $index: $ty, $element, $found, 0 1 2);
    };
    (@at $window:expr, $rank:ident == $count:literal, $index:ident: $ty:ident, $element:ident, $found:expr, $first:literal $($dimension:literal)*) => {
        #[cfg(debug_assertions)]
        if const { $rank == $count && $ty::IN_WORDS } {
            // SAFETY: the first bytes of the index are that many words.
            let words = unsafe { std::mem::transmute::<&$ty, &[usize; $count]>(&$index) };
            if $window.plain & (words[$first] < $window.extents[$first]) $(& (words[$dimension] < $window.extents[$dimension]))* {
                // SAFETY: the indices are checked, and start at zero.
                let $element = unsafe {
                    $window.data.add(words[$first].wrapping_mul($window.strides[$first])
                        $(.wrapping_add(words[$dimension].wrapping_mul($window.strides[$dimension])))*)
                };
                return $found;
            }
        }
    };
}

pub(super) use short_cut;
