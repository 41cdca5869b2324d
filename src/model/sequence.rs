//! A list that shares its start with the list that it grew from.

use std::fmt;
use std::ops::{Index, Range};
use std::sync::Arc;

/// Items are shared in blocks of this many.
const BLOCK: usize = 32;

/// A list that is cheap to clone and to add to. Every turn of a conversation lists all the messages
/// before it, which with a `Vec` would take memory in the square of the conversation's length.
///
/// Most lists here are short, and general persistent vectors take a whole block for those.
#[derive(Clone)]
pub struct Sequence<T>(Items<T>);

/// Every section has a list, so this is laid out to take two words.
#[derive(Clone)]
enum Items<T> {
    Short(Box<[T]>),
    /// `None` is an empty list, which unlike an empty box can be made in a constant.
    Long(Option<Box<Long<T>>>),
}

#[derive(Clone)]
struct Long<T> {
    blocks: Blocks<T>,
    /// The items after the last full block.
    tail: Vec<T>,
}

type Blocks<T> = Arc<Vec<Arc<[T]>>>;

impl<T> Sequence<T> {
    pub const fn new() -> Sequence<T> {
        Sequence(Items::Long(None))
    }

    fn of(blocks: Option<Blocks<T>>, tail: Vec<T>) -> Sequence<T> {
        Sequence(match blocks {
            Some(blocks) => Items::Long(Some(Box::new(Long { blocks, tail }))),
            None => Items::Short(tail.into()),
        })
    }

    pub fn len(&self) -> usize {
        self.blocks().len() * BLOCK + self.tail().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        let long = match &self.0 {
            Items::Short(items) => return items.get(index),
            Items::Long(long) => long.as_ref()?,
        };
        match long.blocks.get(index / BLOCK) {
            Some(block) => block.get(index % BLOCK),
            None => long.tail.get(index - long.blocks.len() * BLOCK),
        }
    }

    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len().checked_sub(1)?)
    }

    /// Skipping items from either end takes constant time.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter {
            sequence: self,
            indexes: 0..self.len(),
        }
    }

    /// How many items at the start are the `same` in both. Shared blocks are not looked into.
    pub fn common_start(&self, other: &Sequence<T>, same: impl Fn(&T, &T) -> bool) -> usize {
        let (own, others) = (self.blocks(), other.blocks());
        let shared_blocks = if std::ptr::eq(own, others) {
            own.len()
        } else {
            own.iter()
                .zip(others)
                .take_while(|(a, b)| Arc::ptr_eq(a, b))
                .count()
        };
        let shared = shared_blocks * BLOCK;
        let rest = self.iter().skip(shared).zip(other.iter().skip(shared));
        shared + rest.take_while(|(a, b)| same(a, b)).count()
    }

    fn tail(&self) -> &[T] {
        match &self.0 {
            Items::Short(items) => items,
            Items::Long(long) => long.as_ref().map_or(&[], |long| &long.tail),
        }
    }

    fn blocks(&self) -> &[Arc<[T]>] {
        match &self.0 {
            Items::Long(Some(long)) => &long.blocks,
            _ => &[],
        }
    }
}

impl<T: Clone> Sequence<T> {
    pub fn push(&mut self, item: T) {
        match &mut self.0 {
            Items::Long(Some(long)) if long.tail.len() + 1 < BLOCK => long.tail.push(item),
            _ => self.extend([item]),
        }
    }

    /// Replaces one item. Other lists that share it keep the old one.
    pub fn set(&mut self, index: usize, item: T) {
        *self.get_mut(index) = item;
    }

    /// One item, to change in place. Other lists that share it keep the old one.
    pub fn get_mut(&mut self, index: usize) -> &mut T {
        let in_blocks = self.blocks().len() * BLOCK;
        match &mut self.0 {
            Items::Short(items) => &mut items[index],
            Items::Long(long) => {
                let long = long.as_mut().expect("the index is within the sequence");
                if index >= in_blocks {
                    return &mut long.tail[index - in_blocks];
                }
                let block = &mut Arc::make_mut(&mut long.blocks)[index / BLOCK];
                &mut Arc::make_mut(block)[index % BLOCK]
            }
        }
    }

