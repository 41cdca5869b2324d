//! What the log says about texts outside its requests: who wrote them, and how much was sent.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Injected, Part, Text, Unread};

/// A retrieved text is looked up by this many of its first bytes. A shorter one may occur by chance.
const OPENING_BYTES: usize = 16;
/// Of the retrieved texts with one opening, this many of the newest are looked for.
const MOST_WITH_ONE_OPENING: usize = 256;

#[derive(Default)]
pub struct Origins {
    /// The origins of whole blocks.
    blocks: FxHashMap<Text, Injected>,
    /// Retrieved texts, which may stand anywhere in a block. The newest is last.
    retrieved: FxHashMap<[u8; OPENING_BYTES], Vec<(Text, Injected)>>,
    /// Blocks that an agent shortened, with the number of bytes that it sent.
    withheld: FxHashMap<Text, usize>,
}

impl Origins {
    pub fn add(&mut self, injected: Vec<(Text, Injected)>, withheld: Vec<(Text, usize)>) {
        self.withheld.extend(withheld);
        for (text, origin) in injected {
            if origin.retrieval.is_none() {
                self.blocks.insert(text, origin);
                continue;
            }
            let text = text.slice(0..text.trim_end().len());
            if let Some(opening) = text.as_bytes().first_chunk() {
                let alike = self.retrieved.entry(*opening).or_default();
                alike.retain(|(known, _)| *known != text);
                if alike.len() == MOST_WITH_ONE_OPENING {
                    alike.remove(0);
                }
                alike.push((text, origin));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.retrieved.is_empty() && self.withheld.is_empty()
    }

    pub fn of_block(&self, text: &Text) -> Option<&Injected> {
        self.blocks.get(text)
    }

    /// The part in pieces, with each retrieved text as one of them. `None` if it holds none.
    pub fn cut_at_retrieved(&self, part: &Part) -> Option<Vec<Arc<Part>>> {
        if self.retrieved.is_empty() {
            return None;
        }
        let text = part.text.peek();
        let around = self.of_block(&part.text);
        let mut pieces = Vec::new();
        let mut start = 0;
        while let Some((found, origin)) = self.next_retrieved(&text, start) {
            // The white space after a document stays with it, and gets no row of its own.
            let end = text.len() - text[found.end..].trim_start().len();
            pieces.extend(piece(part, start..found.start, around));
            pieces.extend(piece(part, found.start..end, Some(origin)));
            start = end;
        }
        if pieces.is_empty() {
            return None;
        }
        pieces.extend(piece(part, start..text.len(), around));
        Some(pieces.into_iter().map(Arc::new).collect())
    }

    /// The first retrieved text at or after `from`, and the longest of those that start there.
    fn next_retrieved(&self, text: &str, from: usize) -> Option<(Range<usize>, &Injected)> {
        (from..text.len()).find_map(|at| {
            let rest = &text.as_bytes()[at..];
            let alike = self.retrieved.get(rest.first_chunk::<OPENING_BYTES>()?)?;
            let (found, origin) = alike
                .iter()
                .filter(|(known, _)| rest.starts_with(known.as_bytes()))
                .max_by_key(|(known, _)| known.len())?;
            Some((at..at + found.len(), origin))
        })
    }

    /// The part as its start, the middle that was not sent, and its end. `None` if all was sent.
    pub fn cut_at_withheld(&self, part: &Part) -> Option<Vec<Arc<Part>>> {
        let text = &part.text;
        let sent = (*self.withheld.get(text)?).min(text.len());
        let start = text.floor_char_boundary(sent / 2);
        let end = text.ceil_char_boundary(text.len() - sent.div_ceil(2));
        let middle = piece(part, start..end, None).map(|middle| Part {
            unread: Some(Unread::Withheld),
            ..middle
        });
        let pieces = [
            piece(part, 0..start, None),
            middle,
            piece(part, end..text.len(), None),
        ];
        Some(pieces.into_iter().flatten().map(Arc::new).collect())
    }
}

/// A stretch of a part as a part of its own. `None` for an empty range.
pub fn piece(whole: &Part, range: Range<usize>, origin: Option<&Injected>) -> Option<Part> {
    if range.is_empty() {
        return None;
    }
    Some(Part {
        cache_marker: whole.cache_marker && range.end == whole.text.len(),
        text: whole.text.slice(range),
        injected: origin.cloned().map(Box::new),
        ..whole.clone()
    })
}
