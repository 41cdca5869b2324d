//! Shared, hashed text. Agents resend their history on every call, so copies must be free.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// A short shared string: an id, a source, a model's name.
pub type Name = Arc<str>;

/// Immutable text that is cheap to clone, slice and compare.
#[derive(Clone)]
pub struct Text(Arc<Inner>);

struct Inner {
    hash: u64,
    bytes: Bytes,
}

enum Bytes {
    Own(Box<str>),
    Within(Text, Range<usize>),
}

impl Text {
    pub fn new(text: impl Into<Box<str>>) -> Text {
        let text = text.into();
        Text(Arc::new(Inner {
            hash: xxh3_64(text.as_bytes()),
            bytes: Bytes::Own(text),
        }))
    }

    /// Part of this text, sharing its bytes.
    pub fn slice(&self, range: Range<usize>) -> Text {
        if range.len() == self.len() {
            return self.clone();
        }
        let hash = xxh3_64(self.as_str()[range.clone()].as_bytes());
        Text(Arc::new(Inner {
            hash,
            bytes: Bytes::Within(self.clone(), range),
        }))
    }

    pub fn as_str(&self) -> &str {
        match &self.0.bytes {
            Bytes::Own(text) => text,
            Bytes::Within(whole, range) => &whole.as_str()[range.clone()],
        }
    }

    /// A hash of the content, the same in every run and release.
    pub fn fingerprint(&self) -> u64 {
        self.0.hash
    }
}

/// A well-mixed hash that stands for `value` within one run. Never store it.
pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Keeps one copy of each distinct text.
#[derive(Default)]
pub struct Store(FxHashSet<Text>);

impl Store {
    /// The stored copy of `text`.
    pub fn shared(&mut self, text: &Text) -> Text {
        let mut text = text.clone();
        self.share(&mut text);
        text
    }

    /// Replaces `text` with the copy that is already stored, or stores it.
    pub fn share(&mut self, text: &mut Text) {
        match self.0.get(text) {
            Some(stored) if Arc::ptr_eq(&stored.0, &text.0) => {}
            Some(stored) => *text = stored.clone(),
            None => drop(self.0.insert(text.clone())),
        }
    }
}

impl Default for Text {
    fn default() -> Text {
        static EMPTY: LazyLock<Text> = LazyLock::new(|| Text::new(""));
        EMPTY.clone()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash && self.as_str() == other.as_str())
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        Text::new(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text::new(text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        String::deserialize(deserializer).map(Text::new)
    }
}