    /// Whether it holds all of `start`, and perhaps more after that.
    pub fn starts_with(&self, start: &Sequence<T>, same: impl Fn(&T, &T) -> bool) -> bool {
        self.len() >= start.len() && self.common_start(start, same) == start.len()
    }

    /// The first `length` items, shared with this list.
    pub fn start(&self, length: usize) -> Sequence<T> {
        let full = length.min(self.len()) / BLOCK;
        let blocks = match &self.0 {
            Items::Long(Some(long)) if full == long.blocks.len() => Some(long.blocks.clone()),
            _ => (full > 0).then(|| Arc::new(self.blocks()[..full].to_vec())),
        };
        let tail = self.iter().skip(full * BLOCK).take(length - full * BLOCK);
        Sequence::of(blocks, tail.cloned().collect())
    }

    pub fn to_vec(&self) -> Vec<T> {
        self.iter().cloned().collect()
    }
}

impl<T> Default for Sequence<T> {
    fn default() -> Sequence<T> {
        Sequence::new()
    }
}

impl<T> Index<usize> for Sequence<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.get(index).expect("the index is within the sequence")
    }
}

impl<T: Clone> Extend<T> for Sequence<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        let (mut blocks, mut tail) = match std::mem::take(self).0 {
            Items::Short(tail) => (None, tail.into_vec()),
            Items::Long(Some(long)) => (Some(long.blocks), long.tail),
            Items::Long(None) => (None, Vec::new()),
        };
        tail.reserve_exact(items.size_hint().0.min(BLOCK - tail.len()));
        for item in items {
            tail.push(item);
            if tail.len() == BLOCK {
                Arc::make_mut(blocks.get_or_insert_default()).push(tail.drain(..).collect());
            }
        }
        tail.shrink_to_fit();
        *self = Sequence::of(blocks, tail);
    }
}

impl<T: Clone> FromIterator<T> for Sequence<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Sequence<T> {
        let mut sequence = Sequence::new();
        sequence.extend(items);
        sequence
    }
}

impl<T: Clone> From<Vec<T>> for Sequence<T> {
    fn from(items: Vec<T>) -> Sequence<T> {
        items.into_iter().collect()
    }
}

impl<T: fmt::Debug> fmt::Debug for Sequence<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<'a, T> IntoIterator for &'a Sequence<T> {
    type Item = &'a T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

/// The items of a [`Sequence`], in order.
#[derive(Clone)]
pub struct Iter<'a, T> {
    sequence: &'a Sequence<T>,
    indexes: Range<usize>,
}

impl<'a, T> Iterator for Iter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        self.sequence.get(self.indexes.next()?)
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a T> {
        self.sequence.get(self.indexes.nth(skipped)?)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indexes.size_hint()
    }
}

impl<'a, T> DoubleEndedIterator for Iter<'a, T> {
    fn next_back(&mut self) -> Option<&'a T> {
        self.sequence.get(self.indexes.next_back()?)
    }

    fn nth_back(&mut self, skipped: usize) -> Option<&'a T> {
        self.sequence.get(self.indexes.nth_back(skipped)?)
    }
}

impl<T> ExactSizeIterator for Iter<'_, T> {}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_changed_copy_acts_as_a_vec_and_leaves_the_original_alone(
            items in vec(0..3u8, 0..150),
            kept in 0..160usize,
            added in vec(0..3u8, 1..80),
            replaced in any::<prop::sample::Index>(),
        ) {
            let original = Sequence::from(items.clone());
            let mut copy = original.start(kept);
            copy.extend(added.clone());
            let mut expected: Vec<u8> = items.iter().take(kept).chain(&added).copied().collect();
            let at = replaced.index(expected.len());
            expected[at] = 9;
            copy.set(at, 9);

            let common = items.iter().zip(&expected).take_while(|(a, b)| a == b).count();
            prop_assert_eq!(original.common_start(&copy, u8::eq), common);
            prop_assert!(copy.iter().rev().eq(expected.iter().rev()));
            prop_assert_eq!(copy.to_vec(), expected);
            prop_assert_eq!(original.to_vec(), items);
        }
    }
}
