//! Edits that are not saved yet. They are kept outside the workspace, so git never sees them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Target, Writer, disk};
use crate::Result;
use crate::model::Text;
use crate::workspace::Workspace;

/// One edit, from when it begins. Its texts have `\n` line endings and no final newline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub target: Target,
    /// What the editor holds now.
    pub text: String,
    /// What the editor started with: the target's own text, or else what shows through.
    pub start: String,
    /// The target's own text when the edit began. `None` if its file did not exist.
    pub base: Option<String>,
    /// Tells apart two edits of one target, as from two running copies of the program.
    id: u64,
}

impl Draft {
    pub fn is_changed(&self) -> bool {
        self.text != self.start
    }

    /// Accepts that the file now holds `theirs`, so that the next save replaces it. Undo gets it back.
    pub fn overrule(&mut self, theirs: Option<String>) {
        self.start = theirs.clone().unwrap_or_default();
        self.base = theirs;
    }
}

impl Workspace {
    /// Begins an edit from the text that wins now. See [`Writer::resume`] to continue a kept one.
    pub fn begin(&self, target: &Target) -> Result<Draft> {
        let base = target.read(&self.root)?;
        let start = base.clone().or_else(|| Some(self.beneath(target)?.text.to_string())).unwrap_or_default();
        let id = xxh3_64(format!("{} {target:?} {}", std::process::id(), jiff::Timestamp::now()).as_bytes());
        Ok(Draft { target: target.clone(), text: start.clone(), start, base, id })
    }

    /// This workspace with a draft laid over its files, for a preview.
    pub fn with_draft(&self, draft: &Draft) -> Result<Workspace> {
        if draft.is_changed() { self.with_text(&draft.target, &draft.text) } else { Ok(self.clone()) }
    }

    /// The target's own text in this copy of the workspace, if it differs from the draft's base: a
    /// change from outside. The inner `None` means that the file has gone.
    pub fn conflict(&self, draft: &Draft) -> Option<Option<String>> {
        let file = self.files.texts.get(&draft.target.path()).map(Text::as_str);
        let own = file.map(|file| draft.target.extract(file)).transpose().ok()?;
        (own != draft.base).then_some(own)
    }
}

impl Writer {
    fn draft_file(&self, draft: &Draft) -> PathBuf {
        self.store.join(format!("drafts/{:016x}.json", draft.id))
    }

    /// Stores a draft so that it survives a crash. One without changes is forgotten instead.
    pub fn keep(&self, draft: &Draft) -> Result<()> {
        if !draft.is_changed() {
            return self.discard(draft);
        }
        disk::create_private(&self.store)?;
        disk::write_record(&self.draft_file(draft), draft)
    }

    pub fn discard(&self, draft: &Draft) -> Result<()> {
        disk::remove(&self.draft_file(draft))
    }

    /// The kept drafts of this workspace, newest first.
    pub fn drafts(&self) -> Vec<Draft> {
        let mut paths = disk::records(&self.store.join("drafts"));
        paths.sort_by_cached_key(|path| std::cmp::Reverse(path.metadata().and_then(|file| file.modified()).ok()));
        paths.iter().filter_map(|path| disk::read_record(path).ok()).collect()
    }

    /// The newest kept draft of a target, or else a fresh one.
    pub fn resume(&self, workspace: &Workspace, target: &Target) -> Result<Draft> {
        self.drafts().into_iter().find(|draft| draft.target == *target).map_or_else(|| workspace.begin(target), Ok)
    }
}
