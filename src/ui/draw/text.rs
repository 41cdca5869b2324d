//! The visible rows of a reader.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;
use unicode_segmentation::UnicodeSegmentation;

use super::Canvas;
use crate::text::{clip, width};
use crate::ui::state::{Reader, wrap};
use crate::ui::theme::Tone;

impl Canvas<'_, '_> {
    pub(super) fn reader(&mut self, reader: &Reader, area: Rect) {
        let (document, colours) = (&reader.document, &self.app.colours);
        let syntax = if colours.text == document.text.fingerprint() {
            &colours.spans[..]
        } else {
            &[]
        };
        let hits = self.app.hits_in(&document.text, reader.on_screen());
        let pointed: Vec<_> = reader
            .pointed
            .iter()
            .map(|range| (range.clone(), Tone::Hit))
            .collect();
        for (index, row) in reader.rows().enumerate() {
            let mut spans: Vec<Span> = Vec::new();
            let mut column = 0;
            for (at, grapheme) in document.text[row.clone()].grapheme_indices(true) {
                let bytes = row.start + at..row.start + at + grapheme.len();
                let (shown, hidden) = wrap::glyph(grapheme, column);
                column += width(&shown);
                let layers =
                    [syntax, &document.spans, &hits, &pointed].map(|spans| tone_of(spans, &bytes));
                let tones = layers[..2]
                    .iter()
                    .chain([&hidden.then_some(Tone::Hidden)])
                    .chain(&layers[2..])
                    .flatten()
                    .copied()
                    .collect::<Vec<_>>();
                let mut style = tones
                    .into_iter()
                    .fold(self.style(Tone::Text), |style, tone| {
                        style.patch(self.style(tone))
                    });
                if layers[3].is_some() {
                    style = style.bold().underlined();
                }
                match spans.last_mut().filter(|last| last.style == style) {
                    Some(last) => last.content.to_mut().push_str(&shown),
                    None => spans.push(Span::styled(shown.into_owned(), style)),
                }
            }
            self.line(area, index, spans);
        }
    }

    /// Each text wrapped to at most `most` rows, the last of which takes what is left.
    pub(super) fn paragraphs(&mut self, texts: &[(String, Tone)], area: Rect, most: usize) {
        let cells = usize::from(area.width);
        let mut index = 0;
        for (text, tone) in texts {
            for (count, row) in (1..=most).zip(wrap::rows(text, 0, cells)) {
                let shown = if count == most {
                    &clip(&text[row.start..], cells)
                } else {
                    &text[row]
                };
                self.line(area, index, self.span(*tone, shown));
                index += 1;
            }
        }
    }

    /// Adds to a pane's border how far its text has been read.
    pub(super) fn with_position(&self, pane: Block<'static>, reader: &Reader) -> Block<'static> {
        match reader.percent() {
            Some(percent) => pane.title_bottom(
                Line::from(self.span(Tone::Dim, &format!(" {percent}% "))).right_aligned(),
            ),
            None => pane,
        }
    }
}

fn tone_of(spans: &[(Range<usize>, Tone)], bytes: &Range<usize>) -> Option<Tone> {
    let (range, tone) = spans.get(spans.partition_point(|(range, _)| range.end <= bytes.start))?;
    (range.start < bytes.end).then_some(*tone)
}
