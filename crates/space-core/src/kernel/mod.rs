//! Kernels: the macro `kernel!`, the value that it creates, and the checks before a launch.
//!
//! - `body`: [`Kernel`] and [`Body`], which store the captures, the native body and the tracing
//!   body.
//! - `function`: [`Function`], a kernel that another kernel calls.
//! - `checks`: the checks of a launch, which produce its [`Plan`](crate::launch::Plan).
//! - `prepared`: a launch that has passed those checks.

mod body;
mod checks;
mod function;
mod prepared;

pub use self::body::{Body, Kernel, kernel};
pub use self::function::Function;
pub(crate) use self::prepared::{Code, HostLaunch, Prepared};

/// Creates a [`Kernel`] from a closure whose parameter is the index of one work item. It takes the
/// place of Kokkos's `KOKKOS_LAMBDA`.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let a = 2.0;
/// let x = exec.view_from_slice("x", &[1.0, 2.0])?;
/// let mut y = exec.view_from_slice("y", &[10.0, 20.0])?;
/// exec.parallel_for("axpy", 0..2, kernel!(|i| y[i] += a * x[i]))?;
/// assert_eq!(y.to_vec()?, [12.0, 24.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// The closure captures values by copy and Views by reference, including those that it names
/// through references and struct fields. Every View access is bounds-checked. The body is written
/// in a subset of Rust, which `docs/language.md` describes. Code outside the subset is a compile
/// error.
///
/// # Access modes
///
/// Each captured View has one access mode, which decides what an item may do with it:
///
/// | Mode | How the View is captured | What an item may do |
/// |---|---|---|
/// | Read | The kernel only reads it | Read any element |
/// | Own | The kernel assigns to it | Read and write only `y[i]`, or the row `y[[i, k]]` |
/// | Shared | [`y.shared()`](crate::View::shared) | Read and write any element |
/// | Atomic | [`y.atomic()`](crate::View::atomic) | Read and atomically update any element |
/// | Scatter | [`y.scatter()`](crate::View::scatter) | Add to any element |
///
/// In own mode, `i` must be the kernel's parameter itself. For the last three modes, call the
/// method before the kernel, and use its result inside:
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let keys = exec.view_from_slice("keys", &[1, 0, 1])?;
/// let mut counts = exec.new_view("counts", 2)?;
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
