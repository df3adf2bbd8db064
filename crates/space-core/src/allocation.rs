//! Raw allocation by pointer, as a C library needs it, and queries about live allocations.
//!
//! [`Allocator`] and [`deallocate`] correspond to `kokkos_malloc` and `kokkos_free`. [`live`],
//! [`usage`] and [`find`] cover the allocations of Views as well as raw ones.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::Arc;

use granum_ir::Access;
use parking_lot::Mutex;

use crate::error::{Error, Operation, Result};
use crate::execution::ExecutionSpace;
use crate::instance::{Executor, Instance, finish};
use crate::ledger::Holder;
use crate::order::Hold;
use crate::record::{Claim, Home, Part, Record, Request};
use crate::registry::open_devices;
use crate::runtime::{deferred, gate};
use crate::space::MemorySpace;
use crate::{copy, lifecycle};

pub use crate::record::{Allocation, Usage, find, live, usage};

/// The records of the raw allocations, by address. No View keeps them alive, so this map does.
static RAW: Mutex<BTreeMap<NonZero<usize>, Arc<Record>>> = Mutex::new(BTreeMap::new());

/// Allocates bytes in the memory space `M`, without a View.
///
/// Until an allocation is [deallocated](deallocate), it is listed by [`live`], found by [`find`]
/// and visible to tools.
///
/// ```
/// # use space_core::{Error, HostSpace, allocation};
/// use allocation::Allocator;
///
/// let pointer = Allocator::<HostSpace>::new().label("workspace").allocate(1024)?;
/// let found = allocation::find(pointer.as_ptr()).unwrap();
/// assert_eq!((found.label(), found.bytes()), ("workspace", 1024));
/// // SAFETY: nothing uses the memory after this call.
/// unsafe { allocation::deallocate(pointer)? };
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "an allocator does nothing until it is asked for memory"]
pub struct Allocator<'a, M> {
    label: &'a str,
    logical_bytes: Option<usize>,
    instance: Option<&'a Instance>,
    pooled: bool,
    space: PhantomData<M>,
}

impl<M: MemorySpace> Default for Allocator<'_, M> {
    fn default() -> Self {
        Self {
            label: "[unlabeled]",
            logical_bytes: None,
            instance: None,
            pooled: true,
            space: PhantomData,
        }
    }
}

impl<'a, M: MemorySpace> Allocator<'a, M> {
    /// Returns an allocator for the default device. Its allocations are labelled `[unlabeled]`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the label of the allocations.
    pub fn label(self, label: &'a str) -> Self {
        Self { label, ..self }
    }

    /// Sets the size that tools and the list of live allocations report in place of the real size.
    pub fn logical_bytes(self, bytes: usize) -> Self {
        Self { logical_bytes: Some(bytes), ..self }
    }

    /// Allocates on the device of `exec`. The memory is then ready only for work that is queued on
    /// `exec`. Without this option, the memory is ready for any use on return.
    pub fn on(self, exec: &'a impl ExecutionSpace) -> Self {
        Self { instance: Some(exec.instance()), ..self }
    }

    /// Bypasses the memory pool: the memory comes from the runtime's plain allocator, and is
    /// returned there. Memory that MPI or another process maps must be allocated in this way.
    pub fn unpooled(self) -> Self {
        Self { pooled: false, ..self }
    }

    /// Allocates `bytes` of uninitialised memory, aligned to 64 bytes. For zero bytes it returns a
    /// dangling pointer.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Allocation`] if the memory space cannot provide the memory, and
    /// [`Error::TooLarge`] if `bytes` exceeds `isize::MAX`. See also the [common
    /// errors](crate::Error#errors-common-to-all-operations).
    pub fn allocate(&self, bytes: usize) -> Result<NonNull<u8>> {
        Ok(keep(self.record(self.label, bytes)?))
    }

