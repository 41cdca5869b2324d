//! The files that text is matched against. All are skimmed once for their keys, and a file is read
//! again, and kept, only when a text has one of its keys.

mod keys;
mod versions;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

pub use keys::{Key, key_of, keys_at};
pub use versions::{Indexed, Version, lines_now};
pub use walk::Standing;

use super::git;
use super::reading::Language;
use crate::Result;
use crate::config::Folders;
use crate::edit::Edits;
use crate::model::{Dating, Name, SourceFile};
use crate::text::read_file;
use crate::workspace::Workspace;
use keys::Index;
use versions::Known;
use walk::{Folder, Skimmed, name_hash};

/// How many of the texts that our own saves replaced are matched.
const MOST_REPLACED: usize = 50;

#[derive(Default)]
pub struct Library {
    folders: Vec<Folder>,
    files: Vec<File>,
    index: Index,
    /// The file names that code mentions.
    mentions: FxHashSet<u64>,
    /// The numbers of the files whose versions have been read.
    opened: Vec<usize>,
    files_read: usize,
    /// When the files that have earlier texts were written, in order.
    changes: Vec<SystemTime>,
}

pub struct File {
    pub label: Name,
    pub standing: Standing,
    pub is_code: bool,
    root: Option<Arc<Path>>,
    path: String,
    earlier: Vec<(Known, String)>,
    /// It is not in the revision that the log was made with.
    is_too_new: bool,
    modified: Option<SystemTime>,
    /// Empty until a text needs them.
    versions: Vec<Version>,
}

impl Library {
    /// A workspace's own files are matched as such instead.
    pub fn of_folders(named: &[PathBuf], workspace: Option<&Workspace>) -> Result<Library> {
        let mut taken: FxHashSet<PathBuf> = workspace
            .iter()
            .flat_map(|workspace| workspace.paths().map(|path| workspace.root().join(path)))
            .collect();
        let mut library = Library::default();
        for name in named {
            let folder = Folder::new(name, named.len() > 1)?;
            let skimmed = folder.skim(&taken);
            taken.extend(skimmed.iter().map(|file| folder.root.join(&file.path)));
            library.files_read += skimmed.len();
            let first = library.files.len();
            let files = skimmed.iter().map(|file| File::new(file, Some(&folder)));
            library.files.extend(files);
            library
                .mentions
                .extend(skimmed.iter().flat_map(|file| &file.mentions));
            library
                .index
                .add((first..).zip(skimmed.into_iter().map(|file| file.keys)));
            library.folders.push(folder);
        }
        Ok(library)
    }

    pub fn of_skills(workspace: &Workspace) -> Library {
        let mut library = Library::default();
        let mut keys = Vec::new();
        for skill in workspace.skills() {
            let text = workspace.text(&skill.path).unwrap_or_default();
            let skimmed = Skimmed::of(skill.path.clone(), text);
            library.files.push(File {
                standing: Standing::Written,
                earlier: vec![(Known::Current, text.to_owned())],
                ..File::new(&skimmed, None)
            });
            keys.push(skimmed.keys);
        }
        library.index.add(keys.into_iter().enumerate());
        library
    }

    /// Adds the texts that files had in the revision `base` or, without one, in the undo history and
    /// the newest commit.
    pub fn add_earlier_texts(&mut self, data: &Folders, base: Option<&str>) -> Result<()> {
        for folder in self.folders.clone() {
            let admits = |path: &str| folder.admits(path);
            let mut texts = Vec::new();
            let mut add = |known, changed: Vec<(String, Option<String>)>| {
                texts.extend(changed.into_iter().map(|(path, text)| (path, known, text)));
            };
            if let Some(base) = base {
                add(Known::Base, git::changed_since(&folder.root, base, admits)?);
            } else {
                // Sources need not be in a repository, and git need not be installed.
                let committed = git::changed_since(&folder.root, "HEAD", admits);
                if let Some(changed) = committed.ok().filter(|changed| !changed.is_empty()) {
                    add(Known::Committed(git::commit_time(&folder.root)), changed);
                }
                let edits = Edits::new(&folder.root, data);
                for earlier in edits.earlier_texts(admits).take(MOST_REPLACED) {
                    let known = Known::Replaced(earlier.replaced.and_then(system_time));
                    add(known, vec![(earlier.path, Some(earlier.text))]);
                }
            }
            self.add_texts(&folder, texts);
        }
        self.changes.sort_unstable();
        Ok(())
    }

