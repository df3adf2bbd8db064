//! Kernels: what `kernel!` makes, and how it is checked and launched.

mod body;
mod checks;
mod function;
mod prepared;

pub use self::body::{Body, Kernel, kernel};
pub use self::function::Function;
pub(crate) use self::prepared::{Code, HostLaunch, Prepared};

/// Makes a [`Kernel`] of a closure over the index of one item.
///
/// The closure captures values by copy and Views by reference, also through references and
/// fields. Every access is checked. A View that it assigns to is written in *own* mode: each item
/// touches only `y[i]`, or its row `y[[i, k]]`. To write elsewhere, capture
/// [`y.shared()`](crate::View::shared), [`y.atomic()`](crate::View::atomic) or
/// [`y.scatter()`](crate::View::scatter).
///
/// The body is a subset of Rust, which `docs/language.md` describes. Anything else is a compile error.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let (keys, mut counts) = (exec.view_from_slice("keys", &[1, 0, 1])?, exec.new_view("counts", 2)?);
/// let bins = counts.atomic();
/// exec.parallel_for("count", 0..3, kernel!(|i| bins.add(keys[i], 1u32)))?;
/// assert_eq!(counts.to_vec()?, [1, 2]);
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! kernel {
    ($($closure:tt)*) => {
        $crate::__private::expand_kernel!($crate, $($closure)*)
    };
}
