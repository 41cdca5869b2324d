//! Opening a trace: a file or a pipe, plain or gzipped, which may still be growing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use flate2::bufread::MultiGzDecoder;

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
        self.stamp().map(|(size, _)| size)
    }

    fn stamp(&self) -> Option<(u64, Option<SystemTime>)> {
        let Input::File(path) = self else { return None };
        let file = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((file.len(), file.modified().ok()))
    }

    /// The input as UTF-8, and a handle on how far it has been read.
    pub fn open(&self) -> Result<(Box<dyn Read + Send>, Opened)> {
        let failed = || Error::io("read", self.name());
        let mut opened = Opened {
            input: self.clone(),
            stamp: self.stamp(),
            seen: Arc::default(),
            resumable: true,
        };
        let bytes: Box<dyn Read + Send> = match self {
            Input::File(path) => Box::new(File::open(path).map_err(failed())?),
            Input::Stdin => Box::new(io::stdin()),
        };
        let mut bytes = BufReader::new(Watched {
            bytes,
            seen: opened.seen.clone(),
        });
        // JSON starts with ASCII. Anything else passes through a decoder, which cannot resume.
        let first = bytes.fill_buf().map_err(failed())?.first().copied();
        opened.resumable =
            first.is_some_and(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        const GZIP: u8 = 0x1F;
        if first == Some(GZIP) {
            let expanded = Capped {
                decoder: MultiGzDecoder::new(bytes),
                expanded: 0,
                compressed: opened.seen.clone(),
            };
            return Ok((Box::new(text::decoder(expanded)), opened));
        }
        Ok((Box::new(text::decoder(bytes)), opened))
    }
}

pub struct Opened {
    input: Input,
    stamp: Option<(u64, Option<SystemTime>)>,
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
        lock(&self.seen).count
    }

    /// What has happened to the file since the last call. A file that is away for now is unchanged.
    pub fn growth(&mut self) -> Growth {
        match self.input.stamp() {
            Some(stamp) if self.stamp.replace(stamp) != Some(stamp) => {
                let seen = lock(&self.seen);
                let appended =
                    self.resumable && stamp.0 >= seen.count && seen.is_still_in(self.input.name());
                if appended {
                    Growth::Appended
                } else {
                    Growth::Replaced
                }
            }
            _ => Growth::None,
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

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Watched {
    bytes: Box<dyn Read + Send>,
    seen: Arc<Mutex<Seen>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let mut seen = lock(&self.seen);
        seen.count += count as u64;
        seen.tail.extend(&buffer[count.saturating_sub(TAIL)..count]);
        let surplus = seen.tail.len().saturating_sub(TAIL);
        seen.tail.drain(..surplus);
        Ok(count)
    }
}

/// Refuses a gzip file that expands too far.
struct Capped<R> {
    decoder: R,
    expanded: u64,
    compressed: Arc<Mutex<Seen>>,
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let by_ratio = lock(&self.compressed).count * limits::COMPRESSION_RATIO;
        let limit = if self.expanded > limits::DECOMPRESSED_BYTES {
            limits::in_mib(limits::DECOMPRESSED_BYTES as usize)
        } else if self.expanded > by_ratio.max(limits::FREELY_DECOMPRESSED_BYTES) {
            format!("{} times its size", limits::COMPRESSION_RATIO)
        } else {
            return self
                .decoder
                .read(buffer)
                .inspect(|count| self.expanded += *count as u64);
        };
        let message =
            format!("it expands past the limit of {limit}; if you trust it, decompress it first");
        Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
    }
}
