//! The trace on disk: private, and made of whole lines. No failure here stops a call.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Written;
use crate::record::Warn;

/// A name in `folder` that says when and what was recorded, such as `2026-03-01-141503-python.jsonl`.
pub fn new_trace_path(folder: &Path, program: Option<&OsStr>) -> PathBuf {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let mut stem = now.strftime("%Y-%m-%d-%H%M%S").to_string();
    if let Some(program) = program.and_then(|program| Path::new(program).file_stem()) {
        let name = program.to_string_lossy();
        stem.push('-');
        stem.extend(name.chars().filter(|c| c.is_alphanumeric()).take(40));
    }
    // The process's id keeps apart two recordings that start in one second.
    folder.join(format!("{stem}-{}.jsonl", std::process::id()))
}

pub struct TraceFile {
    path: PathBuf,
    file: Option<File>,
    is_new: bool,
    written: Written,
    warn: Warn,
    has_warned: bool,
}

impl TraceFile {
    pub fn open(path: PathBuf, warn: Warn) -> TraceFile {
        // A write past `ulimit -f` must fail like any other, and not kill the proxy.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            std::sync::Arc::new(false.into()),
        );
        let before = path.metadata();
        let mut trace = TraceFile {
            path,
            file: None,
            is_new: before.is_err(),
            written: Written {
                was_appended: before.is_ok_and(|metadata| metadata.len() > 0),
                ..Written::default()
            },
            warn,
            has_warned: false,
        };
        if let Err(error) = trace.opened() {
            trace.warn_once(&error);
        }
        trace
    }

    /// Appends a line. It tries again after an earlier failure, since the disk may have room by
    /// now.
    pub fn append(&mut self, line: &[u8]) {
        match self.opened().and_then(|file| append_whole(file, line)) {
            Ok(()) => self.written.calls += 1,
            Err(error) => {
                self.written.lost += 1;
                self.warn_once(&error);
            }
        }
    }

    /// Removes the file if we made it and it stayed empty, so that it does not clutter the picker.
    pub fn close(self) -> Written {
        if self.is_new
            && self
                .path
                .symlink_metadata()
                .is_ok_and(|file| file.len() == 0)
        {
            let _ = std::fs::remove_file(&self.path);
        }
        self.written
    }

    /// Opens the file anew if it has been removed or moved away.
    fn opened(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) if self.path.exists() => file,
            _ => open_private(&self.path)?,
        };
        Ok(self.file.insert(file))
    }

    fn warn_once(&mut self, error: &io::Error) {
        if !self.has_warned {
            self.has_warned = true;
            let path = self.path.display();
            (self.warn)(format!(
                "{path}: cannot write: {error}; calls still go through, but are not recorded"
            ));
        }
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    if let Some(folder) = path.parent() {
        folders.recursive(true).create(folder)?;
    }
    let mut file = options.append(true).create(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(file);
    }
    let needs_line_break = metadata.len() > 0 && !ends_with_line_break(path)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    if needs_line_break {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// Fails for a file that is not JSON Lines, which more lines would spoil.
fn ends_with_line_break(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    (&file).take(1024).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let first_line = start
        .trim_start_matches('\u{FEFF}')
        .trim_start()
        .lines()
        .next();
    if first_line.is_some_and(|line| !line.starts_with('{') || !line.contains('"')) {
        return Err(io::Error::other("it exists, and is not JSON Lines"));
    }
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}

/// Appends all of the line or none of it: a partial write, as on a full disk, is undone.
fn append_whole(file: &mut File, line: &[u8]) -> io::Result<()> {
    // The lock is for another recorder on the same file. A pipe has neither a lock nor a length.
    let _ = file.lock();
    let length = file.metadata().map(|metadata| metadata.len());
    let written = file.write_all(line);
    if written.is_err()
        && let Ok(length) = length
    {
        let _ = file.set_len(length);
    }
    let _ = file.unlock();
    written
}
