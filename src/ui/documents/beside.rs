//! Two versions of a text in two columns, with the words that differ marked.

use crate::analysis::{Edit, word_diff};
use crate::text::{pad, visible, width};
use crate::ui::state::{Document, Writer, wrap};
use crate::ui::theme::Tone;

const GUTTER: usize = 3;

pub fn write_beside(writer: &mut Writer, titles: [&str; 2], old: &str, new: &str, cells: usize) {
    let half = (cells.saturating_sub(GUTTER) / 2).max(4);
    writer
        .end_line()
        .push(Tone::Accent, &pad(titles[0], half + GUTTER))
        .line(Tone::Accent, &pad(titles[1], half));
    let (mut left, mut right) = (Writer::default(), Writer::default());
    for run in word_diff(old, new) {
        match run.edit {
            Edit::Removed => _ = left.push(Tone::Deleted, &run.text),
            Edit::Added => _ = right.push(Tone::Inserted, &run.text),
            // A line break that both have brings the columns level again.
            Edit::Equal => {
                for line in run.text.split_inclusive('\n') {
                    left.push(Tone::Text, line);
                    right.push(Tone::Text, line);
                    if line.ends_with('\n') {
                        write_level(
                            writer,
                            [std::mem::take(&mut left), std::mem::take(&mut right)],
                            half,
                        );
                    }
                }
            }
        }
    }
    write_level(writer, [left, right], half);
}

fn write_level(writer: &mut Writer, sides: [Writer; 2], cells: usize) {
    let sides = sides.map(Writer::finish);
    let differs = sides.iter().any(|side| !side.spans.is_empty());
    if differs {
        writer.mark_focus();
    }
    let [left, right] = sides
        .each_ref()
        .map(|side| wrap::rows(&side.text, 0, cells).collect::<Vec<_>>());
    for index in 0..left.len().max(right.len()) {
        let used = left
            .get(index)
            .map_or(0, |row| write_row(writer, &sides[0], row.clone()));
        writer.push(Tone::Text, &" ".repeat((cells + 1).saturating_sub(used)));
        writer.push(
            if differs { Tone::Changed } else { Tone::Border },
            if differs { "≠ " } else { "│ " },
        );
        if let Some(row) = right.get(index) {
            write_row(writer, &sides[1], row.clone());
        }
        writer.end_line();
    }
}

/// Returns the cells that it took.
fn write_row(writer: &mut Writer, side: &Document, row: std::ops::Range<usize>) -> usize {
    // A space that hangs over the edge would push the other column along.
    let row = row.start..row.start + side.text[row].trim_end_matches(' ').len();
    let (mut at, mut used) = (row.start, 0);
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
        writer.push(tone, &shown);
        at = end;
    }
    used
}
