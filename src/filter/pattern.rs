//! The values of terms. Both kinds ignore letter case unless they have a capital.

use regex::{Regex, RegexBuilder};

use crate::text::escapes::decoded;
use crate::text::users_pattern;

/// A regular expression that may match anywhere in a text.
#[derive(Debug, Clone)]
pub struct Pattern {
    regex: Regex,
    /// It cannot match a line break, so a text may be searched a few lines at a time.
    pub stays_in_line: bool,
}

impl Pattern {
    pub fn new(written: &str) -> Result<Pattern, String> {
        let mut has_capital = false;
        let mut stays_in_line = !["[^", "[:", "(?"].iter().any(|sign| written.contains(sign));
        let mut characters = written.chars();
        while let Some(character) = characters.next() {
            has_capital |= character.is_uppercase();
            stays_in_line &= !character.is_control();
            if character == '\\'
                && let Some(escaped) = characters.next()
            {
                stays_in_line &= escaped.is_ascii_punctuation() || "dwbBS".contains(escaped);
            }
        }
        let regex = users_pattern(written, !has_capital).map_err(|why| format!("this is {why}"))?;
        Ok(Pattern {
            regex,
            stays_in_line,
        })
    }

    /// JSON escapes such as `\u00e9` are read through, as `find` does.
    pub fn is_in(&self, text: &str) -> bool {
        self.regex.is_match(text) || (text.contains('\\') && self.regex.is_match(&decoded(text)))
    }
}

/// A whole name, in which `*` stands for any text.
#[derive(Debug, Clone)]
pub struct Wildcard(Regex);

impl Wildcard {
    pub fn new(written: &str) -> Result<Wildcard, String> {
        let pieces: Vec<_> = written.split('*').map(regex::escape).collect();
        RegexBuilder::new(&format!("(?s)^{}$", pieces.join(".*")))
            .case_insensitive(!written.contains(char::is_uppercase))
            .build()
            .map(Wildcard)
            .map_err(|_| "this name is too long".to_owned())
    }

    pub fn fits(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}
