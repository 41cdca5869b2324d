//! A folder's files at one moment. Git has most of them, so only the rest is copied.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::holds_credential;
use crate::Result;
use crate::limits::{KEPT_BYTES, KEPT_FILES, SOURCE_BYTES};
use crate::repository::{Stamp, files, git, path_below};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// Absolute, with its links resolved. Every path here is below it.
    pub root: PathBuf,
    /// `None` outside a repository, and before its first commit.
    pub commit: Option<String>,
    /// The files that the commit does not have as they were.
    loose: BTreeMap<String, Loose>,
    /// The files of the commit that were not there.
    removed: BTreeSet<String>,
    /// The files that were written while the program ran. `None` until it has ended.
    written: Option<BTreeSet<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Loose {
    stamp: Stamp,
    /// With its byte order mark and its line endings. There is none of a file that is hidden, too
    /// large or not UTF-8, or that holds a credential.
    text: Option<String>,
}

/// What a file held at an earlier time, where that may not be what it holds today.
#[derive(Debug)]
pub enum Then<T> {
    Held(T),
    /// It did not exist.
    Absent,
    /// It has changed, and what it held is not known.
    Lost,
    /// Git does not track it and no copy was kept, so it may be new.
    Untracked,
}

impl Snapshot {
    /// The folder as a commit has it.
    pub fn of_commit(root: &Path, commit: String) -> Snapshot {
        Snapshot {
            root: root.to_owned(),
            commit: Some(commit),
            ..Snapshot::default()
        }
    }

    /// `None` if too many files are outside git. Those in the `data` folder are left out.
    pub(super) fn take(root: &Path, data: &Path) -> Option<Snapshot> {
        let commit = git::commit(root, "HEAD").ok();
        let (mut committed, mut changed) = (BTreeSet::new(), BTreeSet::new());
        if let Some(commit) = &commit {
            changed.extend(git::changed(root, commit).ok()?);
            committed.extend(git::tracked(root).ok()?);
            committed.retain(|path| !changed.contains(path));
        }
        let is_loose =
            |path: &String| !committed.contains(path) && !root.join(path).starts_with(data);
        let found = files(root, root).filter(|(path, _)| is_loose(path));
        let mut found: Vec<(String, Stamp)> = found.take(KEPT_FILES + 1).collect();
        if found.len() > KEPT_FILES {
            return None;
        }

        // Prompts and code are small, so data must not use up the room first.
        found.sort_by_key(|(_, stamp)| stamp.bytes);
        let mut bytes = 0;
        let mut loose = BTreeMap::new();
        for (path, stamp) in found {
            bytes += stamp.bytes;
            let fits = stamp.bytes <= SOURCE_BYTES && bytes <= KEPT_BYTES;
            let text = fits.then(|| text_to_keep(root, &path)).flatten();
            loose.insert(path, Loose { stamp, text });
        }
        changed.retain(|path| !root.join(path).exists());
        Some(Snapshot {
            root: root.to_owned(),
            commit,
            loose,
            removed: changed,
            written: None,
        })
    }

    pub(super) fn note_writes_since(&mut self, started: SystemTime) {
        let all = files(&self.root, &self.root);
        let written =
            all.filter(|(_, stamp)| (started..SystemTime::now()).contains(&stamp.written));
        self.written = Some(written.map(|(path, _)| path).collect());
    }

    /// Whether the program or the user may have written the file while the program ran, so that a
    /// call may have been made with another text of it.
    pub fn was_written(&self, place: &Path) -> bool {
        let path = path_below(&self.root, place).unwrap_or_default();
        self.written.as_ref().is_none_or(|all| all.contains(&path))
    }

    /// The `wanted` files that may have changed since, by their paths below `folder`. Fails if git no
    /// longer has the commit.
    pub fn changes(
        &self,
        folder: &Path,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Then<Vec<u8>>)>> {
        let root = &self.root;
        let below = |path: &str| path_below(folder, &root.join(path)).filter(|path| wanted(path));
        let mut today: BTreeMap<String, Stamp> = files(root, folder).collect();
        let mut changes = BTreeMap::new();
        for (path, loose) in &self.loose {
            if today.remove(path) != Some(loose.stamp) {
                let bytes = loose.text.clone().map(String::into_bytes);
                changes.insert(path.clone(), bytes.map_or(Then::Lost, Then::Held));
            }
        }
        for path in self.removed.iter().filter(|it| today.contains_key(*it)) {
            changes.insert(path.clone(), Then::Absent);
        }
        if let Some(commit) = &self.commit {
            let mut changed = git::changed(root, commit)?;
            changed.retain(|path| !self.loose.contains_key(path) && !self.removed.contains(path));
            changed.retain(|path| below(path).is_some());
            let mut blobs = git::blobs(root, commit, &changed)?;
            for path in changed {
                let then = blobs.remove(&path).map_or(Then::Absent, Then::Held);
                changes.insert(path, then);
            }
            for path in git::tracked(root)? {
                today.remove(&path);
            }
        }
        for path in today.into_keys() {
            changes.entry(path).or_insert(Then::Untracked);
        }
        let changes = changes.into_iter();
        Ok(changes
            .filter_map(|(path, then)| Some((below(&path)?, then)))
            .collect())
    }
}

fn text_to_keep(root: &Path, path: &str) -> Option<String> {
    if path.split('/').any(|part| part.starts_with('.')) {
        return None;
    }
    let text = std::fs::read_to_string(root.join(path)).ok()?;
    (!holds_credential(&text)).then_some(text)
}
