//! Cuts a stream into JSON objects: one a line, in an array, pretty-printed one after another,
//! within the lines of a text log, or as the rows of a table.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Read};

use serde::de::IgnoredAny;
use serde_json::Value;
use twox_hash::XxHash3_64;

use super::non_finite::Disguised;
use super::table::Table;
use super::window::Window;
use super::{Parser, archive, cassette, log_line};
use crate::limits;
use crate::model::{Json, json_fault};

/// A first line longer than this is not waited for: it may be one array that holds the whole file.
const LONGEST_QUICK_LINE: usize = 32 * 1024 * 1024;
/// How often the bytes that a broken value ran over are searched for values that span lines.
/// Without a bound, a file of torn lines would take quadratic time.
const MOST_RETRIES: usize = 8;
/// How much of a file's start is kept, to say what it seems to be.
const START: usize = 16 * 1024;
/// Files that were joined with `cat` have one at each seam.
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub enum Next {
    Record {
        line: usize,
        json: Json,
        /// See [`hash_of_record`].
        hash: u64,
    },
    /// A line of a text log, as [`log_line`] reads it.
    Logged {
        line: usize,
        json: Json,
        hash: u64,
    },
    /// Text that is neither JSON nor a logger's line, such as a traceback.
    Text {
        line: usize,
        text: String,
    },
    Bad {
        line: usize,
        message: String,
    },
    /// An array of records has ended.
    EndOfList,
    /// A file that can only be read whole has grown.
    Rewritten,
    /// A pipe has sent nothing for a while.
    Quiet,
    /// No more input for now. `unfinished` is the line of a value that is still open.
    Drained {
        unfinished: Option<usize>,
    },
}

impl Next {
    pub fn json(&self) -> Option<&Json> {
        match self {
            Next::Record { json, .. } | Next::Logged { json, .. } => Some(json),
            _ => None,
        }
    }

    pub(super) fn record(line: usize, json: Json, bytes: &[u8]) -> Next {
        let hash = hash_of_record(bytes);
        Next::Record { line, json, hash }
    }
}

/// Notes are tied to this, so it must never change. Of a long record it takes the length and the two
/// ends, since the middle is history that other calls have too, and is otherwise not even parsed.
fn hash_of_record(bytes: &[u8]) -> u64 {
    const END: usize = 8 * 1024;
    let bytes = bytes.trim_ascii();
    let (start, rest) = bytes.split_at(bytes.len().min(END));
    let end = &rest[rest.len().saturating_sub(END)..];
    let seed = XxHash3_64::oneshot_with_seed(bytes.len() as u64, start);
    XxHash3_64::oneshot_with_seed(seed, end)
}

pub struct Records {
    window: Window,
    /// Whether more input may come after the end, so that a half-written value should wait.
    growing: bool,
    retries: usize,
    start: Vec<u8>,
    /// The separators before `start` on its line. In a table they are columns with no name.
    skipped: Vec<u8>,
    in_archive: bool,
    /// What a cassette has yet to give.
    cassette: Option<VecDeque<Next>>,
    table: Option<Table>,
}

impl Records {
    pub fn new(source: Box<dyn Read>, growing: bool) -> Records {
        Records {
            window: Window::new(source),
            growing,
            retries: 0,
            start: Vec::new(),
            skipped: Vec::new(),
            in_archive: false,
            cassette: None,
            table: None,
        }
    }

    pub fn line(&self) -> usize {
        self.window.line
    }

