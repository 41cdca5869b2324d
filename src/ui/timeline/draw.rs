//! Drawing the timeline, and finding the turn under the mouse.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::{Badge, Timeline};
use crate::model::TurnId;
use crate::text::pad;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Canvas, shorten_name};

const LEVELS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const WIDEST_COLUMN: usize = 4;
const LABEL: usize = 10;

impl Timeline {
    /// The first turn that is drawn in this column of the screen.
    pub fn turn_at(&self, area: Rect, x: u16) -> Option<TurnId> {
        let scale = Scale::of(self.shown.turns.len(), area);
        let column = usize::from(x - area.x).checked_sub(LABEL)? / scale.cells;
        (column < scale.columns).then(|| self.shown.turns[scale.places(column).start])
    }

    /// `labels` stand before the two lines.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, labels: [String; 2], current: TurnId) {
        let shown = &self.shown;
        let scale = Scale::of(shown.turns.len(), area);
        let tallest = shown.sizes.greatest(0..shown.turns.len()).max(1);
        let here = shown.turns.binary_search(&current);
        let [mut bars, mut signs] = labels.map(|label| {
            vec![canvas.span(Tone::Dim, &pad(&shorten_name(&label, LABEL - 1), LABEL))]
        });
        for column in 0..scale.columns {
            let places = scale.places(column);
            let is_here = here.is_ok_and(|place| places.contains(&place));
            let share = shown.sizes.greatest(places.clone()) as f64 / tallest as f64;
            // Wide columns keep a cell of air between them.
            let air = usize::from(scale.cells > 2);
            let mut cells = scale.cells - air;
            if shown.cuts.greatest(places.clone()) {
                let (sign, tone) = Badge::Compaction.look();
                bars.push(canvas.span(tone, sign));
                cells -= 1;
            }
            let bar = LEVELS[(share * 7.0).round() as usize].repeat(cells) + &" ".repeat(air);
            bars.push(canvas.span(if is_here { Tone::Title } else { Tone::Bar }, &bar));
            signs.extend(signs_of(
                canvas,
                &self.badges_at(places),
                is_here,
                scale.cells,
            ));
        }
        canvas.line(area, 0, bars);
        canvas.line(area, 1, signs);
    }

    /// The most important badge first. A column of several turns gets only that one.
    fn badges_at(&self, places: Range<usize>) -> Vec<Badge> {
        let shown = &self.shown;
        if places.len() == 1 {
            let mut badges = self.badges(shown.turns[places.start]);
            badges.retain(|badge| *badge != Badge::Compaction);
            return badges;
        }
        let has_finding = shown.with_findings.range(places.clone()).next().is_some();
        let has_note = shown.with_notes.range(places.clone()).next().is_some();
        let finding = has_finding.then_some(Badge::Finding);
        let note = has_note.then_some(Badge::Note);
        Vec::from_iter(shown.events.greatest(places).max(finding).max(note))
    }
}

/// Where the pointer would hide a sign, the sign is reversed instead.
fn signs_of(canvas: &Canvas, badges: &[Badge], is_here: bool, cells: usize) -> Vec<Span<'static>> {
    let looks = badges.iter().take(cells).map(|badge| badge.look());
    let mut spans: Vec<_> = looks.map(|(sign, tone)| canvas.span(tone, sign)).collect();
    if is_here && spans.len() < cells {
        spans.insert(0, canvas.span(Tone::Title, "▲"));
    } else if is_here {
        spans[0] = spans[0].clone().reversed();
    }
    spans.resize(cells, Span::raw(" "));
    spans
}

/// How the turns are spread over the columns. A long conversation has several turns in a column.
struct Scale {
    turns: usize,
    columns: usize,
    /// The width of a column.
    cells: usize,
}

impl Scale {
    fn of(turns: usize, area: Rect) -> Scale {
        let room = usize::from(area.width).saturating_sub(LABEL + 1);
        Scale {
            turns,
            columns: turns.min(room),
            cells: (room / turns.max(1)).clamp(1, WIDEST_COLUMN),
        }
    }

    /// The places of the turns in a column.
    fn places(&self, column: usize) -> Range<usize> {
        column * self.turns / self.columns..(column + 1) * self.turns / self.columns
    }
}
