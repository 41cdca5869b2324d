//! Edits the files under a folder so that nothing is lost.
//!
//! [`Edits`] is the only way in. An edit is a [`Draft`] until it is saved, and every change to a
//! file leaves a record in the history, from which it can be undone. Drafts and history are kept in
//! the user's data folder, so git never sees them.

pub mod disk;
mod drafts;
mod editable;
mod encoding;
mod history;
mod journal;
mod saving;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

pub use drafts::Draft;
pub use editable::{Editable, WholeFile};
pub use history::{EarlierText, Undone};
pub use journal::Operation;
pub use saving::{Saved, can_write};

use crate::config::Folders;
use crate::{Error, Result};

/// Writes the files under one folder, and keeps their drafts and history. Paths are relative to
/// that folder, with `/` between their parts.
#[derive(Debug, Clone)]
pub struct Edits {
    root: Arc<Path>,
    /// This folder's part of the data folder.
    store: PathBuf,
}

impl Edits {
    /// `root` must be absolute, with its links resolved.
    pub fn new(root: &Path, folders: &Folders) -> Edits {
        let id = xxh3_64(root.as_os_str().as_encoded_bytes());
        Edits {
            root: root.into(),
            store: folders.data.join(format!("workspaces/{id:016x}")),
        }
    }

    /// Keeps other copies of the program from writing until it is dropped.
    fn lock(&self) -> Result<File> {
        disk::create_private(&self.store)?;
        let path = self.store.join("lock");
        let file = File::create(&path).map_err(Error::io("lock", &path))?;
        file.lock().map_err(Error::io("lock", &path))?;
        Ok(file)
    }
}
