//! Edits that are not saved yet.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::{Editable, Edits, disk};
use crate::model::hash_of;
use crate::text::read_plain;
use crate::{Error, Result};

/// One edit, from when it begins. Its texts have `\n` for every line ending.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft<T> {
    pub target: T,
    /// What the editor holds now.
    pub text: String,
    /// What the editor started with.
    pub start: String,
    /// The target's own text when the edit began. `None` if its file did not exist.
    pub base: Option<String>,
    /// Tells apart two edits of one target, as from two running copies of the program.
    id: u64,
    #[serde(skip)]
    resumed: Option<Resumed>,
}

/// A draft as it is stored. `home` lets it be found again after its folder is moved.
#[derive(Serialize)]
struct Stored<'a, T> {
    #[serde(flatten)]
    draft: &'a Draft<T>,
    home: Home,
}

/// The kept draft that a draft was resumed from, with its text at that moment.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Resumed {
    id: u64,
    text: String,
}

impl<T: Editable> Draft<T> {
    /// Begins an edit of the target's text on disk, or of `fallback` if its file does not exist.
    pub fn begin(target: &T, root: &Path, fallback: &str) -> Result<Draft<T>> {
        let base = target.read(root)?;
        let start = base.as_deref().unwrap_or(fallback).to_owned();
        Ok(Draft {
            target: target.clone(),
            text: start.clone(),
            start,
            base,
            id: new_id(),
            resumed: None,
        })
    }

    pub fn is_changed(&self) -> bool {
        self.text != self.start
    }

    /// Accepts that the file now holds `theirs`, so that the next save replaces it. Undo gets it back.
    pub fn overrule(&mut self, theirs: Option<String>) {
        self.start = theirs.clone().unwrap_or_default();
        self.base = theirs;
    }
}

impl Edits {
    /// The newest kept draft of a target, or else a fresh one, as [`Draft::begin`] makes it.
    pub fn resume<T: Editable>(&self, target: &T, fallback: &str) -> Result<Draft<T>> {
        let mut drafts = self.drafts::<T>().into_iter();
        let Some(kept) = drafts.find(|draft| draft.target == *target) else {
            return Draft::begin(target, &self.root, fallback);
        };
        // It gets an id of its own, since another window may still be at work on the kept one.
        Ok(Draft {
            id: new_id(),
            resumed: Some(Resumed {
                id: kept.id,
                text: kept.text.clone(),
            }),
            ..kept
        })
    }

    /// The kept drafts of one kind, newest first.
    pub fn drafts<T: Editable>(&self) -> Vec<Draft<T>> {
        let mut drafts = self.stored_drafts();
        drafts.retain(Draft::is_changed);
        drafts
    }

    /// Gives drafts the target that `moved` names for theirs. Its file must have the same name.
    pub fn retarget_drafts<T: Editable>(&self, moved: impl Fn(&T) -> Option<T>) -> Result<()> {
        // Oldest first, so that they keep their order.
        for draft in self.stored_drafts::<T>().into_iter().rev() {
            if let Some(target) = moved(&draft.target) {
                self.store_draft(&Draft { target, ..draft })?;
            }
        }
        Ok(())
    }

    /// Newest first. One without changes is among them while it is lent.
    fn stored_drafts<T: Editable>(&self) -> Vec<Draft<T>> {
        self.recover();
        let mut paths = disk::json_files(&self.store.join("drafts"));
        paths.sort_by_cached_key(|path| {
            Reverse(path.metadata().and_then(|file| file.modified()).ok())
        });
        paths
            .iter()
            .filter_map(|path| self.read_draft(path).ok())
            .collect()
    }

    /// Stores a draft so that it survives a crash. One without changes is forgotten instead.
    pub fn keep<T: Editable>(&self, draft: &Draft<T>) -> Result<()> {
        if !draft.is_changed() {
            return self.discard(draft);
        }
        self.write_draft(draft)?;
        self.remove_lent(draft.id)
    }

    pub fn discard<T: Editable>(&self, draft: &Draft<T>) -> Result<()> {
        self.forget_resumed(draft)?;
        self.forget_draft(draft.id)
    }

    /// Gives a file for another program to edit. Whatever is saved there is the draft's text, also if
    /// that happens after this program has ended.
    pub fn lend<T: Editable>(&self, draft: &Draft<T>) -> Result<PathBuf> {
        self.write_draft(draft)?;
        let file = self.lent_file(draft);
        let text = format!("{}{}", draft.text, T::HIDDEN_ENDING);
        disk::write(&file, text.as_bytes())?;
        Ok(file)
    }

    /// A draft that was lent, with the text that its file has now.
    pub fn take_back<T: Editable>(&self, mut draft: Draft<T>) -> Result<Draft<T>> {
        if let Some(text) = read_plain(&self.lent_file(&draft))? {
            let shown = text.strip_suffix(T::HIDDEN_ENDING).unwrap_or(&text);
            draft.text = shown.to_owned();
        }
        Ok(draft)
    }

    fn draft_file(&self, id: u64) -> PathBuf {
        self.store.join(format!("drafts/{id:016x}.json"))
    }

    fn lent_folder(&self, id: u64) -> PathBuf {
        self.draft_file(id).with_extension("")
    }

    fn lent_file<T: Editable>(&self, draft: &Draft<T>) -> PathBuf {
        self.lent_folder(draft.id).join(draft.target.file_name())
    }

    fn read_draft<T: Editable>(&self, path: &Path) -> Result<Draft<T>> {
        self.take_back(disk::read_json(path)?)
    }

    fn write_draft<T: Editable>(&self, draft: &Draft<T>) -> Result<()> {
        self.store_draft(draft)?;
        self.forget_resumed(draft)
    }

    fn store_draft<T: Editable>(&self, draft: &Draft<T>) -> Result<()> {
        disk::create_private(&self.store)?;
        let home = self.home();
        disk::write_json(&self.draft_file(draft.id), &Stored { draft, home })
    }

    /// Removes the draft that this one was resumed from, unless somebody has typed more into it.
    fn forget_resumed<T: Editable>(&self, draft: &Draft<T>) -> Result<()> {
        let Some(resumed) = &draft.resumed else {
            return Ok(());
        };
        let file = self.draft_file(resumed.id);
        let Ok(mut old) = self.read_draft::<T>(&file) else {
            return Ok(());
        };
        if old.text != resumed.text {
            return Ok(());
        }
        if self.lent_file(&old).exists() {
            // Another program may still have it open. It counts as unchanged until that saves again.
            old.start.clone_from(&resumed.text);
            return self.store_draft(&old);
        }
        self.forget_draft(resumed.id)
    }

    fn forget_draft(&self, id: u64) -> Result<()> {
        disk::remove(&self.draft_file(id))?;
        self.remove_lent(id)
    }

    fn remove_lent(&self, id: u64) -> Result<()> {
        let folder = self.lent_folder(id);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
        }
        Ok(())
    }
}

/// A number that no other call gives, in this process or another.
pub(super) fn new_id() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let count = MADE.fetch_add(1, Ordering::Relaxed);
    hash_of((std::process::id(), jiff::Timestamp::now(), count))
}
