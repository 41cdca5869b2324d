//! Finds the files that may have written a text, by how their clauses begin. White space is left
//! out, since a prompt and its source differ in indentation and wrapping.

use twox_hash::XxHash3_64;

use crate::template::Template;

/// A key is the hash of the longest of these beginnings that a clause has.
const LENGTHS: [usize; 5] = [6, 10, 16, 24, 32];
/// A shorter clause has a key only if it is the longest of its template.
pub const TELLING_LENGTH: usize = 16;
/// An entry is a key, with a file's number in these low bits.
const FILE_BITS: u64 = (1 << 24) - 1;
const FILTER_WORDS: usize = 1 << 18;

pub type Key = u64;

/// The keys that a clause starting with these bytes, which have no white space, could have.
pub fn keys_at(bytes: &[u8]) -> impl Iterator<Item = Key> {
    LENGTHS
        .iter()
        .map_while(|length| bytes.get(..*length))
        .map(hash)
}

pub fn key_of(clause: &str) -> Option<Key> {
    let (start, length) = beginning(clause);
    let length = LENGTHS.iter().rfind(|known| **known <= length)?;
    Some(hash(&start[..*length]))
}

pub fn keys_of(template: &Template) -> Vec<Key> {
    let mut keys = Vec::new();
    let mut longest = ("", 0);
    for clause in template.clauses() {
        let length = beginning(clause).1;
        if length >= TELLING_LENGTH {
            keys.extend(key_of(clause));
        } else if length > longest.1 {
            longest = (clause, length);
        }
    }
    if keys.is_empty() {
        keys.extend(key_of(longest.0));
    }
    keys
}

/// The first bytes that are not white space, and how many there are.
fn beginning(clause: &str) -> ([u8; 32], usize) {
    let mut start = [0; 32];
    let mut length = 0;
    let bytes = clause.bytes().filter(|byte| !byte.is_ascii_whitespace());
    for (place, byte) in start.iter_mut().zip(bytes) {
        *place = byte;
        length += 1;
    }
    (start, length)
}

fn hash(bytes: &[u8]) -> Key {
    XxHash3_64::oneshot(bytes) & !FILE_BITS
}

#[derive(Default)]
pub struct Index {
    /// Sorted.
    entries: Vec<u64>,
    /// One bit for each key, which answers most questions without a search.
    filter: Vec<u64>,
}

impl Index {
    /// Takes the keys of each file, with its number.
    pub fn add(&mut self, files: impl IntoIterator<Item = (usize, Vec<Key>)>) {
        for (file, keys) in files {
            self.filter.resize(FILTER_WORDS, 0);
            for key in keys {
                let (word, bit) = place_in_filter(key);
                self.filter[word] |= bit;
                self.entries.push(key | (file as u64 & FILE_BITS));
            }
        }
        self.entries.sort_unstable();
        self.entries.dedup();
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn files_with(&self, key: Key) -> impl ExactSizeIterator<Item = usize> {
        let (word, bit) = place_in_filter(key);
        let mut found = &self.entries[..0];
        if self.filter.get(word).is_some_and(|word| word & bit != 0) {
            let from = &self.entries[self.entries.partition_point(|entry| *entry < key)..];
            let count = from.partition_point(|entry| *entry <= key | FILE_BITS);
            found = &from[..count];
        }
        found.iter().map(|entry| (entry & FILE_BITS) as usize)
    }
}

fn place_in_filter(key: Key) -> (usize, u64) {
    let place = (key >> 40) as usize;
    (place / 64, 1 << (place % 64))
}
