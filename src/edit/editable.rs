//! What a draft is of: a file, or a part of one.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::Result;
use crate::text::read_plain;

/// Text that lives in one file. Every text here has `\n` for each line ending.
///
/// Drafts of all kinds share a folder, so one kind's JSON must not be readable as another's.
pub trait Editable: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static {
    /// The line break that ends its file but is not part of the text in the editor, if any.
    const HIDDEN_ENDING: &str;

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
    fn extract(&self, file: &str) -> Result<String>;

    /// The text of its file once it holds `text`. `file` is `None` if there is no file yet.
    fn embed(&self, text: &str, file: Option<&str>) -> Result<String>;

    /// Its text on disk at this moment. `None` if its file does not exist.
    fn read(&self, root: &Path) -> Result<Option<String>>;

    /// The name of the copy that another program edits, which tells that program the syntax.
    fn file_name(&self) -> String;
}

/// All of a file, its final newline included.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WholeFile {
    #[serde(rename = "whole_file")]
    pub path: String,
}

impl Editable for WholeFile {
    const HIDDEN_ENDING: &str = "";

    fn path(&self) -> String {
        self.path.clone()
    }

    fn file_name(&self) -> String {
        self.path
            .rsplit('/')
            .next()
            .unwrap_or(&self.path)
            .to_owned()
    }

    fn extract(&self, file: &str) -> Result<String> {
        Ok(file.to_owned())
    }

    fn embed(&self, text: &str, _: Option<&str>) -> Result<String> {
        Ok(text.to_owned())
    }

    fn read(&self, root: &Path) -> Result<Option<String>> {
        read_plain(&disk::resolve(root, Path::new(&self.path))?)
    }
}
