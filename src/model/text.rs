//! Shared, hashed text. Agents resend their history on every call, so copies must be free.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use twox_hash::XxHash3_64;

use crate::memo::{Memo, TextMemo};

/// A short shared string: an id, a source, a model's name. It takes one word, and a run holds millions.
pub type Name = arcstr::ArcStr;

/// Immutable text that is cheap to clone, slice and compare.
#[derive(Clone)]
pub struct Text(Arc<Inner>);

struct Inner {
    hash: u64,
    bytes: Bytes,
}

enum Bytes {
    Own(Box<str>),
    /// No text is longer than a record, so the offsets fit.
    Within(Text, Range<u32>),
    Pieces(Box<Pieces>),
}

/// A long text that is stored as the pieces which it shares with others, such as a system prompt that
/// differs from user to user in one line. They are only joined for good if the whole is borrowed.
struct Pieces {
    pieces: Box<[Text]>,
    /// Where each piece ends in the whole.
    ends: Box<[u32]>,
    joined: OnceLock<Box<str>>,
}

impl Pieces {
    fn join(&self) -> String {
        let mut whole = String::with_capacity(self.ends.last().map_or(0, |end| *end as usize));
        whole.extend(self.pieces.iter().map(Text::as_str));
        whole
    }

    /// The piece that covers exactly this range of the whole.
    fn at(&self, range: &Range<usize>) -> Option<&Text> {
        let index = self.ends.binary_search(&(range.end as u32)).ok()?;
        Some(&self.pieces[index]).filter(|piece| piece.len() == range.len())
    }
}

impl Text {
    pub fn new(text: impl Into<Box<str>>) -> Text {
        let text = text.into();
        Text(Arc::new(Inner {
            hash: XxHash3_64::oneshot(text.as_bytes()),
            bytes: Bytes::Own(text),
        }))
    }

    /// Part of this text, sharing its bytes.
    pub fn slice(&self, range: Range<usize>) -> Text {
        if range.len() == self.len() {
            return self.clone();
        }
        if let Bytes::Pieces(pieces) = &self.0.bytes
            && let Some(piece) = pieces.at(&range)
        {
            return piece.clone();
        }
        let hash = XxHash3_64::oneshot(self.as_str()[range.clone()].as_bytes());
        Text(Arc::new(Inner {
            hash,
            bytes: Bytes::Within(self.clone(), range.start as u32..range.end as u32),
        }))
    }

    pub fn as_str(&self) -> &str {
        match &self.0.bytes {
            Bytes::Own(text) => text,
            Bytes::Within(whole, range) => {
                &whole.as_str()[range.start as usize..range.end as usize]
            }
            Bytes::Pieces(pieces) => pieces.joined.get_or_init(|| pieces.join().into()),
        }
    }

    /// As [`Text::as_str`], but a text that is stored in pieces stays so. Use it to read a whole part
    /// or its JSON in every turn of a run.
    pub fn peek(&self) -> Cow<'_, str> {
        match &self.0.bytes {
            Bytes::Pieces(pieces) if pieces.joined.get().is_none() => Cow::Owned(pieces.join()),
            _ => Cow::Borrowed(self.as_str()),
        }
    }

    /// The texts that it is stored as, in order. Most are one.
    pub fn pieces(&self) -> &[Text] {
        match &self.0.bytes {
            Bytes::Pieces(pieces) => &pieces.pieces,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether it is `text`. Pieces are compared where they lie.
    fn reads(&self, text: &str) -> bool {
        let mut pieces = self.pieces().iter();
        pieces.try_fold(text, |rest, piece| rest.strip_prefix(piece.as_str())) == Some("")
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        match &self.0.bytes {
            Bytes::Own(text) => text.len(),
            Bytes::Within(_, range) => range.len(),
            Bytes::Pieces(pieces) => pieces.ends.last().map_or(0, |end| *end as usize),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A hash of the content, the same in every run and release.
    pub fn fingerprint(&self) -> u64 {
        self.0.hash
    }
}

impl<V, const MOST: usize> TextMemo<u64, V, MOST> {
    /// What depends on the text alone, by its fingerprint.
    pub fn for_text(&mut self, text: &Text, work_out: impl FnOnce() -> V) -> &V {
        self.get_or(text.fingerprint(), text.len(), work_out)
    }
}

/// Keeps one copy of each distinct text that it has been shown lately, by its fingerprint.
#[derive(Default)]
pub struct Store(Memo<u64, Text, 100_000>);

impl Store {
    /// `text`, stored as the pieces that end at these ascending offsets, and the rest.
    pub fn in_pieces(&mut self, text: &Text, ends: impl IntoIterator<Item = usize>) -> Text {
        let all = ends.into_iter().chain([text.len()]);
        let mut ends: SmallVec<[usize; 16]> = all.collect();
        ends.dedup();
        if ends.len() == 1 {
            return self.shared(text);
        }
        let starts = [0].into_iter().chain(ends.iter().copied());
        let pieces = starts
            .zip(&ends)
            .map(|(start, end)| self.copy_of(&text[start..*end]))
            .collect();
        let pieces = Pieces {
            pieces,
            ends: ends.iter().map(|end| *end as u32).collect(),
            joined: OnceLock::new(),
        };
        Text(Arc::new(Inner {
            hash: text.fingerprint(),
            bytes: Bytes::Pieces(Box::new(pieces)),
        }))
    }

    /// The stored copy of `text`.
    pub fn shared(&mut self, text: &Text) -> Text {
        let mut text = text.clone();
        self.share(&mut text);
        text
    }

    /// Replaces `text` with the copy that is already stored, or stores it.
    pub fn share(&mut self, text: &mut Text) {
        let stored = self.0.get_or(text.0.hash, || text.clone());
        if !Arc::ptr_eq(&stored.0, &text.0) && stored == text {
            *text = stored.clone();
        }
    }

    /// As [`Store::shared`], without making a text that is already stored.
    fn copy_of(&mut self, text: &str) -> Text {
        match self.0.get(&XxHash3_64::oneshot(text.as_bytes())) {
            Some(stored) if stored.reads(text) => stored.clone(),
            _ => self.shared(&Text::new(text)),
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
        let has_same_bytes = || match self.0.bytes {
            Bytes::Pieces(_) => self.reads(&other.peek()),
            _ => other.reads(self),
        };
        Arc::ptr_eq(&self.0, &other.0) || (self.0.hash == other.0.hash && has_same_bytes())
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
        f.write_str(&self.peek())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.peek())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        String::deserialize(deserializer).map(Text::new)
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
        fn a_text_in_pieces_reads_and_slices_as_the_whole(pieces in vec("[ab部\n]{0,3}", 1..6), from in 0..6usize) {
            let whole = Text::new(pieces.concat());
            let ends: Vec<usize> = (1..=pieces.len()).map(|count| pieces[..count].concat().len()).collect();
            let stored = Store::default().in_pieces(&whole, ends.clone());
            prop_assert_eq!(&stored, &whole);
            prop_assert_eq!(stored.len(), whole.len());
            let start = ends[from % ends.len()];
            for end in ends.into_iter().filter(|end| *end >= start) {
                prop_assert_eq!(stored.slice(start..end), whole.slice(start..end));
            }
            prop_assert_eq!(stored.as_str(), whole.as_str());
        }
    }
}
