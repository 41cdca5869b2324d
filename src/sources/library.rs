//! The files that text is matched against. All are skimmed once for their keys, and a file is read
//! again, and kept, only when a text has one of its keys.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::keys::{Index, keys_of};
use super::layers::without_root;
use super::walk::{Folder, Skimmed, name_hash};
use super::{Environments, File, Key, KeyLayer, Language, Past, Sources, Standing, State, time_of};
use crate::Result;
use crate::kept::Then;
use crate::model::rewrite::Same;
use crate::model::{Dating, Name, SourceFile, Turn};
use crate::workspace::{Target, Workspace};

/// A key that is in more of the user's files than this says nothing.
const MOST_FILES: usize = 128;
/// Of the libraries' files, only so many are read for one text: those that share the most with it.
const MOST_INSTALLED: usize = 32;

#[derive(Default)]
pub struct Library {
    files: Vec<File>,
    /// The place of each file in `files`, by its label.
    numbers: FxHashMap<Name, usize>,
    index: Index,
    /// The file names that code mentions.
    mentions: FxHashSet<u64>,
    /// The numbers of the files that have been read.
    opened: BTreeSet<usize>,
    files_read: usize,
    pasts: Vec<Past>,
    /// The states whose texts are in the index.
    indexed: FxHashSet<Same<State>>,
    /// When the files that have earlier texts were written.
    changes: BTreeSet<SystemTime>,
}

/// What is known of the files at the time of one call.
#[derive(Clone)]
pub struct Moment {
    call: SystemTime,
    /// The last change of a file before it.
    last_change: Option<SystemTime>,
    /// For each folder.
    states: Vec<Vec<Arc<State>>>,
}

impl Moment {
    /// Calls that have the same number saw the same texts.
    pub fn era(&self) -> u64 {
        let states = self.states.iter().flatten().map(Arc::as_ptr);
        crate::model::hash_of((self.last_change, states.collect::<Vec<_>>()))
    }
}

impl Library {
    /// A workspace's own files are matched as such instead.
    pub fn of_folders(named: &[PathBuf], workspace: Option<&Workspace>) -> Result<Library> {
        let mut taken: FxHashSet<PathBuf> = workspace
            .iter()
            .flat_map(|workspace| workspace.paths().map(|path| workspace.root().join(path)))
            .collect();
        let mut library = Library::default();
        for folder in Folder::all(named)? {
            let mut keys = Vec::new();
            for skimmed in folder.skim(&taken) {
                taken.insert(folder.root.join(&skimmed.path));
                library.mentions.extend(skimmed.mentions);
                let number = library.add(folder.file(&skimmed.path), skimmed.standing);
                keys.push((number, skimmed.keys));
            }
            library.index.add(keys);
        }
        library.files_read = library.files.len();
        Ok(library)
    }

    /// Its skills and its templates. `replaced` holds texts that its overrides no longer have.
    pub fn of_workspace(workspace: &Workspace, replaced: &[(Target, String)]) -> Library {
        let mut library = Library::default();
        let mut keys = Vec::new();
        for skill in workspace.skills() {
            let file = without_root(&skill.path, workspace.text(&skill.path).unwrap_or_default());
            let number = library.add(file.clone(), Standing::Written);
            keys.push((number, Skimmed::of(file.path.clone(), &file.text).keys));
            library.files[number].on_disk.push((Arc::new(file), None));
        }
        let mut add = |layer: KeyLayer, text: &str, is_replaced: bool| {
            let text = layer.file(text);
            let known = library.numbers.get(&text.label).copied();
            let number = known.unwrap_or_else(|| library.add(text.clone(), Standing::Written));
            keys.push((number, keys_of(&layer.template(&text.text))));
            let file = &mut library.files[number];
            file.layer = Some(layer);
            let texts = if is_replaced {
                &mut file.replaced
            } else {
                &mut file.on_disk
            };
            texts.insert(0, (Arc::new(text), None));
        };
        for key in workspace.keys() {
            let layer = KeyLayer {
                key: key.clone(),
                target: None,
            };
            add(layer, &key.default, false);
        }
        for path in workspace.paths() {
            if let Some(layer) = KeyLayer::of(workspace, &Target::at(path)) {
                add(layer, workspace.text(path).unwrap_or_default(), false);
            }
        }
        for (target, text) in replaced {
            if let Some(layer) = KeyLayer::of(workspace, target) {
                add(layer, text, true);
            }
        }
        library.index.add(keys);
        library
    }

    /// Adds the packages that the turn's program could load, unless they are here already.
    pub fn add_installed(&mut self, environments: &mut Environments, turn: &Turn) {
        let mut keys = Vec::new();
        for (file, own) in environments.new_files(turn) {
            let label = Name::from(format!("{}/{}", file.package, file.path));
            if self.numbers.contains_key(&label) {
                continue;
            }
            let name = SourceFile {
                label,
                ..without_root(&file.path, "")
            };
            let number = self.add(name, Standing::Installed);
            self.files[number].installed_at = Some(file.place);
            keys.push((number, own));
        }
        if !keys.is_empty() {
            self.index.add(keys);
            self.files_read = self.files.len();
        }
    }

