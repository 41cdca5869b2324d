//! The list that stays in view on a wide screen: conversations and their turns, or bots and
//! scenarios. It has no state of its own, since its selection is whatever the screen shows.

use ratatui::layout::{Position, Rect};

use super::action::Motion;

use super::theme::Tone;
use super::widgets::layout::within_border;
use super::widgets::{Canvas, Toned};
use crate::text::{clip, pad, width};

pub struct SideRow {
    /// Drawn from the left, as far as there is room.
    pub words: Vec<Toned>,
    /// Drawn at the right edge.
    pub figure: Toned,
}

/// Every `index` is below `count`.
pub trait SideList {
    fn title(&self) -> &'static str;
    fn count(&self) -> usize;
    fn selected(&self) -> usize;
    fn row(&self, index: usize) -> SideRow;

    /// Whether the row only heads those under it, so that moving passes over it.
    fn is_heading(&self, index: usize) -> bool;
}

/// The row that a motion leads to, if it is another.
pub fn row_after(list: &dyn SideList, motion: Motion, pane: Rect) -> Option<usize> {
    let rows = motion.rows(within_border(pane).height.into());
    let last = list.count().saturating_sub(1);
    let mut index = list.selected().saturating_add_signed(rows).min(last);
    if list.is_heading(index) {
        index = index.saturating_add_signed(rows.signum()).min(last);
    }
    (index != list.selected() && index < list.count()).then_some(index)
}

pub fn row_at(list: &dyn SideList, at: Position, pane: Rect) -> Option<usize> {
    let area = within_border(pane);
    let index = area
        .contains(at)
        .then(|| top(list, area) + usize::from(at.y - area.y))?;
    (index < list.count()).then_some(index)
}

pub fn draw(list: &dyn SideList, canvas: &mut Canvas, pane: Rect, focused: bool) {
    if pane.is_empty() {
        return;
    }
    canvas.titled_pane(pane, list.title(), focused);
    let area = within_border(pane);
    for (line, index) in (top(list, area)..list.count())
        .take(area.height.into())
        .enumerate()
    {
        let row = list.row(index);
        let is_selected = index == list.selected();
        let (figure, figure_tone) = row.figure;
        let mut room = usize::from(area.width).saturating_sub(width(&figure) + 3);
        let mut spans = vec![canvas.span(Tone::Accent, if is_selected { "›" } else { " " })];
        for (text, tone) in &row.words {
            let text = clip(text, room);
            room -= width(&text);
            spans.push(canvas.span(*tone, &text));
        }
        spans.push(canvas.span(figure_tone, &(pad("", room + 1) + &figure)));
        canvas.line(area, line, spans);
        if is_selected {
            canvas.select_in(area, line, focused);
        }
    }
}

/// The selection stays in the middle, so that what comes before and after it is in view.
fn top(list: &dyn SideList, area: Rect) -> usize {
    let height = usize::from(area.height);
    list.selected()
        .saturating_sub(height / 2)
        .min(list.count().saturating_sub(height))
}
