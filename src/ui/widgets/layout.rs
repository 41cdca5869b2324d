//! Dividing rectangles. Drawing, paging and the mouse all use the same ones.

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::{Toned, wrap};

/// From this width, panes sit side by side.
const WIDE: u16 = 140;

/// From this width, what is read has its navigation beside it.
pub const WIDE_FOR_READING: u16 = 120;
/// Ten lines of text, a line of facts and the border.
const LOWEST_READING_PANE: u16 = 13;

/// Two panes, each with its border. One that is not shown is empty.
#[derive(Default)]
pub struct Split {
    pub first: Rect,
    pub second: Rect,
    /// Stacked panes share one border line.
    pub stacked: bool,
}

impl Split {
    /// Side by side if there is room. The percentages are the first pane's share.
    pub fn of(area: Rect, wide_percent: u16, stacked_percent: u16) -> Split {
        if area.width >= WIDE {
            Split::beside(area, Constraint::Percentage(wide_percent))
        } else {
            Split::stacked(area, Constraint::Percentage(stacked_percent))
        }
    }

    /// Navigation first, with as little room as it can do with, and then the text.
    pub fn for_reading(area: Rect) -> Split {
        if area.width >= WIDE_FOR_READING {
            let cells = (area.width / 5 * 3 - 12).min(110);
            return Split::beside(area, Constraint::Length(cells));
        }
        let rows = (area.height / 5 * 2)
            .min(area.height.saturating_sub(LOWEST_READING_PANE))
            .max(4);
        Split::stacked(area, Constraint::Length(rows))
    }

    pub fn beside(area: Rect, width: Constraint) -> Split {
        let [first, second] = Layout::horizontal([width, Constraint::Fill(1)]).areas(area);
        Split {
            first,
            second,
            stacked: false,
        }
    }

    fn stacked(area: Rect, height: Constraint) -> Split {
        let [mut first, second] = Layout::vertical([height, Constraint::Fill(1)]).areas(area);
        first.height = (first.height + 1).min(area.height);
        Split {
            first,
            second,
            stacked: true,
        }
    }

    pub fn only_first(first: Rect) -> Split {
        Split {
            first,
            ..Split::default()
        }
    }

    pub fn only_second(second: Rect) -> Split {
        Split {
            second,
            ..Split::default()
        }
    }
}

/// Inside a border, with a cell of air at each side.
pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

pub fn within_border(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

/// The last `rows` of `area`.
pub fn bottom(area: Rect, rows: u16) -> Rect {
    let [_, last] = split_top(area, area.height.saturating_sub(rows));
    last
}

/// The first `rows` of `area`, and the rest.
pub fn split_top(area: Rect, rows: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area)
}

pub fn centred(room: Rect, width: usize, height: usize) -> Rect {
    room.centered(
        Constraint::Length(to_u16(width)),
        Constraint::Length(to_u16(height)),
    )
}

/// The cells for text in the preview of a list or of the editor.
pub fn preview_width(area: Rect) -> usize {
    usize::from(Split::of(area, 50, 50).second.width.saturating_sub(4))
}

/// How many rows `text` wraps to, up to `most`.
pub fn rows_of(text: &str, width: u16, most: usize) -> u16 {
    to_u16(wrap::rows(text, 0, width.into()).take(most).count())
}

/// How many rows [`Canvas::paragraphs`](super::Canvas::paragraphs) takes.
pub fn rows_of_all(texts: &[Toned], width: u16, most: usize) -> u16 {
    texts
        .iter()
        .map(|(text, _)| rows_of(text, width, most))
        .sum()
}

pub fn to_u16(number: usize) -> u16 {
    u16::try_from(number).unwrap_or(u16::MAX)
}
