//! The few ways in which editing touches the disk.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::text::write_whole;
use crate::{Error, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// The version of the drafts and history records that this build writes.
const FORMAT_VERSION: u32 = 1;

/// Where a write to `path` would land once links are followed, unless that is outside `root`.
pub fn resolve(root: &Path, path: &Path) -> Result<PathBuf> {
    let outside = || {
        let fault = format!("leads outside {}, so it is not written", root.display());
        Error::invalid(path, None, fault)
    };
    let mut wanted = root.join(path);
    for _ in 0..MOST_LINKS {
        let exists = |part: &&Path| part.symlink_metadata().is_ok();
        let existing = wanted.ancestors().find(exists).unwrap_or(root);
        let missing = wanted.strip_prefix(existing).map_err(|_| outside())?;
        let Ok(mut real) = existing.canonicalize() else {
            // It is a link to something that does not exist yet.
            let target = existing.read_link().map_err(Error::io("follow", path))?;
            let mut followed = existing.with_file_name(target);
            followed.extend(missing);
            wanted = followed;
            continue;
        };
        let is_name = |part| matches!(part, Component::Normal(_));
        if !real.starts_with(root) || !missing.components().all(is_name) {
            break;
        }
        real.extend(missing);
        return Ok(real);
    }
    Err(outside())
}

/// The file's bytes, or `None` if it does not exist.
pub fn bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => Err(Error::invalid(path, None, "is not a regular file")),
        _ => fs::read(path).map(Some).map_err(Error::io("read", path)),
    }
}

/// The system lets a read-only file be replaced or removed, so that is refused here.
pub fn require_writable(file: &Path, name: &str) -> Result<()> {
    if let Ok(found) = file.metadata()
        && found.permissions().readonly()
    {
        let fault = "is read-only; make it writable first";
        return Err(Error::invalid(Path::new(name), None, fault));
    }
    Ok(())
}

/// In one step, unless the file has other hard links, which would keep the old content.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    #[cfg(unix)]
    if let Ok(old) = path.metadata()
        && std::os::unix::fs::MetadataExt::nlink(&old) > 1
    {
        return write_in_place(path, old.len(), bytes).map_err(Error::io("write", path));
    }
    write_whole(path, bytes).map_err(Error::io("write", path))
}

/// The file grows first, so that a full disk leaves the old content.
#[cfg(unix)]
fn write_in_place(path: &Path, old_length: u64, bytes: &[u8]) -> std::io::Result<()> {
    use std::os::unix::fs::FileExt;
    let file = fs::File::options().write(true).open(path)?;
    let (start, growth) = bytes.split_at(bytes.len().min(old_length as usize));
    if let Err(error) = file.write_all_at(growth, old_length) {
        return file.set_len(old_length).and(Err(error));
    }
    file.write_all_at(start, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// Succeeds also if there is no such file.
pub fn remove(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::io("remove", path)),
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

/// What a folder holds, by name. Empty if it cannot be read.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The `.json` files of a folder, by name.
pub fn json_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths = list(folder);
    paths.retain(|path| path.extension().is_some_and(|end| end == "json"));
    paths
}

/// Writes an object, with the version of the format as one more field.
pub fn write_json(path: &Path, object: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_value(object)
        .map_err(|error| Error::invalid(path, None, error.to_string()))?;
    json["version"] = FORMAT_VERSION.into();
    write(path, json.to_string().as_bytes())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = fs::read(path).map_err(Error::io("read", path))?;
    serde_json::from_slice(&json)
        .map_err(|error| Error::invalid(path, None, format!("{error}; remove this file")))
}

/// Makes `place` a symbolic link to `target`.
pub fn make_link(target: &Path, place: &Path) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    if let Some(folder) = place.parent() {
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    }
    symlink(target, place).map_err(Error::io("restore", place))
}

/// The file's Unix permissions.
#[cfg(unix)]
pub fn mode(path: &Path) -> Option<u32> {
    use std::os::unix::fs::PermissionsExt;
    Some(path.metadata().ok()?.permissions().mode())
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).map_err(Error::io("restore", path))
}

#[cfg(not(unix))]
pub fn mode(_: &Path) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub fn set_mode(_: &Path, _: u32) -> Result<()> {
    Ok(())
}
