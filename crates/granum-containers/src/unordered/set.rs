//! A hash set, which also stores the keys of a map.

use space_core::{
    Capture, Error, ExecutionSpace, MemorySpace, Number, Result, Sum, View, device, kernel,
};

use super::key::{Cell, KeyParts, MapKey, RESERVED, decode};
use super::probing::{Probing, parts_at};
use super::set_handles::{SetEraser, SetInserter};

/// A hash set that kernels search and change concurrently. It is an
/// [`UnorderedMap`](crate::UnorderedMap) without values, and has the same rules for capacity and
/// slots.
///
/// To search the set, a kernel captures the set itself. To change it, a kernel captures an
/// [`inserter`](Self::inserter) or an [`eraser`](Self::eraser).
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut cells = UnorderedSet::<[i32; 2], _>::new(&exec, "cells", 100)?;
/// let inserter = cells.inserter();
/// exec.parallel_for("mark", -50..50, kernel!(|i| { inserter.insert([i % 3, i % 2]); }))?;
/// cells.check(&exec)?;
/// assert_eq!(cells.len(&exec)?, 11);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct UnorderedSet<K: MapKey, M: MemorySpace> {
    /// The cells of each slot. This is a strided View of `memory`, in whose gaps a map may store
    /// its values.
    #[view]
    pub(super) cells: View<Cell<K>, 2, M>,
    #[view]
    pub(super) memory: View<u64, 1, M>,
    #[view]
    refusals: View<usize, 0, M>,
    probing: Probing,
}

impl<K: MapKey, M: MemorySpace> UnorderedSet<K, M> {
    /// The number of bytes that a key occupies in its slot.
    pub(super) const KEY_BYTES: usize = K::Parts::KEY_CELLS * size_of::<Cell<K>>();

