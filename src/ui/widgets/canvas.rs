//! A frame being drawn. All text reaches the screen through here, so none reaches it raw.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::symbols::border;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Widget};
use unicode_segmentation::UnicodeSegmentation;

use super::layout::inside;
use super::{Highlighter, TextField, TextReader, ToneSpans, Toned, wrap};
use crate::analysis::Query;
use crate::model::Basis;
use crate::text::{clip, visible, width};
use crate::ui::theme::{Theme, Tone};

/// A match that begins or ends this many bytes off screen is still highlighted.
const MATCH_MARGIN: usize = 4096;

pub struct Canvas<'a, 'f> {
    frame: &'a mut Frame<'f>,
    theme: &'a Theme,
    highlighter: &'a Highlighter,
    /// Its matches are highlighted in every reader.
    query: Option<&'a Query>,
}

impl<'a, 'f> Canvas<'a, 'f> {
    pub fn new(
        frame: &'a mut Frame<'f>,
        theme: &'a Theme,
        highlighter: &'a Highlighter,
        query: Option<&'a Query>,
    ) -> Self {
        Canvas {
            frame,
            theme,
            highlighter,
            query,
        }
    }

    pub fn style(&self, tone: Tone) -> Style {
        self.theme.style(tone)
    }

    pub fn span(&self, tone: Tone, text: &str) -> Span<'static> {
        // Without a colour of its own, a title would take that of its border.
        let plain = Style::new()
            .fg(Color::Reset)
            .not_dim()
            .patch(self.style(Tone::Text));
        Span::styled(visible(text).into_owned(), plain.patch(self.style(tone)))
    }

    /// A fact's text, which is slanted if it is a guess.
    pub fn fact(&self, tone: Tone, basis: Basis, text: &str) -> Span<'static> {
        let span = self.span(tone, text);
        if basis == Basis::Inferred {
            span.patch_style(self.style(Tone::Inferred))
        } else {
            span
        }
    }

    /// Text with the matches of the current search highlighted.
    pub fn searched(&self, tone: Tone, text: &str) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        let mut done = 0;
        for (range, hit) in self.matches_near(text, 0..text.len()) {
            if range.start >= done {
                spans.push(self.span(tone, &text[done..range.start]));
                done = range.end;
                spans.push(self.span(hit, &text[range]));
            }
        }
        spans.push(self.span(tone, &text[done..]));
        spans
    }

    pub fn render(&mut self, widget: impl Widget, area: Rect) {
        self.frame.render_widget(widget, area);
    }

    pub fn line(&mut self, area: Rect, row: usize, line: impl Into<Line<'static>>) {
        if let Some(area) = area.rows().nth(row) {
            self.render(line.into(), area);
        }
    }

    /// A dotted line across a row.
    pub fn rule(&mut self, area: Rect, row: usize) {
        self.line(
            area,
            row,
            self.span(Tone::Border, &"┄".repeat(area.width.into())),
        );
    }

    pub fn clear(&mut self, area: Rect) {
        self.render(Clear, area);
        // A wide character just left of the area would otherwise cover its first column.
        let Some(left) = area.x.checked_sub(1) else {
            return;
        };
        for y in area.top()..area.bottom() {
            if let Some(cell) = self.frame.buffer_mut().cell_mut((left, y))
                && width(cell.symbol()) > 1
            {
                cell.set_char(' ');
            }
        }
    }

    /// A title for the pane at `area`.
    pub fn title(&self, area: Rect, text: &str) -> Span<'static> {
        let text = clip(text, usize::from(area.width).saturating_sub(6));
        self.span(Tone::Title, &format!(" {text} "))
    }

    /// A few words for the right end of a border.
    pub fn corner(&self, tone: Tone, text: &str) -> Line<'static> {
        Line::from(self.span(tone, &format!(" {text} "))).right_aligned()
    }

    /// `joined` makes the top border the bottom border of the pane above.
    pub fn pane(&self, focused: bool, joined: bool) -> Block<'static> {
        let mut corners = border::ROUNDED;
        if joined {
            corners.top_left = "├";
            corners.top_right = "┤";
        }
        let tone = if focused { Tone::Focus } else { Tone::Border };
        Block::bordered()
            .border_set(corners)
            .border_style(self.style(tone))
    }

    /// The border of the pane at `area`, to which more can be added before it is drawn.
    pub fn titled(&self, area: Rect, title: &str, focused: bool) -> Block<'static> {
        self.pane(focused, false).title(self.title(area, title))
    }

    pub fn titled_pane(&mut self, area: Rect, title: &str, focused: bool) {
        self.render(self.titled(area, title, focused), area);
    }

    /// A field in a box, over whatever was there.
    pub fn boxed_field(&mut self, area: Rect, title: &str, field: &TextField) {
        self.clear(area);
        self.titled_pane(area, title, true);
        self.field(field, inside(area), true);
    }

    /// Draws a pane that the reader's text fills.
    pub fn reader_pane(&mut self, pane: Block<'static>, reader: &TextReader, area: Rect) {
        self.reader_border(pane, reader, area);
        self.reader(reader, inside(area));
    }

    /// Draws a pane's border, and on it how far the reader's text has been read.
    pub fn reader_border(&mut self, mut pane: Block<'static>, reader: &TextReader, area: Rect) {
        if let Some(percent) = reader.percent() {
            pane = pane.title_bottom(self.corner(Tone::Dim, &format!("{percent}%")));
        }
        self.render(pane, area);
    }

    /// The selection of a pane that does not have the keys is quieter.
    pub fn select_in(&mut self, area: Rect, row: usize, focused: bool) {
        let tone = if focused {
            Tone::Selection
        } else {
            Tone::Resting
        };
        if let Some(area) = area.rows().nth(row) {
            let style = self.style(tone).not_dim();
            self.frame.buffer_mut().set_style(area, style);
        }
    }

    pub fn field(&mut self, field: &TextField, area: Rect, focused: bool) {
        field.draw(self.frame, area, self.theme.style(Tone::Hidden), focused);
    }

    /// Each text wrapped to at most `most` rows, the last of which takes what is left.
    pub fn paragraphs(&mut self, texts: &[Toned], area: Rect, most: usize) {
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

    pub fn reader(&mut self, reader: &TextReader, area: Rect) {
        let document = reader.document();
        let syntax = self.highlighter.spans_of(&document.text);
        let matches = self.matches_near(&document.text, reader.on_screen());
        for (index, row) in reader.rows().enumerate() {
            let mut spans: Vec<Span> = Vec::new();
            let mut column = 0;
            for (at, grapheme) in document.text[row.clone()].grapheme_indices(true) {
                let bytes = row.start + at..row.start + at + grapheme.len();
                let (shown, is_hidden) = wrap::glyph(grapheme, column);
                column += width(&shown);
                // Later tones are laid over earlier ones.
                let tones = [
                    tone_of(syntax, &bytes),
                    tone_of(&document.spans, &bytes),
                    is_hidden.then_some(Tone::Hidden),
                    tone_of(&matches, &bytes),
                ];
                let mut style = self.style(Tone::Text);
                for tone in tones.into_iter().flatten() {
                    style = style.patch(self.style(tone));
                }
                if reader
                    .pointed()
                    .is_some_and(|range| range.start < bytes.end && bytes.start < range.end)
                {
                    style = style.patch(self.style(Tone::Hit)).bold().underlined();
                }
                match spans.last_mut() {
                    Some(last) if last.style == style => last.content.to_mut().push_str(&shown),
                    _ => spans.push(Span::styled(shown.into_owned(), style)),
                }
            }
            self.line(area, index, spans);
        }
    }

    fn matches_near(&self, text: &str, on_screen: Range<usize>) -> ToneSpans {
        let Some(query) = self.query else {
            return ToneSpans::new();
        };
        let start = text.floor_char_boundary(on_screen.start.saturating_sub(MATCH_MARGIN));
        let near = &text[start..text.ceil_char_boundary(on_screen.end + MATCH_MARGIN)];
        query
            .ranges(near)
            .into_iter()
            .map(|range| (start + range.start..start + range.end, Tone::Hit))
            .collect()
    }
}

fn tone_of(spans: &[(Range<usize>, Tone)], bytes: &Range<usize>) -> Option<Tone> {
    let (range, tone) = spans.get(spans.partition_point(|(range, _)| range.end <= bytes.start))?;
    (range.start < bytes.end).then_some(*tone)
}
