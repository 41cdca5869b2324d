//! Steps into and out of a HAR file's `log.entries`, so that each entry is a record of its own and
//! the file need not fit in memory.

use std::io;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::window::{Nesting, Window};

/// Inside the outer object and `log`.
const LOG_DEPTH: usize = 2;
/// Room for the opening of either pattern, however it is indented.
const LONGEST_OPENING: usize = 128;

/// If an archive starts here, consumes all before its first entry.
pub fn enter(window: &mut Window) -> io::Result<bool> {
    static LOG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)\A\{\s*"log"\s*:\s*\{"#).expect("the pattern is valid")
    });
    static ENTRIES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)"entries"\s*:\s*\[\z"#).expect("the pattern is valid"));
    if !LOG.is_match(&window.rest()[..window.rest().len().min(LONGEST_OPENING)]) {
        return Ok(false);
    }
    let mut nesting = Nesting::default();
    let mut length = 0;
    while let Some(byte) = window.byte_at(length)? {
        nesting.step(byte);
        length += 1;
        let latest = &window.rest()[length.saturating_sub(LONGEST_OPENING)..length];
        // Stop at the next record, so that a line that was cut off does not swallow the rest.
        if nesting.depth == 0 || latest.ends_with(b"\n{") {
            break;
        }
        if byte == b'[' && nesting.depth == LOG_DEPTH + 1 && ENTRIES.is_match(latest) {
            window.consume(length);
            return Ok(true);
        }
    }
    Ok(false)
}

/// Consumes the rest of an archive, from after the bracket that closes its entries.
pub fn leave(window: &mut Window) -> io::Result<()> {
    let mut nesting = Nesting::at_depth(LOG_DEPTH);
    while nesting.depth > 0
        && let Some(byte) = window.byte_at(0)?
    {
        nesting.step(byte);
        window.consume(1);
    }
    Ok(())
}
