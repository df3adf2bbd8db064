//! Allocation by pointer, as a C library wants it.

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

pub use crate::record::{Allocation, Usage, find, live, usage}; //keep

/// The records that no View keeps alive, by address.
static RAW: Mutex<BTreeMap<NonZero<usize>, Arc<Record>>> = Mutex::new(BTreeMap::new());

/// Allocates bytes in `M`, without a View. Each allocation has a record until it is
/// [deallocated](deallocate), so it is listed, found by pointer and shown to tools.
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
    /// An allocator with no label, on the default device.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the allocations.
    pub fn label(self, label: &'a str) -> Self {
        Self { label, ..self }
    }

    /// Tells tools and the list of live allocations this size, in place of the real one.
    pub fn logical_bytes(self, bytes: usize) -> Self {
        Self { logical_bytes: Some(bytes), ..self }
    }

    /// Allocates on this instance's device, for use in the order of its queue. Without this, the
    /// memory is ready for any use on return.
    pub fn on(self, exec: &'a impl ExecutionSpace) -> Self {
        Self { instance: Some(exec.instance()), ..self }
    }

    /// Takes the memory from the runtime's plain allocator and returns it there, as memory that
    /// MPI or another process maps must be.
    pub fn unpooled(self) -> Self {
        Self { pooled: false, ..self }
    }

    /// Memory of any content, aligned to 64 bytes. For no bytes it is a dangling pointer.
    pub fn allocate(&self, bytes: usize) -> Result<NonNull<u8>> {
        Ok(keep(self.record(self.label, bytes)?))
    }

    /// Moves an allocation to one of `bytes`, with its label and as much of its content as fits.
    /// If that fails, the old one is untouched.
    ///
    /// # Safety
    ///
    /// As for [`deallocate`].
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
        // A write that does nothing comes after the work of the block's last owner.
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

fn keep(record: Arc<Record>) -> NonNull<u8> {
    let data = record.data;
    if record.bytes > 0 {
        RAW.lock().insert(data.addr(), record);
    }
    data
}

/// The record of a raw allocation, once all work on its backend's instances is over.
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

/// Frees what an [`Allocator`] gave, after waiting for all instances of its backend. Any other
/// pointer is an error.
///
/// # Safety
///
/// Nothing may use the memory afterwards.
pub unsafe fn deallocate(pointer: NonNull<u8>) -> Result<()> {
    if pointer != Record::NOWHERE {
        let _record = unused(pointer)?;
        RAW.lock().remove(&pointer.addr());
    }
    Ok(())
}

/// Gives the idle memory of every pool back to its runtime, after waiting for the work on it.
pub fn release_pools() -> Result<()> {
    let operation = Operation("releasing", "the pools");
    lifecycle::refuse_nesting(operation)?;
    deferred::release_all();
    open_devices().into_iter().try_for_each(|open| {
        // A runtime that has shut down has taken its memory back.
        let Ok(_pass) = gate::enter() else { return Ok(()) };
        open.device.trim().map_err(|cause| open.failure(operation, cause))
    })
}
