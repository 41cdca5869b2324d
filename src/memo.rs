//! Results that are kept so as not to work them out again, in bounded memory.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use rustc_hash::{FxHashMap, FxHashSet};

/// A table of this size stays in the processor's cache. One that does not can take longer to ask
/// than a short text takes to read.
const SMALL: usize = 1024;
/// One key in this many is watched, to see whether it comes back once it is forgotten.
const WATCHED: usize = 8;
/// A table grows if one key in this many came back.
const TOO_OFTEN: usize = 32;

/// Forgets all its results when it is full. What is asked for often is soon back, and a run of a
/// million distinct texts does not fill the memory with the rest.
///
/// It has room for `FIRST` results, and makes room for up to `MOST` while it is asked for what it forgot.
pub struct Memo<K, V, const MOST: usize = 16_384, const FIRST: usize = SMALL> {
    results: FxHashMap<K, V>,
    room: usize,
    returns: Returns,
}

/// A [`Memo`] that has all its room from the start, for what cannot be worked out again.
pub type Recent<K, V, const MOST: usize = 16_384> = Memo<K, V, MOST, MOST>;

/// Estimates how many keys have been added before.
#[derive(Default)]
struct Returns {
    watched: FxHashSet<u64>,
    count: usize,
}

impl Returns {
    fn note(&mut self, key: impl Hash, among_latest: usize) {
        let hash = hash_of(key);
        if !hash.is_multiple_of(WATCHED as u64) {
            return;
        }
        if self.watched.len() >= among_latest / WATCHED {
            self.watched.clear();
        }
        if !self.watched.insert(hash / WATCHED as u64) {
            self.count += WATCHED;
        }
    }
}

impl<K: Hash + Eq, V, const MOST: usize, const FIRST: usize> Memo<K, V, MOST, FIRST> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.results.get(key)
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.make_room();
        if self.room < MOST && !self.results.contains_key(&key) {
            self.returns.note(&key, MOST);
        }
        self.results.insert(key, value);
    }

    pub fn get_or(&mut self, key: K, work_out: impl FnOnce() -> V) -> &V {
        self.make_room();
        self.results.entry(key).or_insert_with_key(|key| {
            if self.room < MOST {
                self.returns.note(key, MOST);
            }
            work_out()
        })
    }

    fn make_room(&mut self) {
        if self.results.len() < self.room {
            return;
        }
        let returns = std::mem::take(&mut self.returns.count);
        if returns * TOO_OFTEN >= self.room {
            self.room = MOST.min(2 * self.room);
        } else {
            self.results.clear();
        }
    }
}

impl<K: Hash + Eq, const MOST: usize> Recent<K, (), MOST> {
    /// Whether `key` is not remembered. From now on it is.
    pub fn is_new(&mut self, key: K) -> bool {
        self.make_room();
        self.results.insert(key, ()).is_none()
    }
}

impl<K, V, const MOST: usize, const FIRST: usize> Default for Memo<K, V, MOST, FIRST> {
    fn default() -> Self {
        Memo {
            results: FxHashMap::default(),
            room: FIRST.min(MOST),
            returns: Returns::default(),
        }
    }
}

/// A well-mixed hash that stands for `value` within one run. Never store it.
pub fn hash_of(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the keys had to be worked out.
    fn misses(memo: &mut Memo<usize, ()>, keys: impl Iterator<Item = usize>) -> usize {
        let mut count = 0;
        for key in keys {
            memo.get_or(key, || count += 1);
        }
        count
    }

    #[test]
    fn it_grows_to_hold_what_comes_round_again() {
        for length in [10, 1500, 5000, 16_000] {
            let mut memo = Memo::default();
            misses(&mut memo, (0..length).cycle().take(3 * length));
            assert_eq!(misses(&mut memo, 0..length), 0, "{length}");
        }
    }

    #[test]
    fn it_stays_small_while_little_comes_back() {
        let mut memo = Memo::default();
        misses(&mut memo, (10..100_000).flat_map(|key| [key, key % 10]));
        assert!(memo.results.len() <= 2 * SMALL);
    }

    #[test]
    fn it_never_passes_its_limit() {
        let mut memo = Memo::default();
        misses(&mut memo, (0..50_000).flat_map(|key| [key, key / 2]));
        assert!((4 * SMALL..=16_384).contains(&memo.room));
    }
}
