//! The tree of sections, with the four facts of each.

use ratatui::text::{Line, Span};

use super::Canvas;
use crate::display;
use crate::model::{Basis, Fact, Name, Section, SectionId, Status, Turn};
use crate::text::{clip, pad, width};
use crate::ui::layout::Areas;
use crate::ui::state::{Filter, GONE, Pane, Row, SETTINGS, Screen, View};
use crate::ui::theme::Tone;
use crate::workspace::static_prefix_end;

const MARKS: usize = 3;
const TOKENS: usize = 8;
const WIDEST_SOURCE: usize = 26;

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
        let free = cells.saturating_sub(MARKS + trust + bar + TOKENS);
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
}

impl Canvas<'_, '_> {
    pub(super) fn tree(&mut self, areas: &Areas) {
        let view = self.app.view();
        let focused = view.focus == Pane::Tree && self.app.overlays.is_empty();
        let mut pane = self.pane(focused, false).title(self.title(
            areas.tree,
            Tone::Title,
            &self.tree_title(),
        ));
        if !areas.stacked || areas.tree.width >= 70 {
            let position = format!(
                " {}/{} ",
                view.tree.rows.len().min(view.tree.cursor.index + 1),
                view.tree.rows.len()
            );
            pane = pane.title_top(Line::from(self.span(Tone::Dim, &position)).right_aligned());
        }
        self.frame.render_widget(pane, areas.tree);

        let [heading, area] = areas.tree_parts();
        if view.tree.rows.is_empty() {
            let why = if view.tree.filter == Filter::All {
                self.app.why_empty()
            } else {
                "Nothing passes the filter; Esc clears it."
            };
            return self.line(heading, 0, self.span(Tone::Dim, &format!(" {why}")));
        }
        let columns = Columns::within(
            usize::from(area.width) - usize::from(area.width > 80),
            view.tree.longest_name,
        );
        let names = [
            ("", MARKS),
            ("SECTION", columns.name),
            ("SOURCE", columns.source),
            ("TRUST", columns.trust),
            ("REASON", columns.reason),
        ];
        let names: String = names
            .into_iter()
            .map(|(name, cells)| pad(name, cells))
            .collect();
        self.line(
            heading,
            0,
            self.span(
                Tone::Dim,
                &format!("{names}{:>1$}", "TOKENS", columns.bar + TOKENS),
            ),
        );

        let static_end = static_prefix_end(&view.turn).map(|leaf| &leaf.id);
        let rows = view
            .tree
            .rows
            .iter()
            .enumerate()
            .skip(view.tree.cursor.top)
            .take(area.height.into());
        for (place, (index, row)) in rows.enumerate() {
            let selected = index == view.tree.cursor.index;
            let mut spans = vec![self.span(Tone::Accent, if selected { ">" } else { " " })];
            spans.extend(self.tree_row(view, row, &columns, static_end == Some(&row.section.id)));
            self.line(area, place, spans);
            if selected {
                self.select(area, place);
            }
        }
    }

    fn tree_title(&self) -> String {
        let (view, run) = (self.app.view(), &self.app.run);
        let mut parts = vec!["Sections".to_owned()];
        parts.extend(view.tree.by_cost.then(|| "by cost".into()));
        parts.extend(match view.tree.filter {
            Filter::All => None,
            Filter::Trust(trust) => Some(format!("{trust} only")),
            Filter::Status(status) => Some(format!("{status} only")),
            Filter::New => Some("new messages only".into()),
        });
        if self.app.screen == Screen::Trace {
            parts.extend(
                run.pinned
                    .as_ref()
                    .map(|base| format!("against {}", base.name)),
            );
            parts.extend(
                run.in_thread
                    .then(|| format!("staying in {}", view.turn.thread)),
            );
            parts.extend(run.following.then(|| "following".into()));
        }
        parts.join(" · ")
    }

    fn tree_row(
        &self,
        view: &View,
        row: &Row,
        columns: &Columns,
        ends_static: bool,
    ) -> Vec<Span<'static>> {
        let section = &*row.section;
        let tone = if section.is_sent() {
            Tone::Text
        } else {
            Tone::Dim
        };
        let cell = |tone, text: &str, cells: usize| {
            self.span(tone, &pad(&clip(text, cells.saturating_sub(1)), cells))
        };
        let fact = |fact: &Fact<Name>, cells| {
            cell(
                if fact.basis == Basis::Inferred {
                    Tone::Dim
                } else {
                    tone
                },
                &display::fact(fact),
                cells,
            )
        };

        let arrow = match (section.is_leaf(), row.open) {
            (true, _) => ' ',
            (false, true) => '▾',
            (false, false) => '▸',
        };
        let mut suffix = if section.is_leaf() || row.open {
            String::new()
        } else {
            count_of(section)
        };
        suffix += if section.cache_marker { " ¤" } else { "" };
        suffix += if ends_static { " ┄static" } else { "" };
        let indent = " ".repeat(row.depth * if columns.name > 22 { 2 } else { 1 });
        let name = clip(
            &format!("{indent}{arrow} {}", view.tree.label(row)),
            columns.name.saturating_sub(width(&suffix) + 1),
        );
        let rest = columns.name.saturating_sub(width(&name));

