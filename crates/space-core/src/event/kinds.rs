//! What tools are told.

use std::time::Duration;

/// Something that happened. Each `Begin…` is followed by its `End…`, even if the operation fails.
/// The fields of a variant stay as they are: new facts come as new variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are what their variant's sentence says")]
pub enum Event<'a> {
    /// A kernel or a fence begins. Its `id` is that of no other. A global fence has no place.
    Begin { activity: Activity, label: &'a str, place: Option<Place>, id: u64 },
    /// That kernel or fence has returned.
    End { activity: Activity, id: u64 },
    /// The kernel that has begun, or a step of a graph, was compiled or taken from the disk cache.
    Compile { label: &'a str, elapsed: Duration },
    /// Memory of this logical size was allocated.
    Allocate { memory: Memory<'a>, bytes: usize },
    /// Its last handle is gone.
    Deallocate { memory: Memory<'a>, bytes: usize },
    /// A copy or a fill begins. The source of a fill is labelled `Scalar`.
    BeginDeepCopy { to: Memory<'a>, from: Memory<'a>, bytes: usize },
    /// That copy or fill has returned.
    EndDeepCopy,
    /// A side of a `DualView`, the device's or not, was brought up to date by a copy of these bytes.
    DualViewSync { memory: Memory<'a>, device: bool, bytes: usize },
    /// A side of a `DualView` was marked as modified.
    DualViewModify { memory: Memory<'a>, device: bool },
    /// A [`Region`](super::Region) begins.
    PushRegion { name: &'a str },
    /// The innermost region ends.
    PopRegion,
    /// A [`Section`](super::Section) was made.
    CreateSection { name: &'a str, id: u64 },
    /// That section was started.
    StartSection { id: u64 },
    /// That section was stopped.
    StopSection { id: u64 },
    /// That section was dropped.
    DestroySection { id: u64 },
    /// A moment was [marked](super::mark).
    Mark { name: &'a str },
    /// A fact about the run was [declared](super::declare_metadata).
    Metadata { key: &'a str, value: &'a str },
    /// Granum is ending. No event follows.
    Finalize,
}

/// What an [`Event::Begin`] begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// `parallel_for`, or the replay of a graph.
    ParallelFor,
    /// `parallel_reduce`, to the host or into a View.
    ParallelReduce,
    /// `parallel_scan`, likewise.
    ParallelScan,
    /// A fence, of one instance or of all.
    Fence,
}

/// An instance of an execution space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The execution space's name.
    pub space: &'static str,
    /// The number of that kind of space in Kokkos Tools.
    pub space_type: u8,
    /// The device.
    pub device: usize,
    /// The instance, from 1.
    pub instance: u32,
}

impl Place {
    /// The three numbers in one, as Kokkos Tools is told them.
    pub fn kokkos_id(self) -> u32 {
        u32::from(self.space_type) << 24
            | (self.device as u32 & 0x7f) << 17
            | self.instance & 0x1_ffff
    }
}

/// An allocation, or a View of one.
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
