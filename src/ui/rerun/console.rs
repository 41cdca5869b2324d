//! The program's output and its calls, as they arrive.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ratatui::layout::Rect;

use crate::model::{Rerun, Served};
use crate::parallel::locked;
use crate::rerun::Happening;
use crate::text::clip;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::{Afterwards, Overlay};
use crate::ui::shell::{Lane, Post, Shell};
use crate::ui::theme::Tone;
use crate::ui::widgets::layout::inside;
use crate::ui::widgets::{Canvas, Toned, wrap};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 2000;

#[derive(Default)]
pub struct Console {
    lines: Arc<Mutex<VecDeque<Toned>>>,
}

impl Console {
    /// For another thread to add to it with.
    pub fn writer(&self, post: Post) -> impl FnMut(Happening) + Send + use<> {
        let lines = self.lines.clone();
        let mut calls = 0;
        move |happening| {
            let line = match happening {
                Happening::Printed(line) => (clip(line.trim_end(), LONGEST_LINE), Tone::Text),
                Happening::Called(call) => {
                    calls += 1;
                    describe(calls, &call)
                }
            };
            let mut lines = locked(&lines);
            if lines.len() == MOST_LINES {
                lines.pop_front();
            }
            lines.push_back(line);
            post.redraw();
        }
    }
}

fn describe(number: usize, call: &Rerun) -> Toned {
    let (what, tone) = match (call.recorded, &call.differs_in, call.served) {
        (None, ..) => ("is new".to_owned(), Tone::Error),
        (Some(turn), Some(_), _) => (format!("differs from turn {turn}"), Tone::Warning),
        (Some(turn), None, Served::Stale) => (format!("is turn {turn}, after a change"), Tone::Dim),
        (Some(turn), None, _) => (format!("is turn {turn}, as recorded"), Tone::Dim),
    };
    (format!("→ call {number} {what}"), tone)
}

impl Overlay for Console {
    fn scopes(&self) -> Vec<KeyScope> {
        vec![KeyScope::Sending]
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        if action != Action::Back {
            return Afterwards::Stay;
        }
        if shell.jobs.is_busy(Lane::Rerun) {
            shell.tell("stopped the program");
        }
        shell.jobs.cancel(Lane::Rerun);
        Afterwards::Close
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        canvas.clear(room);
        canvas.titled_pane(room, "Running the application", true);
        let area = inside(room);
        let lines = locked(&self.lines);
        let newest = lines
            .iter()
            .skip(lines.len().saturating_sub(area.height.into()));
        let rows = newest.flat_map(|(text, tone)| {
            wrap::rows(text, 0, area.width.into()).map(move |row| (&text[row], *tone))
        });
        let rows: Vec<_> = rows.collect();
        let shown = &rows[rows.len().saturating_sub(area.height.into())..];
        for (row, (text, tone)) in shown.iter().enumerate() {
            canvas.line(area, row, canvas.span(*tone, text));
        }
    }
}
