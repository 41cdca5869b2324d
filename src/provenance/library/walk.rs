//! Reads the files under a folder once, and keeps only what is needed to find them again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use ignore::{DirEntry, WalkBuilder, WalkState};
use rustc_hash::FxHashSet;

use super::keys::{Key, keys_of};
use crate::model::hash_of;
use crate::provenance::reading::{Language, skim};
use crate::text::read_file;
use crate::{Error, Result};

/// A larger file is data, not a prompt.
const LARGEST_FILE: u64 = 2 * 1024 * 1024;
/// Recordings, source maps and snapshots hold copies of prompts, and the others hold none.
const SKIPPED_EXTENSIONS: &[&str] = &[
    "jsonl", "ndjson", "har", "log", "snap", "map", "lock", "pyc", "png", "jpg", "jpeg", "gif",
    "svg", "ico", "woff", "woff2", "ttf", "so", "dll", "wasm", "zip", "gz", "pdf", "css",
];
const SKIPPED_FOLDERS: &[&str] = &[".git", "node_modules", "__pycache__"];
const GENERATED_FOLDERS: &[&str] = &[
    "dist",
    "build",
    "out",
    "bundle",
    "generated",
    "vendor",
    ".next",
];
const GENERATED_MARKS: &[&str] = &["//# sourceMappingURL=", "@generated", "DO NOT EDIT"];
/// Words in a path that mark a file which talks about prompts, or tests them.
const ASIDE_WORDS: &[&str] = &[
    "test",
    "tests",
    "spec",
    "fixture",
    "fixtures",
    "snapshot",
    "snapshots",
    "golden",
    "mocks",
    "cassettes",
    "doc",
    "docs",
    "example",
    "examples",
    "readme",
    "changelog",
];

/// How likely it is that the application loads a file, judged by its path and its marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Written,
    /// Made from another file, by a compiler or a bundler.
    Generated,
    /// Tests and documentation.
    Aside,
}

/// A folder of sources, or one file, as the user named it.
#[derive(Clone)]
pub struct Folder {
    /// Absolute, with links resolved. For one file, the folder that holds it.
    pub root: Arc<Path>,
    start: PathBuf,
    /// What comes before a file's path in its label.
    shown: PathBuf,
}

pub struct Skimmed {
    pub path: String,
    pub standing: Standing,
    pub keys: Vec<Key>,
    /// Hashes of the file names that its code mentions.
    pub mentions: Vec<u64>,
}

impl Folder {
    pub fn new(named: &Path, is_one_of_several: bool) -> Result<Folder> {
        let start = named
            .canonicalize()
            .map_err(Error::io("read the sources", named))?;
        let named = named.strip_prefix(".").unwrap_or(named);
        let (root, shown) = match (start.parent(), named.parent()) {
            (Some(root), Some(shown)) if start.is_file() => (root, shown),
            _ if is_one_of_several => (start.as_path(), named),
            _ => (start.as_path(), Path::new("")),
        };
        Ok(Folder {
            root: root.into(),
            shown: shown.to_owned(),
            start,
        })
    }

    pub fn label(&self, path: &str) -> String {
        self.shown.join(path).display().to_string()
    }

    /// Whether a file at this path would be read.
    pub fn admits(&self, path: &str) -> bool {
        let extension = path.rsplit('.').next().unwrap_or_default();
        self.root.join(path).starts_with(&self.start)
            && !path
                .split('/')
                .any(|part| part == ".." || SKIPPED_FOLDERS.contains(&part))
            && !SKIPPED_EXTENSIONS
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// Its text files, sorted by path and without those in `except`. Only ignore files inside it
    /// count, and not even those if they hide everything, as a virtual environment's does.
    pub fn skim(&self, except: &FxHashSet<PathBuf>) -> Vec<Skimmed> {
        let mut files = self.walk(except, true);
        if files.is_empty() {
            files = self.walk(except, false);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    fn walk(&self, except: &FxHashSet<PathBuf>, obeys_ignores: bool) -> Vec<Skimmed> {
        let (sender, found) = mpsc::channel();
        let mut walk = WalkBuilder::new(&self.start);
        walk.standard_filters(false)
            .git_ignore(obeys_ignores)
            .ignore(obeys_ignores)
            .require_git(false)
            .max_filesize(Some(LARGEST_FILE))
            .filter_entry(|entry| !is_skipped_folder(entry));
        walk.build_parallel().run(|| {
            let sender = sender.clone();
            Box::new(move |entry| {
                let entry = entry.ok().filter(|entry| !except.contains(entry.path()));
                match entry
                    .and_then(|entry| self.read(&entry))
                    .map(|file| sender.send(file))
                {
                    Some(Err(_)) => WalkState::Quit,
                    _ => WalkState::Continue,
                }
            })
        });
        drop(sender);
        found.into_iter().collect()
    }

    fn read(&self, entry: &DirEntry) -> Option<Skimmed> {
        let relative = entry.path().strip_prefix(&self.root).ok()?.to_str()?;
        let path = relative.replace(std::path::MAIN_SEPARATOR, "/");
        if !entry.file_type()?.is_file() || !self.admits(&path) {
            return None;
        }
        let text = read_file(entry.path()).ok()?;
        let is_request = text.trim_start().starts_with(['{', '['])
            && text.contains("\"model\"")
            && text.contains("\"messages\"");
        (!is_request).then(|| Skimmed::of(path, &text))
    }
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let is_inner_folder = entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir());
    is_inner_folder
        && (SKIPPED_FOLDERS
            .iter()
            .any(|name| entry.file_name() == *name)
            || entry.path().join("pyvenv.cfg").exists())
}

impl Skimmed {
    pub fn of(path: String, text: &str) -> Skimmed {
        let language = Language::of(&path);
        let standing = standing(&path, text);
        let mut keys = Vec::new();
        let mut mentions = Vec::new();
        let mention = |word: &str| {
            if language.is_code() && standing != Standing::Aside && word.contains('.') {
                mentions.push(name_hash(word));
            }
        };
        let text = text.replace("\r\n", "\n");
        skim(
            language,
            &text,
            |template| keys.extend(keys_of(template)),
            mention,
        );
        keys.sort_unstable();
        keys.dedup();
        keys.shrink_to_fit();
        Skimmed {
            path,
            standing,
            keys,
            mentions,
        }
    }
}

/// The hash of a path's file name.
pub fn name_hash(path: &str) -> u64 {
    hash_of(path.rsplit(['/', '\\']).next())
}

fn standing(path: &str, text: &str) -> Standing {
    let path = path.to_ascii_lowercase();
    let mut words = path.split(|c: char| !c.is_ascii_alphanumeric());
    let head = &text[..text.floor_char_boundary(300)];
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(300))..];
    if words.any(|word| ASIDE_WORDS.contains(&word)) {
        Standing::Aside
    } else if path
        .split('/')
        .any(|part| GENERATED_FOLDERS.contains(&part))
        || path.ends_with(".min.js")
        || path.ends_with(".d.ts")
        || GENERATED_MARKS
            .iter()
            .any(|mark| head.contains(mark) || tail.contains(mark))
    {
        Standing::Generated
    } else {
        Standing::Written
    }
}
