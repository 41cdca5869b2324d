//! Where lines begin and end, and what takes the place of some of a text.

use std::ops::Range;

/// Where the line that has this byte begins.
pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The offset after the line breaks that follow `at`. The next line keeps its indentation.
pub fn after_line_breaks(text: &str, at: usize) -> usize {
    match text[at..].trim_start().len() {
        0 => text.len(),
        rest => at + line_start(&text[at..], text.len() - rest - at),
    }
}

/// `range` of `text`, with `mark` in place of each of the ordered `parts`.
pub fn with_marks(
    text: &str,
    range: Range<usize>,
    parts: impl IntoIterator<Item = Range<usize>>,
    mark: &str,
) -> String {
    let mut marked = String::new();
    let mut done = range.start;
    for part in parts {
        if part.end <= range.start || part.start >= range.end {
            continue;
        }
        if part.start >= done || marked.is_empty() {
            marked.extend([&text[done..part.start.max(done)], mark]);
        }
        done = part.end.clamp(done, range.end);
    }
    marked + &text[done..range.end]
}
