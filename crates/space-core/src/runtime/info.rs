//! The description of a device, the kinds of memory, and the ids of backends.

use std::fmt;

/// A description of a device, or of the host's processors.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product's name.
    pub name: String,
    /// The architecture that kernels are compiled for, such as `sm_90`.
    pub architecture: String,
    /// The number of work items that can run at once.
    pub concurrency: usize,
    /// The size of the device's own memory in bytes, if it has any.
    pub memory: Option<usize>,
    /// The most lanes that a team's thread can have.
    pub lanes: usize,
    /// Whether kernels may update pinned memory atomically.
    pub pinned_atomics: bool,
    /// Whether kernels may update [`MemoryKind::Shared`] memory atomically, and may use an
    /// allocation of it while the host does. If not, Granum lets only one of the two use each
    /// allocation at a time.
    pub shared_atomics: bool,
}

impl DeviceInfo {
    /// Returns the description of a device with one lane, no memory of its own, and both kinds of
    /// atomics.
    pub fn new(
        name: impl Into<String>,
        architecture: impl Into<String>,
        concurrency: usize,
    ) -> Self {
        Self {
            name: name.into(),
            architecture: architecture.into(),
            concurrency,
            memory: None,
            lanes: 1,
            pinned_atomics: true,
            shared_atomics: true,
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}, {}, concurrency {}",
            self.name, self.architecture, self.concurrency
        )?;
        self.memory.map_or(Ok(()), |bytes| {
            write!(formatter, ", {:.2} GiB", bytes as f64 / f64::from(1 << 30))
        })
    }
}

/// Which processors can access a memory space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Ordinary memory, which only the host can access.
    Host,
    /// Memory that only the backend's devices can access.
    Device,
    /// Memory that migrates between the host and the backend's devices as they access it. CUDA
    /// calls it managed memory.
    Shared,
    /// Page-locked host memory, which the backend's devices can access too.
    Pinned,
}

/// Identifies a backend at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BackendId(u8);

impl BackendId {
    /// The id of `Serial` and `Threads`.
    pub const HOST: Self = Self(0);

    /// The id of `Checked`, which Kokkos Tools sees as an unknown type of device.
    pub const CHECKED: Self = Self(9);

    /// Returns the id of a device backend. Granum's own backends use numbers below 16, which are
    /// those that Kokkos Tools has for them.
    ///
    /// # Panics
    ///
    /// If `number` is zero.
    pub const fn device(number: u8) -> Self {
        assert!(number != 0, "backend 0 is the host");
        Self(number)
    }

    pub(crate) const fn number(self) -> u8 {
        self.0
    }

    /// Returns whether two ids are equal. Unlike `==`, it can be used in constants.
    pub const fn is(self, other: Self) -> bool {
        self.0 == other.0
    }
}
