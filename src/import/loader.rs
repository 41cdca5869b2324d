//! Runs the import. One thread reads and builds turns while the caller's thread counts tokens.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::build::Builder;
use super::call::Call;
use super::containers::{self, Container, Record, Rejection};
use super::read::{Growth, Input, Next, Opened, Parser, Records};
use crate::model::{Name, Place, Problem, Trace, Turn};
use crate::tokens::{self, Models};
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(250);
/// After this many bad lines and no good one, the file is not a trace.
const MOST_BAD_LINES_AT_START: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Once,
    /// Keep watching the files. The first turn is sent before it is counted.
    Follow,
}

#[derive(Debug)]
pub enum Event {
    Turn(Arc<Turn>, Progress),
    Problem(Problem),
    /// Everything written so far is loaded. The problems are last lines that are not finished yet.
    CaughtUp(Vec<Problem>),
    /// A file was truncated or replaced. Every turn is about to be sent again.
    Restarted,
    /// Nothing has changed. Sent while following, so that the receiver can stop the loader.
    Idle,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    pub bytes_read: u64,
    /// Unknown for pipes.
    pub bytes_total: Option<u64>,
}

/// Every turn of the inputs, counted.
pub fn load(inputs: &[Input], models: &Models) -> Result<Trace> {
    let mut trace = Trace::default();
    stream(inputs, models, Mode::Once, |event| {
        collect(&mut trace, event);
        ControlFlow::Continue(())
    })?;
    Ok(trace)
}

/// As [`load`], from text in memory. `name` stands for the file in messages.
pub fn load_lines(name: &str, text: &str, models: &Models) -> Result<Trace> {
    let mut trace = Trace::default();
    let mut file = File::new(Path::new(name), Box::new(io::Cursor::new(text.to_owned())), None, false);
    let mut send = |event| collect(&mut trace, event);
    file.read(&mut Builder::default(), Progress::default(), &mut send)?;
    file.require_calls()?;
    trace.turns.iter().for_each(|turn| tokens::count(turn, models));
    Ok(trace)
}

fn collect(trace: &mut Trace, event: Event) {
    match event {
        Event::Turn(turn, _) => trace.turns.push(turn),
        Event::Problem(problem) => trace.problems.push(problem),
        _ => {}
    }
}

/// Hands turns to `sink` one by one, until the inputs end or `sink` breaks.
pub fn stream(
    inputs: &[Input],
    models: &Models,
    mode: Mode,
    mut sink: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let inputs = inputs.to_vec();
    // Not joined: it may be waiting on a pipe for ever. It ends when nobody listens.
    std::thread::spawn(move || {
        if let Err(error) = read_all(&inputs, mode, &sender) {
            let _ = sender.send(Err(error));
        }
    });
    for event in events {
        let event = event?;
        let mut count_later = None;
        match &event {
            Event::Turn(turn, _) if turn.number == 1 && mode == Mode::Follow => count_later = Some(turn.clone()),
            Event::Turn(turn, _) => tokens::count(turn, models),
            _ => {}
        }
        if sink(event).is_break() {
            break;
        }
        if let Some(turn) = count_later {
            tokens::count(&turn, models);
            // Lets the receiver draw the counts, also when a pipe sends nothing more for now.
            if sink(Event::Idle).is_break() {
                break;
            }
        }
    }
    Ok(())
}

fn read_all(inputs: &[Input], mode: Mode, sender: &mpsc::Sender<Result<Event>>) -> Result<()> {
    let mut send = |event| drop(sender.send(Ok(event)));
    let mut first_time = true;
    loop {
        let mut builder = Builder::default();
        let mut progress = Progress { bytes_read: 0, bytes_total: inputs.iter().map(Input::size).sum() };
        let mut files = Vec::new();
        for input in inputs {
            let (text, opened) = input.open()?;
            let growing = mode == Mode::Follow && input.size().is_some();
            let mut file = File::new(input.name(), text, Some(opened), growing);
            file.read(&mut builder, progress, &mut send)?;
            if first_time {
                file.require_calls()?;
            }
            progress.bytes_read += input.size().unwrap_or(0);
            files.push(file);
        }
        first_time = false;
        let caught_up = |files: &[File]| Event::CaughtUp(files.iter().filter_map(File::unfinished).collect());
        send(caught_up(&files));
        // A pipe cannot be read again, so with one among the inputs a restart would lose turns.
        if mode == Mode::Once || progress.bytes_total.is_none() {
            return Ok(());
        }
        loop {
            std::thread::sleep(POLL);
            let growth: Vec<_> = files.iter_mut().filter_map(|file| file.opened.as_mut()).map(Opened::growth).collect();
            if growth.contains(&Growth::Replaced) {
                send(Event::Restarted);
                break;
            }
            if growth.contains(&Growth::Appended) {
                files.iter_mut().try_for_each(|file| file.read(&mut builder, Progress::default(), &mut send))?;
                send(caught_up(&files));
            } else if sender.send(Ok(Event::Idle)).is_err() {
                return Ok(());
            }
        }
    }
}

