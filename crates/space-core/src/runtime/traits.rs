//! The registration traits.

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
    /// The devices of this machine, at least one. The error says what to install.
    fn devices(&self) -> Result<Vec<DeviceInfo>, RuntimeError>;

    /// Opens the device at `index` of [`devices`](Self::devices), once, for the rest of the program.
    fn open(&self, index: usize) -> Result<Box<dyn Device>, RuntimeError>;
}

/// An open device. Any thread may call it.
///
/// # Safety
///
/// A block must be valid for its capacity, aligned to [`Block::ALIGNMENT`], reachable as its kind
/// says, and used by nothing but its pending work until it is released.
pub unsafe trait Device: Send + Sync {
    /// A new queue, which keeps the contract of [`Queue`].
    fn new_queue(&'static self) -> Result<Box<dyn Queue>, RuntimeError>;

    /// A block of at least `bytes`, which is never zero, with any content. Unless it may be
    /// `pooled`, it is a whole new allocation of the runtime's plain allocator.
    fn allocate(&self, kind: MemoryKind, bytes: usize, pooled: bool)
    -> Result<Block, RuntimeError>;

    /// How `kind` is allocated, as a failure names it.
    fn mechanism(&self, kind: MemoryKind) -> &'static str;

    /// Takes a block back without waiting. Its memory must outlive its pending work.
    ///
    /// # Safety
    ///
    /// The block must be one that `allocate` gave for `kind`, with all unfinished work on it listed.
    unsafe fn release(&self, kind: MemoryKind, block: Block);

    /// Gives a block back to the runtime.
    ///
    /// # Safety
    ///
    /// The block must be one that `allocate` gave for `kind`, and all work on it must be over.
    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) -> Result<(), RuntimeError>;

    /// Gives every released block back to the runtime, once its pending work is over.
    fn trim(&self) -> Result<(), RuntimeError>;

    /// Learns that work which Granum does not see may write the bytes at these addresses.
    fn lent_for_writing(&self, _addresses: Range<usize>) {}
}

/// Runs operations in the order they were submitted. Any thread may call it.
///
/// # Safety
///
/// An operation must see all that the earlier ones wrote, and touch only the memory it names.
/// `wait_for` and `synchronize` must order what they say they do.
pub unsafe trait Queue: Any + Send + Sync {
    /// Queues a copy of `bytes`, which is never zero.
    ///
    /// # Safety
    ///
    /// Each side is a pointer with its kind: memory of this backend, or any that the host reaches
    /// if the kind is `Host`. They must not overlap, and must stay valid until the copy is over.
    unsafe fn copy(
        &self,
        to: (*mut u8, MemoryKind),
        from: (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<(), RuntimeError>;

    /// Queues the zeroing of `bytes`, which is never zero.
    ///
    /// # Safety
    ///
    /// The memory must be this backend's, and stay valid until that is over.
    unsafe fn zero(&self, to: *mut u8, bytes: usize) -> Result<(), RuntimeError>;

    /// Compiles a kernel if need be, and queues it. With [`Output::Host`](super::Output::Host) it
    /// waits, and gives the result.
    ///
    /// # Safety
    ///
    /// The Views must be this backend's memory and stay valid until the kernel is over, and the
    /// plan must be true of them.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Option<Words>, RuntimeError>;

    /// The steps, fused or as one of the runtime's own graphs, to launch on this queue. With none,
    /// the core submits them one by one.
    ///
    /// # Safety
    ///
    /// As for each step's method, whenever the graph is launched.
    unsafe fn build_graph(
        &'static self,
        _nodes: &[GraphNode<'_>],
        _fusion: Fusion,
    ) -> Result<Option<Box<dyn DeviceGraph>>, RuntimeError> {
        Ok(None)
    }

    /// Makes later operations wait for those now in `other`, a queue of the same device.
    fn wait_for(&self, other: &dyn Queue) -> Result<(), RuntimeError>;

    /// Waits on the host for the operations submitted so far. If it fails, none of them touches
    /// ordinary host memory any more.
    fn synchronize(&self) -> Result<(), RuntimeError>;

    /// Waits on the host for all work on its device, in anyone's queues.
    fn synchronize_device(&self) -> Result<(), RuntimeError>;

    /// Takes the first unreported fault, if the [`stamp`](Launch::stamp) of its launch is below
    /// `stamp`. A fault of a launch that is not yet over may be missed.
    ///
    /// The queue must keep the first fault of each [`Launcher`](super::Launcher), and may drop its
    /// later ones until that is taken. The core decides who is told.
    fn take_fault(&self, stamp: u64) -> Result<Option<KernelFault>, RuntimeError>;

    /// Whether a launch may have a fault that is not yet taken, or lines that are not yet printed.
    /// If not, and its kernels can be left running, the exit of the process does not wait for it.
    fn may_report(&self) -> bool {
        true
    }

    /// The vendor's own handle of this queue, or null if it has none.
    fn native(&self) -> *mut c_void;

    /// Sends later operations to a queue of the caller's, after the earlier ones.
    ///
    /// # Safety
    ///
    /// `native` must be such a handle, of this device, and stay valid until `disown`.
    unsafe fn adopt(&self, native: *mut c_void) -> Result<(), RuntimeError>;

    /// Sends later operations to its own queue again, after those in the adopted one, which it
    /// destroys if that is `Owned`.
    ///
    /// # Safety
    ///
    /// If so, nobody may use the adopted queue again.
    unsafe fn disown(&self, ownership: Ownership) -> Result<(), RuntimeError>;

    /// Has it tell the profile of its operations from now on, through [`Ticket`](super::Ticket)s.
    fn start_timing(&self, place: Place);

    /// Whether the device gave timestamps to its latest operation, or before any, is expected to.
    /// If not, a profile waits for it around each kernel, copy and region.
    fn is_timed(&self) -> bool;

    /// Calls `replay`, which queues the steps of a graph here. A profile times them as one operation.
    fn time_replay(
        &self,
        replay: &dyn Fn() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError>;

    /// Waits for the operations whose times the profile still lacks, and gives it those.
    fn finish_timing(&self);
}

/// Memory that a [`Device`] lends to one allocation.
#[derive(Debug)]
pub struct Block {
    /// Its first byte.
    pub pointer: NonNull<u8>,
    /// Its size.
    pub capacity: usize,
    /// The work that may still use it. A pool hands this on with the block, and the core orders
    /// the next owner's work after it.
    pub pending: Pending,
}

impl Block {
    /// The least alignment of a block, and so the most that an element may ask for.
    pub const ALIGNMENT: usize = 64;
}

// SAFETY: a block is an address, which gives no access by itself.
unsafe impl Send for Block {}

/// Who destroys a stream or queue that an instance is made on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// The caller, after the instance's last handle is dropped.
    Borrowed,
    /// Granum, as the instance's last handle is dropped.
    Owned,
}
