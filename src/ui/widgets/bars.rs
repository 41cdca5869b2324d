//! The header and the footer, which drop what matters least until they fit.

use std::cmp::Reverse;

use ratatui::layout::Rect;

use super::layout::rows_of;
use super::{Canvas, Toned};
use crate::text::{clip, visible, width};
use crate::ui::theme::Tone;

const LONGEST_NAME: usize = 28;
const NOTICE_ROWS: usize = 3;
const GAP: usize = 2;

/// When the header is too narrow, the parts with the lowest rank are left out. So are empty ones.
pub struct HeaderPart {
    rank: u8,
    tone: Tone,
    text: String,
}

impl HeaderPart {
    pub fn new(rank: u8, tone: Tone, text: impl AsRef<str>) -> HeaderPart {
        HeaderPart {
            rank,
            tone,
            text: visible(text.as_ref()).into_owned(),
        }
    }

    /// A name of the user's, cut short if it is long.
    pub fn name(rank: u8, tone: Tone, name: &str) -> HeaderPart {
        HeaderPart::new(rank, tone, clip(name, LONGEST_NAME))
    }
}

pub fn draw_header(canvas: &mut Canvas, area: Rect, parts: &[HeaderPart]) {
    let mut order: Vec<usize> = (0..parts.len())
        .filter(|&index| !parts[index].text.is_empty())
        .collect();
    order.sort_by_key(|&index| Reverse(parts[index].rank));
    let shown = fitting(area, order, |index| width(&parts[index].text));
    let spans: Vec<_> = shown
        .iter()
        .map(|&index| canvas.span(parts[index].tone, &format!("{}  ", parts[index].text)))
        .collect();
    canvas.line(area, 0, spans);
}

/// Each hint is its keys and a word. The last one is given room first.
pub fn draw_hints(canvas: &mut Canvas, area: Rect, hints: &[(String, &str)]) {
    let Some(last) = hints.len().checked_sub(1) else {
        return;
    };
    let order = [last].into_iter().chain(0..last).collect();
    let mut spans = Vec::new();
    for index in fitting(area, order, |index| {
        width(&hints[index].0) + 1 + hints[index].1.len()
    }) {
        let (keys, word) = &hints[index];
        spans.push(canvas.span(Tone::Accent, keys));
        spans.push(canvas.span(Tone::Dim, &format!(" {word}  ")));
    }
    canvas.line(area, 0, spans);
}

/// A long notice covers the rows above the footer.
pub fn draw_notice(canvas: &mut Canvas, footer: Rect, notice: &Toned) {
    let height = rows_of(&notice.0, footer.width, NOTICE_ROWS).max(1);
    let area = Rect {
        y: footer.bottom() - height,
        height,
        ..footer
    };
    canvas.clear(area);
    canvas.paragraphs(std::slice::from_ref(notice), area, height.into());
}

/// Gives out the bar's cells in `order`, and returns the indexes that got some, ascending.
fn fitting(bar: Rect, order: Vec<usize>, cells_of: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut room = usize::from(bar.width) + GAP;
    let mut shown = Vec::new();
    for index in order {
        let cells = cells_of(index) + GAP;
        if cells <= room {
            room -= cells;
            shown.push(index);
        }
    }
    shown.sort_unstable();
    shown
}
