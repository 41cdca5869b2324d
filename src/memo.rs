//! Results that are kept so as not to work them out again, in bounded memory.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Holds at most `MOST` results, and forgets them all when it is full. What is asked for often is
/// soon back, and a run of a million distinct texts does not fill the memory with the rest.
pub struct Memo<K, V, const MOST: usize = 16_384>(FxHashMap<K, V>);

impl<K: Hash + Eq, V, const MOST: usize> Memo<K, V, MOST> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key)
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.make_room();
        self.0.insert(key, value);
    }

    pub fn get_or(&mut self, key: K, work_out: impl FnOnce() -> V) -> &V {
        self.make_room();
        self.0.entry(key).or_insert_with(work_out)
    }

    fn make_room(&mut self) {
        if self.0.len() >= MOST {
            self.0.clear();
        }
    }
}

impl<K: Hash + Eq, const MOST: usize> Memo<K, (), MOST> {
    /// Whether `key` is not remembered. From now on it is.
    pub fn is_new(&mut self, key: K) -> bool {
        self.make_room();
        self.0.insert(key, ()).is_none()
    }
}

impl<K, V, const MOST: usize> Default for Memo<K, V, MOST> {
    fn default() -> Self {
        Memo(FxHashMap::default())
    }
}
