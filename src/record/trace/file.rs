//! The trace on disk: private, and made of whole lines. No failure here stops a call.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{OtherRequest, Written};
use crate::record::Warn;
use crate::{Error, Result, limits};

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

/// The path is opened anew for each line, since an editor or `mv` may have put another file there.
pub struct TraceFile {
    path: PathBuf,
    /// A pipe stays open, or its reader would take each line for the last.
    pipe: Option<File>,
    is_new: bool,
    /// As we last left it.
    length: u64,
    written: Written,
    warn: Warn,
    has_warned: bool,
}

impl TraceFile {
    /// Refuses a file that more lines would spoil.
    pub fn open(path: PathBuf, warn: Warn) -> Result<TraceFile> {
        // A write past `ulimit -f` must fail like any other, and not kill the proxy.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            std::sync::Arc::new(false.into()),
        );
        let length = length_of(&path);
        if length > 0 && !is_json_lines(&path).map_err(Error::io("read", &path))? {
            let cause = "it exists, and is not JSON Lines; give -o another name";
            return Err(Error::io("record to", &path)(io::Error::other(cause)));
        }
        let mut trace = TraceFile {
            is_new: !path.exists(),
            path,
            pipe: None,
            length,
            written: Written {
                was_appended: length > 0,
                ..Written::default()
            },
            warn,
            has_warned: false,
        };
        match open_private(&trace.path) {
            Ok(_) if trace.path.is_file() => {}
            Ok(pipe) => trace.pipe = Some(pipe),
            Err(error) => trace.warn_once(&error),
        }
        Ok(trace)
    }

    /// Appends a line. It tries again after an earlier failure, since the disk may have room by
    /// now.
    pub fn append(&mut self, line: &[u8]) {
        self.written.has_shrunk |= length_of(&self.path) < self.length;
        let appended = match &mut self.pipe {
            Some(pipe) => pipe.write_all(line),
            None => append_whole(&self.path, line),
        };
        self.length = length_of(&self.path);
        match appended {
            Ok(()) => self.written.calls += 1,
            Err(error) => {
                self.written.lost += 1;
                self.warn_once(&error);
            }
        }
    }

    /// Appends a line to the file of other requests. A pipe has nothing beside it.
    pub fn append_beside(&mut self, line: &[u8]) {
        let path = OtherRequest::file_beside(&self.path);
        if self.pipe.is_none()
            && let Err(error) = append_whole(&path, line)
        {
            self.warn_once(&error);
        }
    }

    /// Removes the file if we made it and it stayed empty, so that it does not clutter the picker.
    pub fn close(mut self) -> Written {
        self.written.has_shrunk |= length_of(&self.path) < self.length;
        let own = self.path.symlink_metadata();
        if self.is_new && own.is_ok_and(|file| file.len() == 0) {
            let _ = std::fs::remove_file(&self.path);
            let _ = std::fs::remove_file(OtherRequest::file_beside(&self.path));
        }
        self.written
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
    let file = options.append(true).create(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

/// 0 for anything but a file.
fn length_of(path: &Path) -> u64 {
    let file = path.metadata().ok().filter(|file| file.is_file());
    file.map_or(0, |file| file.len())
}

/// One line of JSON may be a whole document, such as a HAR file. It counts only if it is a line of a
/// trace, or the file's name says that more may follow.
fn is_json_lines(path: &Path) -> io::Result<bool> {
    let start = File::open(path)?.take(limits::RECORDED_BODY_BYTES as u64);
    let mut lines = Vec::new();
    for line in BufReader::new(start).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let line = line.trim_start_matches('\u{FEFF}').trim();
        lines.extend((!line.is_empty()).then(|| line.to_owned()));
        if lines.len() == 2 {
            break;
        }
    }
    let is_record = |line: &str| line.starts_with('{') && line.contains('"');
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_named_so = extension == "jsonl" || extension == "ndjson";
    Ok(match &lines[..] {
        [] => true,
        [first, ..] if !is_record(first) => false,
        [first, ..] if is_named_so || first.starts_with(r#"{"promptscope":"#) => true,
        [first, second] => first.ends_with('}') && is_record(second),
        _ => false,
    })
}

/// Appends all of the line or none of it: a partial write, as on a full disk, is undone.
fn append_whole(path: &Path, line: &[u8]) -> io::Result<()> {
    let mut file = open_private(path)?;
    // The lock is for another recorder on the same file. On Windows it would stop readers too.
    #[cfg(unix)]
    let _ = file.lock();
    let length = file.metadata()?.len();
    // Another writer may have left half a line.
    if length > 0 && !ends_with_line_break(path)? {
        file.write_all(b"\n")?;
    }
    file.write_all(line).inspect_err(|_| {
        // Windows cannot shorten a file through a handle that appends.
        let writable = OpenOptions::new().write(true).open(path);
        let _ = writable.and_then(|file| file.set_len(length));
    })
}

fn ends_with_line_break(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}
