//! The few ways in which we touch the disk.

use std::fs;
use std::io::{self};
use std::path::{Component, Path, PathBuf};

use crate::text::write_whole;
use crate::{Error, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a write to `path` would land once links are followed, unless that is outside `root`.
pub fn resolve(root: &Path, path: &Path) -> Result<PathBuf> {
    let outside = || {
        Error::invalid(
            path,
            None,
            "leads outside the workspace, so it is not written",
        )
    };
    let mut wanted = root.join(path);
    for _ in 0..MOST_LINKS {
        let existing = wanted
            .ancestors()
            .find(|part| part.symlink_metadata().is_ok())
            .unwrap_or(root);
        let rest = wanted.strip_prefix(existing).map_err(|_| outside())?;
        let below = |base: PathBuf| rest.components().fold(base, |base, part| base.join(part));
        match existing.canonicalize() {
            Ok(real)
                if real.starts_with(root)
                    && rest
                        .components()
                        .all(|part| matches!(part, Component::Normal(_))) =>
            {
                return Ok(below(real));
            }
            Ok(_) => break,
            // A link to something that does not exist yet.
            Err(_) => {
                wanted = below(
                    existing
                        .with_file_name(existing.read_link().map_err(Error::io("follow", path))?),
                )
            }
        }
    }
    Err(outside())
}

/// The file's bytes, or `None` if it does not exist.
pub fn bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => Err(Error::invalid(path, None, "is not a regular file")),
        _ => fs::read(path).map(Some).map_err(Error::io("read", path)),
    }
}

/// Replacing or removing a file needs no permission on the file itself, so its owner's wish is checked here.
pub fn require_writable(file: &Path, name: &str) -> Result<()> {
    if file
        .metadata()
        .is_ok_and(|file| file.permissions().readonly())
    {
        return Err(Error::invalid(
            Path::new(name),
            None,
            "is read-only; make it writable first",
        ));
    }
    Ok(())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, bytes).map_err(Error::io("write", path))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", path)(error))
        }
        _ => Ok(()),
    }
}

/// A folder for copies of a user's files, which may be more private than the default.
pub fn create_private(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .map_err(Error::io("create", folder))
}

/// The `.json` files of a folder, by name.
pub fn records(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|end| end == "json"))
        .collect();
    paths.sort();
    paths
}

/// The version of the drafts and undo records that this build writes.
const RECORD_VERSION: u32 = 1;

pub fn write_record(path: &Path, record: &impl serde::Serialize) -> Result<()> {
    let mut json = serde_json::to_value(record)
        .map_err(|error| Error::invalid(path, None, error.to_string()))?;
    json["version"] = RECORD_VERSION.into();
    write(path, json.to_string().as_bytes())
}

pub fn read_record<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let json = fs::read(path).map_err(Error::io("read", path))?;
    serde_json::from_slice(&json)
        .map_err(|error| Error::invalid(path, None, format!("{error}; remove this file")))
}
