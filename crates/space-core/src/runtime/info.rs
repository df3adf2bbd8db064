//! What a device says about itself, and the kinds of memory that it allocates.

use std::fmt;

/// A device, or the host's processors.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product's name.
    pub name: String,
    /// What its code is compiled for, such as `sm_90`.
    pub architecture: String,
    /// How many items it runs at once.
    pub concurrency: usize,
    /// The size of its own memory in bytes, if it has some.
    pub memory: Option<usize>,
    /// The most lanes that a team's thread has.
    pub lanes: usize,
    /// Whether its kernels may update pinned memory atomically.
    pub pinned_atomics: bool,
    /// Whether its kernels may update shared memory atomically, and may use an allocation of it
    /// while the host does. If not, the two take turns with each whole allocation.
    pub shared_atomics: bool,
}

impl DeviceInfo {
    /// Describes a device with no memory of its own.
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

/// Who reaches a memory space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Ordinary memory, which the host alone reaches.
    Host,
    /// Memory that the backend's devices alone reach.
    Device,
    /// Memory that moves between the host and the backend's devices as they touch it.
    Shared,
    /// Page-locked host memory that the backend's devices reach too.
    Pinned,
}

/// Identifies a backend at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BackendId(u8);

impl BackendId {
    /// `Serial` and `Threads`.
    pub const HOST: Self = Self(0);

    /// `Checked`, which Kokkos Tools sees as an unknown kind of device.
    pub const CHECKED: Self = Self(9);

    /// A device backend. Granum's own use the numbers below 16, as Kokkos Tools numbers them.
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

    /// `==`, for constants.
    pub const fn is(self, other: Self) -> bool {
        self.0 == other.0
    }
}
