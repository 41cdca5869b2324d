//! What is plugged into the editor: the draft that it edits, and something that previews it.

use std::any::Any;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::cancel::Cancel;
use crate::model::Turn;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, Toned};
use crate::workspace::Saved;

/// A draft of any file, or of a part of one, together with the place where it is kept and saved.
pub trait OpenDraft: Any + Send {
    /// What is being edited, for the title.
    fn label(&self) -> String;
    /// The file that a save writes.
    fn path(&self) -> String;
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
    fn duplicate(&self) -> Box<dyn OpenDraft>;

    /// False for a file that is in no workspace.
    fn has_layers(&self) -> bool {
        true
    }

    fn is_changed(&self) -> bool {
        self.text() != self.start()
    }
}

/// Knows what the edited text means. It is a snapshot, and is replaced when what it knows changes.
pub trait Previewer: Send + Sync {
    /// The bytes of one line that stand out, such as variables.
    fn highlights(&self, line: &str) -> Vec<(Range<usize>, Tone)>;
    /// The variables that can be used, as they are written.
    fn variables(&self) -> Vec<String>;
    /// What saving `text` would do, laid out for a width. It runs in the background.
    fn preview(&self, text: String, cells: usize, cancel: &Cancel) -> EditPreview;
    /// The turn on screen as it is, and as it would be with `text`. Both are fit to send.
    fn before_and_after(&self, text: String) -> Result<[Arc<Turn>; 2]>;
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
