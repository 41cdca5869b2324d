//! A selected row in a scrolled list.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::ui::action::Motion;

#[derive(Debug, Default, Clone, Copy)]
pub struct Cursor {
    pub index: usize,
    /// The first row on screen.
    top: usize,
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, rows: usize) {
        self.index = self
            .index
            .saturating_add_signed(motion.rows(self.height))
            .min(rows.saturating_sub(1));
    }

    /// Scrolls as little as keeps the selection, and a row beside it, on screen.
    pub fn fit(&mut self, rows: usize, height: usize) {
        self.fit_lines(rows, height, |_| 1);
    }

    /// As [`Cursor::fit`], where a row may take several of the `lines`.
    pub fn fit_lines(&mut self, rows: usize, lines: usize, lines_of: impl Fn(usize) -> usize) {
        self.index = self.index.min(rows.saturating_sub(1));
        let margin = usize::from(lines > 4);
        let how_many_fit = |indexes: &mut dyn Iterator<Item = usize>| {
            let mut used = 0;
            let fits = |index: &usize| {
                used += if *index < rows { lines_of(*index) } else { 1 };
                used <= lines
            };
            indexes.take_while(fits).count()
        };
        let top_to_show = |end: usize| end - how_many_fit(&mut (0..end).rev());
        let above = self.index.saturating_sub(margin);
        self.top = self
            .top
            .max(top_to_show(self.index + 1 + margin))
            .min(above);
        // The selection comes before the row above it.
        self.top = self.top.max(top_to_show(self.index + 1)).min(self.index);
        self.top = self.top.min(top_to_show(rows));
        self.height = how_many_fit(&mut (self.top..)).max(lines.min(1));
    }

    /// The first row on screen.
    pub fn top(&self) -> usize {
        self.top
    }

    /// Which of a list's `rows` are on screen.
    pub fn on_screen(&self, rows: usize) -> Range<usize> {
        self.top..rows.min(self.top + self.height)
    }

    /// The row that is drawn at a position, if the list is drawn in `area`. It may be past the end.
    pub fn row_at(&self, area: Rect, at: Position) -> Option<usize> {
        area.contains(at)
            .then(|| self.top + usize::from(at.y - area.y))
    }
}
