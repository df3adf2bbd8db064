//! A memory space at run time, with the device that it is on.

use std::ptr;

use crate::error::Result;
use crate::instance::{Executor, Instance, OpenDevice};
use crate::registry::THREADS;
use crate::runtime::MemoryKind;
use crate::space::{HostSpace, MemorySpace};

#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub(crate) name: &'static str,
    pub(crate) kind: MemoryKind,
    /// None for ordinary host memory.
    pub(crate) device: Option<&'static OpenDevice>,
}

impl Home {
    pub(crate) const HOST: Self =
        Self { name: HostSpace::NAME, kind: MemoryKind::Host, device: None };

    /// `M` on the device of `instance`, if that is of its backend, and else on the default one.
    pub(crate) fn of<M: MemorySpace>(instance: Option<&Instance>) -> Result<Self> {
        let device = match instance.filter(|instance| M::backend().owns(instance)) {
            _ if M::KIND == MemoryKind::Host => None,
            Some(instance) => instance.device(),
            None => M::backend().default_instance()?.device(),
        };
        Ok(Self { name: M::NAME, kind: M::KIND, device })
    }

    /// Whether the host and the device must not use one allocation at once, even in different parts.
    #[inline]
    pub(crate) fn takes_turns(self) -> bool {
        self.kind == MemoryKind::Shared
            && self.device.is_some_and(|device| !device.info.shared_atomics)
    }

    /// Whether kernels on `instance` may touch this memory.
    pub(crate) fn is_reached_by(self, instance: &Instance) -> bool {
        match instance.executor() {
            Executor::Host(_) => self.kind != MemoryKind::Device,
            Executor::Device(timeline) => {
                self.device.is_some_and(|device| ptr::eq(device, timeline.device))
            }
        }
    }

    /// `preferred` if it reaches this memory, and else the default instance of the memory's device.
    pub(crate) fn instance(self, preferred: Option<&Instance>) -> Result<&Instance> {
        match (preferred.filter(|instance| self.is_reached_by(instance)), self.device) {
            (Some(instance), _) => Ok(instance),
            (None, Some(device)) => Ok(device.default_instance()),
            (None, None) => THREADS.default_instance(),
        }
    }
}
