//! Drawing the tree, with the four facts of each section.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::outline::{is_in_reply, is_settings};
use super::{SectionFilter, Tree, TreeRow, heading_and_rows};
use crate::analysis::Ages;
use crate::display;
use crate::model::{Basis, Fact, Name, Section, Status, Turn};
use crate::text::{clip, pad, width};
use crate::ui::theme::Tone;
use crate::ui::timeline::Badge;
use crate::ui::widgets::{Canvas, Toned};
use crate::workspace::static_prefix_end;

/// The cells for the pointer, the sign of a change and the badge.
const SIGNS: usize = 3;
const TOKENS: usize = 8;
const WIDEST_SOURCE: usize = 26;

/// What the tree is drawn with, beside its own state.
pub struct TreeFrame<'a> {
    pub pane: Rect,
    pub focused: bool,
    /// Whether the border says which row is selected.
    pub shows_position: bool,
    pub turn: &'a Turn,
    pub ages: &'a Ages,
    /// More words for the title.
    pub modes: Vec<String>,
    pub why_empty: &'a str,
}

/// The cells of each column. A column that does not fit has none.
struct Columns {
    name: usize,
    source: usize,
    trust: usize,
    reason: usize,
    bar: usize,
}

impl Columns {
    /// `longest_name` lets short names leave their room to the source and the reason.
    fn within(cells: usize, longest_name: usize) -> Columns {
        let bar = match cells {
            ..70 => 0,
            70..100 => 3,
            _ => 7,
        };
        let trust = if cells >= 40 { "?contextual ".len() } else { 0 };
        let free = cells.saturating_sub(SIGNS + trust + bar + TOKENS);
        // Steps of eight cells keep the columns still from turn to turn.
        let name = if cells >= 66 {
            (free * 38 / 100).min(longest_name.next_multiple_of(8).max(24))
        } else {
            free
        };
        let source = ((free - name) / 2).min(WIDEST_SOURCE);
        Columns {
            name,
            source,
            trust,
            reason: free - name - source,
            bar,
        }
    }

    fn headings(&self) -> String {
        let names = [
            ("", SIGNS),
            ("SECTION", self.name),
            ("SOURCE", self.source),
            ("TRUST", self.trust),
            ("REASON", self.reason),
        ];
        let names: String = names
            .into_iter()
            .map(|(name, cells)| pad(name, cells))
            .collect();
        format!("{names}{:>1$}", "TOKENS", self.bar + TOKENS)
    }
}

impl Tree {
    pub fn draw(&self, canvas: &mut Canvas, frame: &TreeFrame) {
        let mut pane = canvas
            .pane(frame.focused, false)
            .title(canvas.title(frame.pane, &self.title(&frame.modes)));
        if frame.shows_position {
            let count = self.rows.len();
            let position = format!("{}/{count}", count.min(self.cursor.index + 1));
            pane = pane.title_top(canvas.corner(Tone::Dim, &position));
        }
        canvas.render(pane, frame.pane);

        let [heading, area] = heading_and_rows(frame.pane);
        if self.rows.is_empty() {
            let why = if self.filter == SectionFilter::All {
                frame.why_empty
            } else {
                "Nothing passes the filter; Esc clears it."
            };
            return canvas.line(heading, 0, canvas.span(Tone::Dim, &format!(" {why}")));
        }
        let margin = usize::from(area.width > 80);
        let columns = Columns::within(usize::from(area.width) - margin, self.longest_name);
        canvas.line(heading, 0, canvas.span(Tone::Dim, &columns.headings()));

        let static_end = static_prefix_end(frame.turn).map(|leaf| &leaf.id);
        for (line, index) in self.cursor.on_screen(self.rows.len()).enumerate() {
            let row = &self.rows[index];
            let is_selected = index == self.cursor.index;
            let mut cells = self.signs(row, is_selected);
            cells.extend(self.name(row, columns.name, static_end == Some(&row.section.id)));
            cells.extend(facts(&row.section, frame, &columns));
            cells.push(self.tokens(&row.section, frame.turn));
            let spans: Vec<Span> = cells
                .iter()
                .map(|(text, tone)| canvas.span(*tone, text))
                .collect();
            canvas.line(area, line, spans);
            if is_selected {
                canvas.select(area, line);
            }
        }
    }

    fn title(&self, modes: &[String]) -> String {
        let mut parts = vec!["Sections".to_owned()];
        if self.by_cost {
            parts.push("by cost".into());
        }
        parts.extend(self.filter.describe());
        parts.extend_from_slice(modes);
        parts.join(" · ")
    }

    fn signs(&self, row: &TreeRow, is_selected: bool) -> Vec<Toned> {
        let pointer = if is_selected { ">" } else { " " };
        let change = match row.change {
            Some(change) => (change.sign().to_string(), change.into()),
            None => (" ".into(), Tone::Text),
        };
        let (badge, tone) = self.badge(row).map_or((" ", Tone::Text), Badge::look);
        vec![(pointer.into(), Tone::Accent), change, (badge.into(), tone)]
    }

    /// A folded group shows the badge of any leaf in it.
    fn badge(&self, row: &TreeRow) -> Option<Badge> {
        let own = self.badges.get(&row.section.id).copied();
        if row.open || self.badges.is_empty() {
            return own;
        }
        let inside = row
            .section
            .leaves()
            .filter_map(|leaf| self.badges.get(&leaf.id).copied());
        inside.max().max(own)
    }

