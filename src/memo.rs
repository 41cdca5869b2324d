//! Results that are kept so as not to work them out again, in bounded memory.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// A table that keeps the order in which its keys came, and can be asked by that place too.
pub type OrderedMap<K, V> = IndexMap<K, V, FxBuildHasher>;

/// A text of this many bytes takes much longer to read than any table takes to ask.
pub const LONG_TEXT: usize = 256;
/// A table of this size stays in the processor's cache.
const SMALL: usize = 1024;
/// One key in this many is watched, to see whether it comes back once it is forgotten.
const WATCHED: usize = 8;
/// A table grows if one key in this many came back.
const TOO_OFTEN: usize = 32;

/// Holds at most `MOST` results, and forgets them all when it is full. What is asked for often is
/// soon back, and a run of a million distinct texts does not fill the memory with the rest.
///
/// With a smaller `FIRST` it starts with room for so many, and grows while it is asked for what it forgot.
pub struct Memo<K, V, const MOST: usize = 16_384, const FIRST: usize = MOST> {
    results: FxHashMap<K, V>,
    room: usize,
    returns: Returns,
}

/// A [`Memo`] of what is worked out from texts. Most short ones never come again, and asking a large
/// table would take longer than reading them, so theirs starts small.
pub struct TextMemo<K, V, const MOST: usize = 16_384> {
    short: Memo<K, V, MOST, SMALL>,
    long: Memo<K, V, MOST>,
}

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
        if !self.watched.insert(hash) {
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

impl<K: Hash + Eq, const MOST: usize> Memo<K, (), MOST> {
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

impl<K: Hash + Eq, V, const MOST: usize> TextMemo<K, V, MOST> {
    /// `bytes` is the length of the text that `key` stands for.
    pub fn get(&self, key: &K, bytes: usize) -> Option<&V> {
        if bytes < LONG_TEXT {
            self.short.get(key)
        } else {
            self.long.get(key)
        }
    }

    pub fn get_or(&mut self, key: K, bytes: usize, work_out: impl FnOnce() -> V) -> &V {
        if bytes < LONG_TEXT {
            self.short.get_or(key, work_out)
        } else {
            self.long.get_or(key, work_out)
        }
    }
}

impl<K, V, const MOST: usize> Default for TextMemo<K, V, MOST> {
    fn default() -> Self {
        TextMemo {
            short: Memo::default(),
            long: Memo::default(),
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
    fn misses(memo: &mut TextMemo<usize, ()>, keys: impl Iterator<Item = usize>) -> usize {
        let mut count = 0;
        for key in keys {
            memo.get_or(key, 1, || count += 1);
        }
        count
    }

    #[test]
    fn it_grows_to_hold_what_comes_round_again() {
        for length in [10, 1500, 5000, 16_000] {
            let mut memo = TextMemo::default();
            misses(&mut memo, (0..length).cycle().take(3 * length));
            assert_eq!(misses(&mut memo, 0..length), 0, "{length}");
        }
    }

    #[test]
    fn it_stays_small_while_little_comes_back() {
        let mut memo = TextMemo::default();
        misses(&mut memo, (10..100_000).flat_map(|key| [key, key % 10]));
        assert!(memo.short.results.len() <= 2 * SMALL);
    }

    #[test]
    fn short_texts_push_no_long_one_out() {
        let mut memo = TextMemo::default();
        memo.get_or(0, LONG_TEXT, || ());
        misses(&mut memo, 1..100_000);
        assert!(memo.get(&0, LONG_TEXT).is_some());
    }

    #[test]
    fn it_never_passes_its_limit() {
        let mut memo = TextMemo::default();
        misses(&mut memo, (0..50_000).flat_map(|key| [key, key / 2]));
        assert!((4 * SMALL..=16_384).contains(&memo.short.room));
    }
}
