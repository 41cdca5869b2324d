//! A text without its white space, which is what a prompt and its source have in common.

use std::ops::Range;

use crate::sources::{Key, keys_at};
use crate::text::Script;

/// How much a text says, in Latin letters.
pub fn weight(text: &str) -> usize {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .map(|c| Script::of(c).weight())
        .sum()
}

pub fn squeeze(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

/// The strongest separator in a stretch of white space.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
}

impl Gap {
    pub fn of(white_space: &str) -> Gap {
        if white_space.contains('\n') {
            Gap::Line
        } else if white_space.is_empty() {
            Gap::None
        } else {
            Gap::Space
        }
    }
}

pub struct Squeezed<'a> {
    pub text: &'a str,
    pub bytes: Vec<u8>,
    /// Where each byte is in the text.
    offsets: Vec<u32>,
    /// The places that a line break comes before.
    line_starts: Vec<usize>,
}

impl<'a> Squeezed<'a> {
    pub fn new(text: &'a str) -> Squeezed<'a> {
        let mut squeezed = Squeezed {
            text,
            bytes: Vec::with_capacity(text.len()),
            offsets: Vec::with_capacity(text.len()),
            line_starts: Vec::new(),
        };
        for (offset, byte) in (0..).zip(text.bytes()) {
            if byte == b'\n' {
                squeezed.line_starts.push(squeezed.bytes.len());
            } else if !byte.is_ascii_whitespace() {
                squeezed.bytes.push(byte);
                squeezed.offsets.push(offset);
            }
        }
        squeezed
    }

    /// Maps a non-empty range of the squeezed bytes to the original text.
    pub fn in_text(&self, range: Range<usize>) -> Range<usize> {
        self.offsets[range.start] as usize..self.offsets[range.end - 1] as usize + 1
    }

    /// The ends of the text count as ends of a line.
    pub fn gap_before(&self, at: usize) -> Gap {
        if at == 0 || at == self.bytes.len() {
            return Gap::Line;
        }
        Gap::of(
            self.text
                .get(self.offsets[at - 1] as usize + 1..self.offsets[at] as usize)
                .unwrap_or_default(),
        )
    }

    pub fn is_inside_word(&self, at: usize) -> bool {
        at > 0
            && at < self.bytes.len()
            && self.offsets[at] == self.offsets[at - 1] + 1
            && self.bytes[at - 1].is_ascii_alphanumeric()
            && self.bytes[at].is_ascii_alphanumeric()
    }

    pub fn spans_lines(&self, range: Range<usize>) -> bool {
        let next = self
            .line_starts
            .partition_point(|start| *start <= range.start);
        self.line_starts
            .get(next)
            .is_some_and(|start| *start < range.end)
    }

    /// The keys of every clause that it may hold.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let starts = (0..self.bytes.len()).filter(|at| !self.is_inside_word(*at));
        starts.flat_map(|at| keys_at(&self.bytes[at..]))
    }
}
