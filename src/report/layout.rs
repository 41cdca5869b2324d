//! A report as lines of cells, for a terminal or a pane.

use super::{Block, Cell, Line, Report, Span, Table, Tone};
use crate::text::{clip, pad, visible, width};

/// A longer cell is cut, unless it is in the last column.
pub const WIDEST_COLUMN: usize = 60;
const BETWEEN_COLUMNS: &str = "  ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    /// Its lines can be of any length.
    Terminal,
    /// A table is narrowed to this many cells.
    Pane(usize),
}

impl Report {
    /// No line holds a line break or a hidden character.
    pub fn lines(&self, surface: Surface) -> Vec<Line> {
        let blocks = self.blocks.iter();
        let mut lines: Vec<_> = blocks.flat_map(|block| block.lines(surface)).collect();
        lines.pop_if(|last| last.spans.is_empty());
        lines
    }

    /// As a terminal shows it without colour.
    pub fn text(&self) -> String {
        let lines = self.lines(Surface::Terminal).into_iter();
        lines.map(|line| line.text() + "\n").collect()
    }
}

impl Block {
    pub(super) fn lines(&self, surface: Surface) -> Vec<Line> {
        match self {
            Block::Line(line) => vec![line.with_spans(line.spans.iter().map(shown))],
            Block::Quotation(margin, quotation) => quotation.quoted_lines(margin),
            Block::Table(table) => table.lines(surface).collect(),
            Block::Gap => vec![Line::default()],
        }
    }
}

fn shown(span: &Span) -> Span {
    Span::new(span.tone, visible(&span.text))
}

impl Line {
    pub fn text(&self) -> String {
        self.spans.iter().map(|span| &*span.text).collect()
    }

    fn with_spans(&self, spans: impl IntoIterator<Item = Span>) -> Line {
        Line {
            spans: spans.into_iter().collect(),
            target: self.target.clone(),
        }
    }

    /// Cut at its line breaks. Changed words get git's brackets, to be read without colour.
    fn quoted_lines(&self, margin: &str) -> Vec<Line> {
        let tone = match &self.spans[..] {
            [only] => only.tone,
            _ => Tone::Text,
        };
        let mut lines = vec![vec![Span::new(tone, margin)]];
        for span in &self.spans {
            let text = match span.tone {
                Tone::Deleted => &format!("[-{}-]", span.text),
                Tone::Inserted => &format!("{{+{}+}}", span.text),
                _ => &span.text,
            };
            for (number, piece) in text.split('\n').enumerate() {
                if number > 0 {
                    lines.push(vec![Span::new(tone, margin)]);
                }
                let last = lines.len() - 1;
                lines[last].push(Span::new(span.tone, visible(piece)));
            }
        }
        lines.into_iter().map(|it| self.with_spans(it)).collect()
    }
}

impl Table {
    /// The headings, and then the rows.
    pub fn lines(&self, surface: Surface) -> impl Iterator<Item = Line> {
        let mut widths: Vec<_> = (0..self.headings.len()).map(|at| self.width(at)).collect();
        if let Surface::Pane(cells) = surface {
            widths = squeezed(&widths, cells);
        }
        let headings = self
            .rows
            .first()
            .map(|_| Line::of(aligned(&self.heading_cells(), &widths, surface)));
        let rows = self.rows.iter().map(move |(cells, target)| Line {
            spans: aligned(cells, &widths, surface),
            target: target.clone(),
        });
        headings.into_iter().chain(rows)
    }

    /// The headings, and then each row.
    pub(super) fn grid(&self) -> impl Iterator<Item = Vec<Cell>> {
        let rows = self.rows.iter().map(|(cells, _)| cells.clone());
        [self.heading_cells()].into_iter().chain(rows)
    }

    /// Each keeps to the side that the first row's cell does.
    fn heading_cells(&self) -> Vec<Cell> {
        let first = self.rows.iter().take(1).flat_map(|(cells, _)| cells);
        let heading = |(text, below): (&String, &Cell)| Cell {
            span: Span::new(Tone::Title, text),
            is_right: below.is_right,
        };
        self.headings.iter().zip(first).map(heading).collect()
    }

    /// Zero if the column is empty.
    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().map(|(cells, _)| &cells[column].span.text);
        match cells.map(|text| width(&visible(text))).max() {
            None | Some(0) => 0,
            Some(widest) => widest.max(self.headings[column].len()).min(WIDEST_COLUMN),
        }
    }
}

fn aligned(cells: &[Cell], widths: &[usize], surface: Surface) -> Vec<Span> {
    let last = widths.iter().rposition(|width| *width > 0);
    let mut spans = Vec::new();
    for (column, (cell, &width)) in cells.iter().zip(widths).enumerate() {
        // A pane wraps what says that a row is bad, since its colour alone must not.
        let is_whole = surface == Surface::Terminal || cell.span.tone == Tone::Bad;
        let text = &cell.span.text;
        let text = match cell.is_right {
            _ if width == 0 => continue,
            true => format!("{:>width$}", clip(text, width)),
            false if Some(column) == last && is_whole => visible(text).into(),
            false => pad(text, width),
        };
        spans.push(Span::new(cell.span.tone, text + BETWEEN_COLUMNS));
    }
    while spans
        .pop_if(|last| last.text.trim_end().is_empty())
        .is_some()
    {}
    if let Some(last) = spans.last_mut() {
        last.text.truncate(last.text.trim_end().len());
    }
    spans
}

/// Narrows the widest columns until all fit. The first names the row, so it may stay twice as wide.
pub fn squeezed(wanted: &[usize], room: usize) -> Vec<usize> {
    let gap = BETWEEN_COLUMNS.len();
    let mut widths = wanted.to_vec();
    let needed: usize = widths
        .iter()
        .filter(|cells| **cells > 0)
        .map(|cells| cells + gap)
        .sum();
    for _ in room + gap..needed {
        let weight = |column: &usize| widths[*column] * if *column == 0 { 1 } else { 2 };
        if let Some(widest) = (0..widths.len()).max_by_key(weight) {
            widths[widest] = widths[widest].saturating_sub(1);
        }
    }
    widths
}
