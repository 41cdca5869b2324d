//! Saving a draft, from the inline editor or from `$EDITOR`, and settling conflicts.

use std::path::Path;

use crate::text::read_file;
use crate::ui::state::{Effect, ListKind, Overlay, Resolution};
use crate::ui::{App, tables};
use crate::workspace::{Draft, Saved, Target};
use crate::{Error, Result};

impl App {
    /// If it fails, the editor stays open.
    pub(super) fn save(&mut self) -> Result<()> {
        let (Some(author), Some(editor)) = (&mut self.author, &mut self.editor) else { return Ok(()) };
        let draft = editor.settled_draft();
        let target = draft.target.clone();
        match author.writer.save(draft).map_err(|error| Error::Refused(format!("not saved: {error}")))? {
            Saved::Conflict { theirs } => {
                let table = tables::conflict(&draft.text, theirs);
                self.overlays.push(Overlay::list(
                    ListKind::Plain,
                    format!("{} was changed from outside", target.path()),
                    table,
                ));
            }
            Saved::Unchanged => {
                self.editor = None;
                self.reload();
                self.tell("no change, so nothing was written");
            }
            Saved::Written => {
                self.editor = None;
                self.reload();
                self.tell(format!("saved {}; u undoes it", target.path()));
                self.author()?.last_edit = Some(target);
                self.show_the_replay();
            }
        }
        Ok(())
    }

    pub(super) fn resolve_conflict(&mut self, resolution: Resolution, theirs: Option<String>) {
        let Some(editor) = &mut self.editor else { return };
        let (mine, their_text) = (editor.field.text(), theirs.clone().unwrap_or_default());
        editor.draft.overrule(theirs);
        (editor.conflict, editor.stale) = (None, true);
        match resolution {
            Resolution::SaveMine => self.save().unwrap_or_else(|error| self.warn(error)),
            Resolution::TakeTheirs => editor.field.replace(&their_text),
            Resolution::EditBoth => {
                editor.field.replace(&format!("<<<<<<< yours\n{mine}\n=======\n{their_text}\n>>>>>>> the file's"))
            }
        }
    }

    /// `$EDITOR` works on a copy, so that its result is saved, and can be undone, like any other edit.
    pub(super) fn edit_outside(&mut self, target: &Target) -> Result<()> {
        let folder = self.setup.folders.data.join("editing");
        let author = self.author()?;
        let draft = author.writer.resume(&author.workspace, target)?;
        let name = match target {
            Target::Persona { field, .. } => format!("{}.md", field.as_str()),
            _ => target.path().rsplit('/').next().unwrap_or_default().to_owned(),
        };
        let scratch = std::fs::create_dir_all(&folder)
            .and_then(|()| tempfile::tempdir_in(&folder))
            .map_err(Error::io("create", &folder))?;
        let path = scratch.path().join(name);
        std::fs::write(&path, format!("{}\n", draft.text)).map_err(Error::io("write", &path))?;
        let copy = path.clone();
        let then = move |app: &mut App, ended| {
            if let Err(error) = app.take_back(draft, &copy, ended) {
                // What could not be taken in is still the user's work.
                let _ = scratch.keep();
                app.warn(error);
            }
        };
        self.effects.push(Effect::RunEditor { path, line: None, then: Box::new(then) });
        Ok(())
    }

    fn take_back(&mut self, mut draft: Draft, copy: &Path, ended: Result<(), String>) -> Result<()> {
        let text = read_file(copy)?.replace("\r\n", "\n");
        draft.text = text.strip_suffix('\n').unwrap_or(&text).to_owned();
        let is_changed = draft.is_changed();
        if ended.is_ok() || is_changed {
            self.open_editor(draft);
        }
        match ended {
            Ok(()) => self.save()?,
            Err(why) => self.warn(if is_changed { format!("{why}, so this is not saved yet") } else { why }),
        }
        Ok(())
    }
}
