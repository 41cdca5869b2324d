//! One sentence of a template, and the slots in it.

use std::ops::Range;

use crate::secrets::redact;
use crate::text::likeness::{SLOT, are_alike, stretches};

#[derive(Debug, Clone)]
pub struct Sentence {
    /// The fixed text. A slot lies between each two pieces.
    pub pieces: Vec<String>,
    /// The white space that followed it where it was first seen.
    pub spacing: String,
    /// The credentials, as bytes of [`Sentence::marked`]. One sentence may not show what they are.
    secrets: Vec<Range<usize>>,
}

/// The parts of `secrets` that lie in `range`, once that range is moved to `start`.
fn moved(secrets: &[Range<usize>], range: &Range<usize>, start: usize) -> Vec<Range<usize>> {
    let place = |at: usize| start + at.clamp(range.start, range.end) - range.start;
    let first = secrets.partition_point(|secret| secret.end <= range.start);
    secrets[first..]
        .iter()
        .take_while(|secret| secret.start < range.end)
        .map(|secret| place(secret.start)..place(secret.end))
        .collect()
}

impl Sentence {
    /// `secrets` are those of the whole text, in order.
    pub fn at(text: &str, range: Range<usize>, secrets: &[Range<usize>]) -> Sentence {
        let rest = &text[range.end..];
        Sentence {
            secrets: moved(secrets, &range, 0),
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

    /// The pieces without credentials. Only these may be shown.
    pub fn redacted(&self) -> Vec<String> {
        let marked = self.marked();
        let mut start = 0;
        let clean = |piece: &String| {
            let range = start..start + piece.len();
            start = range.end + SLOT.len();
            redact::without(&marked, range, self.secrets.iter().cloned())
        };
        self.pieces.iter().map(clean).collect()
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
        let mut secrets = Vec::new();
        let mut old = 0..0;
        for stretch in &stretches {
            old = old.end..old.end + stretch.old.iter().map(|it| it.len()).sum::<usize>();
            if stretch.is_shared {
                secrets.extend(moved(&self.secrets, &old, widened.len()));
                widened.extend(stretch.old.iter().copied());
            } else {
                widened.push_str(SLOT);
            }
        }
        Some(Sentence {
            pieces: widened.split(SLOT).map(str::to_owned).collect(),
            spacing: self.spacing.clone(),
            secrets,
        })
    }
}
