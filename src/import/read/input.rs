//! Opening a trace: a file or a pipe, plain or compressed, which may still be growing.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::compression::Compression;
use crate::parallel::locked;
use crate::{Error, Result, limits, text};

/// How many of the last bytes read are kept, to tell a longer file from a different one.
const TAIL: usize = 512;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    File(PathBuf),
    Stdin,
}

impl Input {
    /// `-` is standard input.
    pub fn named(path: &Path) -> Input {
        if path == Path::new("-") {
            Input::Stdin
        } else {
            Input::File(path.to_owned())
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        match self {
            Input::File(path) => path,
            Input::Stdin => Path::new("standard input"),
        }
    }

    /// The size on disk, if it is a regular file.
    pub fn size(&self) -> Option<u64> {
        self.stamp().map(|stamp| stamp.size)
    }

    fn stamp(&self) -> Option<Stamp> {
        let Input::File(path) = self else { return None };
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Stamp {
            size: file.len(),
            modified: file.modified().ok(),
            identity: identity(&file),
        })
    }

    /// The input as UTF-8, and a handle on how far it has been read.
    pub fn open(&self) -> Result<(Box<dyn Read + Send>, Opened)> {
        let failed = || Error::io("read", self.name());
        let mut opened = Opened {
            input: self.clone(),
            stamp: self.stamp(),
            seen: Arc::default(),
            resumable: false,
        };
        let bytes: Box<dyn Read + Send> = match (self, opened.stamp) {
            (Input::File(path), Some(stamp)) => Box::new(Reopening {
                file: Some(File::open(path).map_err(failed())?),
                path: path.clone(),
                identity: stamp.identity,
                offset: 0,
            }),
            (Input::File(path), None) => Box::new(File::open(path).map_err(failed())?),
            (Input::Stdin, _) => Box::new(io::stdin()),
        };
        let mut bytes = BufReader::new(Watched {
            bytes,
            seen: opened.seen.clone(),
        });
        let start = bytes.fill_buf().map_err(failed())?;
        let Some(compression) = Compression::of_start(start) else {
            // Text with a byte order mark goes through a decoder, which cannot resume after the end
            // of the input.
            opened.resumable = start.first().is_some_and(u8::is_ascii);
            return Ok((Box::new(text::decoder(bytes)), opened));
        };
        let expanded = Capped {
            decoder: compression.decoder(bytes).map_err(failed())?,
            expanded: 0,
            compressed: opened.seen.clone(),
        };
        Ok((Box::new(text::decoder(expanded)), opened))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// Changes when another file takes the name.
    identity: Identity,
}

#[cfg(unix)]
type Identity = u64;
#[cfg(not(unix))]
type Identity = Option<SystemTime>;

#[cfg(unix)]
fn identity(file: &Metadata) -> Identity {
    std::os::unix::fs::MetadataExt::ino(file)
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> Identity {
    file.created().ok()
}

pub struct Opened {
    input: Input,
    stamp: Option<Stamp>,
    seen: Arc<Mutex<Seen>>,
    resumable: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Growth {
    None,
    /// Reading on gives the rest.
    Appended,
    /// Truncated, rotated or rewritten: it must be read again from the start.
    Replaced,
}

impl Opened {
    pub fn bytes_read(&self) -> u64 {
        locked(&self.seen).count
    }

    /// What has happened to the file since the last call. A file that is away for now is unchanged.
    pub fn growth(&mut self) -> Growth {
        let Some(now) = self.input.stamp() else {
            return Growth::None;
        };
        let before = self.stamp.replace(now);
        if before == Some(now) {
            return Growth::None;
        }
        // A copy that was renamed over the file starts with the same bytes, but it is not the file
        // that we were reading.
        let is_same_file = before.is_some_and(|before| before.identity == now.identity);
        let seen = locked(&self.seen);
        if self.resumable
            && is_same_file
            && now.size >= seen.count
            && seen.is_still_in(self.input.name())
        {
            Growth::Appended
        } else {
            Growth::Replaced
        }
    }
}

#[derive(Default)]
struct Seen {
    count: u64,
    tail: Vec<u8>,
}

impl Seen {
    fn is_still_in(&self, path: &Path) -> bool {
        let mut now = vec![0; self.tail.len()];
        let read = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.count - self.tail.len() as u64))?;
            file.read_exact(&mut now)
        });
        read.is_ok() && now == self.tail
    }
}

/// A regular file that is closed at its end, and opened again when it has grown. A run may watch more
/// files than a process can hold open.
struct Reopening {
    file: Option<File>,
    path: PathBuf,
    identity: Identity,
    offset: u64,
}

impl Read for Reopening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let has_grown = |now: Metadata| identity(&now) == self.identity && now.len() > self.offset;
        if self.file.is_none() && self.path.metadata().is_ok_and(has_grown) {
            let file = self.file.insert(File::open(&self.path)?);
            file.seek(SeekFrom::Start(self.offset))?;
        }
        let Some(file) = &mut self.file else {
            return Ok(0);
        };
        let count = file.read(buffer)?;
        self.offset += count as u64;
        if count == 0 {
            self.file = None;
        }
        Ok(count)
    }
}

struct Watched {
    bytes: Box<dyn Read + Send>,
    seen: Arc<Mutex<Seen>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let mut seen = locked(&self.seen);
        seen.count += count as u64;
        seen.tail.extend(&buffer[count.saturating_sub(TAIL)..count]);
        let surplus = seen.tail.len().saturating_sub(TAIL);
        seen.tail.drain(..surplus);
        Ok(count)
    }
}

/// Refuses a compressed file that expands too far.
struct Capped<R> {
    decoder: R,
    expanded: u64,
    compressed: Arc<Mutex<Seen>>,
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let by_ratio = locked(&self.compressed).count * limits::COMPRESSION_RATIO;
        let limit = if self.expanded > limits::DECOMPRESSED_BYTES {
            limits::in_mib(limits::DECOMPRESSED_BYTES as usize)
        } else if self.expanded > by_ratio.max(limits::FREELY_DECOMPRESSED_BYTES) {
            format!("{} times its size", limits::COMPRESSION_RATIO)
        } else {
            let count = self.decoder.read(buffer).map_err(as_damage)?;
            self.expanded += count as u64;
            return Ok(count);
        };
        let message =
            format!("it expands past the limit of {limit}; if you trust it, decompress it first");
        Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
    }
}

/// zstd reports damaged data as `Other` and gzip as `InvalidInput`. This makes them the same.
fn as_damage(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::Other {
        io::Error::new(io::ErrorKind::InvalidInput, error)
    } else {
        error
    }
}
