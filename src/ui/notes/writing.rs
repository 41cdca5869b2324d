//! Typing a note. Leaving asks before it discards what was typed.

use ratatui::layout::Rect;

use super::Review;
use crate::Result;
use crate::notes::{Note, Notebook, author};
use crate::text::width;
use crate::ui::action::{Action, Motion};
use crate::ui::keys::KeyScope;
use crate::ui::overlays::{Afterwards, Overlay, Overlays, Page};
use crate::ui::shell::Shell;
use crate::ui::widgets::layout::{bottom, inside, to_u16};
use crate::ui::widgets::{Canvas, Document, TextField};

/// The box grows with the note between these heights, in lines.
const FEWEST_LINES: usize = 3;
const MOST_LINES: usize = 10;

pub(super) struct NotePrompt {
    notebook: Notebook,
    /// The note as it is stored. A new one has no words yet.
    note: Note,
    /// For a new note, the other place that Tab attaches it to.
    elsewhere: Option<Note>,
    flagged: bool,
    /// Who is typing.
    author: String,
    field: TextField,
}

impl NotePrompt {
    pub fn new(notebook: Notebook, note: Note, elsewhere: Option<Note>) -> NotePrompt {
        let mut field = TextField::page(&note.text);
        field.go_to_end();
        NotePrompt {
            author: author(notebook.path()),
            notebook,
            elsewhere,
            flagged: note.flagged,
            field,
            note,
        }
    }

    fn title(&self) -> String {
        let anchor = &self.note.anchor;
        let kind = if self.flagged { "Flagged note" } else { "Note" };
        let mut title = format!("{kind} on turn {}", anchor.turn);
        if let Some(section) = &anchor.section {
            title += &format!(", {section}");
        }
        if !self.author.is_empty() {
            title += &format!(" · as {}", self.author);
        }
        title
    }

    fn save(&mut self, shell: &mut Shell) -> Result<()> {
        let mut edited = self.note.edited(self.field.text().trim(), self.flagged);
        if edited != self.note {
            if edited.text != self.note.text || edited.text.is_empty() {
                edited.sign(&self.author);
            }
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
            Action::Move(Motion::Rows(rows)) => self.field.scroll(rows),
            Action::NewLine => {
                self.field.insert("\n");
            }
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
        let columns = usize::from(inside(room).width).max(1);
        let text = self.field.text();
        let lines: usize = text.split('\n').map(|line| width(line) / columns + 1).sum();
        let height = to_u16(lines.clamp(FEWEST_LINES, MOST_LINES) + 2);
        canvas.boxed_field(bottom(room, height), &self.title(), &self.field);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn keep_typing(&mut self, shell: &mut Shell) -> Result<()> {
        self.save(shell)
    }
}
