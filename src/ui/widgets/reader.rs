//! A scrolled view of a document. The position is a byte, so any length scrolls alike.

use std::ops::Range;

use ratatui::layout::Size;

use super::{Document, wrap};
use crate::ui::action::{Motion, Way};

#[derive(Default)]
pub struct TextReader {
    document: Document,
    /// The text that a jump or a search pointed at.
    pointed: Option<Range<usize>>,
    top: usize,
    /// A byte to bring into view once the size is known.
    reveal: Option<usize>,
    width: usize,
    height: usize,
}

impl TextReader {
    pub fn new(document: Document) -> TextReader {
        TextReader {
            reveal: Some(document.focus),
            document,
            ..TextReader::default()
        }
    }

    /// Shows another document. The same text keeps its place.
    pub fn show(&mut self, document: Document) {
        if document.text != self.document.text {
            self.top = 0;
            self.pointed = None;
            self.reveal = Some(document.focus);
        }
        self.document = document;
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn pointed(&self) -> Option<&Range<usize>> {
        self.pointed.as_ref()
    }

    pub fn stop_pointing(&mut self) {
        self.pointed = None;
    }

    pub fn point_at(&mut self, range: Range<usize>) {
        if self.document.text.get(range.clone()).is_some() {
            self.reveal = Some(range.start);
            self.pointed = Some(range);
        }
    }

    pub fn fit(&mut self, size: Size) {
        self.width = size.width.into();
        self.height = size.height.into();
        if let Some(byte) = self.reveal.take()
            && !self.on_screen().contains(&byte)
        {
            let text = &self.document.text;
            self.top = wrap::above(
                text,
                text.ceil_char_boundary(byte + 1),
                1 + self.height / 3,
                self.width,
            );
            self.fill_the_pane();
        }
    }

    pub fn scroll(&mut self, motion: Motion) {
        let text = &self.document.text;
        self.top = match (motion, motion.rows(self.height)) {
            (Motion::Edge(Way::Back), _) => 0,
            (Motion::Edge(Way::Forward), _) => text.len(),
            (_, rows @ ..0) => wrap::above(text, self.top, rows.unsigned_abs(), self.width),
            (_, rows) => wrap::rows(text, self.top, self.width)
                .nth(rows as usize)
                .map_or(text.len(), |row| row.start),
        };
        self.fill_the_pane();
    }

    fn fill_the_pane(&mut self) {
        let text = &self.document.text;
        if self.rows().count() < self.height {
            self.top = wrap::above(text, text.len(), self.height, self.width);
            // In a very long line, wrapping back and wrapping forward can differ by a row.
            while self.bottom() < text.len() {
                self.top = wrap::row(text, self.top, self.width).1;
            }
        }
    }

    /// The rows on screen.
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        wrap::rows(&self.document.text, self.top, self.width).take(self.height)
    }

    fn bottom(&self) -> usize {
        let mut rows = wrap::rows(&self.document.text, self.top, self.width);
        rows.nth(self.height)
            .map_or(self.document.text.len(), |row| row.start)
    }

    pub fn on_screen(&self) -> Range<usize> {
        self.top..self.bottom()
    }

    /// How much has been read, if it does not all fit.
    pub fn percent(&self) -> Option<usize> {
        let shown = self.on_screen();
        let length = self.document.text.len();
        (shown.len() < length).then(|| shown.end * 100 / length)
    }
}
