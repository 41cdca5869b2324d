//! `.env` files, which many programs read for the variables that are not yet set.
//!
//! A variable of ours would hide the file's. Nor can the file's value be an upstream: the program may
//! never read the file, and anybody could have put it in a repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits;
use crate::text::decoder;

const NAMES: [&str; 5] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".gemini/.env",
];

pub struct File {
    path: PathBuf,
    text: String,
}

impl File {
    /// The last value that it gives the variable, unless that is empty.
    fn value(&self, variable: &str) -> Option<&str> {
        let is_padding = |c: char| c.is_whitespace() || c == '"' || c == '\'';
        let is_named = |name: &str| {
            let name = name.trim().trim_start_matches("export");
            name.trim_matches(is_padding).eq_ignore_ascii_case(variable)
        };
        // Node's reader also takes `NAME: value`.
        let mut assignments = self
            .text
            .lines()
            .filter_map(|line| line.split_once(['=', ':']));
        let (_, value) = assignments.rfind(|(name, _)| is_named(name))?;
        let value = value.split(" #").next()?.trim_matches(is_padding);
        (!value.is_empty()).then_some(value)
    }

    /// Decodes lossily, so that a comment in another encoding does not hide the variables.
    fn read(path: PathBuf) -> Option<File> {
        let mut bytes = Vec::new();
        let mut text =
            decoder(std::fs::File::open(&path).ok()?).take(limits::TEMPLATE_BYTES as u64);
        text.read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Some(File { path, text })
    }
}

/// A variable's value in one file.
pub struct Assignment {
    pub file: PathBuf,
    pub name: &'static str,
    pub value: String,
}

/// What the files say of these variables.
pub fn assignments(
    files: &[File],
    names: impl IntoIterator<Item = &'static str>,
) -> Vec<Assignment> {
    let mut found = Vec::new();
    for name in names {
        found.extend(files.iter().filter_map(|file| {
            Some(Assignment {
                value: file.value(name)?.to_owned(),
                file: file.path.clone(),
                name,
            })
        }));
    }
    found
}

/// The files that the command names, and those in or above the current folder or its script's.
pub fn files(command: &[OsString]) -> Vec<File> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut paths = BTreeSet::new();
    let mut starts = vec![here.clone()];
    for word in command {
        // As in `--env-file=staging.env`.
        let word = word.to_string_lossy();
        let path = here.join(word.rsplit('=').next().unwrap_or_default());
        if !path.is_file() {
            continue;
        }
        if is_named_like_one(&path) {
            paths.insert(path);
        } else {
            starts.extend(path.parent().map(Path::to_owned));
        }
    }
    for folder in starts.iter().flat_map(|start| start.ancestors()) {
        paths.extend(NAMES.map(|name| folder.join(name)));
    }
    paths
        .into_iter()
        .filter(|path| path.is_file())
        .filter_map(File::read)
        .collect()
}

fn is_named_like_one(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".env") || name.ends_with(".env")
}
