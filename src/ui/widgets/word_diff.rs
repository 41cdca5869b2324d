//! Two versions of a text in one, with the words that differ marked.

use super::{Document, DocumentBuilder};
use crate::text::{Edit, word_diff};
use crate::ui::theme::Tone;

/// Adds `new` with its differences from `old` marked. The brackets let it be read without colour.
pub fn write_diff(page: &mut DocumentBuilder, old: &str, new: &str) {
    for piece in word_diff(old, new) {
        let (tone, open, close) = match piece.edit {
            Edit::Equal => {
                page.push(Tone::Text, &piece.text);
                continue;
            }
            Edit::Removed => (Tone::Deleted, "[-", "-]"),
            Edit::Added => (Tone::Inserted, "{+", "+}"),
        };
        page.mark_focus()
            .push(Tone::Dim, open)
            .push(tone, &piece.text)
            .push(Tone::Dim, close);
    }
}

pub fn changes(old: &str, new: &str) -> Document {
    let mut page = DocumentBuilder::default();
    write_diff(&mut page, old, new);
    page.finish()
}
