//! Spaces that are made of others: borrowed and logical memory, and an execution space paired with
//! another memory space.

use std::fmt;
use std::marker::PhantomData;

use super::access::AssignableTo;
use super::host::HostSpace;
use super::memory::MemorySpace;
use crate::array::Layout;
use crate::registry::Backend;
use crate::runtime::{BackendId, MemoryKind};

/// Makes a space of one with the same memory.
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

/// Host memory that a slice lends for `'a`; see [`View::borrowed`](crate::View::borrowed).
///
/// Its Views go wherever those in [`HostSpace`] go. Every operation on one is over when it returns.
#[derive(Clone, Copy, Debug)]
pub struct Borrowed<'a>(PhantomData<&'a ()>);

// SAFETY: it is host memory, and a mirror that is the View itself keeps the lifetime.
unsafe impl MemorySpace for Borrowed<'_> {
    const NAME: &'static str = HostSpace::NAME;
    type Mirror = Self;
    same_memory_as!(HostSpace);
}

// SAFETY: it is the same memory, which lasts longer than any borrow.
unsafe impl AssignableTo<Borrowed<'_>> for HostSpace {}

/// The memory of `M` under the name of `N`, so that tools and [`usage`](crate::allocation::usage)
/// count it apart.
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

/// Names a [`Logical`] space.
pub trait SpaceName {
    /// The name in errors and tools. Kokkos's space-time-stack aborts on one that is not `Host`
    /// and does not start with `Cuda`, `HIP`, `SYCL` or `OpenMPTarget`.
    const NAME: &'static str;
}

// SAFETY: all but the name is `M`'s.
unsafe impl<M: MemorySpace, N: SpaceName> MemorySpace for Logical<M, N> {
    const NAME: &'static str = N::NAME;
    type Mirror = M::Mirror;
    same_memory_as!(M);
}

// SAFETY: it is the same memory.
unsafe impl<M: MemorySpace, N: SpaceName> AssignableTo<M> for Logical<M, N> {}

impl<M, N: SpaceName> fmt::Debug for Logical<M, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(N::NAME)
    }
}
