//! Writes text back in the encoding and with the line endings that its file has.

use std::path::Path;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::text::read_text;

const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// `text`, whose lines end in `\n`, as the bytes of a file that now holds `old`.
pub fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let text = with_endings_of(&read_text(old, Path::new("")).unwrap_or_default(), text);
    let units = || "\u{FEFF}".encode_utf16().chain(text.encode_utf16());
    match old {
        [0xFF, 0xFE, ..] => units().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => units().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => format!("\u{FEFF}{text}").into_bytes(),
        _ => text.into_bytes(),
    }
}

/// A line that did not change keeps its own ending, and a new one gets the commoner.
fn with_endings_of(old: &str, text: &str) -> String {
    let crlf = old.matches("\r\n").count();
    if crlf == 0 {
        return text.to_owned();
    }
    let usual = if 2 * crlf >= old.matches('\n').count() {
        "\r\n"
    } else {
        "\n"
    };
    let (old_plain, text) = (old.replace("\r\n", "\n"), text.replace("\r\n", "\n"));
    let [old, before, after] =
        [old, &old_plain, &text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_slices(&before, &after);
    let pieces = diff.ops().iter().map(|op| match op.tag() {
        DiffTag::Equal => old[op.old_range()].concat(),
        _ => after[op.new_range()].concat().replace('\n', usual),
    });
    pieces.collect()
}
