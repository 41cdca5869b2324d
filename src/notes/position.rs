//! Where the reader of a trace stopped.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::Anchor;
use crate::config::Folders;
use crate::text::{read_file, write_whole};
use crate::{Error, Result};

/// The reading position of one trace, kept in the user's own data folder.
#[derive(Debug, Clone)]
pub struct Bookmark {
    path: PathBuf,
}

impl Bookmark {
    pub fn of(trace: &Path, folders: &Folders) -> Bookmark {
        let trace = fs::canonicalize(trace).unwrap_or_else(|_| trace.to_owned());
        let name = format!(
            "{:016x}.json",
            XxHash3_64::oneshot(trace.as_os_str().as_encoded_bytes())
        );
        Bookmark {
            path: folders.data.join("positions").join(name),
        }
    }

    /// The saved position, for [`Anchors::resolve`](super::Anchors::resolve). One that cannot be
    /// read is as good as none.
    pub fn load(&self) -> Option<Anchor> {
        let mut saved: Value = serde_json::from_str(&read_file(&self.path).ok()?).ok()?;
        serde_json::from_value(saved.get_mut("on")?.take()).ok()
    }

    pub fn save(&self, position: &Anchor) -> Result<()> {
        let content = format!("{}\n", json!({"promptscope_position": 1, "on": position}));
        write_whole(&self.path, content.as_bytes()).map_err(Error::io("save", &self.path))
    }
}
