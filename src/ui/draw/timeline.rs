//! The whole run in two lines: each turn's size, and under it what happened there.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Stylize;

use super::Canvas;
use crate::ui::App;
use crate::ui::theme::Tone;

const LABEL: usize = "turns ".len();
const LEVELS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// How the turns are spread over the columns. A long run has several turns in a column.
struct Scale {
    turns: usize,
    columns: usize,
    cells: usize,
}

impl Scale {
    fn of(app: &App, area: Rect) -> Scale {
        let (turns, room) = (
            app.run.trace.turns.len(),
            usize::from(area.width).saturating_sub(LABEL + 1),
        );
        Scale {
            turns,
            columns: turns.min(room),
            cells: if turns * 2 <= room { 2 } else { 1 },
        }
    }

    /// The indexes of the turns in a column.
    fn turns_in(&self, column: usize) -> Range<usize> {
        column * self.turns / self.columns..(column + 1) * self.turns / self.columns
    }
}

impl Canvas<'_, '_> {
    pub(super) fn timeline(&mut self, area: Rect) {
        let (run, scale) = (&self.app.run, Scale::of(self.app, area));
        let tallest = |column| {
            run.sizes[scale.turns_in(column)]
                .iter()
                .copied()
                .max()
                .unwrap_or(0)
        };
        let heights: Vec<i64> = (0..scale.columns).map(tallest).collect();
        let top = heights.iter().copied().max().unwrap_or(0).max(1);
        let mut bars = vec![self.span(Tone::Dim, "turns ")];
        let mut marks = vec![self.span(Tone::Dim, &" ".repeat(LABEL))];
        for (column, height) in heights.into_iter().enumerate() {
            let turns = scale.turns_in(column);
            let here = turns.contains(&run.current.wrapping_sub(1));
            let in_thread = run.trace.turns[turns.start].thread == self.app.view().turn.thread;
            let tone = match (here, in_thread) {
                (true, _) => Tone::Warning,
                (false, true) => Tone::Bar,
                (false, false) => Tone::Border,
            };
            let level = (height.max(0) as f64 / top as f64 * 7.0).round() as usize;
            bars.push(self.span(tone, &LEVELS[level].repeat(scale.cells)));
            let mark = run
                .marks
                .get(turns)
                .and_then(|marks| marks.iter().flatten().max());
            let (sign, sign_tone) = mark.map_or((" ", Tone::Text), |mark| mark.look());
            let pointer = self.span(Tone::Title, if here { "▲" } else { " " });
            match (scale.cells, here, mark) {
                (2, ..) => marks.extend([pointer, self.span(sign_tone, sign)]),
                (_, true, None) => marks.push(pointer),
                (_, true, Some(_)) => marks.push(self.span(sign_tone, sign).reversed()),
                (_, false, _) => marks.push(self.span(sign_tone, sign)),
            }
        }
        self.line(area, 0, bars);
        self.line(area, 1, marks);
    }
}

/// The number of the turn that is drawn in this column of the screen.
pub fn turn_at(app: &App, area: Rect, column: u16) -> Option<usize> {
    let scale = Scale::of(app, area);
    let column = usize::from(column - area.x).checked_sub(LABEL)? / scale.cells;
    (column < scale.columns).then(|| scale.turns_in(column).start + 1)
}
