//! The traits [`Runtime`], [`Device`] and [`Queue`], which a device backend implements.

use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;

use super::graph::{DeviceGraph, Fusion, GraphNode};
use super::info::{DeviceInfo, MemoryKind};
use super::pending::Pending;
use crate::error::{Result, RuntimeError};
use crate::event::Place;
use crate::launch::{KernelFault, Launch, Words};

/// A vendor's runtime, before any device is open.
///
/// # Safety
///
/// The devices that it opens must keep the contract of [`Device`].
pub unsafe trait Runtime: Sync {
    /// Returns the devices of this machine, of which there is at least one.
    ///
    /// # Errors
    ///
    /// Fails if the runtime is missing or has no device. The message says what to install.
    fn devices(&self) -> Result<Vec<DeviceInfo>, RuntimeError>;

    /// Opens the device at `index` in [`devices`](Self::devices). The core opens each device once,
    /// and keeps it for the rest of the program.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot open the device.
    fn open(&self, index: usize) -> Result<Box<dyn Device>, RuntimeError>;
}

/// An open device. Any thread may call it.
///
/// # Safety
///
/// A block that `allocate` returns must be valid for its capacity, aligned to [`Block::ALIGNMENT`],
/// and accessible to the processors that its kind names. Until the block is released, the device
/// must let nothing but its pending work use it. The queues that `new_queue` returns must keep the
/// contract of [`Queue`].
pub unsafe trait Device: Send + Sync {
    /// Makes a new queue.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot make one.
    fn new_queue(&'static self) -> Result<Box<dyn Queue>, RuntimeError>;

    /// Allocates an uninitialised block of at least `bytes`, which is never zero. Unless `pooled`
    /// is set, the block must be a whole new allocation from the runtime's plain allocator.
    ///
    /// # Errors
    ///
    /// Fails if memory is exhausted, or if the device lacks this kind of memory.
    fn allocate(&self, kind: MemoryKind, bytes: usize, pooled: bool)
    -> Result<Block, RuntimeError>;

    /// Returns the name of the allocator for `kind`, as an allocation error shows it.
    fn mechanism(&self, kind: MemoryKind) -> &'static str;

    /// Takes a block back for reuse, without waiting. The device must keep the memory valid until
    /// the block's pending work has finished.
    ///
    /// # Safety
    ///
    /// `allocate` must have returned the block for `kind`, and its `pending` must list all
    /// unfinished work on it.
    unsafe fn release(&self, kind: MemoryKind, block: Block);

    /// Returns a block to the runtime.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot free the memory.
    ///
    /// # Safety
    ///
    /// `allocate` must have returned the block for `kind`, and all work on it must have finished.
    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError>;

    /// Returns every released block to the runtime, after waiting for its pending work.
    ///
    /// # Errors
    ///
    /// Fails if a wait fails, or if the runtime cannot free a block.
    fn trim(&self) -> Result<(), RuntimeError>;

    /// Notifies the device that work which Granum does not see may write the bytes at these
    /// addresses. `Checked` then counts them as initialised.
    fn lent_for_writing(&self, _addresses: Range<usize>) {}
}

/// Runs operations in the order in which they were submitted. Several threads may call it at once.
///
/// # Conflicting accesses
///
/// Two accesses conflict if they have a byte in common and at least one writes it. A kernel writes
/// every View that it does not capture in read mode, and the element that receives its result.
///
/// The caller of [`launch`](Self::launch), [`copy`](Self::copy) or [`zero`](Self::zero) must keep
/// conflicting accesses from running at the same time as the operation. The core does so with its
/// ledgers:
///
/// - Each earlier conflicting access has finished, is earlier in this queue, or is in a queue that
///   this one has been told to [wait for](Self::wait_for).
/// - No conflicting access starts or is submitted during the call.
/// - Each later conflicting access is ordered after the operation in one of the same three ways.
///
/// The guarantee covers only the bytes that the operation accesses. Other work may use the gaps of
/// a strided View, and the gaps inside the Views of words that the core's own copy kernels capture.
/// It does not order the work items of one kernel, which may race in shared mode. For raw pointers
/// and imported memory, it relies on the promises that the user made to obtain them.
///
/// # Safety
///
/// An operation must see everything that earlier operations of the queue wrote, and must touch only
/// the memory that it names. `wait_for` and `synchronize` must provide the ordering that they
/// describe.
pub unsafe trait Queue: Any + Send + Sync {
    /// Queues a copy of `bytes`, which is never zero.
    ///
    /// # Errors
    ///
    /// Fails if the runtime rejects the copy. On `Checked`, it also fails with a finding if the
    /// source is uninitialised.
    ///
    /// # Safety
    ///
    /// Each side is a pointer with its kind of memory. It must be memory of this backend, or any
    /// memory that the host can access if the kind is `Host`. The sides must not overlap, and must
    /// stay valid until the copy has finished. No [conflicting access](Queue#conflicting-accesses)
    /// may run meanwhile: nothing else may access `to` or write `from`.
    unsafe fn copy(
        &self,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Queues the zeroing of `bytes`, which is never zero.
    ///
    /// # Errors
    ///
    /// Fails if the runtime rejects the operation.
    ///
    /// # Safety
    ///
    /// The memory must be this backend's, and must stay valid until the operation has finished. No
    /// [conflicting access](Queue#conflicting-accesses) may run meanwhile: nothing else may access
    /// these bytes.
    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<(), RuntimeError>;

    /// Compiles a kernel if need be, and queues it. With
    /// [`Output::Host`](crate::launch::Output::Host) it waits for the kernel, and returns the
    /// result.
    ///
    /// # Errors
    ///
    /// Fails if the kernel cannot be traced, compiled or launched, or if the wait fails. On
    /// `Checked`, it also fails with a finding. A kernel fault is returned by
    /// [`take_fault`](Self::take_fault) instead.
    ///
    /// # Safety
    ///
    /// The Views and the element for the result must be this backend's memory, and must stay valid
    /// until the kernel has finished. The plan must be true of them. No [conflicting
    /// access](Queue#conflicting-accesses) may run meanwhile: nothing else may access the elements
    /// that the kernel writes, or write those that it reads.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Option<Words>, RuntimeError>;

    /// Prepares the steps for replay on this queue, by fusing them or by building one of the
    /// runtime's own graphs. If it returns `None`, the core submits the steps one by one.
    ///
    /// # Errors
    ///
    /// Fails if a kernel cannot be compiled, or if the runtime cannot build the graph.
    ///
    /// # Safety
    ///
    /// Whenever the graph is launched, each step must meet the requirements of the method that it
    /// names. Steps that conflict with each other must be ordered by [`GraphNode::after`], directly
    /// or indirectly.
    unsafe fn build_graph(
        &'static self,
        _nodes: &[GraphNode<'_>],
        _fusion: Fusion,
    ) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
        Ok(None)
    }

    /// Makes later operations wait for those that are now in `other`, a queue of the same device.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot queue the wait.
    fn wait_for(&self, other: &dyn Queue) -> Result<(), RuntimeError>;

    /// Waits on the host for the operations submitted so far.
    ///
    /// # Errors
    ///
    /// Fails if the runtime reports a failure of the queue or its work. Even then, none of those
    /// operations may touch ordinary host memory afterwards.
    fn synchronize(&self) -> Result<(), RuntimeError>;

    /// Waits on the host for all work on the device, including that in other libraries' queues.
    ///
    /// # Errors
    ///
    /// Fails if the runtime reports a failure of the device or its work.
    fn synchronize_device(&self) -> Result<(), RuntimeError>;

    /// Removes and returns the first unreported fault, if the [`stamp`](Launch::stamp) of its
    /// launch is below `stamp`. A fault of a launch that has not finished may be missed.
    ///
    /// The queue must keep the first fault of each [`Launcher`](crate::launch::Launcher), and may
    /// discard that thread's later faults until the first is taken. The core decides which wait
    /// returns a fault.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot read the faults from the device.
    fn take_fault(&self, stamp: u64) -> Result<Option<KernelFault>, RuntimeError>;

    /// Returns whether a launch may have a fault that is not yet taken, or lines that are not yet
    /// printed. The exit of the process waits only for queues that return `true`, so a queue whose
    /// kernels cannot be left running at exit must do so too.
    fn may_report(&self) -> bool {
        true
    }

    /// Returns the runtime's own handle of this queue, or null if it has none.
    fn native(&self) -> *mut c_void;

    /// Sends later operations to the caller's own native queue, ordered after the earlier
    /// operations.
    ///
    /// # Errors
    ///
    /// Fails if the backend cannot use a caller's queue, or if the runtime rejects this one.
    ///
    /// # Safety
    ///
    /// `native` must be a handle of the type that [`native`](Self::native) returns, on this device.
    /// It must stay valid until [`disown`](Self::disown).
    unsafe fn adopt(&self, native: *mut c_void) -> Result<(), RuntimeError>;

    /// Sends later operations to the queue's own native queue again, ordered after those in the
    /// adopted one. The adopted queue is destroyed if `ownership` is `Owned`.
    ///
    /// # Errors
    ///
    /// Fails if the runtime cannot wait for the adopted queue, or cannot destroy it.
    ///
    /// # Safety
    ///
    /// If `ownership` is `Owned`, nobody may use or destroy the adopted queue afterwards.
    unsafe fn disown(&self, ownership: Ownership) -> Result<(), RuntimeError>;

    /// Makes the queue report its later operations to the profile, through
    /// [`Ticket`](crate::backend::Ticket)s.
    fn start_timing(&self, place: Place);

    /// Returns whether the device gave timestamps to the latest operation or, before any operation,
    /// is expected to give them. If not, a profile waits for the queue around each kernel, copy and
    /// region.
    fn is_timed(&self) -> bool;

    /// Calls `replay`, which queues the steps of a graph on this queue. A profile times them as one
    /// operation.
    ///
    /// # Errors
    ///
    /// Returns the error of `replay`.
    fn time_replay(
        &self,
        replay: &dyn Fn() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError>;

    /// Waits for the operations whose times the profile still lacks, and reports those times.
    fn finish_timing(&self);
}

/// Memory that a [`Device`] lends to one allocation.
#[derive(Debug)]
pub struct Block {
    /// The address of the first byte.
    pub pointer: NonNull<u8>,
    /// The size in bytes, which may exceed the request.
    pub capacity: usize,
    /// The work that may still use the block. A pool hands it to the next owner with the block, and
    /// the core orders that owner's work after it.
    pub pending: Pending,
}

impl Block {
    /// The alignment that every block has, and so the highest alignment that an element type may
    /// require.
    pub const ALIGNMENT: usize = 64;
}

// SAFETY: only `pointer` is not `Send`. A block never dereferences it, and the memory belongs to no
// thread.
unsafe impl Send for Block {}

/// Who destroys the caller's stream or queue on which an instance was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The caller destroys it, after the instance's last handle is dropped.
    Borrowed,
    /// Granum destroys it, when the instance's last handle is dropped.
    Owned,
}
