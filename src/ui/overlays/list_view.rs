//! Laying out and drawing a list.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::{Heading, List};
use crate::report::squeezed;
use crate::text::{self, clip, pad};
use crate::ui::theme::Tone;
use crate::ui::widgets::layout::{Split, centred, inside, preview_width, rows_of_all, to_u16};
use crate::ui::widgets::{Canvas, Toned, shorten};

const GAP: usize = 2;
const SUMMARY_ROWS: usize = 3;
const NARROWEST_MENU: usize = 40;

pub(super) struct ListAreas {
    popup: Rect,
    /// The list, and its preview.
    pub panes: Split,
    field: Rect,
    summary: Rect,
    headings: Rect,
    pub rows: Rect,
}

impl ListAreas {
    pub fn of(list: &List, room: Rect) -> ListAreas {
        let popup = if list.is_menu && !list.has_previews {
            menu_area(list, room)
        } else {
            room
        };
        let width = if list.has_previews {
            to_u16(preview_width(popup))
        } else {
            inside(popup).width
        };
        let count = list.table.rows.count();
        let field_rows = u16::from(list.field.is_some());
        let summary_rows = rows_of_all(&list.table.summary, width, SUMMARY_ROWS);
        let heading_rows = u16::from(count > 0 && !list.table.headings.is_empty());
        let panes = if list.has_previews && popup.height >= 12 {
            // A short list leaves the rest of the height to its preview.
            let wanted = usize::from(field_rows + summary_rows + heading_rows) + count + 1;
            let percent = (wanted * 100).div_ceil(popup.height.into());
            Split::of(popup, 50, to_u16(percent).clamp(25, 58))
        } else {
            Split::only_first(popup)
        };
        let [field, summary, headings, rows] = Layout::vertical([
            Constraint::Length(field_rows),
            Constraint::Length(summary_rows),
            Constraint::Length(heading_rows),
            Constraint::Fill(1),
        ])
        .areas(inside(panes.first));
        ListAreas {
            popup,
            panes,
            field,
            summary,
            headings,
            rows,
        }
    }
}

fn menu_area(list: &List, room: Rect) -> Rect {
    let columns: usize = list.widths.iter().map(|cells| cells + GAP).sum();
    let width = columns
        .max(text::width(&list.title) + 2)
        .max(NARROWEST_MENU);
    let rows =
        list.table.rows.count() + list.table.summary.len() + usize::from(list.field.is_some());
    centred(room, width + 4, rows + 3)
}

pub(super) fn draw(list: &List, canvas: &mut Canvas, room: Rect) {
    let areas = ListAreas::of(list, room);
    canvas.clear(areas.popup);
    let mut pane = canvas.titled(areas.panes.first, &list.title, list.has_focus);
    if list.shown() > areas.rows.height.into() {
        let position = format!("{}/{}", list.cursor.index + 1, list.shown());
        pane = pane.title_top(canvas.corner(Tone::Dim, &position));
    }
    canvas.render(pane, areas.panes.first);
    if let Some(field) = &list.field {
        canvas.line(areas.field, 0, canvas.span(Tone::Accent, "/"));
        let after_slash = Rect {
            x: areas.field.x + 1,
            width: areas.field.width.saturating_sub(1),
            ..areas.field
        };
        canvas.field(field, after_slash, true);
    }
    canvas.paragraphs(&list.table.summary, areas.summary, SUMMARY_ROWS);

    let widths = squeezed(&list.widths, areas.summary.width.into());
    let headings = &list.table.headings;
    let names = headings
        .iter()
        .map(|heading| (heading.text().to_owned(), Tone::Dim))
        .collect();
    canvas.line(areas.headings, 0, row(canvas, headings, &widths, names));
    if list.shown() == 0 && list.table.rows.count() > 0 {
        canvas.line(areas.rows, 0, canvas.span(Tone::Dim, "Nothing matches."));
    }
    for (line, place) in list.cursor.on_screen(list.shown()).enumerate() {
        let cells = list.table.rows.cells(list.index_at(place));
        canvas.line(areas.rows, line, row(canvas, headings, &widths, cells));
        if place == list.cursor.index && list.has_focus {
            let with_margins = Rect {
                x: areas.rows.x.saturating_sub(1),
                width: areas.rows.width + 2,
                ..areas.rows
            };
            canvas.line(with_margins, line, canvas.span(Tone::Accent, ">"));
            canvas.select_in(with_margins, line, true);
        }
    }
    canvas.reader_pane(
        canvas.pane(true, areas.panes.stacked),
        &list.preview,
        areas.panes.second,
    );
}

fn row(
    canvas: &Canvas,
    headings: &[Heading],
    widths: &[usize],
    cells: Vec<Toned>,
) -> Vec<Span<'static>> {
    if headings.is_empty() {
        let spans = cells.iter().map(|(text, tone)| canvas.span(*tone, text));
        return spans.collect();
    }
    let mut spans = Vec::new();
    for ((heading, &width), (text, tone)) in headings.iter().zip(widths).zip(cells) {
        if width == 0 {
            continue;
        }
        let text = match heading {
            Heading::Left(_) if is_file_path(&text) => shorten(&text, width),
            Heading::Left(_) => clip(&text, width),
            Heading::Right(_) => format!("{:>width$}", clip(&text, width)),
        };
        spans.push(canvas.span(tone, &pad(&text, width + GAP)));
    }
    spans
}

/// A path is shortened in its middle, so that the file's name and line stay visible.
fn is_file_path(text: &str) -> bool {
    text.rsplit_once('/')
        .is_some_and(|(_, name)| name.contains('.'))
}
