//! An execution space that is paired with another memory space.

use std::fmt;
use std::marker::PhantomData;

use super::ExecutionSpace;
use crate::instance::Instance;
use crate::registry::Backend;
use crate::runtime::BackendId;
use crate::space::{AccessibleFrom, MemorySpace};

/// The execution space `E`, with `M` as its default memory.
///
/// With a [shared space](crate::SharedSpace), generic code gets Views that the host reaches too,
/// and `DualView`s that never copy, which suits a machine with unified memory.
pub struct Device<E, M>(E, PhantomData<fn() -> M>);

impl<E, M> Device<E, M> {
    /// The same instance, with its own default memory.
    pub fn execution_space(&self) -> &E {
        &self.0
    }
}

impl<E: ExecutionSpace, M> From<E> for Device<E, M> {
    fn from(exec: E) -> Self {
        Self(exec, PhantomData)
    }
}

// SAFETY: the backend and the instance are `E`'s.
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
        // SAFETY: the caller's promise is passed on.
        unsafe { E::from_instance(instance) }.into()
    }

    fn instance(&self) -> &Instance {
        self.0.instance()
    }
}

// SAFETY: its kernels are `E`'s.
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
