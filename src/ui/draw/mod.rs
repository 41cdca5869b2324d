//! Drawing. It reads the state and changes nothing.

mod bars;
mod detail;
mod editor;
mod overlay;
mod text;
mod timeline;
mod tree;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::symbols::border;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Wrap};

use super::App;
use super::layout::{Areas, is_too_small};
use super::theme::Tone;
use crate::text::{clip, visible};

pub use detail::tab_at;
pub use timeline::turn_at;

pub fn screen(app: &App, frame: &mut Frame) {
    if is_too_small(app.area) {
        return frame.render_widget(
            Paragraph::new("Too small. q quits.").wrap(Wrap { trim: true }),
            frame.area(),
        );
    }
    let areas = Areas::of(app);
    let mut canvas = Canvas { app, frame };
    canvas.header(areas.header);
    canvas.banner(areas.banner);
    if let Some(editor) = &app.editor {
        canvas.editor(editor, areas.body);
    } else {
        canvas.timeline(areas.timeline);
        canvas.tree(&areas);
        canvas.detail(&areas);
    }
    if let Some(overlay) = app.overlays.last() {
        canvas.overlay(overlay, areas.popup(overlay));
    }
    canvas.footer(areas.footer);
}

struct Canvas<'a, 'f> {
    app: &'a App,
    frame: &'a mut Frame<'f>,
}

impl Canvas<'_, '_> {
    fn style(&self, tone: Tone) -> Style {
        self.app.setup.theme.style(tone)
    }

    /// All text reaches the screen through here or through a reader, so none reaches it raw.
    fn span(&self, tone: Tone, text: &str) -> Span<'static> {
        // Without a colour of its own, a title would take that of its border.
        let plain = Style::new()
            .fg(Color::Reset)
            .not_dim()
            .patch(self.style(Tone::Text));
        Span::styled(visible(text).into_owned(), plain.patch(self.style(tone)))
    }

    fn line(&mut self, area: Rect, row: usize, line: impl Into<Line<'static>>) {
        if let Some(area) = area.rows().nth(row) {
            self.frame.render_widget(line.into(), area);
        }
    }

    fn title(&self, area: Rect, tone: Tone, text: &str) -> Span<'static> {
        self.span(
            tone,
            &format!(
                " {} ",
                clip(text, usize::from(area.width).saturating_sub(6))
            ),
        )
    }

    /// `joined` makes the top border the bottom border of the pane above.
    fn pane(&self, focused: bool, joined: bool) -> Block<'static> {
        let corners = if joined {
            border::Set {
                top_left: "├",
                top_right: "┤",
                ..border::ROUNDED
            }
        } else {
            border::ROUNDED
        };
        Block::bordered()
            .border_set(corners)
            .border_style(self.style(if focused { Tone::Focus } else { Tone::Border }))
    }

    fn select(&mut self, area: Rect, row: usize) {
        if let Some(area) = area.rows().nth(row) {
            let style = self.style(Tone::Selection);
            self.frame.buffer_mut().set_style(area, style);
        }
    }
}
