//! Every change to a workspace's files goes through here, and leaves what undoing it takes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Target, Writer, disk};
use crate::workspace::files::read_plain;
use crate::{Error, Result};

/// Each text that is recalled is one more to look for in every prompt.
const MOST_RECALLED: usize = 50;

/// One change. The bytes that it replaced are in the file beside it that ends in `.before`.
#[derive(Serialize, Deserialize)]
struct Entry {
    action: String,
    path: String,
    /// Hashes of the file's bytes. `None` where there was, or is, no file.
    before: Option<String>,
    after: Option<String>,
    /// Where the removed file pointed, if it was a symbolic link.
    link: Option<PathBuf>,
    /// The removed file's Unix permissions.
    mode: Option<u32>,
}

/// What an undo took back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    /// `save`, `reset`, `create`, `switch` or `publish`.
    pub action: String,
    pub path: String,
    /// A copy of the text that the undo replaced.
    pub kept: Option<PathBuf>,
}

fn hash(bytes: Option<&[u8]>) -> Option<String> {
    bytes.map(|bytes| format!("{:032x}", xxh3_128(bytes)))
}

impl Writer {
    /// Keeps other copies of the program from writing until it is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        disk::create_private(&self.store)?;
        let path = self.store.join("lock");
        File::create(&path)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(Error::io("lock", &path))
    }

    /// Writes what `change` makes of the file's bytes, and returns whether they differ.
    pub(super) fn replace(
        &self,
        action: &str,
        path: &str,
        change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let real = disk::resolve(&self.root, Path::new(path))?;
        let before = disk::bytes(&real)?;
        let after = change(before.as_deref())?;
        if before.as_ref() == Some(&after) {
            return Ok(false);
        }
        disk::require_writable(&real, path)?;
        let (action, path) = (action.to_owned(), path.to_owned());
        let entry = Entry {
            action,
            path,
            before: hash(before.as_deref()),
            after: hash(Some(&after)),
            link: None,
            mode: None,
        };
        self.record(&entry, before.as_deref(), || disk::write(&real, &after))
            .map(|()| true)
    }

    /// Removes the file, or the link that stands in its place, and returns whether there was one.
    pub(super) fn remove(&self, path: &str) -> Result<bool> {
        let own = self.own_place(path)?;
        let (link, before) = (own.read_link().ok(), disk::bytes(&own)?);
        if link.is_none() && before.is_none() {
            return Ok(false);
        }
        if link.is_none() {
            disk::require_writable(&own, path)?;
        }
        let (action, path, mode) = ("reset".to_owned(), path.to_owned(), platform::mode(&own));
        let entry = Entry {
            action,
            path,
            before: hash(before.as_deref()),
            after: None,
            link,
            mode,
        };
        self.record(&entry, before.as_deref(), || disk::remove(&own))
            .map(|()| true)
    }

    /// The path with its folders resolved, but not its last part.
    fn own_place(&self, path: &str) -> Result<PathBuf> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(disk::resolve(&self.root, Path::new(folder))?.join(name))
    }

    /// The record comes first, so that a crash cannot leave a change without one.
    fn record(
        &self,
        entry: &Entry,
        before: Option<&[u8]>,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let folder = self.store.join("undo");
        let last = disk::records(&folder)
            .iter()
            .rev()
            .find_map(|path| path.file_stem()?.to_str()?.parse::<u64>().ok());
        let record = folder.join(format!("{:010}.json", last.unwrap_or(0) + 1));
        before.map_or(Ok(()), |bytes| {
            disk::write(&record.with_extension("before"), bytes)
        })?;
        disk::write_record(&record, entry)?;
        // If even this fails, undo will see that the change never happened.
        change().inspect_err(|_| drop(forget(&record)))
    }

    /// Takes back the last change, unless its file has changed since.
    pub fn undo(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let (record, entry) = self.last_change()?;
        let (own, before) = (
            self.own_place(&entry.path)?,
            record.with_extension("before"),
        );
        let bytes = disk::bytes(&own)?;
        let (now, mut kept) = (hash(bytes.as_deref()), None);
        if now == entry.after && (entry.link.is_none() || !own.is_symlink()) {
            if let Some((bytes, name)) = bytes.zip(now) {
                disk::write(kept.insert(self.store.join("undone").join(name)), &bytes)?;
            }
            self.restore(&entry, &own, &before)?;
        } else if now != entry.before {
            let copy = entry
                .before
                .map(|_| format!("; the text from before is in {}", before.display()));
            let message = format!(
                "has changed since that {}, so it is left as it is (`promptscope undo --skip` goes past it)",
                entry.action
            );
            return Err(Error::invalid(
                Path::new(&entry.path),
                None,
                message + &copy.unwrap_or_default(),
            ));
        }
        forget(&record)?;
        Ok(Undone {
            action: entry.action,
            path: entry.path,
            kept,
        })
    }

    /// Forgets the last change without taking it back, so that the one before can be reached.
    pub fn skip(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let (record, entry) = self.last_change()?;
        let kept = entry
            .before
            .map(|name| self.store.join("undone").join(name));
        if let Some((kept, bytes)) = kept
            .as_ref()
            .zip(disk::bytes(&record.with_extension("before"))?)
        {
            disk::write(kept, &bytes)?;
        }
        forget(&record).map(|()| Undone {
            action: entry.action,
            path: entry.path,
            kept,
        })
    }

    /// The texts that overrides had before the latest saves and resets, newest first.
    pub fn replaced_texts(&self) -> Vec<(Target, String)> {
        let replaced = disk::records(&self.store.join("undo"))
            .into_iter()
            .rev()
            .filter_map(|record| {
                let target = Some(Target::at(&disk::read_record::<Entry>(&record).ok()?.path))
                    .filter(Target::is_override)?;
                Some((target, read_plain(&record.with_extension("before")).ok()??))
            });
        replaced.take(MOST_RECALLED).collect()
    }

    fn last_change(&self) -> Result<(PathBuf, Entry)> {
        let record = disk::records(&self.store.join("undo")).pop();
        let record = record.ok_or(Error::NothingToUndo)?;
        disk::read_record(&record).map(|entry| (record, entry))
    }

    fn restore(&self, entry: &Entry, own: &Path, kept: &Path) -> Result<()> {
        if let Some(link) = &entry.link {
            own.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .map_err(Error::io("restore", own))?;
            return platform::symlink(link, own).map_err(Error::io("restore", own));
        }
        let real = disk::resolve(&self.root, Path::new(&entry.path))?;
        if entry.before.is_none() {
            disk::remove(&real)?;
            // An empty folder would still count as a bot. Removing one that is not empty just fails.
            real.parent()
                .filter(|_| entry.action == "create")
                .inspect(|folder| drop(fs::remove_dir(folder)));
            return Ok(());
        }
        disk::write(&real, &fs::read(kept).map_err(Error::io("read", kept))?)?;
        entry
            .mode
            .map_or(Ok(()), |mode| platform::set_mode(&real, mode))
            .map_err(Error::io("restore", &real))
    }
}

fn forget(record: &Path) -> Result<()> {
    disk::remove(record)?;
    disk::remove(&record.with_extension("before"))
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::PermissionsExt;
    pub use std::os::unix::fs::symlink;
    use std::{fs, io, path::Path};

    pub fn mode(path: &Path) -> Option<u32> {
        Some(path.metadata().ok()?.permissions().mode())
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }
}

#[cfg(windows)]
mod platform {
    pub use std::os::windows::fs::symlink_file as symlink;
    use std::{io, path::Path};

    pub fn mode(_: &Path) -> Option<u32> {
        None
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }
}
