//! Who is writing a note.

use std::env;
use std::path::Path;

use crate::repository::git;

/// The name for a note kept in the file `notes`: the one that the user chose, or else the one that
/// git would commit that file under, or else the login. Empty if there is none.
pub fn author(notes: &Path) -> String {
    let name = env::var("PROMPTSCOPE_AUTHOR")
        .ok()
        .or_else(|| name_in_git(notes))
        .or_else(|| env::var("USER").ok())
        .or_else(|| env::var("USERNAME").ok());
    name.unwrap_or_default().trim().to_owned()
}

fn name_in_git(file: &Path) -> Option<String> {
    let file = std::path::absolute(file).ok()?;
    git::user_name(file.parent()?)
}
