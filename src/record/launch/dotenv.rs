//! `.env` files, which many programs read for the variables that are not yet set.
//!
//! If one names a base URL, our variable would hide it, and the key for that address would go to
//! the provider's own. Nor can its value be the upstream: the program may never read the file, and
//! anybody could have put it in a repository.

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
    pub path: PathBuf,
    text: String,
}

impl File {
    pub fn sets(&self, variable: &str) -> bool {
        let is_padding = |c: char| c.is_whitespace() || c == '"' || c == '\'';
        // Node's reader also takes `NAME: value`.
        let mut assignments = self
            .text
            .lines()
            .filter_map(|line| line.split_once(['=', ':']));
        assignments.any(|(name, value)| {
            let name = name
                .trim()
                .trim_start_matches("export")
                .trim_matches(is_padding);
            name.eq_ignore_ascii_case(variable) && !value.trim_matches(is_padding).is_empty()
        })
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
