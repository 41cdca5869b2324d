//! Typing a note. Its words are never thrown away unasked.

use ratatui::layout::Rect;

use super::Review;
use crate::Result;
use crate::notes::{Note, Notebook};
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::{Afterwards, Overlay, Overlays, Page, draw_prompt};
use crate::ui::shell::Shell;
use crate::ui::widgets::{Canvas, Document, TextField};

pub(super) struct NotePrompt {
    notebook: Notebook,
    /// The note as it is stored. A new one has no words yet.
    note: Note,
    /// For a new note, the other place that Tab attaches it to.
    elsewhere: Option<Note>,
    flagged: bool,
    field: TextField,
}

impl NotePrompt {
    pub fn new(notebook: Notebook, note: Note, elsewhere: Option<Note>) -> NotePrompt {
        NotePrompt {
            notebook,
            elsewhere,
            flagged: note.flagged,
            field: TextField::line(&note.text),
            note,
        }
    }

    fn title(&self) -> String {
        let anchor = &self.note.anchor;
        let kind = if self.flagged { "Flagged note" } else { "Note" };
        match &anchor.section {
            Some(section) => format!("{kind} on turn {}, {section}", anchor.turn),
            None => format!("{kind} on turn {}", anchor.turn),
        }
    }

    fn save(&mut self, shell: &mut Shell) -> Result<()> {
        let edited = self.note.edited(self.field.text().trim(), self.flagged);
        if edited != self.note {
            self.notebook.replace(&self.note, &edited)?;
            self.note = edited;
            self.elsewhere = None;
            shell.tell(format!("noted in {}", self.notebook.path().display()));
            shell.send(Review::read_again);
        }
        Ok(())
    }

    fn leave(&self, shell: &mut Shell) -> Afterwards {
        let typed = self.field.text();
        if typed.trim() == self.note.text {
            return Afterwards::Close;
        }
        shell.open(Page::question(
            "Discard what you typed?",
            Document::remark(&typed),
            |overlays: &mut Overlays, _| overlays.close_top(),
        ));
        Afterwards::Stay
    }
}

impl Overlay for NotePrompt {
    fn scopes(&self) -> Vec<KeyScope> {
        vec![KeyScope::NoteField, KeyScope::Field]
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        match action {
            Action::Accept => match self.save(shell) {
                Ok(()) => return Afterwards::Close,
                Err(error) => shell.warn(error),
            },
            Action::Back => return self.leave(shell),
            Action::FlagNote => self.flagged = !self.flagged,
            Action::SwitchPane => {
                if let Some(elsewhere) = &mut self.elsewhere {
                    std::mem::swap(&mut self.note, elsewhere);
                }
            }
            _ => {}
        }
        Afterwards::Stay
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        draw_prompt(canvas, room, &self.title(), &self.field);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn keep_typing(&mut self, shell: &mut Shell) -> Result<()> {
        self.save(shell)
    }
}
