//! What git knows about the sources.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::text::read_text;
use crate::{Error, Result};

/// The top folder of the repository that holds `folder`. A home folder that is kept in git does not
/// count, since it is no project.
pub fn repository_of(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    (home.as_deref() != Some(top)).then(|| top.to_owned())
}

/// The `wanted` files under `root` that differ from `revision`, each with the text that it had
/// there. A file that is new since has none.
pub fn changed_since(
    root: &Path,
    revision: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(String, Option<String>)>> {
    let (commit, names) = differences(root, revision)?;
    let is_wanted = |path: &&str| !path.contains('\n') && wanted(path);
    let paths: Vec<&str> = names.iter().map(String::as_str).filter(is_wanted).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }

    let mut asked = tempfile::tempfile().map_err(failure)?;
    for path in &paths {
        writeln!(asked, "{commit}:./{path}").map_err(failure)?;
    }
    asked.rewind().map_err(failure)?;
    let blobs = git(root, &["cat-file", "--batch"], asked.into())?;
    let blobs = blobs.ok_or_else(|| failure("git cat-file failed"))?;
    let mut rest = &blobs[..];
    let texts = paths.iter().map(|path| {
        let text = next_blob(&mut rest).and_then(|blob| read_text(blob, Path::new(path)).ok());
        ((*path).to_owned(), text)
    });
    Ok(texts.collect())
}

/// The paths below `root` of the files that differ from `revision`.
pub fn changed_paths(root: &Path, revision: &str) -> Result<Vec<String>> {
    Ok(differences(root, revision)?.1)
}

/// When the newest commit was made.
pub fn commit_time(root: &Path) -> Option<SystemTime> {
    let show = ["log", "-1", "--no-show-signature", "--format=%ct", "HEAD"];
    let printed = git(root, &show, Stdio::null()).ok()??;
    let seconds = String::from_utf8_lossy(&printed).trim().parse().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// The revision's commit, and the paths that differ from it.
fn differences(root: &Path, revision: &str) -> Result<(String, Vec<String>)> {
    let commit = format!("{revision}^{{commit}}");
    let verify = [
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &commit,
    ];
    let commit = git(root, &verify, Stdio::null())?.ok_or_else(|| {
        let fault = format!("is in no git repository with a revision `{revision}`");
        Error::invalid(root, None, fault)
    })?;
    let commit = String::from_utf8_lossy(&commit).trim().to_owned();
    let diff = [
        "diff",
        "--name-only",
        "--no-renames",
        "--relative",
        "-z",
        &commit,
        "--",
        ".",
    ];
    let names = git(root, &diff, Stdio::null())?.ok_or_else(|| failure("git diff failed"))?;
    let names = String::from_utf8_lossy(&names);
    Ok((
        commit,
        names.split_terminator('\0').map(str::to_owned).collect(),
    ))
}

/// The files under `root` that git neither tracks nor ignores.
pub fn untracked(root: &Path) -> Result<Vec<String>> {
    let list = ["ls-files", "--others", "--exclude-standard", "-z"];
    let names = git(root, &list, Stdio::null())?.ok_or_else(|| failure("git ls-files failed"))?;
    let names = String::from_utf8_lossy(&names);
    Ok(names.split_terminator('\0').map(str::to_owned).collect())
}

/// Takes one answer of `git cat-file --batch`: a line that ends in a size, then that many bytes.
fn next_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = memchr::memchr(b'\n', rest)?;
    let header = String::from_utf8_lossy(&rest[..end]);
    *rest = &rest[end + 1..];
    let size: usize = header.rsplit(' ').next()?.parse().ok()?;
    let blob = rest.get(..size)?;
    *rest = rest.get(size + 1..)?;
    Some(blob)
}

/// What it printed, or `None` if it failed.
fn git(folder: &Path, arguments: &[&str], input: Stdio) -> Result<Option<Vec<u8>>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]);
    git.args(arguments).current_dir(folder).stdin(input);
    let output = git.output().map_err(failure)?;
    Ok(output.status.success().then_some(output.stdout))
}

fn failure(cause: impl ToString) -> Error {
    Error::System {
        action: "read earlier texts from git",
        cause: cause.to_string(),
    }
}
