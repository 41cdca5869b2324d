//! What git knows about the files under a folder. Paths are below that folder, and a submodule's
//! files count like any other.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::text::read_text;
use crate::{Error, Result};

/// The id of the commit that `revision` names.
pub fn commit(root: &Path, revision: &str) -> Result<String> {
    object(root, &format!("{revision}^{{commit}}"))?.ok_or_else(|| {
        let fault = format!("is in no git repository with a revision `{revision}`");
        Error::invalid(root, None, fault)
    })
}

/// The last thousand commits, the newest first, each with the second in which it was made.
pub fn history(root: &Path) -> Result<Vec<(String, SystemTime)>> {
    let list = [
        "rev-list",
        "--first-parent",
        "--timestamp",
        "-1000",
        "HEAD",
        "--",
    ];
    let printed = printed(root, &list, Stdio::null())?;
    let commit = |line: &str| {
        let (seconds, id) = line.split_once(' ')?;
        let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.parse().ok()?));
        Some((id.to_owned(), time?))
    };
    let lines = String::from_utf8_lossy(&printed);
    Ok(lines.lines().filter_map(commit).collect())
}

/// The `wanted` files that differ from `revision`, each with the text that it had there. A file that
/// is new since has none.
pub fn changed_since(
    root: &Path,
    revision: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(String, Option<String>)>> {
    let commit = commit(root, revision)?;
    let mut paths = changed(root, &commit)?;
    paths.retain(|path| wanted(path));
    let mut texts = BTreeMap::from_iter(paths.iter().map(|path| (path.clone(), None)));
    texts.extend(texts_in(root, &commit, &paths)?);
    Ok(texts.into_iter().collect())
}

/// Those of the files that `revision` has, each with its text if it is text.
pub fn texts_at(
    root: &Path,
    revision: &str,
    paths: &[String],
) -> Result<Vec<(String, Option<String>)>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    texts_in(root, &commit(root, revision)?, paths)
}

fn texts_in(root: &Path, commit: &str, paths: &[String]) -> Result<Vec<(String, Option<String>)>> {
    let with_text = |(path, blob): (String, Vec<u8>)| {
        let text = read_text(&blob[..], Path::new(&path)).ok();
        (path, text)
    };
    let blobs = blobs(root, commit, paths)?;
    Ok(blobs.into_iter().map(with_text).collect())
}

/// The tracked files that differ from the commit, removed ones included.
pub fn changed(root: &Path, commit: &str) -> Result<Vec<String>> {
    let diff = [
        "diff",
        "--name-only",
        "--no-renames",
        "--ignore-submodules=untracked",
        "--relative",
        "-z",
        commit,
        "--",
        ".",
    ];
    let mut paths = Vec::new();
    for path in names(root, &diff)? {
        // A submodule may not have fetched the commit that it stood at. It then counts as one file.
        let inner = submodule_commit(root, commit, &path)
            .and_then(|commit| changed(&root.join(&path), &commit).ok());
        match inner {
            Some(inner) => paths.extend(inner.iter().map(|inner| format!("{path}/{inner}"))),
            None => paths.push(path),
        }
    }
    Ok(paths)
}

/// The bytes of those of the files that the commit has.
pub fn blobs(root: &Path, commit: &str, paths: &[String]) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut own = Vec::new();
    let mut by_submodule: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for path in paths.iter().filter(|path| !path.contains('\n')) {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        match folders.find(|folder| is_repository(&root.join(folder))) {
            Some(folder) => {
                let inner = path[folder.len() + 1..].to_owned();
                by_submodule.entry(folder).or_default().push(inner);
            }
            None => own.push(path),
        }
    }
    let mut found = own_blobs(root, commit, &own)?;
    for (folder, paths) in by_submodule {
        if let Some(commit) = submodule_commit(root, commit, folder) {
            let inner = blobs(&root.join(folder), &commit, &paths)?.into_iter();
            found.extend(inner.map(|(path, blob)| (format!("{folder}/{path}"), blob)));
        }
    }
    Ok(found)
}

pub fn tracked(root: &Path) -> Result<Vec<String>> {
    names(root, &["ls-files", "--recurse-submodules", "-z"])
}

/// The files that git neither tracks nor ignores, also in the submodules that hold any of `paths`.
pub fn untracked<'a>(
    root: &Path,
    paths: impl Iterator<Item = &'a str>,
) -> Result<BTreeSet<String>> {
    let folders = paths.flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..=end]));
    let mut repositories = BTreeSet::from_iter(folders);
    let is_ignored = |folder: &str| names(root, &["check-ignore", "--", folder]).is_ok();
    repositories.retain(|folder| is_repository(&root.join(folder)) && !is_ignored(folder));
    let list = ["ls-files", "--others", "--exclude-standard", "-z"];
    let mut found = BTreeSet::from_iter(names(root, &list)?);
    for folder in repositories {
        // If its `.git` leads nowhere, the outer repository has listed its files.
        let inner = names(&root.join(folder), &list).unwrap_or_default();
        found.extend(inner.iter().map(|path| format!("{folder}{path}")));
    }
    Ok(found)
}

/// Whether git stores the file with other bytes than it has, as it does with CRLF on Windows.
pub fn converts(root: &Path, path: &str) -> bool {
    let hash = |flag| printed(root, &["hash-object", flag, "--", path], Stdio::null()).ok();
    hash("--filters") != hash("--no-filters")
}

/// The name that git would commit under in this folder.
pub fn user_name(folder: &Path) -> Option<String> {
    let name = printed(folder, &["config", "user.name"], Stdio::null()).ok()?;
    Some(String::from_utf8_lossy(&name).into_owned())
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Where the submodule at `path` stood in the outer commit.
fn submodule_commit(root: &Path, commit: &str, path: &str) -> Option<String> {
    if !is_repository(&root.join(path)) {
        return None;
    }
    object(root, &format!("{commit}:./{path}")).ok()?
}

fn object(root: &Path, name: &str) -> Result<Option<String>> {
    let verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
    let id = git(root, &verify, Stdio::null())?;
    Ok(id.map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
}

fn own_blobs(root: &Path, commit: &str, paths: &[&String]) -> Result<BTreeMap<String, Vec<u8>>> {
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut asked = tempfile::tempfile().map_err(failure)?;
    for path in paths {
        writeln!(asked, "{commit}:./{path}").map_err(failure)?;
    }
    asked.rewind().map_err(failure)?;
    let answers = printed(
        root,
        &["cat-file", "--batch", "--follow-symlinks"],
        asked.into(),
    )?;
    let mut rest = &answers[..];
    let found = paths
        .iter()
        .filter_map(|path| Some(((*path).clone(), next_blob(&mut rest)?.to_vec())));
    Ok(found.collect())
}

/// Takes one answer of `git cat-file --batch`: a line that ends in a size, then that many bytes.
/// `None` for a folder, and for a link that leads to no file in the commit.
fn next_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = memchr::memchr(b'\n', rest)?;
    let header = String::from_utf8_lossy(&rest[..end]);
    *rest = &rest[end + 1..];
    let size: usize = header.rsplit(' ').next()?.parse().ok()?;
    let blob = rest.get(..size)?;
    *rest = rest.get(size + 1..)?;
    header.contains(" blob ").then_some(blob)
}

fn names(root: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let printed = printed(root, arguments, Stdio::null())?;
    let names = String::from_utf8_lossy(&printed);
    Ok(names.split_terminator('\0').map(str::to_owned).collect())
}

fn printed(root: &Path, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
    git(root, arguments, input)?.ok_or_else(|| failure(format!("git {} failed", arguments[0])))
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
