//! The part of a stream that has been read and not yet consumed.

use std::io::{self, Read};

use crate::limits;

const CHUNK: usize = 256 * 1024;

pub struct Window {
    source: Box<dyn Read>,
    /// `buffer[start..end]` is read and not yet consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    pub line: usize,
    pub column: usize,
    /// How many unconsumed bytes a broken value has already run over.
    pub overrun: usize,
    /// The last read gave all that was asked for, as a file does and a pipe does not.
    pub more_at_hand: bool,
}

impl Window {
    pub fn new(source: Box<dyn Read>) -> Window {
        Window {
            source,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            line: 1,
            column: 0,
            overrun: 0,
            more_at_hand: false,
        }
    }

    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn consume(&mut self, length: usize) {
        let gone = &self.buffer[self.start..self.start + length];
        self.line += memchr::memchr_iter(b'\n', gone).count();
        self.column =
            memchr::memrchr(b'\n', gone).map_or(self.column + length, |at| length - at - 1);
        self.start += length;
        self.overrun = self.overrun.saturating_sub(length);
    }

    /// As [`Window::consume`], for bytes that are known to hold no line break.
    pub fn consume_in_line(&mut self, length: usize) {
        self.start += length;
        self.column += length;
        self.overrun = self.overrun.saturating_sub(length);
    }

    /// Reads more, however long a pipe takes. False at the end of the input.
    pub fn fill(&mut self) -> io::Result<bool> {
        loop {
            match self.try_fill() {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {}
                filled => return filled,
            }
        }
    }

    /// As [`Window::fill`], but a pipe that is quiet fails with [`io::ErrorKind::TimedOut`].
    pub fn try_fill(&mut self) -> io::Result<bool> {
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
                self.end -= self.start;
                self.start = 0;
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
                    self.end += count;
                    self.more_at_hand = count == CHUNK;
                    if self.rest().is_empty() {
                        // A run may watch thousands of files that have been read to their end.
                        (self.buffer, self.start, self.end) = (Vec::new(), 0, 0);
                    }
                    return Ok(count > 0);
                }
            }
        }
    }

    /// The byte at `offset`, or `None` if the input ends before it.
    pub fn byte_at(&mut self, offset: usize) -> io::Result<Option<u8>> {
        while offset >= self.rest().len() {
            if !self.fill()? {
                return Ok(None);
            }
        }
        Ok(Some(self.rest()[offset]))
    }

    /// Where the line that holds `offset` ends: at its line break, or at the end of the input.
    pub fn line_end(&mut self, offset: usize) -> io::Result<usize> {
        Ok(self.line_end_within(offset, usize::MAX)?.unwrap_or(offset))
    }

    /// As [`Window::line_end`], but `None` rather than reading on past `longest`.
    pub fn line_end_within(&mut self, offset: usize, longest: usize) -> io::Result<Option<usize>> {
        let mut searched = offset;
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
}

/// Follows the strings and brackets of JSON, one byte at a time.
#[derive(Default)]
pub struct Nesting {
    pub depth: usize,
    pub in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    pub fn at_depth(depth: usize) -> Nesting {
        Nesting {
            depth,
            ..Nesting::default()
        }
    }

    pub fn step(&mut self, byte: u8) {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.is_escaped = self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}
