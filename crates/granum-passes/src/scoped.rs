//! A scoped hash map, whose changes can be undone when a pass leaves a block.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) struct ScopedMap<K, V> {
    entries: FxHashMap<K, V>,
    /// The undo log: each inserted key, with the entry that it replaced.
    log: Vec<(K, Option<V>)>,
}

impl<K: Clone + Eq + Hash, V: Copy> ScopedMap<K, V> {
    pub(crate) fn new() -> Self {
        Self { entries: FxHashMap::default(), log: Vec::new() }
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.entries.get(key).copied()
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        let before = self.entries.insert(key.clone(), value);
        self.log.push((key, before));
    }

    /// Returns a mark of the current state, to which [`restore`](Self::restore) can return.
    pub(crate) fn mark(&self) -> usize {
        self.log.len()
    }

    pub(crate) fn restore(&mut self, mark: usize) {
        for (key, before) in self.log.drain(mark..).rev() {
            match before {
                Some(value) => self.entries.insert(key, value),
                None => self.entries.remove(&key),
            };
        }
    }
}
