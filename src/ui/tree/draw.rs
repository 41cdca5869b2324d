//! Drawing the tree, with the four facts of each section.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::outline::is_settings;
use super::{SectionFilter, Tree, TreeRow, heading_and_rows, words};
use crate::analysis::Change;
use crate::display;
use crate::model::{Basis, Section, Status, Turn};
use crate::text::{clip, pad, width};
use crate::transcript::is_tool_error;
use crate::ui::theme::Tone;
use crate::ui::timeline::Badge;
use crate::ui::widgets::{Canvas, Toned, shorten, shorten_name};

/// The cells for the pointer, the sign of a change and the badge.
pub(super) const SIGNS: usize = 3;
const TRUST: usize = "=contextual".len();
const TOKENS: usize = 8;

/// What the tree is drawn with, beside its own state.
pub struct TreeFrame<'a> {
    pub pane: Rect,
    pub focused: bool,
    /// Whether the border says which row is selected.
    pub shows_position: bool,
    pub turn: &'a Turn,
    /// More words for the title.
    pub modes: Vec<String>,
    pub why_empty: &'a str,
}

/// The cells of each column. A column that does not fit has none.
pub(super) struct Columns {
    pub all: usize,
    pub name: usize,
    /// The source, the reason and the start of the text share this one.
    pub about: usize,
    pub trust: usize,
    bar: usize,
}

impl Columns {
    /// `longest_name` lets short names leave their room to the rest.
    fn within(cells: usize, longest_name: usize) -> Columns {
        // The bar takes only cells that a narrower tree lacks, so that no other column shrinks.
        let bar = cells.saturating_sub(96).min(7);
        let trust = if cells >= 56 { TRUST } else { 0 };
        let free = cells.saturating_sub(SIGNS + trust + bar + TOKENS);
        // Steps of four cells keep the columns still from turn to turn.
        let wanted = (longest_name + 1).next_multiple_of(4).max(16);
        let name = if free >= 30 {
            wanted.min(free * 45 / 100)
        } else {
            free
        };
        Columns {
            all: cells,
            name,
            about: free - name,
            trust,
            bar,
        }
    }

    fn headings(&self) -> String {
        let about = if self.about > 22 {
            "SOURCE · REASON · TEXT"
        } else {
            "ABOUT"
        };
        let names = [
            ("", SIGNS),
            ("SECTION", self.name),
            (about, self.about),
            ("TRUST", self.trust),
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
        let mut pane = canvas.titled(frame.pane, &self.title(&frame.modes), frame.focused);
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
            return canvas.line(
                heading.union(area),
                0,
                canvas.span(Tone::Dim, &format!(" {why}")),
            );
        }
        let columns = self.columns(area);
        canvas.line(heading, 0, canvas.span(Tone::Dim, &columns.headings()));

        let mut line = 0;
        for (index, row) in self.rows.iter().enumerate().skip(self.cursor.top()) {
            if line >= area.height.into() {
                break;
            }
            let facts = self.facts(index, &columns);
            let is_selected = index == self.cursor.index;
            let mut cells = self.signs(row, is_selected);
            cells.extend(self.name(row, facts.name_cells));
            let mut spans: Vec<Span> = cells
                .iter()
                .map(|(text, tone)| canvas.span(*tone, text))
                .collect();
            spans.extend(facts.beside_name(canvas, row));
            spans.push(self.trust(canvas, row, columns.trust - facts.borrowed));
            let bar = bar(&row.section, frame.turn, columns.bar.saturating_sub(1));
            spans.push(canvas.span(Tone::Bar, &pad(&bar, columns.bar)));
            let (tokens, tone) = self.tokens(&row.section, frame.turn);
            spans.push(canvas.span(tone, &tokens));
            for spans in [spans].into_iter().chain(facts.below(canvas)) {
                canvas.line(area, line, spans);
                if is_selected {
                    canvas.select_in(area, line, frame.focused);
                }
                line += 1;
            }
        }
    }

    pub(super) fn columns(&self, rows: Rect) -> Columns {
        Columns::within(usize::from(rows.width).saturating_sub(1), self.longest_name)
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
            // On screen, `~` is kept for estimates.
            Some(Change::Changed) => (Badge::Change.look().0.into(), Tone::Changed),
            Some(change) => (change.sign().to_string(), change.into()),
            None => (" ".into(), Tone::Text),
        };
        let badge = *row.badge.get_or_init(|| self.badge(row));
        let (badge, tone) = badge.map_or((" ", Tone::Text), Badge::look);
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

    fn name(&self, row: &TreeRow, cells: usize) -> [Toned; 2] {
        let section = &*row.section;
        let mut suffix = self.suffix(row);
        let arrow = if section.is_leaf() {
            ' '
        } else if row.open {
            '▾'
        } else {
            '▸'
        };
        let lead = clip(&format!("{}{arrow} ", " ".repeat(row.depth)), cells);
        let room = cells.saturating_sub(width(&lead) + 1);
        let name = words::name(section, self.parent_of(row));
        if width(&name) + width(&suffix) > room && width(&suffix) * 2 > room {
            suffix.clear();
        }
        let room = room.saturating_sub(width(&suffix));
        // A piece is named after its first words, whose end says the least.
        let is_phrase = section.source.basis == Basis::Matched && name.contains(' ');
        let shorten = if is_phrase { shorten } else { shorten_name };
        let name = lead + &shorten(&name, room);
        let suffix = pad(&suffix, cells.saturating_sub(width(&name)));
        let tone = if is_tool_error(section) {
            Tone::Error
        } else if row.depth == 0 && !section.is_leaf() {
            Tone::Title
        } else {
            dim_if_unsent(section, Tone::Text)
        };
        [(name, tone), (suffix, Tone::Dim)]
    }

    fn trust(&self, canvas: &Canvas, row: &TreeRow, cells: usize) -> Span<'static> {
        let section = &row.section;
        let text = words::trust(section, self.parent_of(row), row.open);
        let tone = dim_if_unsent(section, section.trust.value.into());
        canvas.fact(tone, section.trust.basis, &pad(&text, cells))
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
                Status::Sent if section.id.is_in_reply() => (count, Tone::Dim),
                Status::Sent => (count, Tone::Text),
                Status::Truncated => (format!("cut {count}"), Tone::Warning),
                // Neither is a fault: the provider is meant to keep these from the model.
                Status::Unread | Status::Setting => (section.status.to_string(), Tone::Dim),
                status => (status.to_string(), Tone::Warning),
            }
        };
        if width(&text) > TOKENS {
            text = text.replace([',', ' '], "");
        }
        (format!("{text:>TOKENS$}"), tone)
    }
}

pub(super) fn dim_if_unsent(section: &Section, tone: Tone) -> Tone {
    if section.is_sent() { tone } else { Tone::Dim }
}

/// The section's share of the whole input, in eighths of a cell.
fn bar(section: &Section, turn: &Turn, cells: usize) -> String {
    let whole = turn.tokens().max(turn.usage.input.unwrap_or(0));
    if section.sent_tokens() <= 0 || whole <= 0 || section.id.is_in_reply() {
        return String::new();
    }
    let share = (section.tokens() as f64 / whole as f64).min(1.0);
    let eighths = (share * (cells * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