    /// The first bytes of the stream.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    pub fn next(&mut self, parser: &mut Parser) -> io::Result<Next> {
        if let Some(next) = self.cassette.as_mut().and_then(VecDeque::pop_front) {
            return Ok(next);
        }
        if let Some(table) = &mut self.table {
            return match table.next(&mut self.window, parser, self.growing) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(Next::Quiet),
                next => next,
            };
        }
        match self.skip_separators() {
            Ok(true) => {}
            Ok(false) => return Ok(Next::Drained { unfinished: None }),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(Next::Quiet),
            Err(error) => return Err(error),
        }
        if self.cassette.is_some() {
            return Ok(Next::Rewritten);
        }
        if self.start.is_empty() {
            // The first read gives only the three bytes that could be a byte order mark.
            if self.window.rest().len() <= BYTE_ORDER_MARK.len()
                && let Err(error) = self.window.try_fill()
                && error.kind() != io::ErrorKind::TimedOut
            {
                return Err(error);
            }
            let rest = self.window.rest();
            self.start = rest[..rest.len().min(START)].to_vec();
            if cassette::is_cassette(&self.start) {
                self.read_cassette()?;
                return self.next(parser);
            }
            self.table = Table::enter(&mut self.window, &self.skipped, &self.start);
            if self.table.is_some() {
                return self.next(parser);
            }
        }
        let first = self.window.rest()[0];
        match first {
            b']' => {
                self.window.consume(1);
                if std::mem::take(&mut self.in_archive) {
                    archive::leave(&mut self.window)?;
                }
                Ok(Next::EndOfList)
            }
            b'{' if !self.in_archive && archive::enter(&mut self.window)? => {
                self.in_archive = true;
                self.next(parser)
            }
            b'{' => self.object(parser),
            b'"' => match self.quoted(parser)? {
                Some(record) => Ok(record),
                None => self.text(parser),
            },
            _ => self.text(parser),
        }
    }

    /// A record that was turned into JSON twice, and so is a string.
    fn quoted(&mut self, parser: &mut Parser) -> io::Result<Option<Next>> {
        let string = |bytes: &[u8]| {
            let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<String>();
            Some((values.next()?.ok()?, values.byte_offset()))
        };
        if self.window.byte_at(1)? != Some(b'{') {
            return Ok(None);
        }
        let mut found = string(self.window.rest());
        if found.is_none() {
            let end = self.window.line_end(0)?;
            found = string(&self.window.rest()[..end]);
        }
        let Some((text, length)) = found else {
            return Ok(None);
        };
        let line = self.window.line;
        self.window.consume(length);
        Ok(Some(match parser.parse(text.as_bytes()) {
            Ok(json) => Next::record(line, json, text.as_bytes()),
            Err(cause) => Next::Bad {
                line,
                message: format!("a string that is not valid JSON: {cause}"),
            },
        }))
    }

    fn read_cassette(&mut self) -> io::Result<()> {
        while self.window.fill()? {}
        let record = |(line, value): (usize, Value)| {
            Next::record(line, Json::from_value(&value), value.to_string().as_bytes())
        };
        self.cassette = Some(match cassette::interactions(self.window.rest()) {
            Ok(interactions) => interactions.into_iter().map(record).collect(),
            Err((line, message)) => VecDeque::from([Next::Bad { line, message }]),
        });
        self.window.consume(self.window.rest().len());
        Ok(())
    }

    fn object(&mut self, parser: &mut Parser) -> io::Result<Next> {
        let line = self.window.line;
        // Nearly always, a line is a record.
        if self.window.column == 0
            && let Some(length) = self.window.line_end_within(0, LONGEST_QUICK_LINE)?
            && let Ok(json) = parser.parse(&self.window.rest()[..length])
        {
            let record = Next::record(line, json, &self.window.rest()[..length]);
            self.window.consume_in_line(length);
            return Ok(record);
        }
        if self.window.overrun > 0 {
            self.retries += 1;
        } else {
            self.retries = 0;
        }
        let (length, fault) = match self.value_length()? {
            Some(length) => (length, None),
            None => self.measure_slowly(),
        };
        let Some(fault) = fault else {
            let bytes = &self.window.rest()[..length];
            let next = match parser.parse(bytes) {
                Ok(json) => Next::record(line, json, bytes),
                Err(message) => Next::Bad { line, message },
            };
            self.window.consume(length);
            return Ok(next);
        };
        if fault.is_io() {
            return Err(fault.into());
        }
        let has_later_record = || memchr::memmem::find(self.window.rest(), b"\n{").is_some();
        if fault.is_eof() && self.growing && !has_later_record() {
            return Ok(Next::Drained {
                unfinished: Some(line),
            });
        }
        self.window.overrun = self.window.overrun.max(length);
        let message = describe(&fault, line, &self.window.rest()[..length]);
        self.skip_broken()?;
        Ok(Next::Bad { line, message })
    }

    /// The length of the next value, if it is sound and can be had without waiting for a writer.
    fn value_length(&mut self) -> io::Result<Option<usize>> {
        let window = &mut self.window;
        while window.overrun == 0 {
            let mut values =
                serde_json::Deserializer::from_slice(window.rest()).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => return Ok(Some(values.byte_offset())),
                Some(Err(error)) if error.is_eof() && window.more_at_hand => {
                    let enough = (4 * window.rest().len()).min(limits::RECORD_BYTES);
                    while window.fill()? && window.more_at_hand && window.rest().len() < enough {}
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// How far the next value goes, and what is wrong with it. This waits for a writer, but is many
    /// times slower than [`Records::value_length`].
    fn measure_slowly(&mut self) -> (usize, Option<serde_json::Error>) {
        let mut ahead = Ahead {
            one_line: self.retries > MOST_RETRIES,
            window: &mut self.window,
            offset: 0,
        };
        let measured = serde_json::Deserializer::from_reader(Disguised::new(&mut ahead))
            .into_iter::<IgnoredAny>()
            .next();
        (ahead.offset, measured.and_then(Result::err))
    }

    fn text(&mut self, parser: &mut Parser) -> io::Result<Next> {
        let line = self.window.line;
        let length = self.text_length()?;
        let is_last = length == self.window.rest().len();
        let bytes = &self.window.rest()[..length];
        let text = String::from_utf8_lossy(bytes);
        let logged = log_line::parse(&text, parser);
        let has_json = logged.as_ref().is_some_and(|logged| logged.has_json);
        let is_whole = logged
            .as_ref()
            .is_some_and(|logged| logged.has_json && logged.unread.is_none());
        if self.growing && is_last && !is_whole {
            let unfinished = text.contains('{').then_some(line);
            return Ok(Next::Drained { unfinished });
        }
        let bad = |message: &str| Next::Bad {
            line,
            message: message.into(),
        };
        let next = match logged {
            None => Next::Text {
                line,
                text: text.into_owned(),
            },
            Some(_) if has_json && str::from_utf8(bytes).is_err() => {
                bad("not UTF-8 text; save the file as UTF-8")
            }
            Some(logged) => match logged.unread {
                Some(cause) => bad(cause),
                None => Next::Logged {
                    line,
                    json: logged.record,
                    hash: hash_of_record(bytes),
                },
            },
        };
        self.window.consume(length);
        Ok(next)
    }

    /// The length of a line of text and, if it opens pretty-printed JSON, of the lines that hold that.
    fn text_length(&mut self) -> io::Result<usize> {
        let mut end = self.window.line_end(0)?;
        // A label at the end of a line may have its reply on the next.
        let has_more = self.window.rest()[..end].trim_ascii_end().ends_with(b":")
            && self.window.byte_at(end + 1)?.is_some();
        let with_next = if has_more {
            self.window.line_end(end + 1)?
        } else {
            end
        };
        let head = self.head(0, with_next);
        let has_open_value = log_line::has_time_or_level(&head)
            && log_line::ends_in_a_value(&self.window.rest()[..end]);
        if has_open_value || log_line::reply_start(&head).is_some() {
            return self.entry_length(end);
        }
        let mut start = 0;
        let mut is_open = false;
        loop {
            let line = self.window.rest()[start..end].trim_ascii_end();
            if line.ends_with(b"{") || line.ends_with(b"[") {
                is_open = true;
            } else if line.starts_with(b"}") || line.starts_with(b"]") {
                is_open = false;
            }
            if !is_open {
                return Ok(end);
            }
            match self.window.byte_at(end + 1)? {
                Some(b' ' | b'\t' | b'}' | b']') => start = end + 1,
                Some(_) => return Ok(end),
                None => return Ok(self.window.rest().len()),
            }
            end = self.window.line_end(start)?;
        }
    }

    /// What is logged as text goes on until the logger's next line.
    fn entry_length(&mut self, mut end: usize) -> io::Result<usize> {
        while self.window.byte_at(end + 1)?.is_some() {
            let next_end = self.window.line_end(end + 1)?;
            let next = self.head(end + 1, next_end);
            if log_line::has_time_or_level(&next) || next.starts_with("{\"") {
                break;
            }
            end = next_end;
        }
        Ok(end)
    }

    /// As much of a line as can hold its time, level and label.
    fn head(&self, start: usize, end: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.window.rest()[start..end.min(start + 2 * log_line::HEAD)])
    }

    /// Skips what stands before a record: white space, commas and the opening of an array. False at
    /// the end.
    fn skip_separators(&mut self) -> io::Result<bool> {
        let window = &mut self.window;
        loop {
            let is_separator = |byte: &&u8| byte.is_ascii_whitespace() || b"[,".contains(byte);
            let mut count = window.rest().iter().take_while(is_separator).count();
            // This bracket opens a log line, as in `[info] …`.
            let opens_text = window.rest()[..count].ends_with(b"[")
                && window
                    .rest()
                    .get(count)
                    .is_some_and(u8::is_ascii_alphanumeric);
            if opens_text {
                count -= 1;
            }
            if self.start.is_empty() && self.skipped.len() < START {
                self.skipped.extend(&window.rest()[..count]);
                let above = memchr::memrchr2(b'\n', b'\r', &self.skipped);
                self.skipped.drain(..above.map_or(0, |at| at + 1));
            }
            window.consume(count);
            if window.rest().starts_with(BYTE_ORDER_MARK) {
                let column = window.column;
                window.consume_in_line(BYTE_ORDER_MARK.len());
                window.column = column;
            } else if !window.rest().is_empty() {
                return Ok(true);
            } else if !window.try_fill()? {
                return Ok(false);
            }
        }
    }

    /// Skips this line and the more deeply indented ones that belong to it.
    fn skip_broken(&mut self) -> io::Result<()> {
        let window = &mut self.window;
        let indent = window.column;
        loop {
            let length = window.line_end(0)?;
            window.consume((length + 1).min(window.rest().len()));
            let length = window.line_end(0)?;
            let next = &window.rest()[..length];
            let text = next.trim_ascii_start();
            let belongs = next.len() - text.len() > indent || text.starts_with(b"}");
            if !belongs || next.is_empty() {
                return Ok(());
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
    let hint = if read.contains(&0) {
        "; it holds NUL bytes, so save it as UTF-8"
    } else {
        ""
    };
    format!(
        "not valid JSON: {cause} at line {}, column {}{hint}",
        line + error.line() - 1,
        error.column()
    )
}

/// Lets serde find where a value ends, without consuming it.
struct Ahead<'a> {
    window: &'a mut Window,
    offset: usize,
    one_line: bool,
}

impl Read for Ahead<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // serde asks for one byte at a time, so nothing is read past the value.
        let Some(byte) = self.window.byte_at(self.offset)? else {
            return Ok(0);
        };
        if buffer.is_empty() || (self.one_line && byte == b'\n') {
            return Ok(0);
        }
        buffer[0] = byte;
        self.offset += 1;
        Ok(1)
    }
}
