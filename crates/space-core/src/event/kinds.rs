//! The events that tools receive, and the types of their fields.

use std::time::Duration;

/// Something that happened, as a [`Tool`](super::Tool) receives it.
///
/// Each `Begin…` event is followed by its `End…` event, even if the operation fails. Later releases
/// may add variants, but do not change the fields of a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are what their variant's sentence says")]
pub enum Event<'a> {
    /// A kernel or a fence begins. `id` is unique in the process. A global fence has no `place`.
    Begin { activity: Activity, label: &'a str, place: Option<Place>, id: u64 },
    /// The call that began with this `id` has returned. On a device its kernel may still be
    /// running.
    End { activity: Activity, id: u64 },
    /// The kernel that has begun, or a step of a graph, was compiled or loaded from the disk cache.
    Compile { label: &'a str, elapsed: Duration },
    /// Memory was allocated. `bytes` is its [logical
    /// size](crate::allocation::Allocator::logical_bytes).
    Allocate { memory: Memory<'a>, bytes: usize },
    /// The last handle to an allocation was dropped, or a raw allocation was deallocated.
    Deallocate { memory: Memory<'a>, bytes: usize },
    /// A copy or a fill begins. The source of a fill is labelled `Scalar`.
    BeginDeepCopy { to: Memory<'a>, from: Memory<'a>, bytes: usize },
    /// The call of the copy or fill that began last on this thread has returned.
    EndDeepCopy,
    /// A side of a `DualView` was brought up to date by a copy of `bytes`. `device` is true for the
    /// device's side.
    DualViewSync { memory: Memory<'a>, device: bool, bytes: usize },
    /// A side of a `DualView` was flagged as modified. `device` is true for the device's side.
    DualViewModify { memory: Memory<'a>, device: bool },
    /// A [`Region`](crate::tools::Region) begins.
    PushRegion { name: &'a str },
    /// The innermost region ends.
    PopRegion,
    /// A [`Section`](crate::tools::Section) was created.
    CreateSection { name: &'a str, id: u64 },
    /// The section with this `id` was started.
    StartSection { id: u64 },
    /// The section with this `id` was stopped.
    StopSection { id: u64 },
    /// The section with this `id` was dropped.
    DestroySection { id: u64 },
    /// A point in time was [marked](crate::tools::mark).
    Mark { name: &'a str },
    /// A fact about the run was [declared](crate::tools::declare_metadata).
    Metadata { key: &'a str, value: &'a str },
    /// Granum is ending. No event follows.
    Finalize,
}

/// The kind of operation that an [`Event::Begin`] announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// `parallel_for`, or the replay of a graph.
    ParallelFor,
    /// `parallel_reduce`, whether its result goes to the caller or into a View.
    ParallelReduce,
    /// `parallel_scan`, whether its total goes to the caller or into a View.
    ParallelScan,
    /// A fence, of one instance or of all instances.
    Fence,
}

/// Where an operation runs: an instance of an execution space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The execution space's name.
    pub space: &'static str,
    /// The number that Kokkos Tools gives this type of execution space.
    pub space_type: u8,
    /// The index of the device.
    pub device: usize,
    /// The number of the instance within its backend, counted from 1.
    pub instance: u32,
}

impl Place {
    /// Returns the device id that Kokkos Tools receives. It packs the space type into the top 8
    /// bits, the device into the next 7, and the instance into the lowest 17.
    pub fn kokkos_id(self) -> u32 {
        const DEVICE_BITS: u32 = 7;
        const INSTANCE_BITS: u32 = 17;

        let device = self.device as u32 % (1 << DEVICE_BITS);
        let instance = self.instance % (1 << INSTANCE_BITS);
        (u32::from(self.space_type) << DEVICE_BITS | device) << INSTANCE_BITS | instance
    }
}

/// The allocation or the View that an event concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory<'a> {
    /// The name of its memory space.
    pub space: &'static str,
    /// Its label.
    pub label: &'a str,
    /// The address of its first element.
    pub address: usize,
}
