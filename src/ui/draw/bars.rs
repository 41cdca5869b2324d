//! The lines around the panes: header, banner and footer.

use ratatui::layout::{Margin, Rect};
use ratatui::widgets::Clear;

use super::Canvas;
use crate::display;
use crate::model::Time;
use crate::text::{clip, counted, percent, thousands, visible, width};
use crate::ui::action::Action;
use crate::ui::keys;
use crate::ui::layout::rows_of;
use crate::ui::state::Screen;
use crate::ui::theme::Tone;

const LONGEST_NAME: usize = 28;
const NOTICE_ROWS: usize = 3;

/// Part of a bar. When the bar is too narrow, the parts with the lowest rank go first.
struct Part {
    rank: u8,
    tone: Tone,
    text: String,
}

fn part(rank: u8, tone: Tone, text: impl AsRef<str>) -> Option<Part> {
    Some(Part {
        rank,
        tone,
        text: visible(text.as_ref()).into_owned(),
    })
    .filter(|part| !part.text.is_empty())
}

impl Canvas<'_, '_> {
    pub(super) fn header(&mut self, area: Rect) {
        let (app, turn) = (self.app, &self.app.view().turn);
        let short = |name: Option<&str>| clip(name.unwrap_or_default(), LONGEST_NAME);
        let mut parts = match app
            .author
            .as_ref()
            .filter(|_| app.screen == Screen::Workspace)
        {
            Some(author) => vec![
                part(
                    2,
                    Tone::Title,
                    short(
                        author
                            .workspace
                            .root()
                            .file_name()
                            .and_then(|name| name.to_str()),
                    ),
                ),
                part(
                    9,
                    Tone::Accent,
                    short(author.selection.bot.as_deref().or(Some("no bot"))),
                ),
                part(
                    8,
                    Tone::Text,
                    short(author.selection.scenario.as_deref().or(Some("no scenario"))),
                ),
                part(
                    6,
                    Tone::Text,
                    author
                        .assembly()
                        .map(|assembly| format!("{} mode", assembly.mode))
                        .unwrap_or_default(),
                ),
            ],
            None => vec![
                part(5, Tone::Title, short(Some(&app.run.name()))),
                part(
                    9,
                    Tone::Accent,
                    if app.run.inputs.is_empty() {
                        "promptscope".into()
                    } else {
                        format!("turn {}/{}", app.run.current, app.run.trace.turns.len())
                    },
                ),
                app.run
                    .loading
                    .and_then(|progress| match progress.bytes_total {
                        Some(total) => part(
                            8,
                            Tone::Warning,
                            format!(
                                "loading {}",
                                percent(progress.bytes_read as i64, total as i64)
                            ),
                        ),
                        None => part(8, Tone::Warning, "reading"),
                    }),
                part(3, Tone::Text, short(turn.bot.as_deref())),
                part(6, Tone::Warning, if turn.rebuilt { "rebuilt" } else { "" }),
            ],
        };
        parts.push(part(4, Tone::Text, short(turn.model.as_deref())));
        if turn.tally.is_some() {
            let tone = if turn.limit().is_some_and(|limit| turn.tokens() > limit) {
                Tone::Error
            } else {
                Tone::Text
            };
            let share = if area.width < 100 {
                display::fullness(turn)
                    .replace(" / ", "/")
                    .replace(" tokens", "")
            } else {
                display::fullness(turn)
            };
            parts.push(part(7, tone, share));
        }
        parts.push(part(
            2,
            Tone::Dim,
            display::usage(turn.usage).unwrap_or_default(),
        ));
        let (findings, notes) = (app.findings().len(), app.review.notes.len());
        parts.extend((findings > 0).then(|| part(6, Tone::Error, counted(findings, "finding"))));
        parts.extend(
            (notes > 0 && app.screen == Screen::Trace)
                .then(|| part(1, Tone::Accent, counted(notes, "note"))),
        );
        parts.push(part(
            0,
            Tone::Dim,
            turn.time.as_ref().map(Time::as_str).unwrap_or_default(),
        ));
        parts.push(
            turn.usage
                .output
                .and_then(|output| part(0, Tone::Dim, format!("{} out", thousands(output)))),
        );

        let mut parts: Vec<(usize, Part)> = parts.into_iter().flatten().enumerate().collect();
        parts.sort_by_key(|(_, part)| std::cmp::Reverse(part.rank));
        let mut room = usize::from(area.width) + 2;
        parts.retain(|(_, part)| {
            room.checked_sub(width(&part.text) + 2)
                .map(|left| room = left)
                .is_some()
        });
        parts.sort_by_key(|(place, _)| *place);
        let spans: Vec<_> = parts
            .iter()
            .map(|(_, part)| self.span(part.tone, &format!("{}  ", part.text)))
            .collect();
        self.line(area, 0, spans);
    }

    pub(super) fn banner(&mut self, area: Rect) {
        self.paragraphs(
            self.app.banner().as_slice(),
            area.inner(Margin::new(1, 0)),
            area.height.into(),
        );
    }

    /// A notice, which may cover the rows above, or else the keys that matter here.
    pub(super) fn footer(&mut self, area: Rect) {
        if let Some(notice) = &self.app.notice {
            let height = rows_of(&notice.0, area.width, NOTICE_ROWS).max(1);
            let area = Rect {
                y: area.bottom() - height,
                height,
                ..area
            };
            self.frame.render_widget(Clear, area);
            return self.paragraphs(std::slice::from_ref(notice), area, height.into());
        }
        let mut hints = self.hints();
        let last = hints.pop();
        let mut room = usize::from(area.width) + 2;
        let fits = |(keys, word): &(String, &str)| {
            room.checked_sub(width(keys) + word.len() + 3)
                .map(|left| room = left)
                .is_some()
        };
        let mut shown: Vec<_> = last.into_iter().chain(hints).filter(fits).collect();
        shown.rotate_left(1);
        let spans = shown.iter().flat_map(|(keys, word)| {
            [
                self.span(Tone::Accent, keys),
                self.span(Tone::Dim, &format!(" {word}  ")),
            ]
        });
        self.line(area, 0, spans.collect::<Vec<_>>());
    }

    /// Bindings with the same word share one hint. Help comes last.
    fn hints(&self) -> Vec<(String, &'static str)> {
        let app = self.app;
        let mut hints: Vec<(String, &str)> = Vec::new();
        for binding in keys::bindings(&app.scopes()) {
            let word = match binding.action {
                Action::Edit | Action::Reset if app.author.is_none() && app.overlays.is_empty() => {
                    ""
                }
                Action::SwitchScreen if app.author.is_some() => {
                    if app.screen == Screen::Trace {
                        "workspace"
                    } else {
                        "trace"
                    }
                }
                Action::Back if binding.hint.is_empty() && !app.overlays.is_empty() => "back",
                _ => binding.hint,
            };
            let key = binding
                .keys
                .iter()
                .find(|key| !app.is_typing() || key.len() > 1)
                .unwrap_or(&binding.keys[0]);
            match hints.last_mut() {
                _ if word.is_empty() => {}
                Some((keys, last)) if *last == word => *keys += &format!(" {key}"),
                _ => hints.push(((*key).to_owned(), word)),
            }
        }
        hints.sort_by_key(|(_, word)| *word == "help");
        hints
    }
}