        let (flag, flag_tone) = self.app.flag_of(&row.section, row.open);
        vec![
            self.span(
                row.change.map_or(Tone::Text, Tone::from),
                &row.change.map_or(' ', |change| change.sign()).to_string(),
            ),
            self.span(flag_tone, flag),
            self.span(
                if row.depth == 0 && !section.is_leaf() {
                    Tone::Title
                } else {
                    tone
                },
                &name,
            ),
            self.span(Tone::Dim, &pad(&suffix, rest)),
            fact(
                &Fact {
                    value: shorten_path(
                        &section.source.value.to_string(),
                        columns
                            .source
                            .saturating_sub(1 + display::basis_sign(section.source.basis).len()),
                    )
                    .into(),
                    basis: section.source.basis,
                },
                columns.source,
            ),
            cell(
                if section.is_sent() {
                    section.trust.value.into()
                } else {
                    Tone::Dim
                },
                &display::trust(section),
                columns.trust,
            ),
            fact(
                &shorten_age(view.ages.reason(section), columns.reason),
                columns.reason,
            ),
            self.span(
                Tone::Bar,
                &pad(
                    &bar(
                        section,
                        &view.turn,
                        columns.bar - usize::from(columns.bar > 3),
                    ),
                    columns.bar,
                ),
            ),
            self.tokens(view, row),
        ]
    }

    fn tokens(&self, view: &View, row: &Row) -> Span<'static> {
        let section = &row.section;
        let (tone, text) = match section.status {
            _ if &*section.id == SETTINGS => (Tone::Dim, String::new()),
            _ if !view.counted => (Tone::Dim, "…".to_owned()),
            Status::Sent if section.id.starts_with(SectionId::REPLY) => {
                (Tone::Dim, display::tokens(&view.turn, section.tokens()))
            }
            Status::Sent => (Tone::Text, display::tokens(&view.turn, section.tokens())),
            Status::Truncated => (
                Tone::Warning,
                format!("cut {}", display::tokens(&view.turn, section.tokens())),
            ),
            Status::Dropped
                if section
                    .reason
                    .as_ref()
                    .is_some_and(|reason| &*reason.value == GONE) =>
            {
                (Tone::Removed, "removed".to_owned())
            }
            status => (Tone::Warning, status.to_string()),
        };
        self.span(
            tone,
            &format!(
                "{:>TOKENS$}",
                if width(&text) > TOKENS {
                    text.replace([',', ' '], "")
                } else {
                    text
                }
            ),
        )
    }
}

/// `(27)`, or `(3 of 30)` if some were left out.
fn count_of(group: &Section) -> String {
    match group
        .children
        .iter()
        .filter(|child| child.is_sent())
        .count()
    {
        sent if sent == group.children.len() => format!(" ({sent})"),
        sent => format!(" ({sent} of {})", group.children.len()),
    }
}

/// A turn's number that is cut short would read as another turn's.
fn shorten_age(reason: Fact<Name>, cells: usize) -> Fact<Name> {
    match reason
        .value
        .strip_prefix("unchanged since turn ")
        .filter(|_| reason.value.len() + 2 > cells)
    {
        Some(number) if number.len() + "?since turn  ".len() > cells => Fact {
            value: format!("since {number}").into(),
            ..reason
        },
        Some(number) => Fact {
            value: format!("since turn {number}").into(),
            ..reason
        },
        None => reason,
    }
}

/// A path that does not fit loses its middle, since its ends say more.
fn shorten_path(source: &str, cells: usize) -> String {
    let fits = |path: &String| width(path) <= cells;
    let (Some((first, _)), Some((_, last))) = (source.split_once('/'), source.rsplit_once('/'))
    else {
        return source.to_owned();
    };
    let tails = source
        .match_indices('/')
        .skip(1)
        .map(|(at, _)| format!("{first}/…{}", &source[at..]));
    [source.to_owned()]
        .into_iter()
        .chain(tails)
        .find(|path| fits(path) || source.contains(' '))
        .unwrap_or_else(|| format!("…/{last}"))
}

/// The section's share of the whole input, in eighths of a cell.
fn bar(section: &Section, turn: &Turn, cells: usize) -> String {
    let whole = turn.tokens().max(turn.usage.input.unwrap_or(0));
    if !section.is_sent()
        || section.tokens() <= 0
        || whole <= 0
        || section.id.starts_with(SectionId::REPLY)
    {
        return String::new();
    }
    let eighths =
        ((section.tokens() as f64 / whole as f64).min(1.0) * (cells * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
