//! Changes that the user's own editor makes to a file in its place.

use std::path::Path;

use super::saving::Backup;
use super::{Edits, Operation, disk};
use crate::Result;
use crate::text::slashed;

/// A file as it was when another program was started on it.
pub struct Handed {
    path: String,
    bytes: Option<Vec<u8>>,
}

impl Edits {
    /// `file` is absolute, and inside the root.
    pub fn hand_over(&self, file: &Path) -> Result<Handed> {
        let path = slashed(file.strip_prefix(&self.root).unwrap_or(file));
        let bytes = self.bytes_of(&path)?;
        Ok(Handed { path, bytes })
    }

    /// Records what the other program saved, so that it can be undone.
    pub fn record_outside_change(&self, Handed { path, bytes }: Handed) -> Result<()> {
        let _lock = self.lock()?;
        let now = self.bytes_of(&path)?;
        let Some(after) = now.filter(|after| Some(after) != bytes.as_ref()) else {
            return Ok(());
        };
        let entry = self.entry_of(Operation::Save, &path, bytes.as_deref(), &after);
        self.record(entry, bytes.as_deref(), Backup::Optional, || Ok(()))
    }

    fn bytes_of(&self, path: &str) -> Result<Option<Vec<u8>>> {
        disk::bytes(&disk::resolve(&self.root, Path::new(path))?)
    }
}
