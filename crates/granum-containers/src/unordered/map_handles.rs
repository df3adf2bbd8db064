//! The handles that kernels capture to change a map. Each handle borrows the map mutably, so a
//! kernel can have only one. Each offers only operations that can run concurrently with each other,
//! except where its documentation names a race.

use space_core::{
    Atomic, AtomicAdd, AtomicView, Capture, Element, MemorySpace, Plain, SharedView, device,
};

use super::key::MapKey;
use super::probing::Insertion;
use super::set::UnorderedSet;
use super::set_handles::{SetEraser, SetInserter};

/// The handle that a kernel captures to insert into an [`UnorderedMap`](crate::UnorderedMap). The
/// inserting kernel cannot read the values, but later kernels can. See [`MapInserterInKernel`] for
/// the methods.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut squares = UnorderedMap::<u32, u32, _>::new(&exec, "squares", 2)?;
/// let inserter = squares.inserter();
/// exec.parallel_for("insert", 2..4u32, kernel!(|i| { inserter.insert(i, i * i); }))?;
/// let mut entries = squares.to_vec()?;
/// entries.sort();
/// assert_eq!(entries, [(2, 4), (3, 9)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct MapInserter<'a, K: MapKey, V: Element + Plain, M: MemorySpace> {
    #[view]
    pub(super) keys: SetInserter<'a, K, M>,
    #[view]
    pub(super) values: SharedView<'a, V, 1, M>,
}

#[device(crate = space_core)]
impl<K: MapKey, V: Element + Plain, M: MemorySpace> MapInserterInKernel<'_, '_, K, V, M> {
    /// Inserts a key with its value, unless the map is full. If the key is already present, it
    /// keeps its old value.
    pub fn insert(&self, key: K, value: V) -> Insertion {
        let insertion = self.keys.insert(key);
        if insertion.is_new()
            && let Some(slot) = insertion.slot()
        {
            self.values[slot] = value;
        }
        insertion
    }

    /// Returns the slot of `key`, or `None` if the key is absent. A key that another item of this
    /// kernel inserts may or may not be found.
    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(key)
    }
}

/// The handle that a kernel captures to count or accumulate in an
/// [`UnorderedMap`](crate::UnorderedMap), whose documentation has an example. See
/// [`MapUpdaterInKernel`] for the methods.
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct MapUpdater<'a, K: MapKey, V: AtomicAdd, M: MemorySpace> {
    #[view]
    pub(super) keys: SetInserter<'a, K, M>,
    #[view]
    pub(super) values: AtomicView<'a, V, 1, M>,
}

#[device(crate = space_core)]
impl<'k, K: MapKey, V: AtomicAdd, M: MemorySpace> MapUpdaterInKernel<'k, '_, K, V, M> {
    /// Inserts a key with the map's initial value, unless the key is already present or the map is
    /// full.
    pub fn insert(&self, key: K) -> Insertion {
        self.keys.insert(key)
    }

    /// Inserts `key` if it is absent, and adds `value` to the key's value atomically. If the
    /// insertion is rejected, nothing is added.
    pub fn add(&self, key: K, value: V) -> Insertion {
        let insertion = self.insert(key);
        if let Some(slot) = insertion.slot() {
            self.values.add(slot, value);
        }
        insertion
    }

    /// Returns the slot of `key`, or `None` if the key is absent. A key that another item of this
    /// kernel inserts may or may not be found.
    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(key)
    }

    /// Returns the values, indexed by slot, for atomic updates other than addition. Update only
    /// slots that `insert` or `find` has returned: a value written to a vacant slot would become
    /// the starting value of the next key in that slot.
    pub fn values(&self) -> Atomic<'k, V, 1> {
        self.values
    }
}

/// The handle that a kernel captures to replace values in an [`UnorderedMap`](crate::UnorderedMap).
/// As with [`View::shared`](space_core::View::shared), two items race if one sets a value that the
/// other reads or sets. See [`MapEditorInKernel`] for the methods.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut map = UnorderedMap::<u32, u32, _>::new(&exec, "map", 4)?;
/// let inserter = map.inserter();
/// exec.parallel_for("insert", 7..8u32, kernel!(|key| { inserter.insert(key, 10); }))?;
/// let slots = map.slots();
/// let editor = map.editor();
/// exec.parallel_for("double", 0..slots, kernel!(|slot| {
///     if let Some((_, value)) = editor.entry_at(slot) {
///         editor.set_at(slot, 2 * value);
///     }
/// }))?;
/// assert_eq!(map.to_vec()?, [(7, 20)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct MapEditor<'a, K: MapKey, V: Element + Plain, M: MemorySpace> {
    #[view]
    pub(super) keys: &'a UnorderedSet<K, M>,
    #[view]
    pub(super) values: SharedView<'a, V, 1, M>,
}

#[device(crate = space_core)]
impl<K: MapKey, V: Element + Plain, M: MemorySpace> MapEditorInKernel<'_, '_, K, V, M> {
    /// Returns the slot of `key`, or `None` if the key is absent.
    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(key)
    }

    /// Returns the key and the value in a slot, or `None` if the slot is vacant.
    pub fn entry_at(&self, slot: usize) -> Option<(K, V)> {
        self.keys.key_at(slot).map(|key| (key, self.values[slot]))
    }

    /// Replaces the value in a slot. Passing a vacant slot is a kernel fault.
    pub fn set_at(&self, slot: usize, value: V) {
        assert!(self.keys.key_at(slot).is_some(), "slot {slot} of the map has no key");
        self.values[slot] = value;
    }
}

/// The handle that a kernel captures to erase from an [`UnorderedMap`](crate::UnorderedMap). See
/// [`MapEraserInKernel`] for the methods.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut map = UnorderedMap::<u32, u32, _>::new(&exec, "map", 4)?;
/// let inserter = map.inserter();
/// exec.parallel_for("insert", 0..4u32, kernel!(|key| { inserter.insert(key, 10); }))?;
/// let eraser = map.eraser();
/// let erase = kernel!(|key| eraser.erase(key).unwrap_or(0));
/// assert_eq!(exec.parallel_reduce("erase", 1..9u32, Sum, erase)?, 30);
/// assert_eq!(map.to_vec()?, [(0, 10)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct MapEraser<'a, K: MapKey, V: Element + Plain, M: MemorySpace> {
    #[view]
    pub(super) keys: SetEraser<'a, K, M>,
    #[view]
    pub(super) values: SharedView<'a, V, 1, M>,
    pub(super) initial: V,
}

#[device(crate = space_core)]
impl<K: MapKey, V: Element + Plain, M: MemorySpace> MapEraserInKernel<'_, '_, K, V, M> {
    /// Removes a key and returns its value, or returns `None` if the key is absent. If several
    /// items erase the same key, exactly one of them receives the value.
    pub fn erase(&self, key: K) -> Option<V> {
        self.keys.vacate(key).map(|slot| {
            let value = self.values[slot];
            self.values[slot] = self.initial;
            value
        })
    }

    /// Returns the slot of `key`, or `None` if the key is absent. A key that another item of this
    /// kernel erases may or may not be found.
    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(key)
    }

    /// Returns the key and the value in a slot, or `None` if the slot is vacant. Reading the value
    /// races with any other item that erases the same key.
    pub fn entry_at(&self, slot: usize) -> Option<(K, V)> {
        self.keys.key_at(slot).map(|key| (key, self.values[slot]))
    }
}