    fn add_texts(&mut self, folder: &Folder, texts: Vec<(String, Known, Option<String>)>) {
        if texts.is_empty() {
            return;
        }
        let labels = self.files.iter().map(|file| file.label.clone());
        let mut numbers: FxHashMap<Name, usize> = labels.zip(0..).collect();
        let mut keys = Vec::new();
        for (path, known, text) in texts {
            let label = Name::from(folder.label(&path));
            // A file that is there but was not read was left out on purpose.
            if !numbers.contains_key(&label) && folder.root.join(&path).exists() {
                continue;
            }
            let skimmed = Skimmed::of(path, text.as_deref().unwrap_or_default());
            let number = *numbers.entry(label).or_insert_with(|| {
                self.files.push(File::new(&skimmed, Some(folder)));
                self.files.len() - 1
            });
            match text {
                Some(text) => self.files[number].earlier.push((known, text)),
                None => self.files[number].is_too_new = known == Known::Base,
            }
            keys.push((number, skimmed.keys));
            self.changes.extend(self.files[number].time_on_disk());
            if let Known::Replaced(time) = known {
                self.changes.extend(time);
            }
        }
        self.index.add(keys);
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// How many changes of the files came before a call. Calls with the same number saw the same
    /// texts.
    pub fn era(&self, recorded: impl Fn() -> SystemTime) -> usize {
        if self.changes.is_empty() {
            return 0;
        }
        let recorded = recorded();
        self.changes.partition_point(|time| *time <= recorded)
    }

    pub fn files_read(&self) -> usize {
        self.files_read
    }

    /// Whether the file is code, or some code mentions its name.
    pub fn is_loaded_by_code(&self, file: &File) -> bool {
        file.is_code || self.mentions.contains(&name_hash(&file.path))
    }

    pub fn file(&self, number: usize) -> &File {
        &self.files[number]
    }

    /// Those of the `keys` that are known, and the files that have them, ready to be matched.
    pub fn open(&mut self, keys: impl Iterator<Item = Key>) -> (FxHashSet<Key>, BTreeSet<usize>) {
        let mut known = FxHashSet::default();
        let mut numbers = BTreeSet::new();
        for key in keys {
            let files = self.index.files_with(key);
            if files.len() > 0 && known.insert(key) {
                numbers.extend(files);
            }
        }
        numbers.retain(|number| !self.files[*number].is_too_new);
        for number in &numbers {
            if self.files[*number].versions.is_empty() {
                self.files[*number].read_versions();
                self.opened.push(*number);
            }
        }
        (known, numbers)
    }

    /// Reads again the opened files that have changed on disk, for the turns that are still to come.
    /// Whether there were any.
    pub fn refresh(&mut self) -> bool {
        let mut keys = Vec::new();
        for number in &self.opened {
            let file = &mut self.files[*number];
            if file.modified == file.time_on_disk() {
                continue;
            }
            file.modified = file.time_on_disk();
            if let Some(text) = file.text_on_disk() {
                let version = Version::new(file.with_text(&text), Known::Reloaded, None);
                let own = version.templates.iter().flat_map(|template| &template.keys);
                keys.push((*number, own.copied().collect()));
                file.versions.insert(0, version);
                file.versions.truncate(MOST_REPLACED);
            }
        }
        let has_changed = !keys.is_empty();
        if has_changed {
            self.index.add(keys);
        }
        has_changed
    }
}

pub fn system_time(time: jiff::Timestamp) -> Option<SystemTime> {
    let since = Duration::from_millis(time.as_millisecond().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since)
}

impl File {
    fn new(skimmed: &Skimmed, folder: Option<&Folder>) -> File {
        let path = skimmed.path.clone();
        File {
            label: folder
                .map_or(path.clone(), |folder| folder.label(&path))
                .into(),
            standing: skimmed.standing,
            is_code: Language::of(&path).is_code(),
            root: folder.map(|folder| folder.root.clone()),
            path,
            earlier: Vec::new(),
            is_too_new: false,
            modified: None,
            versions: Vec::new(),
        }
    }

    fn time_on_disk(&self) -> Option<SystemTime> {
        self.root
            .as_ref()?
            .join(&self.path)
            .metadata()
            .ok()?
            .modified()
            .ok()
    }

    fn text_on_disk(&self) -> Option<String> {
        let path = self.root.as_ref()?.join(&self.path);
        if !path.symlink_metadata().ok()?.is_file() {
            return None;
        }
        read_file(&path).ok()
    }

    fn with_text(&self, text: &str) -> SourceFile {
        SourceFile {
            label: self.label.clone(),
            root: self.root.clone(),
            path: self.path.clone(),
            text: text.replace("\r\n", "\n").into(),
            has_crlf: text.contains("\r\n"),
        }
    }

    fn read_versions(&mut self) {
        self.modified = self.time_on_disk();
        let on_disk = self.text_on_disk();
        let current = on_disk.as_deref().map(|text| self.with_text(text));
        let mut texts = std::mem::take(&mut self.earlier);
        texts.extend(on_disk.map(|text| (Known::Current, text)));
        for (known, text) in texts {
            let mut file = self.with_text(&text);
            // The history and git keep texts with their line endings changed.
            file.has_crlf |= current.as_ref().is_some_and(|current| current.has_crlf);
            let mut versions = self.versions.iter_mut();
            match versions.find(|version| version.file.text == file.text) {
                Some(same) => same.known.push(known),
                None => {
                    let current = current.as_ref().map(|current| current.text.as_str());
                    self.versions.push(Version::new(file, known, current));
                }
            }
        }
    }

    /// Its versions, the likeliest first for a call that was `recorded` then.
    pub fn versions_at(&self, recorded: SystemTime) -> Vec<(&Version, Dating)> {
        let is_other_commit = |version: &Version| {
            let is_commit = |known: &Known| matches!(known, Known::Committed(_));
            version.known.iter().any(is_commit) && !version.known.contains(&Known::Current)
        };
        let is_uncommitted = self.versions.iter().any(is_other_commit);
        let rank = |known: &Known| known.rank(recorded, self.modified);
        let mut versions = Vec::new();
        for version in &self.versions {
            let likeliest = version.known.iter().copied().min_by_key(rank);
            versions.extend(likeliest.map(|known| (version, known)));
        }
        versions.sort_by_key(|(_, known)| rank(known));
        let dating = |known: Known| known.dating(recorded, self.modified, is_uncommitted);
        let versions = versions.into_iter();
        versions
            .map(|(version, known)| (version, dating(known)))
            .collect()
    }
}
