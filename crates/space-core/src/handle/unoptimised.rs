//! A shortcut to an element, for builds without optimisation.
//!
//! In such a build, every variable, branch and inlined call costs a store and a load on the stack.
//! The shortcut handles the usual access with one expression and one branch. It applies to a View
//! of rank 1 to 3 that is neither racing nor offset, with indices of the size of a `usize`. The
//! general code handles every other access, and every out-of-bounds index.

/// Returns `$found` from the enclosing function if the window [is plain](super::Window::plain) and
/// the index is in bounds. Within `$found`, `$element` is the element's address. `$index` is a
/// variable of type `$ty`.
macro_rules! short_cut {
    ($window:expr, $rank:ident, $index:ident: $ty:ident, |$element:ident| $found:expr) => {
        short_cut!(@at $window, $rank == 1, $index: $ty, $element, $found, 0);
        short_cut!(@at $window, $rank == 2, $index: $ty, $element, $found, 0 1);
        short_cut!(@at $window, $rank == 3, $index: $ty, $element, $found, 0 1 2);
    };
    (@at $window:expr, $rank:ident == $count:literal, $index:ident: $ty:ident, $element:ident, $found:expr, $first:literal $($dimension:literal)*) => {
        #[cfg(debug_assertions)]
        if const { $rank == $count && $ty::IN_WORDS } {
            // SAFETY: `IN_WORDS` guarantees that the index starts with one `usize` for each of its
            // `$count` components.
            let words = unsafe { std::mem::transmute::<&$ty, &[usize; $count]>(&$index) };
            if $window.plain & (words[$first] < $window.extents[$first]) $(& (words[$dimension] < $window.extents[$dimension]))* {
                // SAFETY: each component is below its extent, and the indices of a plain window
                // start at zero, so the offset is that of an element.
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