/// One input, and how far it has been read.
struct File {
    name: Name,
    records: Records,
    opened: Option<Opened>,
    parser: Parser,
    containers: Vec<Box<dyn Container>>,
    turns: usize,
    bad_lines: usize,
    first_problem: Option<Problem>,
    unfinished: Option<usize>,
}

impl File {
    fn new(name: &Path, text: Box<dyn Read>, opened: Option<Opened>, growing: bool) -> File {
        File {
            name: name.to_string_lossy().into(),
            records: Records::new(text, growing),
            opened,
            parser: Parser::default(),
            containers: containers::all(),
            turns: 0,
            bad_lines: 0,
            first_problem: None,
            unfinished: None,
        }
    }

    /// Reads all that has been written so far.
    fn read(&mut self, builder: &mut Builder, before: Progress, send: &mut impl FnMut(Event)) -> Result<()> {
        let mut calls = Vec::new();
        loop {
            let next = self.next_record(send)?;
            let drained = matches!(next, Next::Drained { .. });
            match next {
                Next::Record { line, json } => {
                    let container = self.containers.iter_mut().find(|container| container.claims(&json));
                    match container.map(|container| container.read(Record { line, json }, &mut calls)) {
                        Some(Err(Rejection::File(message))) => {
                            return Err(Error::invalid(self.path(), Some(line), message));
                        }
                        Some(Err(Rejection::Record(message))) => self.report(line, message, send),
                        _ => {}
                    }
                }
                Next::Bad { line, message } => self.report(line, message, send),
                Next::Drained { unfinished } => {
                    self.unfinished = unfinished;
                    self.containers.iter_mut().for_each(|container| container.flush(&mut calls));
                }
            }
            for call in calls.drain(..) {
                self.build(call, builder, before, send);
            }
            if drained {
                return Ok(());
            }
            if self.bad_lines > MOST_BAD_LINES_AT_START {
                self.require_calls()?;
            }
        }
    }

    /// A gzip file that is torn or damaged keeps the turns before the damage.
    fn next_record(&mut self, send: &mut impl FnMut(Event)) -> Result<Next> {
        match self.records.next(&mut self.parser) {
            Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput) => {
                self.report(self.records.line(), format!("the rest cannot be read: {error}"), send);
                Ok(Next::Drained { unfinished: None })
            }
            next => next.map_err(Error::io("read", self.path())),
        }
    }

    fn build(&mut self, call: Call, builder: &mut Builder, before: Progress, send: &mut impl FnMut(Event)) {
        let line = call.line;
        match builder.turn(call, &self.name) {
            Ok(Some(turn)) => {
                self.turns += 1;
                let bytes_read = before.bytes_read + self.opened.as_ref().map_or(0, Opened::bytes_read);
                send(Event::Turn(Arc::new(turn), Progress { bytes_read, ..before }));
            }
            Ok(None) => {}
            Err(message) => self.report(line, message, send),
        }
    }

    fn report(&mut self, line: usize, message: String, send: &mut impl FnMut(Event)) {
        let problem = self.problem(line, message);
        self.bad_lines += 1;
        self.first_problem.get_or_insert_with(|| problem.clone());
        send(Event::Problem(problem));
    }

    fn problem(&self, line: usize, message: String) -> Problem {
        Problem { place: Place { file: self.name.clone(), line }, message }
    }

    fn unfinished(&self) -> Option<Problem> {
        Some(self.problem(self.unfinished?, "cut off before the JSON ends; waiting for the rest".into()))
    }

    fn path(&self) -> &Path {
        Path::new(&*self.name)
    }

    fn require_calls(&self) -> Result<()> {
        let cause = match self.first_problem.clone().or_else(|| self.unfinished()) {
            _ if self.turns > 0 => return Ok(()),
            Some(problem) => format!("line {}: {}", problem.place.line, problem.message),
            None => "expected a trace, or a log of requests to a model's API".to_owned(),
        };
        Err(Error::invalid(self.path(), None, format!("no model call found ({cause})")))
    }
}