    fn add(&mut self, name: SourceFile, standing: Standing) -> usize {
        self.numbers.insert(name.label.clone(), self.files.len());
        self.files.push(File::new(name, standing));
        self.files.len() - 1
    }

    /// From now on, also matches the texts that the files had earlier.
    pub fn look_back(&mut self, sources: &Sources) -> Result<()> {
        self.pasts = Past::of(sources)?;
        let replaced: Vec<_> = self.pasts.iter().flat_map(Past::replaced).collect();
        self.add_texts(replaced.iter().map(|(text, _)| text));
        for (text, time) in replaced.into_iter().rev() {
            self.changes.extend(time);
            if let Some(number) = self.numbers.get(&text.label) {
                self.files[*number].replaced.push((text, time));
            }
        }
        Ok(())
    }

    /// Makes the files findable by these texts too.
    fn add_texts<'a>(&mut self, texts: impl Iterator<Item = &'a Arc<SourceFile>>) {
        let mut keys = Vec::new();
        for text in texts {
            let known = self.numbers.get(&text.label).copied();
            // A file that is there but was not read was left out on purpose.
            if known.is_none() && text.modified().is_some() {
                continue;
            }
            let skimmed = Skimmed::of(text.path.clone(), &text.text);
            let name = || SourceFile::clone(text);
            let number = known.unwrap_or_else(|| self.add(name(), skimmed.standing));
            keys.push((number, skimmed.keys));
            self.changes.extend(text.modified());
        }
        if !keys.is_empty() {
            self.index.add(keys);
        }
    }

    /// Finds out what the files held at the turn's call.
    pub fn moment_of(&mut self, turn: &Turn) -> Moment {
        let states: Vec<_> = self.pasts.iter_mut().map(|it| it.states(turn)).collect();
        for state in states.iter().flatten() {
            if self.indexed.insert(Same::of(state)) {
                self.add_texts(state.files.values().filter_map(|then| match then {
                    Then::Held(text) => Some(text),
                    _ => None,
                }));
            }
        }
        let call = if self.files.is_empty() {
            SystemTime::UNIX_EPOCH
        } else {
            time_of(turn)
        };
        Moment {
            last_change: self.changes.range(..=call).next_back().copied(),
            call,
            states,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty() && self.pasts.is_empty()
    }

    pub fn files_read(&self) -> usize {
        self.files_read
    }

    /// Whether the file is code, or some code mentions its name.
    pub fn is_loaded_by_code(&self, file: &File) -> bool {
        let path = &file.name.path;
        Language::of(path).is_code() || self.mentions.contains(&name_hash(path))
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn file(&self, number: usize) -> &File {
        &self.files[number]
    }

    /// The numbers of the files that have some of the `keys`.
    pub fn search(&self, keys: impl Iterator<Item = Key>) -> BTreeSet<usize> {
        let mut known = FxHashSet::default();
        let mut counts: FxHashMap<usize, usize> = FxHashMap::default();
        for key in keys {
            let files = self.index.files_with(key);
            let is_boilerplate = self.files_read > 0 && files.len() > MOST_FILES;
            if files.len() > 0 && !is_boilerplate && known.insert(key) {
                files.for_each(|number| *counts.entry(number).or_default() += 1);
            }
        }
        let mut numbers: Vec<usize> = counts.keys().copied().collect();
        if self
            .files
            .first()
            .is_some_and(|it| it.installed_at.is_some())
        {
            numbers.sort_by_key(|number| (std::cmp::Reverse(counts[number]), *number));
            numbers.truncate(MOST_INSTALLED);
        }
        numbers.into_iter().collect()
    }

    /// As [`File::versions_at`].
    pub fn open(&mut self, number: usize, moment: &Moment) -> Vec<(usize, Dating)> {
        let file = &mut self.files[number];
        if self.opened.insert(number) {
            file.read_again();
        }
        let mut pasts = self.pasts.iter().zip(&moment.states);
        let own = pasts.find(|(past, _)| Some(&past.folder.root) == file.name.root.as_ref());
        file.versions_at(moment.call, own.map_or(&[], |(_, states)| states))
    }

    /// Reads again the opened files that have changed on disk, for the turns that are still to come.
    /// Whether there were any.
    pub fn refresh(&mut self) -> bool {
        let opened = self.opened.iter();
        let texts = opened.filter_map(|number| self.files[*number].read_again());
        let texts: Vec<_> = texts.collect();
        self.add_texts(texts.iter());
        !texts.is_empty()
    }
}
