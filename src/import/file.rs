//! One input, and how far it has been read.

use std::io::{self, Read};
use std::path::Path;

use super::call::Call;
use super::formats::{self, Container, Record, Rejection};
use super::read::{Next, Parser, Records};
use crate::model::{Json, Name, Place, Problem};
use crate::{Error, Result};

/// After this many bad lines and no good one, the file is not a trace.
const MOST_BAD_LINES_AT_START: usize = 1000;

/// What reading a file gives.
pub enum Entry {
    Call {
        file: Name,
        call: Box<Call>,
    },
    Problem(Problem),
    /// The file has been read for the first time, so it must have given a turn by now.
    End {
        file: Name,
        /// Whether any record was in a format that we know.
        recognised: bool,
        unfinished: Option<Problem>,
    },
}

/// Takes each entry. An error stops the reading.
pub type Receiver<'a> = dyn FnMut(Entry) -> Result<()> + 'a;

pub struct File {
    name: Name,
    records: Records,
    parser: Parser,
    containers: Vec<Box<dyn Container>>,
    recognised: bool,
    bad_lines: usize,
    unfinished: Option<usize>,
    /// A call that was handed on has since turned out to be incomplete.
    pub is_stale: bool,
}

/// Why reading stopped.
#[derive(PartialEq, Eq)]
pub enum Pause {
    End,
    /// A pipe has sent nothing for a while.
    Quiet,
}

impl File {
    pub fn new(name: &Path, text: Box<dyn Read>, growing: bool) -> File {
        File {
            name: name.to_string_lossy().into(),
            records: Records::new(text, growing),
            parser: Parser::default(),
            containers: formats::all(),
            recognised: false,
            bad_lines: 0,
            unfinished: None,
            is_stale: false,
        }
    }

    /// Every entry of a file that will not grow.
    pub fn read_whole(mut self, receive: &mut Receiver) -> Result<()> {
        self.read(receive)?;
        self.flush(receive)?;
        receive(self.end())
    }

    /// Reads all that has been written so far. Calls that may be incomplete are held back.
    pub fn read(&mut self, receive: &mut Receiver) -> Result<Pause> {
        while self.recognised || self.bad_lines <= MOST_BAD_LINES_AT_START {
            match self.records.next(&mut self.parser) {
                Ok(Next::Record { line, json }) => self.read_record(line, json, receive)?,
                Ok(Next::Bad { line, message }) => self.report(line, message, receive)?,
                Ok(Next::Quiet) => return Ok(Pause::Quiet),
                Ok(Next::Drained { unfinished }) => {
                    self.unfinished = unfinished;
                    break;
                }
                // A gzip file that is torn or damaged keeps the turns before the damage.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput
                    ) =>
                {
                    self.report(
                        self.records.line(),
                        format!("the rest cannot be read: {error}"),
                        receive,
                    )?;
                    break;
                }
                Err(error) => return Err(Error::io("read", self.path())(error)),
            }
        }
        Ok(Pause::End)
    }

    /// Hands on the calls that were held back.
    pub fn flush(&mut self, receive: &mut Receiver) -> Result<()> {
        for index in 0..self.containers.len() {
            let mut calls = Vec::new();
            let outcome = self.containers[index].flush(&mut calls);
            self.hand_on(calls, outcome, self.records.line(), receive)?;
        }
        Ok(())
    }

    /// The last line, if the writer is still at it.
    pub fn unfinished(&self) -> Option<Problem> {
        Some(self.problem(
            self.unfinished?,
            "cut off before the JSON ends; waiting for the rest".into(),
        ))
    }

    pub fn end(&self) -> Entry {
        Entry::End {
            file: self.name.clone(),
            recognised: self.recognised,
            unfinished: self.unfinished(),
        }
    }

    fn read_record(&mut self, line: usize, json: Json, receive: &mut Receiver) -> Result<()> {
        let Some(container) = self
            .containers
            .iter_mut()
            .find(|container| container.claims(&json))
        else {
            return Ok(());
        };
        let mut calls = Vec::new();
        let outcome = container.read(Record { line, json }, &mut calls);
        self.recognised |= outcome.is_ok();
        self.hand_on(calls, outcome, line, receive)
    }

    fn hand_on(
        &mut self,
        calls: Vec<Call>,
        outcome: Result<(), Rejection>,
        line: usize,
        receive: &mut Receiver,
    ) -> Result<()> {
        match outcome {
            Err(Rejection::File(message)) => {
                return Err(Error::invalid(self.path(), Some(line), message));
            }
            Err(Rejection::Record(message)) => self.report(line, message, receive)?,
            Err(Rejection::Late) => self.is_stale = true,
            Ok(()) => {}
        }
        for call in calls {
            receive(Entry::Call {
                file: self.name.clone(),
                call: Box::new(call),
            })?;
        }
        Ok(())
    }

    fn report(&mut self, line: usize, message: String, receive: &mut Receiver) -> Result<()> {
        self.bad_lines += 1;
        receive(Entry::Problem(self.problem(line, message)))
    }

    fn problem(&self, line: usize, message: String) -> Problem {
        Problem {
            place: Place {
                file: self.name.clone(),
                line,
            },
            message,
        }
    }

    fn path(&self) -> &Path {
        Path::new(&*self.name)
    }
}
