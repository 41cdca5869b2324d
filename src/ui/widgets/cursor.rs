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
        self.height = height;
        self.index = self.index.min(rows.saturating_sub(1));
        let margin = usize::from(height > 4);
        self.top = self
            .top
            .max((self.index + 1 + margin).saturating_sub(height))
            .min(self.index.saturating_sub(margin));
        self.top = self.top.min(rows.saturating_sub(height));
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
