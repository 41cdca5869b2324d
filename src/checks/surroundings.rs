//! What stands around a piece of text, which tells a fault from an example of one.

use std::ops::Range;

use regex::Regex;

/// No more than this is read on either side, so that one endless line takes no quadratic time.
const FARTHEST: usize = 300;

/// A pattern that is part of the program.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The text of the line before and after `range`.
pub fn in_line<'a>(text: &'a str, range: &Range<usize>) -> (&'a str, &'a str) {
    let start = text.floor_char_boundary(range.start.saturating_sub(FARTHEST));
    let end = text.ceil_char_boundary(range.end + FARTHEST);
    let before = text[start..range.start].rsplit('\n').next();
    let after = text[range.end..end].lines().next();
    (before.unwrap_or_default(), after.unwrap_or_default())
}
