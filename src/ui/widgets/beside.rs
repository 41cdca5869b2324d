//! Two versions of a text in two columns, with the words that differ marked.

use super::{Document, DocumentBuilder, wrap};
use crate::text::{Edit, pad, visible, width, word_diff};
use crate::ui::theme::Tone;

const GUTTER: usize = 3;

pub fn write_beside(
    page: &mut DocumentBuilder,
    titles: [&str; 2],
    old: &str,
    new: &str,
    cells: usize,
) {
    let half = (cells.saturating_sub(GUTTER) / 2).max(4);
    page.end_line()
        .push(Tone::Accent, &pad(titles[0], half + GUTTER))
        .line(Tone::Accent, &pad(titles[1], half));
    let mut left = DocumentBuilder::default();
    let mut right = DocumentBuilder::default();
    for piece in word_diff(old, new) {
        match piece.edit {
            Edit::Removed => {
                left.push(Tone::Deleted, &piece.text);
            }
            Edit::Added => {
                right.push(Tone::Inserted, &piece.text);
            }
            // A line break that both have brings the columns level again.
            Edit::Equal => {
                for line in piece.text.split_inclusive('\n') {
                    left.push(Tone::Text, line);
                    right.push(Tone::Text, line);
                    if line.ends_with('\n') {
                        write_level(
                            page,
                            [std::mem::take(&mut left), std::mem::take(&mut right)],
                            half,
                        );
                    }
                }
            }
        }
    }
    write_level(page, [left, right], half);
}

/// Writes both sides from the same row on, and pads the shorter.
fn write_level(page: &mut DocumentBuilder, sides: [DocumentBuilder; 2], cells: usize) {
    let sides = sides.map(DocumentBuilder::finish);
    let differs = sides.iter().any(|side| !side.spans.is_empty());
    if differs {
        page.mark_focus();
    }
    let [left, right] = sides
        .each_ref()
        .map(|side| wrap::rows(&side.text, 0, cells).collect::<Vec<_>>());
    for index in 0..left.len().max(right.len()) {
        let used = left
            .get(index)
            .map_or(0, |row| write_row(page, &sides[0], row.clone()));
        page.push(Tone::Text, &" ".repeat((cells + 1).saturating_sub(used)));
        page.push(
            if differs { Tone::Changed } else { Tone::Border },
            if differs { "≠ " } else { "│ " },
        );
        if let Some(row) = right.get(index) {
            write_row(page, &sides[1], row.clone());
        }
        page.end_line();
    }
}

/// Returns the cells that it took.
fn write_row(page: &mut DocumentBuilder, side: &Document, row: std::ops::Range<usize>) -> usize {
    // A space that hangs over the edge would push the other column along.
    let row = row.start..row.start + side.text[row].trim_end_matches(' ').len();
    let mut at = row.start;
    let mut used = 0;
    let first = side
        .spans
        .partition_point(|(range, _)| range.end <= row.start);
    let marked = side.spans[first..]
        .iter()
        .take_while(|(range, _)| range.start < row.end);
    let ends = marked.flat_map(|(range, tone)| [(range.start, Tone::Text), (range.end, *tone)]);
    for (end, tone) in ends.chain([(row.end, Tone::Text)]) {
        let end = end.clamp(at, row.end);
        let shown = visible(&side.text[at..end]);
        used += width(&shown);
        page.push(tone, &shown);
        at = end;
    }
    used
}
