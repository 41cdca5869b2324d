//! What is plugged into the editor: the draft that it edits, and something that previews it.

use std::any::Any;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::cancel::Cancel;
use crate::edit::{Draft, Editable, Edits, Saved, Unrecorded};
use crate::model::Turn;
use crate::provider::Edit;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, Toned};

/// A draft of any file, or of a part of one, together with the folder where it is kept and saved.
#[derive(Clone)]
pub struct Editing<T> {
    pub draft: Draft<T>,
    pub edits: Edits,
}

/// An [`Editing`] of whatever kind.
pub trait OpenDraft: Any + Send {
    /// What is being edited, for the title.
    fn label(&self) -> String;
    /// The file that a save writes.
    fn path(&self) -> String;
    fn when_saved(&self) -> String;
    /// The text that the edit began with.
    fn start(&self) -> &str;
    fn text(&self) -> &str;
    fn set_text(&mut self, text: String);
    /// Accepts that the file now holds `theirs`, so that the next save replaces it.
    fn overrule(&mut self, theirs: Option<String>);
    /// Stores the draft, so that it survives a crash.
    fn keep(&self) -> Result<()>;
    fn discard(&self) -> Result<()>;
    fn save(&self) -> Result<Saved>;
    /// Gives a copy for another program to edit.
    fn lend(&self) -> Result<PathBuf>;
    /// Takes the text that the lent copy has now.
    fn take_back(&mut self) -> Result<()>;
    /// Why the last save cannot be undone, if it cannot.
    fn take_unrecorded(&self) -> Option<Unrecorded>;
    fn duplicate(&self) -> Box<dyn OpenDraft>;

    fn is_changed(&self) -> bool {
        self.text() != self.start()
    }
}

impl<T: Editable> OpenDraft for Editing<T> {
    fn label(&self) -> String {
        self.draft.target.label()
    }

    fn path(&self) -> String {
        self.draft.target.path()
    }

    fn when_saved(&self) -> String {
        self.draft.target.when_saved()
    }

    fn start(&self) -> &str {
        &self.draft.start
    }

    fn text(&self) -> &str {
        &self.draft.text
    }

    fn set_text(&mut self, text: String) {
        self.draft.text = text;
    }

    fn overrule(&mut self, theirs: Option<String>) {
        self.draft.overrule(theirs);
    }

    fn keep(&self) -> Result<()> {
        self.edits.keep(&self.draft)
    }

    fn discard(&self) -> Result<()> {
        self.edits.discard(&self.draft)
    }

    fn save(&self) -> Result<Saved> {
        self.edits.save(&self.draft)
    }

    fn lend(&self) -> Result<PathBuf> {
        self.edits.lend(&self.draft)
    }

    fn take_back(&mut self) -> Result<()> {
        self.draft = self.edits.take_back(self.draft.clone())?;
        Ok(())
    }

    fn take_unrecorded(&self) -> Option<Unrecorded> {
        self.edits.take_unrecorded()
    }

    fn duplicate(&self) -> Box<dyn OpenDraft> {
        Box::new(self.clone())
    }
}

/// Knows what the edited text means. It is a snapshot, and is replaced when what it knows changes.
pub trait Previewer: Send + Sync {
    /// The bytes of one line that stand out, such as variables.
    fn highlights(&self, _line: &str) -> Vec<(Range<usize>, Tone)> {
        Vec::new()
    }
    /// The variables that can be used, as they are written.
    fn variables(&self) -> Vec<String> {
        Vec::new()
    }
    /// What saving `text` would do, laid out for a width. It runs in the background.
    fn preview(&self, text: String, cells: usize, cancel: &Cancel) -> EditPreview;
    /// The turn on screen as it is, and as it would be with `text`. Both are fit to send.
    fn before_and_after(&self, text: String) -> Result<[Arc<Turn>; 2]>;

    /// What must still be changed in the second of those turns.
    fn edits(&self, _text: &str) -> Vec<Edit> {
        Vec::new()
    }

    /// Why the file could not be read with this text. Saving then asks first.
    fn fault(&self, _text: &str) -> Option<String> {
        None
    }
}

#[derive(Default)]
pub struct EditPreview {
    pub title: String,
    pub document: Document,
    /// Whether the document scrolls to where it differs from the one before.
    pub follows_typing: bool,
    /// Which file a save writes, and which bots that affects.
    pub reach: String,
    /// Why the turn on screen would stay as it is.
    pub no_effect: Option<String>,
    pub warnings: Vec<String>,
    /// What the edit does to a recorded run.
    pub effects: Vec<Toned>,
}