    /// Moves an allocation to a new one of `bytes`, and returns the new pointer. The label is kept,
    /// and so is as much of the content as fits. The call first waits for all instances of the old
    /// allocation's backend.
    ///
    /// # Errors
    ///
    /// Returns [`Error::UnknownPointer`] if `pointer` is not the start of a live raw allocation,
    /// and the errors of [`allocate`](Self::allocate), which include the [common
    /// errors](crate::Error#errors-common-to-all-operations). After an error the old allocation is
    /// untouched.
    ///
    /// # Safety
    ///
    /// If the call succeeds, nothing may use the old memory afterwards.
    pub unsafe fn reallocate(&self, pointer: NonNull<u8>, bytes: usize) -> Result<NonNull<u8>> {
        if pointer == Record::NOWHERE {
            return self.allocate(bytes);
        }
        let old = unused(pointer)?;
        let new = self.record(&old.label, bytes)?;
        let kept = [bytes.min(old.bytes)];
        let part = |record| Part {
            record,
            data: record.data.as_ptr(),
            element_size: 1,
            extents: &kept,
            strides: &[1],
            is_synced: true,
        };
        copy::copy(None, part(&new), part(&old))?;
        RAW.lock().remove(&pointer.addr());
        Ok(keep(new))
    }

    /// Allocates the memory, and orders it after the work that its previous owner left pending.
    fn record(&self, label: &str, bytes: usize) -> Result<Arc<Record>> {
        let home = Home::of::<M>(self.instance)?;
        if isize::try_from(bytes).is_err() {
            return Err(Error::TooLarge {
                label: label.to_owned(),
                extents: vec![bytes],
                element_size: 1,
            });
        }
        let logical_bytes = self.logical_bytes.unwrap_or(bytes);
        let record =
            Record::allocate(Request { label, home, bytes, logical_bytes, pooled: self.pooled })?;
        // A pool may return a block on which work is still pending. An empty write to the block
        // makes the instance's queue, or else the host, wait for that work.
        let claim = Claim {
            record: &record,
            access: Access::Write,
            footprint: record.footprint(),
            is_synced: true,
        };
        let mut hold = Hold::<1>::new(Holder::Operation, [claim]);
        let operation = Operation("allocating", label);
        match self.instance.filter(|instance| home.is_reached_by(instance)).map(Instance::executor)
        {
            Some(Executor::Device(timeline)) => {
                hold.submit(operation, timeline, || Ok(())).map(|_| ())?
            }
            _ => hold.take_on_host(operation)?,
        }
        drop(hold);
        Ok(record)
    }
}

/// Keeps a record alive until it is deallocated, and returns the pointer to its memory.
fn keep(record: Arc<Record>) -> NonNull<u8> {
    let data = record.data;
    if record.bytes > 0 {
        RAW.lock().insert(data.addr(), record);
    }
    data
}

/// Returns the record of a raw allocation, after waiting for all instances of its backend.
fn unused(pointer: NonNull<u8>) -> Result<Arc<Record>> {
    let record = RAW.lock().get(&pointer.addr()).cloned();
    let record = record.ok_or(Error::UnknownPointer { address: pointer.addr().get() })?;
    let operation = Operation("deallocating", &record.label);
    lifecycle::refuse_nesting(operation)?;
    if let Some(device) = record.home.device {
        finish(Some(device.backend), operation)?;
    }
    Ok(record)
}

/// Frees memory that an [`Allocator`] returned, after waiting for all instances of its backend.
///
/// # Errors
///
/// Returns [`Error::UnknownPointer`] if `pointer` is not the start of a live raw allocation. Of the
/// [common errors](crate::Error#errors-common-to-all-operations), it can return [`Error::Nested`]
/// and the failure of a device. It still works after [`finalize`](crate::finalize()).
///
/// # Safety
///
/// If the call succeeds, nothing may use the memory afterwards.
pub unsafe fn deallocate(pointer: NonNull<u8>) -> Result<()> {
    if pointer != Record::NOWHERE {
        let _record = unused(pointer)?;
        RAW.lock().remove(&pointer.addr());
    }
    Ok(())
}

/// Returns the idle memory of every pool to its runtime, after waiting for the work on that memory.
///
/// # Errors
///
/// Returns [`Error::Runtime`] if a device fails to finish the work or to free the memory, and
/// [`Error::Nested`] if it is called from a kernel or a tool's hook.
pub fn release_pools() -> Result<()> {
    let operation = Operation("releasing", "the pools");
    lifecycle::refuse_nesting(operation)?;
    deferred::release_all();
    open_devices().into_iter().try_for_each(|open| {
        // A runtime that has shut down has already freed its memory.
        let Ok(_pass) = gate::enter() else { return Ok(()) };
        open.device.trim().map_err(|cause| open.failure(operation, cause))
    })
}
