//! From a section's source to a file. A trace may name any path, so only the user's folders count.

use std::path::{Path, PathBuf};

use crate::model::Source;
use crate::text::folder_of;
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub line: usize,
    /// The workspace or the source that it lies in.
    pub root: PathBuf,
}

/// The file that `path` or `path:line` names, if it lies inside the workspace or one of the sources.
pub fn locate(
    source: &Source,
    workspace: Option<&Workspace>,
    sources: &[PathBuf],
) -> Option<Location> {
    let (path, line) = (source.path()?, source.line());
    let own = workspace.map(|workspace| workspace.root().to_owned());
    let roots: Vec<PathBuf> = own
        .into_iter()
        .chain(sources.iter().filter_map(|root| root.canonicalize().ok()))
        .collect();
    // Where there are several sources, a matched path starts with its folder as the user gave it.
    let bases = roots.iter().map(PathBuf::as_path).chain([Path::new(".")]);
    let places = bases.filter_map(|base| base.join(path).canonicalize().ok());
    places.filter(|path| path.is_file()).find_map(|path| {
        let root = roots.iter().find(|root| path.starts_with(root))?;
        Some(Location {
            root: folder_of(root).to_owned(),
            path,
            line: line.unwrap_or(1).max(1),
        })
    })
}
