//! What an application's files held before it ran. A value that stands there was not made by the run.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use memchr::memmem;

use crate::repository;

const LARGEST_FILE: u64 = 1 << 20;
const MOST_BYTES: usize = 16 << 20;
const MOST_FILES: usize = 10_000;
/// What runs leave behind.
const LOGS: [&str; 3] = [".jsonl", ".requests", ".log"];

/// The default has no files.
#[derive(Debug, Default)]
pub struct Written {
    /// The folder, and when the run began.
    place: Option<(PathBuf, SystemTime)>,
    /// Read when first asked for, since most reruns have no value to look up.
    bytes: OnceLock<Vec<u8>>,
}

impl Written {
    /// For a run that begins now.
    pub fn below(folder: PathBuf) -> Written {
        Written {
            place: Some((folder, SystemTime::now())),
            bytes: OnceLock::new(),
        }
    }

    pub(super) fn has(&self, value: &str) -> bool {
        memmem::find(self.bytes.get_or_init(|| self.read()), value.as_bytes()).is_some()
    }

    fn read(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let Some((folder, start)) = &self.place else {
            return bytes;
        };
        for (path, stamp) in repository::files(folder, folder).take(MOST_FILES) {
            let is_log = LOGS.iter().any(|ending| path.ends_with(ending));
            if !is_log && stamp.bytes <= LARGEST_FILE && stamp.written <= *start {
                bytes.extend(std::fs::read(folder.join(path)).unwrap_or_default());
                bytes.push(b'\n');
            }
            if bytes.len() >= MOST_BYTES {
                break;
            }
        }
        bytes
    }
}
