//! The handles that kernels capture to change a set. Each handle borrows the set mutably, so a
//! kernel can have only one.

use space_core::{AtomicView, Capture, MemorySpace, device};

use super::key::{Cell, MapKey};
use super::probing::{Insertion, Probing, parts_at};

/// The handle that a kernel captures to insert into an [`UnorderedSet`](crate::UnorderedSet), whose
/// documentation has an example. See [`SetInserterInKernel`] for the methods.
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct SetInserter<'a, K: MapKey, M: MemorySpace> {
    #[view]
    pub(super) cells: AtomicView<'a, Cell<K>, 2, M>,
    #[view]
    pub(super) refusals: AtomicView<'a, usize, 0, M>,
    pub(super) probing: Probing,
}

#[device(crate = space_core)]
impl<K: MapKey, M: MemorySpace> SetInserterInKernel<'_, '_, K, M> {
    /// Inserts a key, unless the key is already present or the set is full.
    pub fn insert(&self, key: K) -> Insertion {
        let insertion = self.probing.insert(self.cells, key.to_parts());
        if insertion.is_refused() {
            self.refusals.add([], 1);
        }
        insertion
    }

    /// Returns the slot of `key`, or `None` if the key is absent. A key that another item of this
    /// kernel inserts may or may not be found.
    pub fn find(&self, key: K) -> Option<usize> {
        self.probing.find(self.cells, key.to_parts())
    }
}

/// The handle that a kernel captures to erase from an [`UnorderedSet`](crate::UnorderedSet). See
/// [`SetEraserInKernel`] for the methods.
///
/// ```
/// # use {granum_containers::*, space_core::*};
/// # let exec = Threads::new()?;
/// let mut set = UnorderedSet::<u32, _>::new(&exec, "set", 4)?;
/// let inserter = set.inserter();
/// exec.parallel_for("insert", 0..4u32, kernel!(|key| { inserter.insert(key); }))?;
/// let eraser = set.eraser();
/// exec.parallel_for("erase", 0..3u32, kernel!(|key| { eraser.erase(key); }))?;
/// assert_eq!(set.to_vec()?, [3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Capture, Debug)]
#[granum(crate = space_core)]
pub struct SetEraser<'a, K: MapKey, M: MemorySpace> {
    #[view]
    pub(super) cells: AtomicView<'a, Cell<K>, 2, M>,
    pub(super) probing: Probing,
}

#[device(crate = space_core)]
impl<K: MapKey, M: MemorySpace> SetEraserInKernel<'_, '_, K, M> {
    /// Removes a key, and returns whether this call removed it. If several items erase the same
    /// key, exactly one of them receives `true`, provided that the key was present.
    pub fn erase(&self, key: K) -> bool {
        self.vacate(key).is_some()
    }

    /// Removes a key like [`erase`](Self::erase), but returns the slot that the key had.
    pub(super) fn vacate(&self, key: K) -> Option<usize> {
        self.probing.erase(self.cells, key.to_parts())
    }

    /// Returns the slot of `key`, or `None` if the key is absent. A key that another item of this
    /// kernel erases may or may not be found.
    pub fn find(&self, key: K) -> Option<usize> {
        self.probing.find(self.cells, key.to_parts())
    }

    /// Returns the key in a slot, or `None` if the slot is vacant.
    pub fn key_at(&self, slot: usize) -> Option<K> {
        parts_at::<K::Parts>(self.cells, slot).map(|parts| K::from_parts(parts))
    }
}
