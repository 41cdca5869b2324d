//! A new workspace, with an example of each kind of file.

use std::path::Path;

use include_dir::{Dir, File, include_dir};

use super::toml_field;
use super::writer::new_salt;
use crate::edit::disk;
use crate::workspace::files::SETTINGS;
use crate::{Error, Result};

static STARTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/workspace/starter");

/// Writes a small working workspace, and returns the paths written. No file is ever replaced.
pub fn init(folder: &Path) -> Result<Vec<String>> {
    std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let root = folder.canonicalize().map_err(Error::io("open", folder))?;
    let mut files = files_of(&STARTER);
    if let Some(taken) = files
        .iter()
        .find(|file| root.join(file.path()).symlink_metadata().is_ok())
    {
        let advice = "exists already, so nothing was written; choose an empty folder";
        return Err(Error::invalid(&folder.join(taken.path()), None, advice));
    }
    // The settings file makes the folder a workspace, so it is written last.
    files.sort_by_key(|file| (file.path() == Path::new(SETTINGS), file.path()));
    let places: Vec<_> = files
        .iter()
        .map(|file| disk::resolve(&root, file.path()))
        .collect::<Result<_>>()?;
    for (file, place) in files.iter().zip(places) {
        let mut text = file.contents_utf8().unwrap_or_default().to_owned();
        if file.path() == Path::new(SETTINGS) {
            text = toml_field::set(&text, SETTINGS, "salt", new_salt()?.into())?;
        }
        disk::write(&place, text.as_bytes())?;
    }
    Ok(files
        .iter()
        .map(|file| file.path().display().to_string())
        .collect())
}

fn files_of<'a>(folder: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    folder
        .files()
        .chain(folder.dirs().flat_map(files_of))
        .collect()
}
