//! Lists, pages and prompts, drawn over the screen.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::Canvas;
use crate::text::{clip, pad, width};
use crate::ui::layout::{ListAreas, inside};
use crate::ui::state::{Field, List, Overlay};
use crate::ui::theme::Tone;

const GAP: usize = 2;

impl Canvas<'_, '_> {
    pub(super) fn overlay(&mut self, overlay: &Overlay, popup: Rect) {
        self.clear(popup);
        match overlay {
            Overlay::List(list) => self.list(list, &ListAreas::of(list, popup)),
            Overlay::Page(page) => {
                let pane =
                    self.pane(true, false)
                        .title(self.title(popup, Tone::Title, &page.title));
                self.frame
                    .render_widget(self.with_position(pane, &page.reader), popup);
                self.reader(&page.reader, inside(popup));
            }
            Overlay::Prompt(prompt) => {
                self.frame.render_widget(
                    self.pane(true, false)
                        .title(self.title(popup, Tone::Title, &prompt.title)),
                    popup,
                );
                self.field(&prompt.field, inside(popup));
            }
        }
    }

    /// A wide character just left of the popup would otherwise cover its border.
    fn clear(&mut self, popup: Rect) {
        self.frame.render_widget(Clear, popup);
        for y in (popup.top()..popup.bottom()).filter(|_| popup.x > 0) {
            if let Some(cell) = self
                .frame
                .buffer_mut()
                .cell_mut((popup.x - 1, y))
                .filter(|cell| width(cell.symbol()) > 1)
            {
                cell.set_char(' ');
            }
        }
    }

    fn field(&mut self, field: &Field, area: Rect) {
        field.draw(self.frame, area, self.style(Tone::Hidden), true);
    }

    fn list(&mut self, list: &List, areas: &ListAreas) {
        let mut pane =
            self.pane(true, false)
                .title(self.title(areas.frame, Tone::Title, &list.title));
        if list.shown.len() > areas.rows.height.into() {
            let position = format!(" {}/{} ", list.cursor.index + 1, list.shown.len());
            pane = pane.title_top(Line::from(self.span(Tone::Dim, &position)).right_aligned());
        }
        self.frame.render_widget(pane, areas.frame);
        if let Some(field) = &list.field {
            self.line(areas.field, 0, self.span(Tone::Accent, "/"));
            self.field(
                field,
                Rect {
                    x: areas.field.x + 1,
                    width: areas.field.width.saturating_sub(1),
                    ..areas.field
                },
            );
        }
        let cells = usize::from(areas.summary.width);
        self.paragraphs(&list.table.summary, areas.summary, 3);

        let widths = squeeze(&list.widths, cells);
        let headings = list
            .table
            .headings
            .iter()
            .map(|heading| (heading.trim_start_matches('>'), Tone::Dim));
        self.line(areas.headings, 0, self.list_row(list, &widths, headings));
        let rows = list
            .shown
            .iter()
            .enumerate()
            .skip(list.cursor.top)
            .take(areas.rows.height.into());
        for (place, (index, item)) in rows.enumerate() {
            let cells = list.table.items[*item]
                .cells
                .iter()
                .map(|(text, tone)| (text.as_str(), *tone));
            self.line(areas.rows, place, self.list_row(list, &widths, cells));
            if index == list.cursor.index {
                let row = Rect {
                    x: areas.rows.x - 1,
                    width: areas.rows.width + 2,
                    ..areas.rows
                };
                self.line(row, place, self.span(Tone::Accent, ">"));
                self.select(row, place);
            }
        }
        self.frame.render_widget(
            self.with_position(self.pane(true, areas.stacked), &list.preview),
            areas.preview,
        );
        self.reader(&list.preview, inside(areas.preview));
    }

    fn list_row<'t>(
        &self,
        list: &List,
        widths: &[usize],
        cells: impl Iterator<Item = (&'t str, Tone)>,
    ) -> Vec<Span<'static>> {
        let columns = cells
            .zip(widths)
            .zip(&list.table.headings)
            .filter(|((_, cells), _)| **cells > 0);
        let span = |(((text, tone), &cells), heading): (((&str, Tone), &usize), &&str)| {
            let text = if heading.starts_with('>') {
                format!("{:>cells$}", clip(text, cells))
            } else {
                clip(text, cells)
            };
            self.span(tone, &pad(&text, cells + GAP))
        };
        columns.map(span).collect()
    }
}

/// Takes cells from the widest columns until all fit. The first names the row, so it keeps more.
fn squeeze(wanted: &[usize], room: usize) -> Vec<usize> {
    let mut widths = wanted.to_vec();
    let needed: usize = widths
        .iter()
        .filter(|cells| **cells > 0)
        .map(|cells| cells + GAP)
        .sum();
    for _ in room + GAP..needed {
        if let Some((_, widest)) = widths
            .iter_mut()
            .enumerate()
            .max_by_key(|(at, cells)| **cells * if *at == 0 { 1 } else { 2 })
        {
            *widest = widest.saturating_sub(1);
        }
    }
    widths
}
