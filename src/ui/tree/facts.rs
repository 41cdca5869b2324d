//! Where a row's source and reason go: beside its name, or on lines of their own below it.
//!
//! A row that is unfolded shows both whole. Any other has one line, on which a path gives up its
//! folders before a reason loses a word.

use ratatui::text::Span;

use super::draw::{Columns, SIGNS, dim_if_unsent};
use super::{Tree, TreeRow, words};
use crate::display;
use crate::model::{Basis, Fact, Section, Source};
use crate::text::{clip, visible, width};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Canvas, shorten, shorten_source, wrap};

const DOT: &str = " · ";
/// Fewer cells than this would show too little of a text to be worth it.
const SHORTEST_PREVIEW: usize = 12;
const SHORTEST_REASON: usize = 4;
/// The Why tab has the rest of a fact that is longer.
const MOST_LINES_OF_A_FACT: usize = 4;

#[derive(Clone)]
struct Piece {
    text: String,
    tone: Tone,
    basis: Basis,
}

pub(super) struct Facts {
    pub name_cells: usize,
    /// Those between the name and the trust.
    cells: usize,
    /// How many of those are the column's of a trust that is not shown. Only facts may use them.
    pub borrowed: usize,
    beside: Vec<Piece>,
    indent: usize,
    below: Vec<Vec<Piece>>,
}

impl Tree {
    pub(super) fn lines_of(&self, index: usize, columns: &Columns) -> usize {
        1 + self.facts(index, columns).below.len()
    }

    pub(super) fn facts(&self, index: usize, columns: &Columns) -> Facts {
        let row = &self.rows[index];
        let (section, parent) = (&row.section, self.parent_of(row));
        let piece = |text: String, tone, basis| Piece {
            text: visible(&text).into_owned(),
            tone: dim_if_unsent(section, tone),
            basis,
        };
        let known_source = words::source(section, parent);
        let mut source = known_source.map(|it| piece(display::quiet_fact(it), Tone::Key, it.basis));
        let mut reason = words::reason(section, parent)
            .map(|it| piece(display::quiet_fact(it), Tone::Text, it.basis));
        let shows_trust = !words::trust(section, parent, row.open).is_empty();
        let borrowed = if shows_trust { 0 } else { columns.trust };
        let mut facts = Facts {
            name_cells: columns.name,
            cells: columns.about + borrowed,
            borrowed,
            beside: Vec::new(),
            indent: (SIGNS + row.depth + 4).min(columns.all / 2),
            below: Vec::new(),
        };
        if self.unfolds_all || index == self.cursor.index {
            let both = columns.name + columns.about;
            facts.name_cells = (self.name_cells(row) + 1).clamp(columns.name, both);
            facts.cells = both + borrowed - facts.name_cells;
            facts.unfold(source.into_iter().chain(reason), columns.all);
            return facts;
        }
        let mut room = facts.cells.saturating_sub(1);
        if let Some((source, known)) = source.as_mut().zip(known_source) {
            let for_reason = reason.as_ref().map_or(0, |it| width(DOT) + width(&it.text));
            let file = source
                .text
                .rsplit('/')
                .next()
                .map_or(0, |file| "=…/".chars().count() + width(file));
            let share = room.saturating_sub(for_reason).max(file.min(room * 2 / 3));
            let share = share.min(width(&source.text));
            let is_tight = width(&source.text) + for_reason > room;
            source.text = match line_in_parents_file(known, parent).filter(|_| is_tight) {
                Some(line) => clip(&line, share),
                None => shorten_source(known, share),
            };
            room = room.saturating_sub(width(&source.text) + width(DOT));
        }
        reason.take_if(|it| room < width(&it.text).min(SHORTEST_REASON));
        if let Some(reason) = &mut reason {
            reason.text = clip(&reason.text, room);
        }
        facts.beside.extend(source.into_iter().chain(reason));
        facts
    }
}

/// As in `=:19`, below a row that names the file.
fn line_in_parents_file(source: &Fact<Source>, parent: Option<&Section>) -> Option<String> {
    let is_same = source.value.path() == parent?.source.value.path();
    let line = source.value.line()?;
    (is_same && source.basis == Basis::Matched).then(|| format!("=:{line}"))
}

impl Facts {
    /// Puts each piece on the current line if it fits there whole, and else on a new one.
    fn unfold(&mut self, pieces: impl Iterator<Item = Piece>, all_cells: usize) {
        let wide = all_cells - self.indent;
        for piece in pieces {
            let (line, room) = match self.below.last_mut() {
                Some(line) => (line, wide),
                None => (&mut self.beside, self.cells.saturating_sub(1)),
            };
            if used(line) + width(&piece.text) <= room {
                line.push(piece);
                continue;
            }
            let rows = wrap::rows(&piece.text, 0, wide).take(MOST_LINES_OF_A_FACT);
            for (number, row) in (1..).zip(rows) {
                let text = match number {
                    MOST_LINES_OF_A_FACT => clip(&piece.text[row.start..], wide),
                    _ => piece.text[row].to_owned(),
                };
                self.below.push(vec![Piece { text, ..piece }]);
            }
        }
    }

    /// The facts that stand there, then as much of the row's text as fits.
    pub fn beside_name(&self, canvas: &Canvas, row: &TreeRow) -> Vec<Span<'static>> {
        let mut pieces = self.beside.clone();
        let room = self.cells.saturating_sub(1 + self.borrowed + used(&pieces));
        if pieces.is_empty() || room >= SHORTEST_PREVIEW {
            let text = words::content(row.answers.as_ref().unwrap_or(&row.section), row.open);
            // The start of a piece's text is its name already.
            let name = row.section.id.rsplit('/').next().unwrap_or_default();
            let is_echo = text.starts_with(name) && room < width(name) + SHORTEST_PREVIEW;
            pieces.extend((!text.is_empty() && !is_echo).then(|| Piece {
                text: shorten(&text, room),
                tone: Tone::Dim,
                basis: Basis::Recorded,
            }));
        }
        let taken = used(&pieces).saturating_sub(width(DOT));
        let mut spans = spans(canvas, &pieces);
        spans.push(Span::raw(" ".repeat(self.cells.saturating_sub(taken))));
        spans
    }

    pub fn below(&self, canvas: &Canvas) -> Vec<Vec<Span<'static>>> {
        let indent = || Span::raw(" ".repeat(self.indent));
        let line = |pieces: &Vec<Piece>| [vec![indent()], spans(canvas, pieces)].concat();
        self.below.iter().map(line).collect()
    }
}

/// The cells before one more piece on a line.
fn used(line: &[Piece]) -> usize {
    line.iter()
        .map(|piece| width(&piece.text) + width(DOT))
        .sum()
}

fn spans(canvas: &Canvas, line: &[Piece]) -> Vec<Span<'static>> {
    let dotted = line.iter().flat_map(|piece| {
        let text = canvas.fact(piece.tone, piece.basis, &piece.text);
        [canvas.span(Tone::Border, DOT), text]
    });
    dotted.skip(1).collect()
}
