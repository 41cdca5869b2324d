//! The newest items of an endless stream, by a key that several may share.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// Items are numbered as they come. Past `MOST`, each new one takes the place of the oldest.
pub struct Recent<T, const MOST: usize> {
    entries: VecDeque<Entry<T>>,
    /// The number of the oldest entry.
    first: usize,
    /// The number of each key's newest entry.
    newest: FxHashMap<u64, usize>,
}

struct Entry<T> {
    key: u64,
    /// The number of the entry before it with the same key.
    earlier: Option<usize>,
    item: T,
}

impl<T, const MOST: usize> Recent<T, MOST> {
    pub fn add(&mut self, key: u64, item: T) {
        if self.entries.len() == MOST
            && let Some(oldest) = self.entries.pop_front()
        {
            if self.newest.get(&oldest.key) == Some(&self.first) {
                self.newest.remove(&oldest.key);
            }
            self.first += 1;
        }
        let earlier = self.newest.insert(key, self.first + self.entries.len());
        self.entries.push_back(Entry { key, earlier, item });
    }

    /// The newest first.
    pub fn under(&self, key: u64) -> impl Iterator<Item = &T> {
        let entry = |number: Option<usize>| self.entries.get(number?.checked_sub(self.first)?);
        let newest = entry(self.newest.get(&key).copied());
        std::iter::successors(newest, move |later| entry(later.earlier)).map(|entry| &entry.item)
    }
}

impl<T, const MOST: usize> Default for Recent<T, MOST> {
    fn default() -> Self {
        Recent {
            entries: VecDeque::new(),
            first: 0,
            newest: FxHashMap::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_key_has_those_of_the_last_items_that_came_with_it(keys in vec(0..4u64, 0..30)) {
            let mut recent = Recent::<usize, 5>::default();
            for (item, key) in keys.iter().enumerate() {
                recent.add(*key, item);
            }
            for key in 0..4 {
                let last = (0..keys.len()).rev().take(5);
                let expected: Vec<_> = last.filter(|item| keys[*item] == key).collect();
                prop_assert_eq!(Vec::from_iter(recent.under(key).copied()), expected);
            }
            prop_assert!(recent.newest.len() <= 5);
        }
    }
}
