//! The *home* of an allocation: its memory space as a run-time value, and its device.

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
    /// The device that allocated the memory, or `None` for ordinary host memory.
    pub(crate) device: Option<&'static OpenDevice>,
}

impl Home {
    pub(crate) const HOST: Self =
        Self { name: HostSpace::NAME, kind: MemoryKind::Host, device: None };

    /// Returns the home of a new allocation in `M`. The device is that of `instance` if the
    /// instance belongs to the backend of `M`, and otherwise the backend's default device.
    pub(crate) fn of<M: MemorySpace>(instance: Option<&Instance>) -> Result<Self> {
        let device = match instance.filter(|instance| M::backend().owns(instance)) {
            _ if M::KIND == MemoryKind::Host => None,
            Some(instance) => instance.device(),
            None => M::backend().default_instance()?.device(),
        };
        Ok(Self { name: M::NAME, kind: M::KIND, device })
    }

    /// Returns whether the host and the device must not use one allocation at the same time, even
    /// in different parts of it.
    #[inline]
    pub(crate) fn takes_turns(self) -> bool {
        self.kind == MemoryKind::Shared
            && self.device.is_some_and(|device| !device.info.shared_atomics)
    }

    /// Returns whether kernels on `instance` can access this memory.
    pub(crate) fn is_reached_by(self, instance: &Instance) -> bool {
        match instance.executor() {
            Executor::Host(_) => self.kind != MemoryKind::Device,
            Executor::Device(timeline) => {
                self.device.is_some_and(|device| ptr::eq(device, timeline.device))
            }
        }
    }

    /// Returns `preferred` if it can access this memory. Otherwise returns the default instance of
    /// the memory's device, or that of `Threads` for ordinary host memory.
    pub(crate) fn instance(self, preferred: Option<&Instance>) -> Result<&Instance> {
        match (preferred.filter(|instance| self.is_reached_by(instance)), self.device) {
            (Some(instance), _) => Ok(instance),
            (None, Some(device)) => Ok(device.default_instance()),
            (None, None) => THREADS.default_instance(),
        }
    }
}
