//! A hash map, which consists of a set of keys and one value for each slot of that set.

use space_core::{
    AtomicAdd, Capture, Element, ExecutionSpace, MemorySpace, Plain, Result, View, device, kernel,
};

use super::key::MapKey;
use super::map_handles::{MapEditor, MapEraser, MapInserter, MapUpdater};
use super::set::UnorderedSet;

/// The size in bytes of a sector, which is the smallest unit that a GPU fetches from memory.
const SECTOR: usize = 32;

/// A hash map that kernels search and change concurrently.
///
/// To search the map, a kernel captures the map itself. To change it, a kernel captures one of four
/// handles: an [`inserter`](Self::inserter), an [`updater`](Self::updater), an
/// [`editor`](Self::editor) or an [`eraser`](Self::eraser). Each key occupies a *slot*, which is an
/// index below [`slots`](Self::slots). A kernel visits all entries by iterating over the slots.
///
/// The map does not grow by itself. It has room for as many keys as its capacity, and accepts
/// further keys as long as a slot near their hash is vacant. Otherwise it rejects the key, reports
/// that to the inserting item, and keeps all its entries. After inserting, call
/// [`check`](Self::check) on the host to detect rejected keys, and [`rehash`](Self::rehash) to make
/// room for them.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let words = exec.view_from_slice("words", &[7u64, 1 << 40, 7, 7])?;
/// let mut counts = UnorderedMap::<u64, u32, _>::new(&exec, "counts", 4)?;
/// let updater = counts.updater();
/// exec.parallel_for("count", 0..4, kernel!(|i| { updater.add(words[i], 1); }))?;
/// counts.check(&exec)?;
/// let count = kernel!(|i| counts.get(words[i]).unwrap());
/// assert_eq!(exec.parallel_reduce("most", 0..4, Max, count)?, 3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct UnorderedMap<K: MapKey, V: Element + Plain, M: MemorySpace> {
    #[view]
    keys: UnorderedSet<K, M>,
    /// The value of each slot. A vacant slot holds `initial`, so that an item can update a value as
    /// soon as it sees the key, without waiting for the item that inserted the key.
    #[view]
    values: View<V, 1, M>,
    initial: V,
}

impl<K: MapKey, V: Element + Plain, M: MemorySpace> UnorderedMap<K, V, M> {
    /// The byte offset of a value within its key's slot, if the value's size is a power of two and
    /// both fit in one sector. Otherwise it is `None`, and the values have a separate allocation.
    const VALUE_OFFSET: Option<usize> = {
        let key = UnorderedSet::<K, M>::KEY_BYTES;
        let value = size_of::<V>();
        if value.is_power_of_two() && key.next_multiple_of(value) + value <= SECTOR {
            Some(key.next_multiple_of(value))
        } else {
            None
        }
    };

    /// Creates an empty map with room for `capacity` keys, in the memory of `exec`.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`](space_core::Error::Allocation) or
    /// [`Error::TooLarge`](space_core::Error::TooLarge) if the memory cannot be allocated.
    pub fn new(
        exec: &impl ExecutionSpace<Memory = M>,
        label: &str,
        capacity: usize,
    ) -> Result<Self> {
        Self::with_initial(exec, label, capacity, V::zeroed())
    }

    /// Like [`new`](Self::new), but a key that an [`updater`](Self::updater) inserts starts with
    /// the value `initial` instead of zero. For example, a map of minima should start at the
    /// highest value.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`](space_core::Error::Allocation) or
    /// [`Error::TooLarge`](space_core::Error::TooLarge) if the memory cannot be allocated, and the
    /// errors of [`ExecutionSpace::fill`].
    pub fn with_initial(
        exec: &impl ExecutionSpace<Memory = M>,
        label: &str,
        capacity: usize,
        initial: V,
    ) -> Result<Self> {
        let size = size_of::<V>();
        let (keys, values) = if let Some(offset) = Self::VALUE_OFFSET {
            let bytes = (offset + size).next_power_of_two();
            let keys = UnorderedSet::with_slots_of(bytes, exec, label, capacity)?;
            let values =
                keys.memory.reinterpreted(offset / size, [keys.slots()], [bytes / size])?;
            (keys, values)
        } else {
            let keys = UnorderedSet::new(exec, label, capacity)?;
            let values = exec.new_view(label, keys.slots())?;
            (keys, values)
        };
        let mut map = Self { keys, values, initial };
        if !map.starts_at_zero() {
            exec.fill(&mut map.values, initial)?;
        }
        Ok(map)
    }

    fn starts_at_zero(&self) -> bool {
        bytemuck::bytes_of(&self.initial).iter().all(|byte| *byte == 0)
    }

    /// The label that identifies the map in error messages.
    pub fn label(&self) -> &str {
        self.keys.label()
    }

    /// The number of keys that the map has room for. It may accept more.
    pub fn capacity(&self) -> usize {
        self.keys.capacity()
    }

    /// The number of slots. A kernel over `0..slots()` encounters each key once.
    pub fn slots(&self) -> usize {
        self.keys.slots()
    }

    /// The keys, as a set in which each key has the same slot as in the map.
    pub fn keys(&self) -> &UnorderedSet<K, M> {
        &self.keys
    }

