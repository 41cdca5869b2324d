//! Reads the files under a folder once, and keeps only what is needed to find them again.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use ignore::{DirEntry, WalkState};
use rustc_hash::FxHashSet;

use super::keys::{Key, keys_of};
use super::words::{Stretch, stretches};
use crate::limits::SOURCE_BYTES;
use crate::model::{Encoding, SourceFile, Text, hash_of};
use crate::repository::{self, SKIPPED_FOLDERS, path_below};
use crate::sources::{Language, skim};
use crate::text::{file_name, folder_of, read_file, slashed};
use crate::{Error, Result};

/// Recordings, source maps and snapshots hold copies of prompts, and the others hold none.
const SKIPPED_EXTENSIONS: &[&str] = &[
    "jsonl", "ndjson", "notes", "har", "log", "snap", "map", "lock", "pyc", "png", "jpg", "jpeg",
    "gif", "svg", "ico", "woff", "woff2", "ttf", "so", "dll", "wasm", "zip", "gz", "pdf", "css",
];
/// What our own reports, as Markdown, a page or a table, have within their first [`REPORT_HEAD`] bytes.
const REPORT_MARKS: &[&str] = &[
    "`?` marks what is inferred, `=` a match to a file",
    r#"<meta name="generator" content="promptscope">"#,
    "thread,verdict,tags,notes,reviews,asked,",
];
const REPORT_HEAD: usize = 1000;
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
    "example",
    "examples",
    "readme",
    "changelog",
];

/// A file under one of these may describe the application, or be one that it retrieves.
const DOCUMENT_WORDS: &[&str] = &["doc", "docs"];

/// How likely it is that the application loads a file, judged by its path and its marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Written,
    /// Made from another file, by a compiler or a bundler.
    Generated,
    /// Part of a library.
    Installed,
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
    pub fn all(named: &[PathBuf]) -> Result<Vec<Folder>> {
        let folders = named.iter().map(|one| Folder::new(one, named.len() > 1));
        folders.collect()
    }

    fn new(named: &Path, is_one_of_several: bool) -> Result<Folder> {
        let start = named
            .canonicalize()
            .map_err(Error::io("read the sources", named))?;
        let named = named.strip_prefix(".").unwrap_or(named);
        let root = folder_of(&start);
        let shown = match named.parent() {
            Some(parent) if root != start => parent,
            _ if is_one_of_several => named,
            _ => Path::new(""),
        };
        Ok(Folder {
            root: root.into(),
            shown: shown.to_owned(),
            start,
        })
    }

    /// The file at this path, without its text.
    pub fn file(&self, path: &str) -> SourceFile {
        SourceFile {
            label: slashed(&self.shown.join(path)).into(),
            root: Some(self.root.clone()),
            path: path.to_owned(),
            text: Text::default(),
            encoding: Encoding::default(),
        }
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
        let mut walk = repository::walk(&self.start);
        walk.git_ignore(obeys_ignores)
            .ignore(obeys_ignores)
            .max_filesize(Some(SOURCE_BYTES));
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
        let path = path_below(&self.root, entry.path())?;
        if !entry.file_type()?.is_file() || !self.admits(&path) {
            return None;
        }
        let text = read_file(entry.path()).ok()?;
        (!is_copy_of_calls(&text)).then(|| Skimmed::of(path, &text))
    }
}

/// A request or a report holds all that was sent, and wrote none of it.
fn is_copy_of_calls(text: &str) -> bool {
    let is_request = text.trim_start().starts_with(['{', '['])
        && text.contains("\"model\"")
        && text.contains("\"messages\"");
    let head = &text[..text.floor_char_boundary(REPORT_HEAD)];
    is_request || REPORT_MARKS.iter().any(|mark| head.contains(mark))
}

impl Skimmed {
    pub fn of(path: String, text: &str) -> Skimmed {
        let language = Language::of(&path);
        let standing = Standing::of(&path, text);
        let mut keys = Vec::new();
        let mut mentions = Vec::new();
        let mut mention = |word: &str| {
            if language.is_code() && standing != Standing::Aside && word.contains('.') {
                mentions.push(name_hash(word));
            }
        };
        let text = text.replace("\r\n", "\n");
        if language.is_parsed() {
            stretches(&text, language, |stretch| match stretch {
                Stretch::Sentence(key) | Stretch::Opening(key) => keys.push(key),
                Stretch::FileName(name) => mention(name),
            });
        } else {
            skim(language, &text, |it| keys.extend(keys_of(it)), mention);
        }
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
    hash_of(file_name(path))
}

fn has_word(path: &str, words: &[&str]) -> bool {
    let mut own = path.split(|c: char| !c.is_ascii_alphanumeric());
    own.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// Whether it is text that only its place among the documentation sets aside.
pub fn is_documentation(path: &str) -> bool {
    Language::of(path) == Language::Prose
        && has_word(path, DOCUMENT_WORDS)
        && !has_word(path, ASIDE_WORDS)
}

impl Standing {
    pub fn of(path: &str, text: &str) -> Standing {
        let path = path.to_ascii_lowercase();
        let head = &text[..text.floor_char_boundary(300)];
        let tail = &text[text.floor_char_boundary(text.len().saturating_sub(300))..];
        if has_word(&path, ASIDE_WORDS) || has_word(&path, DOCUMENT_WORDS) {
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
}
