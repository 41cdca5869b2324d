//! Replaces a file in one step, by way of a temporary file beside it.
//!
//! A writer holds a lock on its temporary file, and the system releases that if the writer is
//! killed. So a temporary file that can be locked is a leftover.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

const PREFIX: &str = ".promptscope-";
const SUFFIX: &str = ".saving";
const RETRIES: usize = if cfg!(windows) { 20 } else { 0 };
const BETWEEN_TRIES: Duration = Duration::from_millis(25);

/// Leaves the old content or the new, whenever the program is killed or the disk fills. The file's
/// permissions stay, but a link would be replaced, so resolve it first.
pub fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    remove_leftovers(folder);
    let old = path.metadata().ok();
    let temporary = locked_temporary(folder, old.is_some())?;
    let mut file = temporary.as_file();
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only a member may choose its group.
            let _ = fchown(file, None, Some(old.gid()));
            let _ = fchown(file, Some(old.uid()), None);
        }
        file.set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.sync_all()?;
    persist(temporary, &path)?;
    // This makes the rename itself durable, where the system can open a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Windows does not replace a file that anybody has open, as a virus scanner or a watcher briefly does.
fn persist(mut temporary: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut retries = 0..RETRIES;
    loop {
        let Err(failed) = temporary.persist(path) else {
            return Ok(());
        };
        if retries.next().is_none() {
            return Err(failed.error);
        }
        temporary = failed.file;
        std::thread::sleep(BETWEEN_TRIES);
    }
}

/// Holds off other writers that ask for the same folder, until the result is dropped.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let lock = if cfg!(windows) {
        // Windows cannot lock a folder, so a file that is named after it stands in.
        let name = XxHash3_64::oneshot(folder.canonicalize()?.as_os_str().as_encoded_bytes());
        let path = std::env::temp_dir().join(format!("promptscope-{name:016x}.lock"));
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?
    } else {
        File::open(folder)?
    };
    lock.lock()?;
    Ok(lock)
}

/// Removes the temporary files that killed saves left in a folder.
pub fn remove_leftovers(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.starts_with(PREFIX)
            && name.ends_with(SUFFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A locked temporary file. If `is_private`, only its owner can read it.
fn locked_temporary(folder: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        let mut options = File::options();
        if is_private {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        options.write(true).create_new(true).open(path)
    };
    loop {
        let mut builder = tempfile::Builder::new();
        let temporary = builder
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(folder, create)?;
        // Failure is harmless: where locks do not work, `remove_leftovers` removes nothing.
        let _ = temporary.as_file().lock();
        // Another process may have removed it as a leftover just before it was locked.
        if temporary.path().exists() {
            return Ok(temporary);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_temporary_files_of_dead_writers_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let live = locked_temporary(folder.path(), true).unwrap();
        let dead = folder.path().join(format!("{PREFIX}abc123{SUFFIX}"));
        let users = folder.path().join(".a.md.backup");
        fs::write(&dead, "half").unwrap();
        fs::write(&users, "kept").unwrap();
        write_whole(&folder.path().join("a.md"), b"new").unwrap();
        assert!(live.path().exists() && users.exists() && !dead.exists());
    }
}
