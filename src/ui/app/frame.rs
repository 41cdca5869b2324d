//! One frame: each feature's region, and the header, banner and footer that they share.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Paragraph, Wrap};

use super::App;
use crate::text::counted;
use crate::ui::action::Action;
use crate::ui::keys::{self, Binding};
use crate::ui::screen::Screen;
use crate::ui::theme::Tone;
use crate::ui::trace::{TraceScreen, View};
use crate::ui::viewer::header_parts;
use crate::ui::widgets::layout::rows_of;
use crate::ui::widgets::{Canvas, HeaderPart, Toned, draw_header, draw_hints, draw_notice};

const NARROWEST: u16 = 24;
const LOWEST: u16 = 8;
const LOWEST_WITH_TIMELINE: u16 = 16;
const BANNER_ROWS: usize = 2;

pub(super) struct Regions {
    header: Rect,
    pub timeline: Rect,
    banner: Rect,
    pub body: Rect,
    footer: Rect,
}

impl Regions {
    pub fn overlay_room(&self) -> Rect {
        self.timeline.union(self.body)
    }
}

impl App {
    pub(super) fn regions(&self) -> Regions {
        let area = self.shell.area;
        let has_timeline = self.screens.is_on_trace()
            && self.editor.is_none()
            && self.view() != View::Overview
            && area.height >= LOWEST_WITH_TIMELINE;
        let banner_rows = self.banner().map_or(0, |(text, _)| {
            rows_of(&text, area.width.saturating_sub(2), BANNER_ROWS)
        });
        let [header, timeline, banner, body, footer] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Length(if has_timeline { 2 } else { 0 }),
            Constraint::Length(banner_rows),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(area);
        Regions {
            header,
            timeline,
            banner,
            body,
            footer,
        }
    }

    pub(super) fn fit(&mut self) {
        let regions = self.regions();
        self.fit_body(regions.body);
        for overlay in self.overlays.shown_mut() {
            overlay.fit(regions.overlay_room());
        }
        if let Some(editor) = &mut self.editor {
            editor.fit(regions.body);
            self.highlighter.keep_up(editor.reader(), &mut self.shell);
        } else {
            self.highlighter
                .keep_up(self.screens.viewer().reader(), &mut self.shell);
        }
    }

    /// The window may have changed its size since [`App::prepare`], and what was fitted to the old
    /// size could then lie outside the frame.
    pub fn paint(&mut self, frame: &mut Frame) {
        if frame.area() != self.shell.area {
            self.prepare(frame.area().as_size());
        }
        self.draw(frame);
    }

    /// Reads the state, and changes nothing.
    fn draw(&self, frame: &mut Frame) {
        if self.shell.area.width < NARROWEST || self.shell.area.height < LOWEST {
            let notice = Paragraph::new("Too small. q quits.").wrap(Wrap { trim: true });
            return frame.render_widget(notice, frame.area());
        }
        let regions = self.regions();
        let canvas = &mut Canvas::new(
            frame,
            &self.shell.setup.theme,
            &self.highlighter,
            self.search.query(),
        );
        draw_header(canvas, regions.header, &self.header());
        canvas.paragraphs(
            self.banner().as_slice(),
            regions.banner.inner(Margin::new(1, 0)),
            regions.banner.height.into(),
        );
        if let Some(editor) = &self.editor {
            editor.draw(canvas, regions.body, self.overlays.is_empty());
        } else {
            self.screens.trace.draw_timeline(canvas, regions.timeline);
            self.draw_body(canvas, regions.body);
        }
        for overlay in self.overlays.shown() {
            overlay.draw(canvas, regions.overlay_room());
        }
        match self.shell.notice() {
            Some(notice) => draw_notice(canvas, regions.footer, notice),
            None => draw_hints(
                canvas,
                regions.footer,
                &keys::hints(&self.scopes(), &self.first_hints(), |binding| {
                    self.hint_for(binding)
                }),
            ),
        }
    }

    fn header(&self) -> Vec<HeaderPart> {
        let screen = self.screens.shown();
        let mut tallies = Vec::new();
        if !screen.findings().is_empty() {
            let has_errors = screen.findings().iter().any(|finding| finding.is_error());
            tallies.push(HeaderPart::new(
                6,
                if has_errors { Tone::Error } else { Tone::Text },
                counted(screen.findings().len(), "finding"),
            ));
        }
        if self.screens.is_on_trace() && self.review.count() > 0 {
            tallies.push(HeaderPart::new(
                1,
                Tone::Accent,
                counted(self.review.count(), "note"),
            ));
        }
        let mut parts = screen.header();
        parts.extend(self.screens.shown_trace().and_then(TraceScreen::progress));
        parts.extend(self.exports.header_part());
        if self.view() == View::Overview {
            parts.extend(tallies);
            return parts;
        }
        parts.extend(header_parts(
            screen.viewer().turn(),
            self.shell.area.width,
            tallies,
        ));
        parts
    }

    /// The most urgent warning or reminder. Only one is shown at a time.
    fn banner(&self) -> Option<Toned> {
        if let Some(editor) = &self.editor {
            return editor.banner();
        }
        let screen = self.screens.shown();
        let trace = self.screens.shown_trace();
        let workspace = self.screens.workspace.as_ref();
        let warning = |text: String| (text, Tone::Warning);
        let reminder = |text: String| (text, Tone::Accent);
        let recorded = trace.map(|trace| &**trace.viewer().turn());
        workspace
            .and_then(|workspace| {
                workspace
                    .files
                    .layer_warning(screen.viewer(), &self.overlays)
                    .map(warning)
            })
            .or_else(|| workspace?.idle_edit(recorded).map(warning))
            .or_else(|| screen.fault())
            .or_else(|| {
                trace
                    .and(self.review.problems().first())
                    .cloned()
                    .map(warning)
            })
            .or_else(|| workspace?.files.draft_reminder().map(reminder))
            .or_else(|| self.sources.draft_reminder().map(reminder))
            .or_else(|| trace?.greeting().map(str::to_owned).map(reminder))
    }

    /// A binding's word in the footer, which for a few depends on what is open.
    fn hint_for(&self, binding: &Binding) -> &'static str {
        let has_workspace = self.screens.workspace.is_some();
        match binding.action {
            action if self.screens.refuses(action) => "",
            Action::Edit | Action::Reset if !has_workspace && self.overlays.is_empty() => "",
            Action::SwitchLayer if self.editor.as_ref().is_some_and(|it| !it.has_layers()) => "",
            Action::SwitchScreen if has_workspace && self.screens.is_on_trace() => "workspace",
            Action::SwitchScreen if has_workspace => "trace",
            Action::Back if binding.hint.is_empty() && !self.overlays.is_empty() => "back",
            _ => binding.hint,
        }
    }
}