    /// Creates an empty set with room for `capacity` keys, in the memory of `exec`.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if the memory cannot be allocated.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        label: &str,
        capacity: usize,
    ) -> Result<Self> {
        Self::with_slots_of(Self::KEY_BYTES, exec, label, capacity)
    }

    /// Creates a set in which each slot has `bytes` bytes, with the key at the start of the slot.
    pub(super) fn with_slots_of(
        bytes: usize,
        exec: &impl ExecutionSpace<Memory = M>,
        label: &str,
        capacity: usize,
    ) -> Result<Self> {
        let probing = Probing::new(label, capacity);
        let words = probing.slots().saturating_mul(bytes).div_ceil(size_of::<u64>());
        let memory = exec.new_view(label, words)?;
        let extents = [probing.slots(), K::Parts::KEY_CELLS];
        let cells = memory.reinterpreted(0, extents, [bytes / size_of::<Cell<K>>(), 1])?;
        Ok(Self { cells, memory, refusals: exec.new_view(label, [])?, probing })
    }

    /// The label that identifies the set in error messages.
    pub fn label(&self) -> &str {
        self.memory.label()
    }

    /// The number of keys that the set has room for. It may accept more.
    pub fn capacity(&self) -> usize {
        self.probing.capacity()
    }

    /// The number of slots. A kernel over `0..slots()` encounters each key once.
    pub fn slots(&self) -> usize {
        self.probing.slots()
    }

    /// Returns the handle that a kernel captures to insert keys.
    pub fn inserter(&mut self) -> SetInserter<'_, K, M> {
        SetInserter {
            cells: self.cells.atomic(),
            refusals: self.refusals.atomic(),
            probing: self.probing,
        }
    }

    /// Returns the handle that a kernel captures to erase keys.
    pub fn eraser(&mut self) -> SetEraser<'_, K, M> {
        SetEraser { cells: self.cells.atomic(), probing: self.probing }
    }

    /// Returns the number of keys. A kernel counts them by visiting all slots, and the host waits
    /// for it and for the kernels that change the set.
    ///
    /// # Errors
    ///
    /// A fault in a kernel that changes the set, or any other error of
    /// [`parallel_reduce`](ExecutionSpace::parallel_reduce).
    pub fn len<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<usize> {
        count_keys(exec, &self.cells)
    }

    /// Returns whether the set has no keys. This costs as much as [`len`](Self::len).
    ///
    /// # Errors
    ///
    /// The same as for [`len`](Self::len).
    pub fn is_empty<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<bool> {
        Ok(self.len(exec)? == 0)
    }

    /// Returns the number of insertions that the set has rejected since it was created, cleared or
    /// rehashed. The host waits for the kernels that insert.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the number to the host.
    pub fn refusals(&self) -> Result<usize> {
        self.refusals.value()
    }

    /// Checks that the set has rejected no insertion. The host waits for the kernels that insert.
    ///
    /// # Errors
    ///
    /// [`Error::Full`] if an insertion was rejected. Its field `needed` is the number of keys plus
    /// the number of [`refusals`](Self::refusals), which is a capacity that is enough for all keys.
    /// A fault in a kernel that inserts is reported too.
    pub fn check<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<()> {
        match self.refusals()? {
            0 => Ok(()),
            refusals => Err(Error::full(self.label(), self.capacity(), self.len(exec)? + refusals)),
        }
    }

    /// Copies the keys to the host, in the order of their slots. The host waits for the kernels
    /// that change the set.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the table to the host.
    pub fn to_vec(&self) -> Result<Vec<K>> {
        Ok(self.slots_to_vec()?.into_iter().flatten().collect())
    }

    /// Copies the key in each slot to the host, with `None` for a vacant slot.
    pub(super) fn slots_to_vec(&self) -> Result<Vec<Option<K>>> {
        let cells = self.cells.to_vec()?;
        let key = |(slot, cells): (usize, &[Cell<K>])| {
            decode(slot, |position| cells[position].cast()).map(K::from_parts)
        };
        Ok(cells.chunks_exact(K::Parts::KEY_CELLS).enumerate().map(key).collect())
    }

    /// Removes all keys and resets the count of rejected insertions. The host does not wait, so a
    /// graph can record this call.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::fill`].
    pub fn clear(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<()> {
        exec.fill(&mut self.memory, 0)?;
        exec.fill(&mut self.refusals, 0)
    }

    /// Moves the keys to a new table with a kernel, and resets the count of rejected insertions.
    /// The new capacity is `capacity`, or the current number of keys if that is greater. The keys
    /// get new slots.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] or [`Error::TooLarge`] if the memory cannot be allocated, and the
    /// errors of [`len`](Self::len). The set is then unchanged.
    pub fn rehash<E: ExecutionSpace<Memory = M>>(
        &mut self,
        exec: &E,
        capacity: usize,
    ) -> Result<()> {
        let mut rehashed = Self::new(exec, self.label(), capacity.max(self.len(exec)?))?;
        insert_all(exec, rehashed.inserter(), self)?;
        rehashed.check(exec)?;
        *self = rehashed;
        Ok(())
    }
}

/// Counts the occupied slots. This function is generic over the cell type and not the key type, so
/// that many key types share one kernel.
fn count_keys<E: ExecutionSpace, C: Number>(
    exec: &E,
    cells: &View<C, 2, E::Memory>,
) -> Result<usize> {
    let has_key = kernel!(|slot| usize::from(cells[[slot, 0]].cast::<u64>() >= RESERVED));
    exec.parallel_reduce("granum::UnorderedSet::len", 0..cells.extent(0), Sum, has_key)
}

fn insert_all<E: ExecutionSpace, K: MapKey>(
    exec: &E,
    to: SetInserter<'_, K, E::Memory>,
    from: &UnorderedSet<K, E::Memory>,
) -> Result<()> {
    let insert = kernel!(|slot| {
        if let Some(key) = from.key_at(slot) {
            to.insert(key);
        }
    });
    exec.parallel_for("granum::UnorderedSet::rehash", 0..from.slots(), insert)
}

#[device(crate = space_core)]
impl<K: MapKey, M: MemorySpace> UnorderedSetInKernel<'_, K, M> {
    /// Returns the slot of `key`, or `None` if the key is absent.
    pub fn find(&self, key: K) -> Option<usize> {
        self.probing.find(self.cells, key.to_parts())
    }

    /// Returns whether the set contains `key`.
    pub fn contains(&self, key: K) -> bool {
        self.find(key).is_some()
    }

    /// Returns the key in a slot, or `None` if the slot is vacant.
    pub fn key_at(&self, slot: usize) -> Option<K> {
        parts_at::<K::Parts>(self.cells, slot).map(|parts| K::from_parts(parts))
    }
}
