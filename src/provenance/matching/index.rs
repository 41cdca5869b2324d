//! The words of many files, and a way to find where a few words in a row occur.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};
use rustc_hash::FxHashSet;

use super::words::{is_hole, scan};
use crate::model::Source;
use crate::text::read_file;
use crate::workspace::Workspace;
use crate::{Error, Result};

/// How many words in a row make a key.
pub const KEY_WORDS: usize = 4;
/// One key of every so many neighbours is kept: the least, so that copies of a passage keep the same.
const WINDOW: usize = 3;
/// A larger file is data, not a prompt.
const LARGEST_FILE: u64 = 2 * 1024 * 1024;
/// A key with more places than this is boilerplate, and says nothing.
const MOST_PLACES: usize = 256;
/// These hold copies of prompts, never their sources.
const RECORDINGS: [&str; 5] = ["jsonl", "ndjson", "har", "log", "snap"];

#[derive(Default)]
pub struct Index {
    files: Vec<File>,
    /// Sorted: the key, the file, and the word within the file.
    keys: Vec<(u32, u32, u32)>,
}

pub struct File {
    label: String,
    pub path: PathBuf,
    pub words: Vec<u32>,
    /// For each line after the first, how many words come before it.
    line_starts: Vec<u32>,
    /// Its keys, each with its word, until the index takes them.
    keys: Vec<(u32, u32)>,
}

impl File {
    fn new(label: String, path: PathBuf, text: &str) -> File {
        let (mut words, mut line_starts) = (Vec::new(), Vec::new());
        let mut breaks = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
        scan(text, true, |hash, range: Range<usize>| {
            while breaks.next_if(|at| *at < range.start).is_some() {
                line_starts.push(words.len() as u32);
            }
            words.push(hash);
        });
        let all: Vec<(u32, u32)> = words.windows(KEY_WORDS).map(key_of).zip(0..).collect();
        let least = all
            .windows(all.len().clamp(1, WINDOW))
            .filter_map(|near| near.iter().copied().min());
        let mut keys: Vec<_> = least.filter(|(key, _)| *key != u32::MAX).collect();
        keys.dedup();
        File {
            label,
            path,
            words,
            line_starts,
            keys,
        }
    }

    /// `path:line` of a word.
    pub fn place(&self, word: usize) -> Source {
        let line = self
            .line_starts
            .partition_point(|start| *start as usize <= word)
            + 1;
        Source::file(&*self.label, Some(line))
    }
}

fn key_of(words: &[u32]) -> u32 {
    if words.iter().any(|word| is_hole(*word)) {
        return u32::MAX;
    }
    words.iter().fold(0, |key: u32, word| {
        (key.rotate_left(7) ^ word).wrapping_mul(0x9E37_79B1)
    })
}

impl Index {
    /// The text files that `.gitignore` does not exclude. A workspace's own are matched as such instead.
    pub fn of_folders(folders: &[PathBuf], workspace: Option<&Workspace>) -> Result<Index> {
        let own = workspace
            .iter()
            .flat_map(|workspace| workspace.paths().map(|path| workspace.root().join(path)));
        let own: &FxHashSet<PathBuf> = &own.collect();
        let (sender, found) = mpsc::channel();
        for folder in folders {
            let root = &folder
                .canonicalize()
                .map_err(Error::io("read the sources", folder))?;
            let shown = if folders.len() > 1 || root.is_file() {
                folder.strip_prefix(".").unwrap_or(folder)
            } else {
                Path::new("")
            };
            let mut walk = WalkBuilder::new(root);
            walk.hidden(false)
                .require_git(false)
                .max_filesize(Some(LARGEST_FILE));
            walk.filter_entry(|entry| entry.file_name() != ".git")
                .build_parallel()
                .run(|| {
                    let sender = sender.clone();
                    Box::new(move |entry| {
                        let file = entry
                            .ok()
                            .filter(|entry| !own.contains(entry.path()))
                            .and_then(|entry| read(entry, root, shown));
                        if file.is_some_and(|file| sender.send(file).is_err()) {
                            WalkState::Quit
                        } else {
                            WalkState::Continue
                        }
                    })
                });
        }
        drop(sender);
        let mut files: Vec<File> = found.into_iter().collect();
        files.sort_by(|a, b| (a.path.as_os_str(), &a.label).cmp(&(b.path.as_os_str(), &b.label)));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(Index::of(files))
    }

    pub fn of_skills(workspace: &Workspace) -> Index {
        let file = |path: &str| {
            Some(File::new(
                path.to_owned(),
                workspace.root().join(path),
                workspace.text(path)?,
            ))
        };
        Index::of(
            workspace
                .skills()
                .iter()
                .filter_map(|skill| file(&skill.path))
                .collect(),
        )
    }

    fn of(mut files: Vec<File>) -> Index {
        let mut keys = Vec::with_capacity(files.iter().map(|file| file.keys.len()).sum());
        for (number, file) in (0..).zip(&mut files) {
            keys.extend(
                std::mem::take(&mut file.keys)
                    .into_iter()
                    .map(|(key, word)| (key, number, word)),
            );
        }
        keys.sort_unstable_by_key(|(key, ..)| *key);
        Index { files, keys }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Each file and word at which these words may start.
    pub fn places(&self, words: &[u32]) -> impl Iterator<Item = (&File, usize)> {
        let key = key_of(words);
        let from = &self.keys[self.keys.partition_point(|(known, ..)| *known < key)..];
        let count = from
            .iter()
            .take(MOST_PLACES + 1)
            .take_while(|(known, ..)| *known == key)
            .count();
        let places = &from[..if count > MOST_PLACES { 0 } else { count }];
        places
            .iter()
            .map(|(_, file, word)| (&self.files[*file as usize], *word as usize))
    }
}

fn read(entry: DirEntry, root: &Path, shown: &Path) -> Option<File> {
    let path = entry.path();
    let is_recording = path.extension().is_some_and(|end| {
        RECORDINGS
            .iter()
            .any(|known| end.eq_ignore_ascii_case(known))
    });
    if is_recording || !entry.file_type()?.is_file() {
        return None;
    }
    let text = read_file(path).ok()?;
    let is_request = text.trim_start().starts_with(['{', '['])
        && text.contains("\"model\"")
        && text.contains("\"messages\"");
    let label: PathBuf = shown
        .components()
        .chain(path.strip_prefix(root).ok()?.components())
        .collect();
    (!is_request).then(|| File::new(label.display().to_string(), path.to_owned(), &text))
}
