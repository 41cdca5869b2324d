//! Wraps text from any byte on, so that only what is on screen is ever measured.

use std::borrow::Cow;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{stand_in, width};

const TAB_STOP: usize = 4;
/// How far back a long line is wrapped again to find the row above.
const LOOK_BACK: usize = 8192;
/// No row takes more bytes than this for each cell, so endless combining marks cannot stall us.
const BYTES_PER_CELL: usize = 64;

/// How a grapheme is drawn at `column`, and whether that is a stand-in for something hidden.
pub fn glyph(grapheme: &str, column: usize) -> (Cow<'_, str>, bool) {
    match grapheme.as_bytes() {
        [b' '..=b'~'] => (grapheme.into(), false),
        b"\t" => (
            format!("␉{}", " ".repeat(TAB_STOP - 1 - column % TAB_STOP)).into(),
            true,
        ),
        _ => stand_in(grapheme).map_or((grapheme.into(), false), |shown| (shown.into(), true)),
    }
}

/// The row that starts at `start`, and where the next one starts.
pub fn row(text: &str, start: usize, cells: usize) -> (Range<usize>, usize) {
    let window = &text[start..text.floor_char_boundary(start + cells.max(1) * BYTES_PER_CELL)];
    let line = window.split('\n').next().unwrap_or(window);
    let mut column = 0;
    let mut last_break = None;
    for (at, grapheme) in line.grapheme_indices(true) {
        let wide = width(&glyph(grapheme, column).0);
        // Chinese and Japanese break between any two characters.
        if wide == 2 && at > 0 {
            last_break = Some(at);
        }
        if column + wide > cells && at > 0 {
            // A space may hang over the edge, rather than start the next row.
            let hangs = grapheme == " " && at + 1 < line.len();
            let end = start
                + if hangs {
                    at + 1
                } else {
                    last_break.unwrap_or(at)
                };
            return (start..end, end);
        }
        column += wide;
        if grapheme == " " || wide == 2 {
            last_break = Some(at + grapheme.len());
        }
    }
    let end = start + line.len();
    (start..end, end + usize::from(line.len() < window.len()))
}

pub fn rows(text: &str, mut start: usize, cells: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        if start >= text.len() {
            return None;
        }
        let (row, next) = row(text, start, cells);
        start = next;
        Some(row)
    })
}

/// The start of the row that is `count` rows above the byte `at`. One row above a byte inside a row
/// is the start of that row.
pub fn above(text: &str, mut at: usize, mut count: usize, cells: usize) -> usize {
    while count > 0 && at > 0 {
        let floor = text.floor_char_boundary(at.saturating_sub(LOOK_BACK));
        let line = memchr::memrchr(b'\n', &text.as_bytes()[floor..at - 1])
            .map_or(floor, |found| floor + found + 1);
        let starts: Vec<usize> = rows(text, line, cells)
            .map(|row| row.start)
            .take_while(|start| *start < at)
            .collect();
        let taken = count.min(starts.len());
        at = starts[starts.len() - taken];
        count -= taken;
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, cells: usize) -> Vec<&str> {
        rows(text, 0, cells).map(|row| &text[row]).collect()
    }

    #[test]
    fn words_stay_whole_and_chinese_breaks_anywhere() {
        assert_eq!(
            wrapped("one two three\n\nfour", 8),
            ["one two ", "three", "", "four"]
        );
        assert_eq!(wrapped("ab 部署到生产", 7), ["ab 部署", "到生产"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn rows_cover_the_text_and_can_be_walked_back(
            text in "(word| |\n|部|👩‍👩‍👧|İ|\t|\r|\u{200B}|я){0,40}",
            cells in 1..30_usize,
        ) {
            prop_assert_eq!(wrapped(&text, cells).concat(), text.replace('\n', ""));
            let starts: Vec<usize> = rows(&text, 0, cells).map(|row| row.start).collect();
            for (count, start) in (1..).zip(starts.iter().rev()) {
                prop_assert_eq!(above(&text, text.len(), count, cells), *start);
            }
        }
    }
}
