//! Sent text that is not the query, but may be what was meant by it.

use std::cell::OnceCell;

use super::{Known, Query};
use crate::model::{Role, Section, TurnId};
use crate::text::clip;

const LONGEST_QUOTE: usize = 60;

/// The first of each kind, with the turn that sent it.
pub struct NearMisses<'a> {
    query: &'a Query,
    /// The query escaped for HTML or for a URL, and whatever a reader would take for it.
    variants: OnceCell<[Option<Query>; 2]>,
    found: [Option<(String, TurnId)>; 2],
    /// An image, a file or an encrypted result, which may hold any text.
    opaque: Option<TurnId>,
    read: Known<u64, ()>,
}

impl NearMisses<'_> {
    pub fn new(query: &Query) -> NearMisses<'_> {
        NearMisses {
            query,
            variants: OnceCell::new(),
            found: [None, None],
            opaque: None,
            read: Known::default(),
        }
    }

    pub fn look_in(&mut self, sent: &Section, turn: TurnId) {
        let text = &sent.text;
        let variants = || [self.query.escaped(), self.query.loosened()];
        let variants = self.variants.get_or_init(variants);
        self.read.for_text(text, || {
            for (variant, found) in variants.iter().zip(&mut self.found) {
                if found.is_none()
                    && let Some(range) = variant.as_ref().and_then(|it| it.first(text))
                {
                    *found = Some((clip(&text[range], LONGEST_QUOTE), turn));
                }
            }
            if self.opaque.is_none() && is_opaque(sent) {
                self.opaque = Some(turn);
            }
        });
    }

    /// What was sent escaped, what looks alike, and what could not be searched.
    pub fn in_words(self) -> [Option<String>; 3] {
        let [escaped, alike] = self.found;
        [
            escaped.map(|(it, turn)| format!("sent escaped, as \"{it}\", first in turn {turn}")),
            alike.map(|(it, turn)| format!("but \"{it}\" was sent in turn {turn}")),
            self.opaque.map(|turn| {
                format!("images, files and encrypted results, as in turn {turn}, are not searched")
            }),
        ]
    }
}

fn is_opaque(section: &Section) -> bool {
    let media = section.part.as_ref().and_then(|part| part.media());
    let is_media = section.role != Role::Assistant && media.is_some_and(|media| !media.is_text);
    is_media || (section.is_tool_result() && section.text.contains("\"encrypted_content\""))
}
