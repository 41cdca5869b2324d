//! What a draft is of: a file, or a part of one.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::Result;
use crate::text::read_plain;

/// Text that lives in one file, by default as all of it. Every text here has `\n` for each line ending.
///
/// Drafts of all kinds share a folder, so one kind's JSON must not be readable as another's.
pub trait Editable: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static {
    /// The line break that ends its file but is not part of the text in the editor, if any.
    const HIDDEN_ENDING: &str = "";

    /// The file that a save writes.
    fn path(&self) -> String;

    /// What it is called while it is edited.
    fn label(&self) -> String {
        self.path()
    }

    /// What the user is told after a save.
    fn when_saved(&self) -> String {
        format!("saved {}; u undoes it", self.path())
    }

    /// Its text, given the text of its file.
    fn extract(&self, file: &str) -> Result<String> {
        Ok(file.to_owned())
    }

    /// The text of its file once it holds `text`, given the text that the file has now, if it exists.
    fn embed(&self, text: &str, _file: Option<&str>) -> Result<String> {
        Ok(text.to_owned())
    }

    /// Its text on disk at this moment. `None` if its file does not exist.
    fn read(&self, root: &Path) -> Result<Option<String>> {
        read_plain(&disk::resolve(root, Path::new(&self.path()))?)
    }

    /// The name of the copy that another program edits, which tells that program the syntax.
    fn file_name(&self) -> String {
        let path = self.path();
        path.rsplit('/').next().unwrap_or(&path).to_owned()
    }
}

/// All of a file, its final newline included.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WholeFile {
    #[serde(rename = "whole_file")]
    pub path: String,
}

impl Editable for WholeFile {
    fn path(&self) -> String {
        self.path.clone()
    }
}
