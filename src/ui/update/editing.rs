//! The inline editor: opening it, its keys, and leaving it.

use crate::Result;
use crate::ui::action::{Action, Motion};
use crate::ui::state::{Choice, Editor, Effect, ListKind, Overlay};
use crate::ui::theme::Tone;
use crate::ui::{App, documents};
use crate::workspace::{Draft, Target};

impl App {
    pub(super) fn edit(&mut self, target: &Target) {
        match self
            .author()
            .and_then(|author| author.writer.resume(&author.workspace, target))
        {
            Ok(draft) => self.open_editor(draft),
            Err(error) => self.warn(error),
        }
    }

    pub(super) fn open_editor(&mut self, draft: Draft) {
        if draft.is_changed() {
            self.tell("this is your unsaved draft; Ctrl-G discards it");
        }
        self.overlays.retain(
            |overlay| !matches!(overlay, Overlay::List(list) if list.kind == ListKind::Templates),
        );
        self.editor = Some(Editor::new(draft));
        self.follow_the_file();
    }

    /// After a reload: an untouched editor takes the file's new text, and any other shows the conflict.
    pub(super) fn follow_the_file(&mut self) {
        let (Some(author), Some(editor)) = (&self.author, &mut self.editor) else {
            return;
        };
        let draft = editor.settled_draft();
        match author.workspace.begin(&draft.target) {
            Ok(fresh)
                if !draft.is_changed()
                    && (&fresh.start, &fresh.base) != (&draft.start, &draft.base) =>
            {
                // Typing that was undone again may have left a draft behind.
                let _ = author.writer.discard(draft);
                *editor = Editor::new(fresh);
            }
            _ => editor.conflict = author.workspace.conflict(draft),
        }
        editor.stale = true;
        self.bind_variables();
    }

    pub(super) fn act_in_editor(&mut self, action: Action) {
        let Some(editor) = &mut self.editor else {
            return;
        };
        let done = match action {
            Action::Save => self.save(),
            Action::Back => self.leave_editor(),
            Action::Copy => match editor.field.take_selection() {
                Some(text) => return self.effects.push(Effect::Copy(text)),
                None => return self.quit(),
            },
            Action::SwitchLayer => self.move_to_other_layer(),
            Action::EditOutside => {
                let target = editor.draft.target.clone();
                self.leave_editor()
                    .and_then(|()| self.edit_outside(&target))
            }
            Action::Discard => {
                let draft = editor.settled_draft();
                let page = documents::changes(&draft.start, &draft.text);
                return self.overlays.push(Overlay::question(
                    "Discard these changes?",
                    page,
                    Choice::DiscardDraft,
                ));
            }
            Action::ScrollText(way) => return editor.preview.scroll(Motion::Rows(3 * way.sign())),
            _ => return type_in(editor, action),
        };
        if let Err(error) = done {
            self.warn(error);
        }
    }

    /// Stores the open draft now.
    pub(super) fn keep_draft(&mut self) -> Result<()> {
        let (Some(author), Some(editor)) = (&mut self.author, &mut self.editor) else {
            return Ok(());
        };
        author.writer.keep(editor.settled_draft())?;
        author.drafts = author.writer.drafts();
        Ok(())
    }

    fn leave_editor(&mut self) -> Result<()> {
        self.keep_draft()?;
        if self
            .editor
            .take()
            .is_some_and(|editor| editor.draft.is_changed())
        {
            self.tell("not saved; the draft is kept, and e goes on with it");
        }
        Ok(())
    }

    pub(super) fn discard_draft(&mut self) {
        let (Some(author), Some(mut editor)) = (&mut self.author, self.editor.take()) else {
            return;
        };
        let discarded = author.writer.discard(editor.settled_draft());
        author.drafts = author.writer.drafts();
        self.report(discarded.map(|()| "discarded the draft"));
    }

    /// The typing goes along if both layers began from the same text. Otherwise it stays behind as a draft.
    fn move_to_other_layer(&mut self) -> Result<()> {
        let bot = self.view().turn.bot.clone();
        self.keep_draft()?;
        let (Some(author), Some(editor)) = (&mut self.author, &self.editor) else {
            return Ok(());
        };
        let (old, bot) = (
            &editor.draft,
            bot.as_deref()
                .and_then(|bot| author.workspace.recorded_bot(bot)),
        );
        let target = match (&old.target, bot) {
            (Target::Key { key, bot: None }, Some(bot)) => Target::key(key, Some(bot)),
            (Target::Key { key, bot: Some(_) }, _) => Target::key(key, None),
            _ => {
                return Err(crate::Error::NotApplicable(format!(
                    "{} has no other layer here",
                    old.target.label()
                )));
            }
        };
        let mut new = author.writer.resume(&author.workspace, &target)?;
        if !new.is_changed() && new.start == old.start {
            new.text.clone_from(&old.text);
            author.writer.keep(&new)?;
            author.writer.discard(old)?;
        }
        author.drafts = author.writer.drafts();
        let left = author.has_draft(&old.target).then(|| {
            format!(
                "this layer has another text; your typing stays as a draft of {}",
                old.target.path()
            )
        });
        self.open_editor(new);
        self.notice = left.map(|left| (left, Tone::Accent));
        Ok(())
    }
}

fn type_in(editor: &mut Editor, action: Action) {
    editor.stale |= match action {
        Action::UndoTyping => editor.field.undo(),
        Action::RedoTyping => editor.field.redo(),
        Action::Complete => {
            let rest = editor
                .completions()
                .into_iter()
                .next()
                .map_or("    ".to_owned(), |(_, rest)| rest);
            editor.field.insert(&rest)
        }
        _ => false,
    };
}
