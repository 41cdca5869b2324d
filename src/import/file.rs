//! One input, and how far it has been read.

use std::io::{self, Read};
use std::path::Path;

use super::call::Call;
use super::formats::{self, Container, Record, Rejection};
use super::read::{Next, Parser, Records};
use super::tree::Builder;
use crate::model::{Json, Name, Place, Problem, Turn};
use crate::text::thousands;
use crate::{Error, Result, limits};

/// After this many bad lines and no good one, the file is not a trace.
const MOST_BAD_LINES_AT_START: usize = 1000;

pub enum Found {
    Turn(Box<Turn>),
    Problem(Problem),
}

/// Takes what is found. An error stops the reading.
pub type Receiver<'a> = dyn FnMut(Found) -> Result<()> + 'a;

pub struct File {
    name: Name,
    records: Records,
    parser: Parser,
    containers: Vec<Box<dyn Container>>,
    /// Whether any record was in a format that we know.
    recognised: bool,
    turns: usize,
    bad_lines: usize,
    first_problem: Option<Problem>,
    unfinished: Option<usize>,
    /// A turn that was handed on has since turned out to be incomplete.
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
            turns: 0,
            bad_lines: 0,
            first_problem: None,
            unfinished: None,
            is_stale: false,
        }
    }

    /// Every turn of a text in memory, not yet counted.
    pub fn read_whole(
        name: &str,
        text: &str,
        models: &crate::tokens::Models,
        receive: &mut Receiver,
    ) -> Result<()> {
        let mut file = File::new(
            Path::new(name),
            Box::new(io::Cursor::new(text.to_owned())),
            false,
        );
        let mut builder = Builder::new(models);
        file.read(&mut builder, receive)?;
        file.flush(&mut builder, receive)?;
        file.require_calls()
    }

    /// Reads all that has been written so far. Calls that may be incomplete are held back.
    pub fn read(&mut self, builder: &mut Builder, receive: &mut Receiver) -> Result<Pause> {
        loop {
            match self.records.next(&mut self.parser) {
                Ok(Next::Record { line, json }) => {
                    self.read_record(line, json, builder, receive)?
                }
                Ok(Next::Bad { line, message }) => self.report(line, message, receive)?,
                Ok(Next::Quiet) => return Ok(Pause::Quiet),
                Ok(Next::Drained { unfinished }) => {
                    self.unfinished = unfinished;
                    return Ok(Pause::End);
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
                    return Ok(Pause::End);
                }
                Err(error) => return Err(Error::io("read", self.path())(error)),
            }
            if self.bad_lines > MOST_BAD_LINES_AT_START && !self.recognised {
                self.require_calls()?;
            }
        }
    }

    /// Hands on the calls that were held back.
    pub fn flush(&mut self, builder: &mut Builder, receive: &mut Receiver) -> Result<()> {
        for index in 0..self.containers.len() {
            let mut calls = Vec::new();
            let outcome = self.containers[index].flush(&mut calls);
            self.take(calls, outcome, self.records.line(), builder, receive)?;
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

    pub fn require_calls(&self) -> Result<()> {
        let cause = match self.first_problem.clone().or_else(|| self.unfinished()) {
            _ if self.turns > 0 => return Ok(()),
            Some(problem) => format!("line {}: {}", problem.place.line, problem.message),
            None if self.recognised => {
                "its format is known, but it records no request to a model".to_owned()
            }
            None => {
                "expected a trace, an agent's transcript, or a log of requests to a model's API"
                    .to_owned()
            }
        };
        Err(Error::invalid(
            self.path(),
            None,
            format!("no model call found ({cause})"),
        ))
    }

    fn read_record(
        &mut self,
        line: usize,
        json: Json,
        builder: &mut Builder,
        receive: &mut Receiver,
    ) -> Result<()> {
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
        self.take(calls, outcome, line, builder, receive)
    }

    fn take(
        &mut self,
        calls: Vec<Call>,
        outcome: Result<(), Rejection>,
        line: usize,
        builder: &mut Builder,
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
            let line = call.line;
            match builder.turn(call, &self.name) {
                Ok(Some(turn)) => {
                    self.turns += 1;
                    receive(Found::Turn(Box::new(turn)))?;
                }
                Ok(None) => {}
                Err(message) => self.report(line, message, receive)?,
            }
        }
        Ok(())
    }

    fn report(&mut self, line: usize, message: String, receive: &mut Receiver) -> Result<()> {
        let problem = self.problem(line, message);
        self.bad_lines += 1;
        if self.bad_lines > limits::BAD_LINES {
            let message = format!(
                "over the limit of {} lines that cannot be read; filter them out first",
                thousands(limits::BAD_LINES as i64)
            );
            return Err(Error::invalid(self.path(), Some(line), message));
        }
        self.first_problem.get_or_insert_with(|| problem.clone());
        receive(Found::Problem(problem))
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