    /// Returns the handle that a kernel captures to insert keys with their values.
    pub fn inserter(&mut self) -> MapInserter<'_, K, V, M> {
        MapInserter { keys: self.keys.inserter(), values: self.values.shared() }
    }

    /// Returns the handle that a kernel captures to insert keys and update their values atomically.
    pub fn updater(&mut self) -> MapUpdater<'_, K, V, M>
    where
        V: AtomicAdd,
    {
        MapUpdater { keys: self.keys.inserter(), values: self.values.atomic() }
    }

    /// Returns the handle that a kernel captures to replace the values of existing keys.
    pub fn editor(&mut self) -> MapEditor<'_, K, V, M> {
        MapEditor { keys: &self.keys, values: self.values.shared() }
    }

    /// Returns the handle that a kernel captures to erase keys.
    pub fn eraser(&mut self) -> MapEraser<'_, K, V, M> {
        MapEraser { keys: self.keys.eraser(), values: self.values.shared(), initial: self.initial }
    }

    /// Returns the number of keys. A kernel counts them by visiting all slots, and the host waits
    /// for it and for the kernels that change the map.
    ///
    /// # Errors
    ///
    /// A fault in a kernel that changes the map, or any other error of
    /// [`parallel_reduce`](ExecutionSpace::parallel_reduce).
    pub fn len<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<usize> {
        self.keys.len(exec)
    }

    /// Returns whether the map has no keys. This costs as much as [`len`](Self::len).
    ///
    /// # Errors
    ///
    /// The same as for [`len`](Self::len).
    pub fn is_empty<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<bool> {
        self.keys.is_empty(exec)
    }

    /// Returns the number of insertions that the map has rejected since it was created, cleared or
    /// rehashed. The host waits for the kernels that insert.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the number to the host.
    pub fn refusals(&self) -> Result<usize> {
        self.keys.refusals()
    }

    /// Checks that the map has rejected no insertion. The host waits for the kernels that insert.
    ///
    /// # Errors
    ///
    /// [`Error::Full`](space_core::Error::Full) if an insertion was rejected. Its field `needed` is
    /// a capacity that is enough for all keys. A fault in a kernel that inserts is reported too.
    pub fn check<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<()> {
        self.keys.check(exec)
    }

    /// Copies the keys and their values to the host, in the order of their slots. The host waits
    /// for the kernels that change the map.
    ///
    /// # Errors
    ///
    /// A fault in one of those kernels, or a failure to copy the table to the host.
    pub fn to_vec(&self) -> Result<Vec<(K, V)>> {
        let slots = self.keys.slots_to_vec()?.into_iter().zip(self.values.to_vec()?);
        Ok(slots.filter_map(|(key, value)| Some((key?, value))).collect())
    }

    /// Removes all keys and resets the count of rejected insertions.
    ///
    /// # Errors
    ///
    /// The errors of [`ExecutionSpace::fill`].
    pub fn clear(&mut self, exec: &impl ExecutionSpace<Memory = M>) -> Result<()> {
        self.keys.clear(exec)?;
        if Self::VALUE_OFFSET.is_some() && self.starts_at_zero() {
            return Ok(());
        }
        exec.fill(&mut self.values, self.initial)
    }

    /// Moves the entries to a new table with a kernel, and resets the count of rejected insertions.
    /// The new capacity is `capacity`, or the current number of keys if that is greater. The keys
    /// get new slots.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`](space_core::Error::Allocation) or
    /// [`Error::TooLarge`](space_core::Error::TooLarge) if the memory cannot be allocated, and the
    /// errors of [`len`](Self::len). The map is then unchanged.
    pub fn rehash<E: ExecutionSpace<Memory = M>>(
        &mut self,
        exec: &E,
        capacity: usize,
    ) -> Result<()> {
        let capacity = capacity.max(self.len(exec)?);
        let mut rehashed = Self::with_initial(exec, self.label(), capacity, self.initial)?;
        insert_all(exec, rehashed.inserter(), self)?;
        rehashed.check(exec)?;
        *self = rehashed;
        Ok(())
    }
}

fn insert_all<E: ExecutionSpace, K: MapKey, V: Element + Plain>(
    exec: &E,
    to: MapInserter<'_, K, V, E::Memory>,
    from: &UnorderedMap<K, V, E::Memory>,
) -> Result<()> {
    let insert = kernel!(|slot| {
        if let Some((key, value)) = from.entry_at(slot) {
            to.insert(key, value);
        }
    });
    exec.parallel_for("granum::UnorderedMap::rehash", 0..from.slots(), insert)
}

#[device(crate = space_core)]
impl<K: MapKey, V: Element + Plain, M: MemorySpace> UnorderedMapInKernel<'_, K, V, M> {
    /// Returns the value of `key`, or `None` if the key is absent.
    pub fn get(&self, key: K) -> Option<V> {
        self.find(key).map(|slot| self.values[slot])
    }

    /// Returns the slot of `key`, or `None` if the key is absent.
    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(key)
    }

    /// Returns whether the map contains `key`.
    pub fn contains(&self, key: K) -> bool {
        self.keys.contains(key)
    }

    /// Returns the key and the value in a slot, or `None` if the slot is vacant.
    pub fn entry_at(&self, slot: usize) -> Option<(K, V)> {
        self.keys.key_at(slot).map(|key| (key, self.values[slot]))
    }
}
