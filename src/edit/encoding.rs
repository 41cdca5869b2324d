//! Writes text back in the encoding and with the line endings that its file has.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::text::diff::{DiffTag, edits_until};
use crate::text::read_text;
use crate::{Error, Result, limits};

const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// `text`, whose lines end in `\n`, as the bytes of the file at `path`, which now holds `old`.
pub fn encode_like(old: &[u8], text: &str, path: &Path) -> Result<Vec<u8>> {
    let old_text = read_text(old, path).unwrap_or_default();
    let bytes = encode(old, &with_endings_of(&old_text, text));
    if bytes.len() > limits::TEMPLATE_BYTES {
        // Nothing is written that could not be read back.
        read_text(&bytes[..], path)?;
    }
    Ok(bytes)
}

/// The text of a file, with `\n` for every line ending. Refuses one that a save would damage.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    let text = read_text(bytes, path)?;
    if encode(bytes, &text) != bytes {
        let fault = "has bytes that are not text, which a save would change; save it as UTF-8";
        return Err(Error::invalid(path, None, fault));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// `text` in the encoding that the byte order mark of `old` names, with that mark.
fn encode(old: &[u8], text: &str) -> Vec<u8> {
    let units = "\u{FEFF}".encode_utf16().chain(text.encode_utf16());
    match old {
        [0xFF, 0xFE, ..] => units.flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => units.flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => format!("\u{FEFF}{text}").into_bytes(),
        _ => text.as_bytes().to_vec(),
    }
}

/// A line that did not change keeps its own ending, and a new one gets the commoner.
fn with_endings_of(old: &str, text: &str) -> String {
    let crlf = old.matches("\r\n").count();
    if crlf == 0 {
        return text.to_owned();
    }
    let is_mostly_crlf = 2 * crlf >= old.matches('\n').count();
    let usual = if is_mostly_crlf { "\r\n" } else { "\n" };
    let old_plain = old.replace("\r\n", "\n");
    let [old_lines, plain_lines, new_lines] =
        [old, &old_plain, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let edits = edits_until(&plain_lines, &new_lines, Instant::now() + DIFF_PATIENCE);
    let pieces = edits.iter().map(|op| match op.tag() {
        DiffTag::Equal => old_lines[op.old_range()].concat(),
        _ => {
            let lines = new_lines[op.new_range()].concat();
            lines.replace("\r\n", "\n").replace('\n', usual)
        }
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_line_that_is_added_changes_no_other_byte(
            text in "(a|é|😀|\t|\r|\n|\r\n){0,12}",
            mark in prop::sample::select(vec![&b""[..], b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"]),
        ) {
            let path = Path::new("a.py");
            let old = encode(mark, &text);
            let edited = format!("new\n{}", decode(&old, path).unwrap());
            let new = encode_like(&old, &edited, path).unwrap();
            let expected = ["\n", "\r\n"].map(|end| encode(mark, &format!("new{end}{text}")));
            prop_assert!(expected.contains(&new));
        }
    }

    #[test]
    fn half_of_a_surrogate_pair_is_refused() {
        assert!(decode(b"\xFF\xFEa\0\x00\xD8b\0", Path::new("a.py")).is_err());
    }
}
