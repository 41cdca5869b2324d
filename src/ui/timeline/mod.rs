//! The whole run in two lines: each turn's size, and under it what happened there. Adding a turn
//! and drawing take about the same time however long the run is.

mod peaks;

use std::collections::BTreeSet;
use std::ops::Range;

use peaks::Peaks;
use ratatui::layout::Rect;
use ratatui::style::Stylize;

use super::theme::Tone;
use super::widgets::Canvas;
use crate::analysis::Marks;
use crate::model::{Trace, Turn, TurnId};

const LABEL: &str = "turns ";
const LEVELS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// The sign beside a turn or a section. Where several apply, the greatest is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Badge {
    Compaction,
    Change,
    Note,
    Finding,
    Failure,
}

impl Badge {
    pub const MEANINGS: [(Badge, &str); 5] = [
        (Badge::Change, "instructions, tools or the model changed"),
        (Badge::Compaction, "history was compacted or cut"),
        (Badge::Finding, "a finding starts here"),
        (Badge::Note, "the turn has a note"),
        (Badge::Failure, "the call failed"),
    ];

    pub fn look(self) -> (&'static str, Tone) {
        match self {
            Badge::Compaction => ("▼", Tone::Accent),
            Badge::Change => ("~", Tone::Changed),
            Badge::Note => ("*", Tone::Accent),
            Badge::Finding => ("!", Tone::Error),
            Badge::Failure => ("✗", Tone::Error),
        }
    }
}

#[derive(Default, Clone)]
pub struct Timeline {
    sizes: Peaks<i64>,
    /// The badges that a turn has from the start, and keeps.
    events: Peaks<Option<Badge>>,
    /// A cut is drawn among the bars, where no other sign can hide it.
    cuts: Peaks<bool>,
    with_findings: BTreeSet<TurnId>,
    with_notes: BTreeSet<TurnId>,
}

impl Timeline {
    pub fn turns(&self) -> usize {
        self.sizes.len()
    }

    pub fn push(&mut self, turn: &Turn, marks: Marks) {
        self.sizes.push(turn.tokens());
        self.cuts.push(marks.compaction);
        self.events.push(if turn.error.is_some() {
            Some(Badge::Failure)
        } else if marks.instructions {
            Some(Badge::Change)
        } else {
            None
        });
    }

    pub fn set_findings(&mut self, first_turns: impl Iterator<Item = TurnId>) {
        self.with_findings = first_turns.collect();
    }

    pub fn set_notes(&mut self, turns: impl Iterator<Item = TurnId>) {
        self.with_notes = turns.collect();
    }

    pub fn is_cut(&self, indexes: Range<usize>) -> bool {
        self.cuts.greatest(indexes)
    }

    /// The greatest badge of the turns at these indexes.
    pub fn badge(&self, indexes: Range<usize>) -> Option<Badge> {
        let ids = TurnId::at(indexes.start)..TurnId::at(indexes.end);
        let finding = self
            .with_findings
            .range(ids.clone())
            .next()
            .map(|_| Badge::Finding);
        let note = self.with_notes.range(ids).next().map(|_| Badge::Note);
        self.events.greatest(indexes).max(finding).max(note)
    }

    /// The first turn that is drawn in this column of the screen.
    pub fn turn_at(&self, area: Rect, x: u16) -> Option<TurnId> {
        let scale = Scale::of(self.turns(), area);
        let column = usize::from(x - area.x).checked_sub(LABEL.len())? / scale.cells;
        (column < scale.columns).then(|| TurnId::at(scale.indexes(column).start))
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, trace: &Trace, current: &Turn) {
        let scale = Scale::of(self.turns(), area);
        let tallest = self.sizes.greatest(0..self.turns()).max(1);
        let mut bars = vec![canvas.span(Tone::Dim, LABEL)];
        let mut signs = vec![canvas.span(Tone::Dim, &" ".repeat(LABEL.len()))];
        for column in 0..scale.columns {
            let indexes = scale.indexes(column);
            let is_here = indexes.contains(&current.id.index());
            let tone = if is_here {
                Tone::Warning
            } else if trace.turns[indexes.start].thread == current.thread {
                Tone::Bar
            } else {
                Tone::Border
            };
            let level = (self.sizes.greatest(indexes.clone()) as f64 / tallest as f64 * 7.0).round()
                as usize;
            let is_cut = self.is_cut(indexes.clone());
            if is_cut {
                let (sign, tone) = Badge::Compaction.look();
                bars.push(canvas.span(tone, sign));
            }
            bars.push(canvas.span(
                tone,
                &LEVELS[level].repeat(scale.cells - usize::from(is_cut)),
            ));

            let badge = self.badge(indexes);
            let (sign, tone) = badge.map_or((" ", Tone::Text), Badge::look);
            let sign = canvas.span(tone, sign);
            let pointer = canvas.span(Tone::Title, if is_here { "▲" } else { " " });
            if scale.cells == 2 {
                signs.extend([pointer, sign]);
            } else if !is_here {
                signs.push(sign);
            } else if badge.is_some() {
                signs.push(sign.reversed());
            } else {
                signs.push(pointer);
            }
        }
        canvas.line(area, 0, bars);
        canvas.line(area, 1, signs);
    }
}

/// How the turns are spread over the columns. A long run has several turns in a column.
struct Scale {
    turns: usize,
    columns: usize,
    /// The width of a column.
    cells: usize,
}

impl Scale {
    fn of(turns: usize, area: Rect) -> Scale {
        let room = usize::from(area.width).saturating_sub(LABEL.len() + 1);
        Scale {
            turns,
            columns: turns.min(room),
            cells: if turns * 2 <= room { 2 } else { 1 },
        }
    }

    /// The indexes of the turns in a column.
    fn indexes(&self, column: usize) -> Range<usize> {
        column * self.turns / self.columns..(column + 1) * self.turns / self.columns
    }
}
