//! The list that stays in view on a wide screen: conversations and their turns, or bots and
//! scenarios. It has no state of its own, since its selection is whatever the screen shows.

use ratatui::layout::{Margin, Position, Rect};

use super::action::Motion;
use super::shell::Shell;
use super::theme::Tone;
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
    fn choose(&mut self, index: usize, shell: &mut Shell);

    /// Whether the row only heads those under it, so that moving passes over it.
    fn is_heading(&self, _index: usize) -> bool {
        false
    }
}

pub fn go(list: &mut dyn SideList, motion: Motion, pane: Rect, shell: &mut Shell) {
    let rows = motion.rows(rows_of(pane).height.into());
    let last = list.count().saturating_sub(1);
    let mut index = list.selected().saturating_add_signed(rows).min(last);
    if list.is_heading(index) {
        index = index.saturating_add_signed(rows.signum()).min(last);
    }
    if index != list.selected() && index < list.count() {
        list.choose(index, shell);
    }
}

pub fn click(list: &mut dyn SideList, at: Position, pane: Rect, shell: &mut Shell) {
    let area = rows_of(pane);
    if area.contains(at) {
        let index = top(list, area) + usize::from(at.y - area.y);
        if index < list.count() {
            list.choose(index, shell);
        }
    }
}

pub fn draw(list: &dyn SideList, canvas: &mut Canvas, pane: Rect, focused: bool) {
    if pane.is_empty() {
        return;
    }
    canvas.render(
        canvas
            .pane(focused, false)
            .title(canvas.title(pane, list.title())),
        pane,
    );
    let area = rows_of(pane);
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

fn rows_of(pane: Rect) -> Rect {
    pane.inner(Margin::new(1, 1))
}

/// The selection stays in the middle, so that what comes before and after it is in view.
fn top(list: &dyn SideList, area: Rect) -> usize {
    let height = usize::from(area.height);
    list.selected()
        .saturating_sub(height / 2)
        .min(list.count().saturating_sub(height))
}
