//! An execution space that is paired with another default memory space, like `Kokkos::Device`.

use std::fmt;
use std::marker::PhantomData;

use super::ExecutionSpace;
use crate::instance::Instance;
use crate::registry::Backend;
use crate::runtime::BackendId;
use crate::space::{AccessibleFrom, MemorySpace};

/// The execution space `E`, with `M` as its default memory space.
///
/// If `M` is a [shared space](crate::SharedSpace), generic code gets Views that the host can also
/// access, and `DualView`s that never copy. That suits a machine with unified memory.
///
/// ```
/// # use space_core::*;
/// let exec = Device::<Threads, SharedSpace<Threads>>::new()?;
/// let x = exec.view_from_slice("x", &[1, 2])?;
/// assert_eq!(*x.read()?, [1, 2]);
/// # Ok::<(), Error>(())
/// ```
pub struct Device<E, M>(E, PhantomData<fn() -> M>);

impl<E, M> Device<E, M> {
    /// Returns the same instance as an `E`, whose default memory space is `E::Memory`.
    pub fn execution_space(&self) -> &E {
        &self.0
    }
}

impl<E: ExecutionSpace, M> From<E> for Device<E, M> {
    fn from(exec: E) -> Self {
        Self(exec, PhantomData)
    }
}

// SAFETY: `BACKEND` and the hidden methods all forward to `E`, so they agree as those of `E` do.
unsafe impl<E: ExecutionSpace, M: MemorySpace<Base: AccessibleFrom<E>> + 'static> ExecutionSpace
    for Device<E, M>
{
    const NAME: &'static str = E::NAME;
    const BACKEND: BackendId = E::BACKEND;
    type Memory = M;
    type Staging = E::Staging;
    type Size = E::Size;

    fn backend() -> &'static Backend {
        E::backend()
    }

    unsafe fn from_instance(instance: Instance) -> Self {
        // SAFETY: `E::from_instance` needs an instance of `E::backend()`. The caller guarantees an
        // instance of `Self::backend()`, which is the same backend.
        unsafe { E::from_instance(instance) }.into()
    }

    fn instance(&self) -> &Instance {
        self.0.instance()
    }
}

// SAFETY: kernels on `Device<E, M>` run on `E`, which can access `N`.
#[diagnostic::do_not_recommend]
unsafe impl<E, M, N: AccessibleFrom<E>> AccessibleFrom<Device<E, M>> for N {}

impl<E: Clone, M> Clone for Device<E, M> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<E: PartialEq, M> PartialEq for Device<E, M> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<E: Eq, M> Eq for Device<E, M> {}

impl<E: fmt::Debug, M: MemorySpace> fmt::Debug for Device<E, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Device").field(&self.0).field(&M::NAME).finish()
    }
}
