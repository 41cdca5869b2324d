//! One line to type.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{Afterwards, Overlay};
use crate::Result;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::shell::{Feature, Shell};
use crate::ui::widgets::layout::bottom;
use crate::ui::widgets::{Canvas, TextField};

type OnEnter<F> = Arc<dyn Fn(&mut F, &str, &mut Shell) -> Result<()> + Send + Sync>;

/// Hands what was typed to the feature `F`. If that fails, the prompt opens again, to be corrected.
pub struct LinePrompt<F> {
    title: String,
    field: TextField,
    answer: OnEnter<F>,
    allows_nothing: bool,
}

impl<F: Feature> LinePrompt<F> {
    pub fn new(
        title: impl Into<String>,
        text: &str,
        answer: impl FnOnce(&mut F, &str, &mut Shell) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        LinePrompt {
            title: title.into(),
            field: TextField::line(text),
            answer: Arc::new(move |feature, typed, shell| answer.clone()(feature, typed, shell)),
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

impl<F: Feature> Overlay for LinePrompt<F> {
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
        canvas.boxed_field(bottom(room, 3), &self.title, &self.field);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }
}