    fn name(&self, row: &TreeRow, cells: usize, ends_static: bool) -> [Toned; 2] {
        let section = &*row.section;
        let mut suffix = String::new();
        let arrow = if section.is_leaf() {
            ' '
        } else if row.open {
            '▾'
        } else {
            suffix += &count_of(section);
            '▸'
        };
        if section.cache_marker {
            suffix += " ¤";
        }
        if ends_static {
            suffix += " ┄static";
        }
        let indent = " ".repeat(row.depth * if cells > 22 { 2 } else { 1 });
        let name = clip(
            &format!("{indent}{arrow} {}", self.label(row)),
            cells.saturating_sub(width(&suffix) + 1),
        );
        let suffix = pad(&suffix, cells.saturating_sub(width(&name)));
        let tone = if row.depth == 0 && !section.is_leaf() {
            Tone::Title
        } else {
            dim_if_unsent(section, Tone::Text)
        };
        [(name, tone), (suffix, Tone::Dim)]
    }

    fn tokens(&self, section: &Section, turn: &Turn) -> Toned {
        let count = display::tokens(turn, section.tokens());
        let (mut text, tone) = if is_settings(section) {
            (String::new(), Tone::Dim)
        } else if turn.tally.is_none() {
            ("…".to_owned(), Tone::Dim)
        } else if self.outline.removed.contains(&section.id) {
            ("removed".to_owned(), Tone::Removed)
        } else {
            match section.status {
                Status::Sent if is_in_reply(section) => (count, Tone::Dim),
                Status::Sent => (count, Tone::Text),
                Status::Truncated => (format!("cut {count}"), Tone::Warning),
                status => (status.to_string(), Tone::Warning),
            }
        };
        if width(&text) > TOKENS {
            text = text.replace([',', ' '], "");
        }
        (format!("{text:>TOKENS$}"), tone)
    }
}

fn dim_if_unsent(section: &Section, tone: Tone) -> Tone {
    if section.is_sent() { tone } else { Tone::Dim }
}

/// The source, the trust, the reason and the bar of the cost.
fn facts(section: &Section, frame: &TreeFrame, columns: &Columns) -> [Toned; 4] {
    let cell = |text: &str, cells: usize| pad(&clip(text, cells.saturating_sub(1)), cells);
    let fact = |fact: Fact<Name>, cells| {
        let tone = if fact.basis == Basis::Inferred {
            Tone::Dim
        } else {
            dim_if_unsent(section, Tone::Text)
        };
        (cell(&display::fact(&fact), cells), tone)
    };
    let basis = section.source.basis;
    let source_cells = columns
        .source
        .saturating_sub(1 + display::basis_sign(basis).len());
    let source = shorten_path(&section.source.value.to_string(), source_cells);
    let bar_cells = columns.bar - usize::from(columns.bar > 3);
    [
        fact(
            Fact {
                value: source.into(),
                basis,
            },
            columns.source,
        ),
        (
            cell(&display::trust(section), columns.trust),
            dim_if_unsent(section, section.trust.value.into()),
        ),
        fact(reason(section, frame, columns.reason), columns.reason),
        (
            pad(&bar(section, frame.turn, bar_cells), columns.bar),
            Tone::Bar,
        ),
    ]
}

/// `(27)`, or `(3 of 30)` if some were left out.
fn count_of(group: &Section) -> String {
    let all = group.children.len();
    let sent = group
        .children
        .iter()
        .filter(|child| child.is_sent())
        .count();
    if sent == all {
        format!(" ({sent})")
    } else {
        format!(" ({sent} of {all})")
    }
}

/// An age that does not fit loses words and not digits: "turn 14" cut short would read as turn 1.
fn reason(section: &Section, frame: &TreeFrame, cells: usize) -> Fact<Name> {
    let reason = frame.ages.reason(section);
    if section.reason.is_some() || reason.value.len() + 2 <= cells {
        return reason;
    }
    let since = frame.ages.since(section);
    if since == frame.turn.id {
        return reason;
    }
    let shorter = format!("since turn {since}");
    Fact::inferred(if shorter.len() + 2 <= cells {
        shorter
    } else {
        format!("since {since}")
    })
}

/// A path that does not fit loses its middle, since its ends say more. Other text is left alone.
fn shorten_path(source: &str, cells: usize) -> String {
    let folders: Vec<&str> = source.split('/').collect();
    if width(source) <= cells || folders.len() == 1 || source.contains(' ') {
        return source.to_owned();
    }
    for kept_from in 2..folders.len() {
        let shorter = format!("{}/…/{}", folders[0], folders[kept_from..].join("/"));
        if width(&shorter) <= cells {
            return shorter;
        }
    }
    format!("…/{}", folders[folders.len() - 1])
}

/// The section's share of the whole input, in eighths of a cell.
fn bar(section: &Section, turn: &Turn, cells: usize) -> String {
    let whole = turn.tokens().max(turn.usage.input.unwrap_or(0));
    if section.sent_tokens() <= 0 || whole <= 0 || is_in_reply(section) {
        return String::new();
    }
    let share = (section.tokens() as f64 / whole as f64).min(1.0);
    let eighths = (share * (cells * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
