//! Cuts a text into the pieces that can be taken out one by one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use crate::text;
use crate::text::pattern;

/// A key with its colon, a string, or another value of JSON.
static JSON_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*|true|false"#));

/// An escape inside a string of JSON.
static JSON_ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\."));

pub struct Piece {
    pub range: Range<usize>,
    /// What keeps the text well formed when the piece is gone.
    pub filler: &'static str,
    /// The key of JSON that it is the value of, such as `"price":`.
    pub key: Option<Range<usize>>,
}

/// Each sentence that has a word, with the spaces after it. Line breaks between sentences belong to none.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut sentences = text::sentences(text);
    sentences.retain(|range| text[range.clone()].contains(char::is_alphanumeric));
    for range in &mut sentences {
        range.end = text.len() - text[range.end..].trim_start_matches(' ').len();
    }
    sentences
}

/// The values of a text that is JSON, with strings cut into sentences. It stays JSON without any of them.
pub fn json_pieces(text: &str) -> Option<Vec<Piece>> {
    if !text.trim_start().starts_with(['{', '['])
        || serde_json::from_str::<IgnoredAny>(text).is_err()
    {
        return None;
    }
    let mut pieces = Vec::new();
    let mut last_key = None;
    for token in JSON_TOKEN.find_iter(text) {
        if token.as_str().ends_with(':') {
            last_key = Some(token.range());
            continue;
        }
        let key = last_key.take();
        if !token.as_str().starts_with('"') {
            pieces.push(Piece {
                range: token.range(),
                filler: "null",
                key,
            });
            continue;
        }
        let inside = token.start() + 1..token.end() - 1;
        let string = &text[inside.clone()];
        let breaks = JSON_ESCAPE
            .find_iter(string)
            .filter(|it| it.as_str() == "\\n");
        let mut ends: Vec<_> = breaks.map(|it| it.end()).collect();
        ends.extend(sentences(string).into_iter().map(|range| range.end));
        ends.push(string.len());
        ends.sort_unstable();
        let mut start = inside.start;
        for end in ends.into_iter().map(|end| inside.start + end) {
            if text[start..end]
                .trim_end_matches("\\n")
                .contains(char::is_alphanumeric)
            {
                let is_lone_word = (start..end) == inside && !text[start..end].contains(' ');
                let key = if is_lone_word { key.clone() } else { None };
                pieces.push(Piece {
                    range: start..end,
                    filler: "",
                    key,
                });
            }
            start = end;
        }
    }
    Some(pieces)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &[&str] = &[
        "Go", "é", "3", ".", " ", "\n", "- ", "\"", "\\", "n", "。", "語", "?", ":",
    ];

    #[test]
    fn a_sentence_keeps_its_marks() {
        let text = "# Rules\n1. Be brief. \"Say why.\"\n- Pay 3.50 (net)\n";
        let cut: Vec<_> = sentences(text)
            .into_iter()
            .map(|range| &text[range])
            .collect();
        assert_eq!(
            cut,
            [
                "# Rules",
                "1. Be brief. ",
                "\"Say why.\"",
                "- Pay 3.50 (net)"
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn sentences_hold_every_word_once(text in crate::text_of(PIECES, 0..24)) {
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            let joined: String = sentences(&text).into_iter().map(|range| &text[range]).collect();
            prop_assert_eq!(letters(&joined), letters(&text));
        }

        #[test]
        fn json_stays_json_without_any_piece(text in crate::text_of(PIECES, 0..24)) {
            let json = serde_json::json!({"a": [text, -1.5, true], text.clone(): text}).to_string();
            for piece in json_pieces(&json).unwrap() {
                let mut rest = json.clone();
                rest.replace_range(piece.range, piece.filler);
                prop_assert!(serde_json::from_str::<IgnoredAny>(&rest).is_ok(), "{}", rest);
            }
        }
    }
}
