//! One line to type.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{Afterwards, Overlay};
use crate::Result;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::shell::Shell;
use crate::ui::widgets::layout::inside;
use crate::ui::widgets::{Canvas, TextField};

type OnEnter<F> = Arc<dyn Fn(&mut F, &str, &mut Shell) -> Result<()> + Send + Sync>;

/// Hands what was typed to the feature `F`. If that fails, the prompt opens again, to be corrected.
pub struct LinePrompt<F> {
    title: String,
    field: TextField,
    answer: OnEnter<F>,
    allows_nothing: bool,
}

impl<F: 'static> LinePrompt<F> {
    pub fn new(
        title: impl Into<String>,
        text: &str,
        answer: impl Fn(&mut F, &str, &mut Shell) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        LinePrompt {
            title: title.into(),
            field: TextField::line(text),
            answer: Arc::new(answer),
            allows_nothing: false,
        }
    }

    /// Makes an empty line an answer too.
    pub fn allowing_nothing(self) -> Self {
        LinePrompt {
            allows_nothing: true,
            ..self
        }
    }

    fn submit(&self, shell: &mut Shell) {
        let typed = self.field.text();
        if typed.trim().is_empty() && !self.allows_nothing {
            return;
        }
        let title = self.title.clone();
        let answer = self.answer.clone();
        let allows_nothing = self.allows_nothing;
        shell.send(move |feature: &mut F, shell| {
            if let Err(error) = answer(feature, typed.trim(), shell) {
                shell.warn(error);
                shell.open(LinePrompt {
                    title,
                    field: TextField::line(&typed),
                    answer,
                    allows_nothing,
                });
            }
        });
    }
}

impl<F: 'static> Overlay for LinePrompt<F> {
    fn scopes(&self) -> Vec<KeyScope> {
        vec![KeyScope::Field]
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        match action {
            Action::Accept => {
                self.submit(shell);
                Afterwards::Close
            }
            Action::Back => Afterwards::Close,
            _ => Afterwards::Stay,
        }
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        draw_prompt(canvas, room, &self.title, &self.field);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }
}

/// A field in a box at the bottom of the room.
fn draw_prompt(canvas: &mut Canvas, room: Rect, title: &str, field: &TextField) {
    let area = Rect {
        y: room.bottom().saturating_sub(3),
        height: 3,
        ..room
    }
    .intersection(room);
    canvas.clear(area);
    canvas.render(
        canvas.pane(true, false).title(canvas.title(area, title)),
        area,
    );
    canvas.field(field, inside(area), true);
}
