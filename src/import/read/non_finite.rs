//! `NaN` and `Infinity`, which Python's `json.dumps` writes though JSON has neither.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::window::Nesting;

/// The record with `null` for each of them. `None` if it has none.
pub fn as_null(record: &[u8]) -> Option<Vec<u8>> {
    static STRING_OR_WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"?|NaN|-?Infinity"#).expect("the pattern is valid")
    });
    let holds = |word: &str| memchr::memmem::find(record, word.as_bytes()).is_some();
    if !holds("NaN") && !holds("Infinity") {
        return None;
    }
    let mended = STRING_OR_WORD.replace_all(record, |found: &Captures| {
        if found[0].starts_with(b"\"") {
            found[0].to_vec()
        } else {
            b"null".to_vec()
        }
    });
    (*mended != *record).then(|| mended.into_owned())
}

/// A reader that turns the letters of `NaN` and `Infinity` into digits, so that serde can find
/// where a value ends.
pub struct Disguised<R> {
    source: R,
    nesting: Nesting,
    in_word: bool,
}

impl<R> Disguised<R> {
    pub fn new(source: R) -> Disguised<R> {
        Disguised {
            source,
            nesting: Nesting::default(),
            in_word: false,
        }
    }
}

impl<R: Read> Read for Disguised<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        for byte in &mut buffer[..count] {
            self.nesting.step(*byte);
            let starts_word = !self.nesting.in_string && matches!(byte, b'N' | b'I');
            self.in_word = starts_word || (self.in_word && byte.is_ascii_lowercase());
            if self.in_word {
                *byte = b'1';
            }
        }
        Ok(count)
    }
}
