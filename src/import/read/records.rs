//! Cuts a stream into JSON objects: one a line, in an array, or pretty-printed one after another.

use std::io::{self, Read};

use serde::de::IgnoredAny;

use super::Parser;
use crate::limits;
use crate::model::{Json, json_fault};

const CHUNK: usize = 256 * 1024;
/// A first line longer than this is not waited for: it may be one array that holds the whole file.
const LONGEST_QUICK_LINE: usize = 32 * 1024 * 1024;
/// How often the bytes that a broken value ran over are searched for values that span lines.
/// Without a bound, a file of torn lines would take quadratic time.
const MOST_RETRIES: usize = 8;

pub enum Next {
    Record {
        line: usize,
        json: Json,
    },
    Bad {
        line: usize,
        message: String,
    },
    /// A pipe has sent nothing for a while.
    Quiet,
    /// No more input for now. `unfinished` is the line of a value that is still open.
    Drained {
        unfinished: Option<usize>,
    },
}

pub struct Records {
    source: Box<dyn Read>,
    /// `buffer[start..end]` is read and not yet consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    line: usize,
    column: usize,
    /// Whether more input may come after the end, so that a half-written value should wait.
    growing: bool,
    /// How many unconsumed bytes a broken value has already run over.
    overrun: usize,
    retries: usize,
    /// The last read gave all that was asked for, as a file does and a pipe does not.
    more_at_hand: bool,
}

