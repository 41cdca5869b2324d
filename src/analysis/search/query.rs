//! What is searched for, and how a match is shown.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::text::escapes::find_through_escapes;
use crate::text::one_line;
use crate::{Error, Result};

const LOOKALIKES: [&str; 3] = ["'‘’ʼ", "\"“”„«»", "-‐‑–—−"];
const INVISIBLE: &str = "\u{AD}\u{200B}\u{200C}\u{200D}\u{2060}\u{FEFF}";
const LONGEST_QUERY: usize = 10_000;
/// Characters shown on each side of a match.
const CONTEXT: usize = 30;
const LONGEST_MATCH_SHOWN: usize = 120;

/// Literal text. Case is ignored unless it has a capital, any run of whitespace matches any other,
/// and JSON escapes in the searched text are read through.
#[derive(Debug, Clone)]
pub struct Query {
    text: String,
    pattern: Regex,
}

impl Query {
    /// Refuses text that is empty or very long.
    pub fn new(text: &str) -> Result<Query> {
        if text.is_empty() || text.chars().count() > LONGEST_QUERY {
            return Err(Error::Usage(format!(
                "give between 1 and {LONGEST_QUERY} characters to search for"
            )));
        }
        let ignore_case = !text.chars().any(char::is_uppercase);
        let mut pattern = String::new();
        for c in text.chars() {
            match c {
                _ if c.is_whitespace() && pattern.ends_with(r"\s+") => {}
                _ if c.is_whitespace() => pattern += r"\s+",
                // Unicode's simple case folding leaves out the dotted capital.
                'i' if ignore_case => pattern += "[iİ]",
                '\u{307}' if pattern.ends_with("İ]") => pattern += "\u{307}?",
                _ => pattern += &regex::escape(c.encode_utf8(&mut [0; 4])),
            }
        }
        let pattern = RegexBuilder::new(&pattern)
            .case_insensitive(ignore_case)
            .size_limit(usize::MAX)
            .build();
        Ok(Query {
            text: text.to_owned(),
            pattern: pattern.map_err(|error| Error::Usage(error.to_string()))?,
        })
    }

    /// A query that matches wherever this one does, and has no white space or backslash.
    pub(super) fn longest_word(&self) -> Option<Query> {
        let words = self.text.split(|c: char| c.is_whitespace() || c == '\\');
        Query::new(words.max_by_key(|word| word.len())?).ok()
    }

    /// A query for whatever looks the same: in any letter case, with curly quotes or long dashes,
    /// with accents composed or not, and with invisible characters in between.
    pub(super) fn loosened(&self) -> Option<Query> {
        let alike = |c: char| match LOOKALIKES.iter().find(|set| set.contains(c)) {
            Some(set) => format!("[{}]", regex::escape(set)),
            None if c.is_whitespace() => r"\s+".to_owned(),
            None => format!(
                "(?:{}|{})",
                regex::escape(&c.to_string()),
                regex::escape(&c.nfd().to_string())
            ),
        };
        let words = one_line(&self.text);
        let shown = words.nfc().filter(|c| !INVISIBLE.contains(*c));
        let pattern = shown
            .map(alike)
            .collect::<Vec<_>>()
            .join(&format!("[{INVISIBLE}]*"));
        if pattern.is_empty() {
            return None;
        }
        self.with_pattern(&pattern, true)
    }

    /// A query for the same text with any of its characters escaped for HTML or for a URL.
    pub(super) fn escaped(&self) -> Option<Query> {
        let spellings = |c: char| {
            if c.is_ascii_alphanumeric() {
                return c.to_string();
            }
            let code = u32::from(c);
            let in_url: String = c
                .to_string()
                .bytes()
                .map(|byte| format!("%{byte:02x}"))
                .collect();
            let named = match c {
                '&' => "|amp",
                '<' => "|lt",
                '>' => "|gt",
                '"' => "|quot",
                '\'' => "|apos",
                ' ' => "|nbsp",
                _ => "",
            };
            let plain = if c.is_whitespace() {
                r"\s+".to_owned()
            } else {
                regex::escape(&c.to_string())
            };
            // Text that was escaped twice has `&amp;` for each `&`.
            format!("(?:&(?:amp;)*(?i:#0*{code}|#x0*{code:x}{named});|(?i:{in_url})|{plain})")
        };
        let pattern: String = self.text.chars().map(spellings).collect();
        self.with_pattern(&pattern, !self.text.contains(char::is_uppercase))
    }

    fn with_pattern(&self, pattern: &str, ignore_case: bool) -> Option<Query> {
        let pattern = RegexBuilder::new(pattern)
            .case_insensitive(ignore_case)
            .build();
        Some(Query {
            text: self.text.clone(),
            pattern: pattern.ok()?,
        })
    }

    /// The text as it was typed.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The byte range of every match in `text`, in order and not overlapping.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        self.at_most(usize::MAX, text)
    }

    /// The byte range of the first match in `text`.
    pub fn first(&self, text: &str) -> Option<Range<usize>> {
        self.at_most(1, text).into_iter().next()
    }

    fn at_most(&self, count: usize, text: &str) -> Vec<Range<usize>> {
        let mut find = |text: &str| {
            self.pattern
                .find_iter(text)
                .take(count)
                .map(|found| (found.range(), ()))
                .collect()
        };
        find_through_escapes(text, &mut find)
            .into_iter()
            .map(|(range, ())| range)
            .collect()
    }
}

/// A match with a little of what surrounds it, on one line.
#[derive(Debug, Clone, Default)]
pub struct Excerpt {
    pub text: String,
    /// The match, within `text`.
    pub matched: Range<usize>,
}

impl Excerpt {
    pub fn around(text: &str, range: Range<usize>) -> Excerpt {
        let start = text[..range.start]
            .char_indices()
            .rev()
            .nth(CONTEXT - 1)
            .map_or(0, |(at, _)| at);
        let after = |from: usize, count| {
            text[from..]
                .char_indices()
                .nth(count)
                .map_or(text.len(), |(at, _)| from + at)
        };
        let shown = range.start..range.end.min(after(range.start, LONGEST_MATCH_SHOWN));
        let end = after(shown.end, CONTEXT);
        let flat = |range: Range<usize>| text[range].replace(['\n', '\r', '\t'], " ");
        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        let before = ellipsis(start > 0).to_owned() + &flat(start..shown.start);
        let matched = before.len()..before.len() + shown.len();
        Excerpt {
            text: before + &flat(shown.start..end) + ellipsis(end < text.len()),
            matched,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches<'a>(query: &str, text: &'a str) -> Vec<&'a str> {
        Query::new(query)
            .unwrap()
            .ranges(text)
            .into_iter()
            .map(|range| &text[range])
            .collect()
    }

    #[test]
    fn a_capital_makes_case_count() {
        assert_eq!(matches("привет", "Привет привет"), ["Привет", "привет"]);
        assert_eq!(matches("Привет", "Привет привет"), ["Привет"]);
    }

    #[test]
    fn ranges_hold_where_lowercasing_would_change_lengths() {
        assert_eq!(matches("izmir", "İİİ İzmir"), ["İzmir"]);
        assert_eq!(matches(&"İzmir".to_lowercase(), "İİİ İzmir"), ["İzmir"]);
        assert_eq!(matches("部署", "İ👩‍👩‍👧部署"), ["部署"]);
    }

    #[test]
    fn text_is_literal_but_for_whitespace() {
        assert_eq!(
            matches(r"a.* \s+ (", "ab s (, a.*\r\n  \\s+ ("),
            ["a.*\r\n  \\s+ ("]
        );
    }
}
