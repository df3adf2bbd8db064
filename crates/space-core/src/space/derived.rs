//! Memory spaces that rename the memory of another space: borrowed memory and logical spaces.

use std::fmt;
use std::marker::PhantomData;

use super::access::AssignableTo;
use super::host::HostSpace;
use super::memory::MemorySpace;
use crate::array::Layout;
use crate::registry::Backend;
use crate::runtime::{BackendId, MemoryKind};

/// Defines the items of `MemorySpace` that a space takes over from `$space`, whose memory it uses.
macro_rules! same_memory_as {
    ($space:ty) => {
        const BACKEND: BackendId = <$space>::BACKEND;
        const KIND: MemoryKind = <$space>::KIND;
        const LAYOUT: Layout = <$space>::LAYOUT;
        type Base = <$space as MemorySpace>::Base;
        type Execution = <$space as MemorySpace>::Execution;

        fn backend() -> &'static Backend {
            <$space>::backend()
        }
    };
}

/// The memory space of Views that borrow a slice for the lifetime `'a`; see
/// [`View::borrowed`](crate::View::borrowed).
///
/// These Views can be used wherever Views in [`HostSpace`] can. An operation on a borrowed View has
/// always finished when the call returns, so no work outlives the borrow.
///
/// ```
/// # use space_core::*;
/// # let exec = Threads::new()?;
/// let mut values = [1, 2, 3];
/// let mut x: View<i32, 1, Borrowed<'_>> = View::borrowed("x", &mut values)?;
/// exec.parallel_for("double", 0..3, kernel!(|i| x[i] *= 2))?;
/// drop(x);
/// assert_eq!(values, [2, 4, 6]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Borrowed<'a>(PhantomData<&'a ()>);

// SAFETY: the backend, the kind and `Base` are those of `HostSpace`. `Mirror` is this space, so a
// View that serves as its own mirror keeps the lifetime.
unsafe impl MemorySpace for Borrowed<'_> {
    const NAME: &'static str = HostSpace::NAME;
    type Mirror = Self;
    same_memory_as!(HostSpace);
}

// SAFETY: both spaces are ordinary host memory, and a View in `HostSpace` stays valid for longer
// than any borrow.
unsafe impl AssignableTo<Borrowed<'_>> for HostSpace {}

/// The memory of `M` under the name that `N` gives it. Tools and
/// [`usage`](crate::allocation::usage) count the allocations of a logical space separately.
///
/// ```
/// # use space_core::*;
/// enum Work {}
///
/// impl SpaceName for Work {
///     const NAME: &'static str = "Work";
/// }
///
/// let work = View::<f64, 1, Logical<HostSpace, Work>>::new("residual", 10)?;
/// assert_eq!(allocation::usage::<Logical<HostSpace, Work>>().bytes, 80);
/// # Ok::<(), Error>(())
/// ```
pub struct Logical<M, N>(PhantomData<fn() -> (M, N)>);

/// The name of a [`Logical`] memory space.
pub trait SpaceName {
    /// The name in errors and tools.
    ///
    /// The Kokkos tool space-time-stack aborts unless the name is `Host` or starts with `Cuda`,
    /// `HIP`, `SYCL` or `OpenMPTarget`.
    const NAME: &'static str;
}

// SAFETY: the backend, the kind, `Base` and `Mirror` are all those of `M`, which meets the trait's
// requirements.
unsafe impl<M: MemorySpace, N: SpaceName> MemorySpace for Logical<M, N> {
    const NAME: &'static str = N::NAME;
    type Mirror = M::Mirror;
    same_memory_as!(M);
}

// SAFETY: a logical space has the same memory as `M`, so the same processors can access it.
unsafe impl<M: MemorySpace, N: SpaceName> AssignableTo<M> for Logical<M, N> {}

impl<M, N: SpaceName> fmt::Debug for Logical<M, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(N::NAME)
    }
}