impl Records {
    pub fn new(source: Box<dyn Read>, growing: bool) -> Records {
        Records {
            source,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            line: 1,
            column: 0,
            growing,
            overrun: 0,
            retries: 0,
            more_at_hand: false,
        }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    pub fn next(&mut self, parser: &mut Parser) -> io::Result<Next> {
        match self.skip_separators() {
            Ok(true) => {}
            Ok(false) => return Ok(Next::Drained { unfinished: None }),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(Next::Quiet),
            Err(error) => return Err(error),
        }
        let line = self.line;
        if self.rest()[0] != b'{' {
            return self.skip_broken("not a JSON object; a trace is JSON, saved as UTF-8".into());
        }
        // Nearly always, a line is a record.
        if self.column == 0
            && let Some(length) = self.line_length(LONGEST_QUICK_LINE)?
            && let Ok(json) = parser.parse(&self.rest()[..length])
        {
            self.start += length;
            (self.column, self.overrun) = (length, self.overrun.saturating_sub(length));
            return Ok(Next::Record { line, json });
        }
        self.retries = if self.overrun > 0 {
            self.retries + 1
        } else {
            0
        };
        let (length, measured) = match self.value_length()? {
            Some(length) => (length, None),
            None => {
                let mut ahead = Ahead {
                    one_line: self.retries > MOST_RETRIES,
                    records: self,
                    offset: 0,
                };
                let measured = serde_json::Deserializer::from_reader(&mut ahead)
                    .into_iter::<IgnoredAny>()
                    .next();
                (ahead.offset, measured)
            }
        };
        match measured {
            Some(Err(error)) if error.is_io() => Err(error.into()),
            Some(Err(error)) if error.is_eof() && self.growing && !self.rest_has_later_record() => {
                Ok(Next::Drained {
                    unfinished: Some(line),
                })
            }
            Some(Err(error)) => {
                self.overrun = self.overrun.max(length);
                let message = describe(&error, line, &self.rest()[..length]);
                self.skip_broken(message)
            }
            _ => {
                let parsed = parser.parse(&self.rest()[..length]);
                self.consume(length);
                Ok(parsed.map_or_else(
                    |message| Next::Bad { line, message },
                    |json| Next::Record { line, json },
                ))
            }
        }
    }

    /// The length of the next value, if it is sound and can be had without waiting for a writer.
    /// This is many times faster than reading it through [`Ahead`].
    fn value_length(&mut self) -> io::Result<Option<usize>> {
        while self.overrun == 0 {
            let mut values =
                serde_json::Deserializer::from_slice(self.rest()).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => return Ok(Some(values.byte_offset())),
                Some(Err(error)) if error.is_eof() && self.more_at_hand => {
                    let enough = (4 * self.rest().len()).min(limits::RECORD_BYTES);
                    while self.fill()? && self.more_at_hand && self.rest().len() < enough {}
                }
                _ => break,
            }
        }
        Ok(None)
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    fn rest_has_later_record(&self) -> bool {
        memchr::memmem::find(self.rest(), b"\n{").is_some()
    }

    fn consume(&mut self, length: usize) {
        let gone = &self.buffer[self.start..self.start + length];
        self.line += memchr::memchr_iter(b'\n', gone).count();
        self.column =
            memchr::memrchr(b'\n', gone).map_or(self.column + length, |at| length - at - 1);
        self.start += length;
        self.overrun = self.overrun.saturating_sub(length);
    }

    /// Reads more, however long a pipe takes. False at the end of the input.
    fn fill(&mut self) -> io::Result<bool> {
        loop {
            match self.try_fill() {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {}
                filled => return filled,
            }
        }
    }

    fn try_fill(&mut self) -> io::Result<bool> {
        if self.rest().len() > limits::RECORD_BYTES {
            let limit = limits::in_mib(limits::RECORD_BYTES);
            let message = format!(
                "line {} is over the limit of {limit}; write one call a line",
                self.line
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        if self.buffer.len() - self.end < CHUNK {
            // Moving the rest to the front only when it frees as much keeps the copying linear.
            if self.start >= 2 * self.rest().len() {
                self.buffer.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
            }
            self.buffer
                .resize(self.buffer.len().max(self.end + CHUNK), 0);
        }
        loop {
            match self
                .source
                .read(&mut self.buffer[self.end..self.end + CHUNK])
            {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => {
                    let count = read?;
                    (self.end, self.more_at_hand) = (self.end + count, count == CHUNK);
                    return Ok(count > 0);
                }
            }
        }
    }

    /// Skips what stands between records, array punctuation included. False at the end.
    fn skip_separators(&mut self) -> io::Result<bool> {
        // Files that were joined with `cat` have a byte order mark at each seam.
        const BOM: &[u8] = "\u{FEFF}".as_bytes();
        loop {
            let count = self
                .rest()
                .iter()
                .take_while(|byte| byte.is_ascii_whitespace() || b"[],".contains(byte))
                .count();
            self.consume(count);
            if self.rest().starts_with(BOM) {
                self.start += BOM.len();
            } else if !self.rest().is_empty() {
                return Ok(true);
            } else if !self.try_fill()? {
                return Ok(false);
            }
        }
    }

    /// The bytes up to the next line break or the end of the input, if at most `longest`.
    fn line_length(&mut self, longest: usize) -> io::Result<Option<usize>> {
        let mut searched = 0;
        loop {
            if let Some(at) = memchr::memchr(b'\n', &self.rest()[searched..]) {
                return Ok(Some(searched + at));
            }
            searched = self.rest().len();
            if searched > longest {
                return Ok(None);
            }
            if !self.fill()? {
                return Ok(Some(searched));
            }
        }
    }

    /// Skips this line and the more deeply indented ones that belong to it.
    fn skip_broken(&mut self, message: String) -> io::Result<Next> {
        let (line, indent) = (self.line, self.column);
        loop {
            let length = self.line_length(usize::MAX)?.unwrap_or(0);
            self.consume((length + 1).min(self.rest().len()));
            let length = self.line_length(usize::MAX)?.unwrap_or(0);
            let next = &self.rest()[..length];
            let text = next.trim_ascii_start();
            let belongs = next.len() - text.len() > indent || text.starts_with(b"}");
            if !belongs || next.is_empty() {
                return Ok(Next::Bad { line, message });
            }
        }
    }
}

fn describe(error: &serde_json::Error, line: usize, read: &[u8]) -> String {
    let first_line = read.split(|byte| *byte == b'\n').next().unwrap_or(read);
    let pretty = first_line.trim_ascii().len() == 1;
    if error.is_eof() || (!pretty && first_line.len() < read.len()) {
        return "cut off before the JSON ends".into();
    }
    let cause = json_fault(error);
    let hint = match read.last() {
        _ if read.contains(&0) => "; it holds NUL bytes, so save it as UTF-8",
        Some(b'N' | b'I') => "; JSON has no NaN or Infinity, so write null",
        _ => "",
    };
    format!(
        "not valid JSON: {cause} at line {}, column {}{hint}",
        line + error.line() - 1,
        error.column()
    )
}

/// Lets serde find where a value ends, without consuming it.
struct Ahead<'a> {
    records: &'a mut Records,
    offset: usize,
    one_line: bool,
}

impl Read for Ahead<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset == self.records.rest().len() && !self.records.fill()? {
            return Ok(0);
        }
        // serde asks for one byte at a time, so nothing is read past the value.
        let byte = self.records.rest()[self.offset];
        if buffer.is_empty() || (self.one_line && byte == b'\n') {
            return Ok(0);
        }
        buffer[0] = byte;
        self.offset += 1;
        Ok(1)
    }
}
