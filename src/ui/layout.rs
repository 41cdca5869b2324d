//! Where everything goes. Drawing, paging and the mouse all use these rectangles.

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::App;
use super::state::{Editor, List, ListKind, Overlay, Pane, Screen, wrap};

/// From this width, panes sit side by side.
const WIDE: u16 = 140;
const SMALLEST: (u16, u16) = (24, 8);
const WIDEST_PAGE: u16 = 100;

pub struct Areas {
    pub header: Rect,
    pub timeline: Rect,
    pub banner: Rect,
    pub body: Rect,
    pub footer: Rect,
    /// With its border. Stacked panes share one border line.
    pub tree: Rect,
    pub detail: Rect,
    pub stacked: bool,
    /// The rows that the selected section's facts need.
    facts: u16,
}

pub fn is_too_small(screen: Rect) -> bool {
    screen.width < SMALLEST.0 || screen.height < SMALLEST.1
}

/// Inside a border, with a cell of air at each side.
pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

/// The first `rows` of `area`, and the rest.
pub fn split_top(area: Rect, rows: u16) -> [Rect; 2] {
    Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area)
}

/// Two panes, side by side if there is room. `percent` goes to the first.
pub fn two_panes(body: Rect, wide_percent: u16, stacked_percent: u16) -> (Rect, Rect, bool) {
    if body.width >= WIDE {
        let [left, right] =
            Layout::horizontal([Constraint::Percentage(wide_percent), Constraint::Fill(1)])
                .areas(body);
        return (left, right, false);
    }
    let [top, bottom] =
        Layout::vertical([Constraint::Percentage(stacked_percent), Constraint::Fill(1)])
            .areas(body);
    (
        Rect {
            height: (top.height + 1).min(body.height),
            ..top
        },
        bottom,
        true,
    )
}

impl Areas {
    pub fn of(app: &App) -> Areas {
        let has_timeline =
            app.screen == Screen::Trace && app.area.height >= 16 && app.editor.is_none();
        let banner = app.banner().map_or(0, |(text, _)| {
            rows_of(&text, app.area.width.saturating_sub(2), 2)
        });
        let rows = [1, if has_timeline { 2 } else { 0 }, banner].map(Constraint::Length);
        let [header, timeline, banner, body, footer] = Layout::vertical(
            rows.into_iter()
                .chain([Constraint::Fill(1), Constraint::Length(1)]),
        )
        .areas(app.area);
        let view = app.view();
        let (tree, detail, stacked) = match (view.zoomed || body.height < 10, view.focus) {
            (true, Pane::Tree) => (body, Rect::ZERO, false),
            (true, Pane::Detail) => (Rect::ZERO, body, false),
            (false, _) => two_panes(body, 62, if app.screen == Screen::Trace { 62 } else { 52 }),
        };
        let facts = view.facts().map_or(1, |facts| {
            rows_of(&facts.join(" · "), inside(detail).width, 2)
        });
        Areas {
            header,
            timeline,
            banner,
            body,
            footer,
            tree,
            detail,
            stacked,
            facts,
        }
    }

    /// The tree's heading line, and its rows.
    pub fn tree_parts(&self) -> [Rect; 2] {
        split_top(self.tree.inner(Margin::new(1, 1)), 1)
    }

    /// The selected row's facts in full, and the text.
    pub fn detail_parts(&self) -> [Rect; 2] {
        let inside = inside(self.detail);
        split_top(inside, if inside.height > 12 { 3 } else { self.facts })
    }

    pub fn popup(&self, overlay: &Overlay) -> Rect {
        let room = self.timeline.union(self.body);
        let (width, height) = match overlay {
            Overlay::Prompt(_) => {
                return Rect {
                    y: room.bottom().saturating_sub(3),
                    height: 3,
                    ..room
                }
                .intersection(room);
            }
            Overlay::Page(page) => {
                let cells = usize::from(room.width.min(WIDEST_PAGE).saturating_sub(4));
                (
                    WIDEST_PAGE,
                    wrap::rows(&page.reader.document.text, 0, cells)
                        .take(room.height.into())
                        .count()
                        + 2,
                )
            }
            Overlay::List(list) if list.is_menu() => {
                let cells = list
                    .widths
                    .iter()
                    .map(|cells| cells + 2)
                    .sum::<usize>()
                    .max(list.title.len() + 2)
                    .max(40);
                (
                    small(cells + 4),
                    list.table.items.len()
                        + list.table.summary.len()
                        + usize::from(list.field.is_some())
                        + 3,
                )
            }
            Overlay::List(_) => return room,
        };
        room.centered(Constraint::Length(width), Constraint::Length(small(height)))
    }
}

pub struct ListAreas {
    pub frame: Rect,
    pub field: Rect,
    pub summary: Rect,
    pub headings: Rect,
    pub rows: Rect,
    /// With its border.
    pub preview: Rect,
    pub stacked: bool,
}

impl ListAreas {
    pub fn of(list: &List, popup: Rect) -> ListAreas {
        let width = if list.has_previews {
            small(preview_width(popup))
        } else {
            inside(popup).width
        };
        let summary = list
            .table
            .summary
            .iter()
            .map(|(text, _)| rows_of(text, width, 3));
        let above = [
            u16::from(list.field.is_some()),
            summary.sum(),
            u16::from(!list.table.items.is_empty()),
        ];
        // A short list leaves the rest of the height to its preview.
        let wanted = (usize::from(above.iter().sum::<u16>()) + list.table.items.len() + 1) * 100;
        let share = small(wanted.div_ceil(popup.height.max(1).into())).clamp(25, 58);
        let (frame, preview, stacked) = if list.has_previews && popup.height >= 12 {
            two_panes(popup, 50, share)
        } else {
            (popup, Rect::ZERO, false)
        };
        let rows = above
            .map(Constraint::Length)
            .into_iter()
            .chain([Constraint::Fill(1)]);
        let [field, summary, headings, rows] = Layout::vertical(rows).areas(inside(frame));
        ListAreas {
            frame,
            field,
            summary,
            headings,
            rows,
            preview,
            stacked,
        }
    }
}

pub struct EditorAreas {
    pub frame: Rect,
    pub field: Rect,
    /// Whom the edit reaches, and what is wrong with it.
    pub remarks: Rect,
    /// With its border.
    pub preview: Rect,
    pub stacked: bool,
}

impl EditorAreas {
    pub fn of(editor: &Editor, body: Rect) -> EditorAreas {
        let (frame, preview, stacked) = if body.height >= 12 {
            two_panes(body, 50, 58)
        } else {
            (body, Rect::ZERO, false)
        };
        let inside = inside(frame);
        let rows: u16 = editor
            .remarks()
            .iter()
            .map(|(text, _)| rows_of(text, inside.width, 2))
            .sum();
        let [field, remarks] = split_top(inside, inside.height - (rows + 1).min(inside.height / 2));
        EditorAreas {
            frame,
            field,
            remarks,
            preview,
            stacked,
        }
    }
}

/// The cells for text in the preview of a list or of the editor.
pub fn preview_width(body: Rect) -> usize {
    usize::from(two_panes(body, 50, 50).1.width.saturating_sub(4))
}

/// How many rows `text` wraps to, up to `most`.
pub fn rows_of(text: &str, width: u16, most: usize) -> u16 {
    small(wrap::rows(text, 0, width.into()).take(most).count())
}

impl List {
    fn is_menu(&self) -> bool {
        matches!(self.kind, ListKind::Plain | ListKind::Scenarios) && !self.has_previews
    }
}

pub fn small(number: usize) -> u16 {
    u16::try_from(number).unwrap_or(u16::MAX)
}
