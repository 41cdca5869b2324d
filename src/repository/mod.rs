//! A project's folder: which files it has, and what git knows of their past.

pub mod git;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::{DirEntry, WalkBuilder};
use serde::{Deserialize, Serialize};

use crate::text::slashed;

pub const SKIPPED_FOLDERS: &[&str] = &[".git", "node_modules", "__pycache__"];

/// What shows that a file was written, without reading it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    pub written: SystemTime,
}

/// The top folder of the repository that holds `folder`. A home folder that is kept in git does not
/// count, since it is no project.
pub fn repository_of(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    (!is_home(top)).then(|| top.to_owned())
}

/// Whether the folder, whose links are resolved, is the user's home or holds it.
pub fn is_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.is_some_and(|home| home.starts_with(folder))
}

/// A walk that leaves out installed packages. Only the ignore files inside `start` count.
pub fn walk(start: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(false)
        .git_ignore(true)
        .ignore(true)
        .require_git(false)
        .filter_entry(|entry| !is_skipped_folder(entry));
    walk
}

/// The files that a [`walk`] from `start` finds, each with its path below `root`.
pub fn files(root: &Path, start: &Path) -> impl Iterator<Item = (String, Stamp)> {
    walk(start).build().flatten().filter_map(move |entry| {
        let found = entry.metadata().ok().filter(|found| found.is_file())?;
        let stamp = Stamp {
            bytes: found.len(),
            written: found.modified().ok()?,
        };
        Some((path_below(root, entry.path())?, stamp))
    })
}

/// With `/` between its parts.
pub fn path_below(root: &Path, place: &Path) -> Option<String> {
    let path = place.strip_prefix(root).ok()?;
    path.to_str().map(|_| slashed(path))
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let is_inner_folder = entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir());
    is_inner_folder
        && (SKIPPED_FOLDERS
            .iter()
            .any(|name| entry.file_name() == *name)
            || entry.path().join("pyvenv.cfg").exists())
}
