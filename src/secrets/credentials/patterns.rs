//! Reads `patterns.toml`.

use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::judge::Judge;

const SOURCE: &str = include_str!("patterns.toml");

pub static PATTERNS: LazyLock<Patterns> =
    LazyLock::new(|| toml::from_str(SOURCE).expect("a test reads the patterns"));

#[derive(Deserialize)]
pub struct Patterns {
    pub shapes: Vec<Shape>,
    pub labelled: Labelled,
    pub keys: Keys,
}

#[derive(Deserialize)]
pub struct Shape {
    pub kind: String,
    pattern: String,
    sign: Option<String>,
    pub judge: Judge,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

impl Shape {
    /// A pattern that matches in every text that has this shape.
    pub fn sign(&self) -> String {
        format!("(?x){}", self.sign.as_ref().unwrap_or(&self.pattern))
    }

    /// It is compiled when a text first needs it.
    pub fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let mut builder = RegexBuilder::new(&self.pattern);
            let regex = builder.ignore_whitespace(true).build();
            regex.expect("a test runs each pattern")
        })
    }
}

#[derive(Deserialize)]
pub struct Labelled {
    pub labels: String,
    pub suffixes: String,
    pub passwords: Vec<String>,
    pub access_tokens: Vec<String>,
    pub modes: Vec<String>,
    pub captions: Vec<String>,
    pub descriptions: Vec<String>,
}

#[derive(Deserialize)]
pub struct Keys {
    pub harmless: Vec<String>,
}

#[cfg(test)]
mod tests {
    use regex::Captures;

    use super::*;
    use crate::secrets::redact::{self, MARK};

    #[derive(Deserialize)]
    struct Examples {
        finds: Vec<String>,
        leaves: Vec<String>,
    }

    #[derive(Deserialize)]
    struct AllExamples {
        shapes: Vec<Examples>,
        private_keys: Examples,
        labelled: Examples,
    }

    fn filled(example: &str) -> String {
        let filler = |found: &Captures| {
            let (letters, length) = match (&found[1], found[1].strip_prefix('A')) {
                ("uuid", _) => {
                    return ["0a1b2c3d", "4e5f", "4a6b", "8c7d", "9e0f1a2b3c4d"].join("-");
                }
                (_, Some(length)) => ("MADE0UP1", length),
                (length, None) => ("mAdE0uP1", length),
            };
            let length = length.parse().unwrap_or(0);
            letters.chars().cycle().take(length).collect()
        };
        let blank = Regex::new("‹(.*?)›").unwrap();
        blank.replace_all(example, filler).into_owned()
    }

    #[test]
    fn every_example_holds() {
        let all: AllExamples = toml::from_str(SOURCE).unwrap();
        let secret = Regex::new("(?s)«.*?»").unwrap();
        let mut wrong = Vec::new();
        for examples in all.shapes.iter().chain([&all.private_keys, &all.labelled]) {
            assert!(!examples.finds.is_empty() && !examples.leaves.is_empty());
            assert!(examples.finds.iter().all(|text| secret.is_match(text)));
            for example in examples.finds.iter().chain(&examples.leaves) {
                let marked = filled(example);
                let clean = redact::text(&marked.replace(['«', '»'], "")).into_owned();
                if clean != secret.replace_all(&marked, MARK) {
                    wrong.push(format!("{example:?} became {clean:?}"));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
