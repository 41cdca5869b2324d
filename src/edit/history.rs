//! Taking changes back, and the texts that files had before them.

use std::fs;
use std::path::{Path, PathBuf};

use super::journal::{Entry, Journal, Record, hash};
use super::{Edits, Operation, disk};
use crate::text::read_plain;
use crate::{Error, Result};

/// What an undo took back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    pub action: Operation,
    pub path: String,
    /// A copy of the text that the undo replaced.
    pub kept: Option<PathBuf>,
}

/// What a file held before a change, with `\n` for every line ending.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EarlierText {
    pub path: String,
    pub text: String,
}

impl Edits {
    pub(super) fn journal(&self) -> Journal {
        Journal {
            folder: self.store.join("undo"),
        }
    }

    /// The texts that the `wanted` paths had before each change, newest first, read as they are needed.
    pub fn earlier_texts(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = EarlierText> {
        self.journal().newest_first().filter_map(move |record| {
            let path = record.entry().ok()?.path;
            if !wanted(&path) {
                return None;
            }
            let text = read_plain(&record.replaced()).ok()??;
            Some(EarlierText { path, text })
        })
    }

    /// Takes back the last change, unless its file has changed since.
    pub fn undo(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let record = self.last_record()?;
        let entry = record.entry()?;
        let place = self.place_of(&entry.path)?;
        let bytes = disk::bytes(&place)?;
        let now = bytes.as_deref().map(hash);
        let is_link_back = entry.link.is_some() && place.is_symlink();
        let mut kept = None;
        if now == entry.after && !is_link_back {
            kept = self.keep_copy(bytes.as_deref())?;
            self.restore(&entry, &place, &record)?;
        } else if now != entry.before {
            return Err(changed_since(&entry, &record));
        }
        record.remove()?;
        Ok(Undone {
            action: entry.action,
            path: entry.path,
            kept,
        })
    }

    /// Forgets the last change without taking it back, so that the one before can be reached.
    pub fn skip(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let record = self.last_record()?;
        let entry = record.entry()?;
        let kept = self.keep_copy(disk::bytes(&record.replaced())?.as_deref())?;
        record.remove()?;
        Ok(Undone {
            action: entry.action,
            path: entry.path,
            kept,
        })
    }

    fn last_record(&self) -> Result<Record> {
        let newest = self.journal().newest_first().next();
        newest.ok_or(Error::NothingToUndo)
    }

    /// Stores bytes that would otherwise be nowhere, and says where they are.
    fn keep_copy(&self, bytes: Option<&[u8]>) -> Result<Option<PathBuf>> {
        let Some(bytes) = bytes else {
            return Ok(None);
        };
        let copy = self.store.join("undone").join(hash(bytes));
        disk::write(&copy, bytes)?;
        Ok(Some(copy))
    }

    /// Makes the file what it was before the entry's change.
    fn restore(&self, entry: &Entry, place: &Path, record: &Record) -> Result<()> {
        if let Some(link) = &entry.link {
            return disk::make_link(link, place);
        }
        let file = disk::resolve(&self.root, Path::new(&entry.path))?;
        if entry.before.is_none() {
            disk::remove(&file)?;
            if entry.action == Operation::Create
                && let Some(folder) = file.parent()
                && *folder != *self.root
            {
                // The folder that was made for the file goes with it. This fails if it holds more.
                let _ = fs::remove_dir(folder);
            }
            return Ok(());
        }
        let replaced = record.replaced();
        let bytes = fs::read(&replaced).map_err(Error::io("read", &replaced))?;
        disk::write(&file, &bytes)?;
        match entry.mode {
            Some(mode) => disk::set_mode(&file, mode),
            None => Ok(()),
        }
    }
}

fn changed_since(entry: &Entry, record: &Record) -> Error {
    let mut message = format!(
        "has changed since that {}, so it is left as it is (`promptscope undo --skip` goes past it)",
        entry.action
    );
    if entry.before.is_some() {
        let replaced = record.replaced();
        message += &format!("; the text from before is in {}", replaced.display());
    }
    Error::invalid(Path::new(&entry.path), None, message)
}
