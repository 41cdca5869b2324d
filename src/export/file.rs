//! The file that an export goes to: whole or absent, and no more open than its sources.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use crate::{Error, Result};

/// Creates `path` with what `write` gives. It never replaces a file, which could be the trace.
pub fn create<T>(
    path: &Path,
    sources: &[&Path],
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if path.symlink_metadata().is_ok() {
        let message = "exists already, and is never replaced; choose another name";
        return Err(Error::invalid(path, None, message));
    }
    let folder = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    // The slow part goes to a file with no name, so a kill in the meantime leaves nothing behind.
    let unnamed = tempfile::tempfile_in(folder).map_err(Error::io("create", path))?;
    let mut draft = BufWriter::new(unnamed);
    let written = write(&mut draft).map_err(|error| match error {
        Error::Output(cause) => Error::io("write", path)(cause),
        other => other,
    })?;
    publish(draft, folder, path, sources).map_err(Error::io("write", path))?;
    Ok(written)
}

fn publish(
    draft: BufWriter<File>,
    folder: &Path,
    path: &Path,
    sources: &[&Path],
) -> io::Result<()> {
    let mut draft = draft.into_inner()?;
    draft.rewind()?;
    let mut named = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    restrict(named.as_file(), sources)?;
    io::copy(&mut draft, named.as_file_mut())?;
    named.as_file().sync_all()?;
    named.persist_noclobber(path)?;
    Ok(())
}

/// Does [`restrict`] to standard output, if that is a file which the shell has just made.
#[cfg(unix)]
pub fn restrict_standard_output(sources: &[&Path]) -> io::Result<()> {
    use std::os::fd::AsFd;

    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let metadata = output.metadata()?;
    if metadata.is_file() && metadata.len() == 0 {
        restrict(&output, sources)?;
    }
    Ok(())
}

/// Removes any permission of the group or of others that one of the sources does not grant.
#[cfg(unix)]
fn restrict(file: &File, sources: &[&Path]) -> io::Result<()> {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    const OWNER: u32 = 0o700;
    let own = file.metadata()?;
    let mut mode = own.mode() & 0o777;
    for source in sources {
        mode &= match source.metadata() {
            Ok(source) if source.is_file() && source.gid() == own.gid() => OWNER | source.mode(),
            // The source has another group, so our group gets only what it allows to others.
            Ok(source) if source.is_file() => OWNER | ((source.mode() & 0o007) * 0o011),
            // A pipe does not say who may read what came through it.
            _ => OWNER,
        };
    }
    if mode == own.mode() & 0o777 {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode))
}

/// Elsewhere, a file takes its permissions from its folder.
#[cfg(not(unix))]
pub fn restrict_standard_output(_: &[&Path]) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn restrict(_: &File, _: &[&Path]) -> io::Result<()> {
    Ok(())
}
