//! One sentence of a template, and the slots in it.

use std::ops::Range;

use super::words::{SLOT, are_alike, stretches};

#[derive(Debug, Clone)]
pub struct Sentence {
    /// The fixed text. A slot lies between each two pieces.
    pub pieces: Vec<String>,
    /// The white space that followed it where it was first seen.
    pub spacing: String,
}

impl Sentence {
    pub fn at(text: &str, range: Range<usize>) -> Sentence {
        let rest = &text[range.end..];
        Sentence {
            pieces: vec![text[range].to_owned()],
            spacing: rest[..rest.len() - rest.trim_start().len()].to_owned(),
        }
    }

    pub fn fixed_bytes(&self) -> usize {
        self.pieces.iter().map(String::len).sum()
    }

    /// With [`SLOT`] for each slot.
    pub fn marked(&self) -> String {
        self.pieces.join(SLOT)
    }

    pub fn fits(&self, text: &str) -> bool {
        self.read(text, |_| {})
    }

    /// Whether `text` is this sentence. `on_value` gets the range of each slot's value.
    pub fn read(&self, text: &str, mut on_value: impl FnMut(Range<usize>)) -> bool {
        let [first, middle @ .., last] = &self.pieces[..] else {
            return self.pieces[0] == text;
        };
        let inside = text.strip_prefix(first.as_str());
        let Some(inside) = inside.and_then(|inside| inside.strip_suffix(last.as_str())) else {
            return false;
        };
        let end = first.len() + inside.len();
        let mut start = first.len();
        for piece in middle {
            let Some(length) = text[start..end].find(piece.as_str()) else {
                return false;
            };
            on_value(start..start + length);
            start += length + piece.len();
        }
        on_value(start..end);
        true
    }

    /// This sentence with slots where `text` differs from it. `None` if that is another sentence.
    pub fn widened(&self, text: &str) -> Option<Sentence> {
        let marked = self.marked();
        let stretches = stretches(&marked, text);
        if !are_alike(&stretches) {
            return None;
        }
        let mut widened = String::new();
        for stretch in &stretches {
            if stretch.is_shared {
                widened.extend(stretch.old.iter().copied());
            } else {
                widened.push_str(SLOT);
            }
        }
        Some(Sentence {
            pieces: widened.split(SLOT).map(str::to_owned).collect(),
            spacing: self.spacing.clone(),
        })
    }
}
