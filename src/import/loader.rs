//! Runs the import. One thread reads and builds turns while the caller's thread counts tokens.

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::file::{File, Found, Pause, Receiver};
use super::read::{Growth, Input, Opened, Pipe};
use super::tree::Builder;
use crate::model::{Problem, Trace, Turn};
use crate::tokens::Models;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(250);
/// How long a writer must pause before the calls that it may not have finished are shown.
const SETTLE: Duration = Duration::from_millis(1500);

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
    /// A file was truncated or replaced, or added to a turn that was already sent. Every turn is about to be sent again.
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
        match event {
            Event::Turn(turn, _) => trace.turns.push(turn),
            Event::Problem(problem) => trace.problems.push(problem),
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    Ok(trace)
}

/// As [`load`], from text in memory. `name` stands for the file in messages.
pub fn load_lines(name: &str, text: &str, models: &Models) -> Result<Trace> {
    let mut trace = Trace::default();
    File::read_whole(name, text, models, &mut |found| {
        match found {
            Found::Turn(turn) => trace.turns.push(turn.into()),
            Found::Problem(problem) => trace.problems.push(problem),
        }
        Ok(())
    })?;

    Ok(trace)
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
    let models = models.clone();
    // Not joined if the sink breaks: it may be waiting on a pipe. It ends when nobody listens.
    let reader = std::thread::spawn(move || read_all(&inputs, &models, mode, &sender));
    for event in events {
        if sink(event).is_break() {
            return Ok(());
        }
    }
    reader
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn read_all(
    inputs: &[Input],
    models: &Models,
    mode: Mode,
    sender: &mpsc::Sender<Event>,
) -> Result<()> {
    // A pipe cannot be read again, so with one among the inputs a restart would lose turns.
    let watch = mode == Mode::Follow && inputs.iter().all(|input| input.size().is_some());
    let mut first_time = true;
    loop {
        let progress = Progress {
            bytes_read: 0,
            bytes_total: inputs.iter().map(Input::size).sum(),
        };
        let mut pass = Pass {
            builder: Builder::new(models),
            sender,
            progress,
        };
        let mut sources = Vec::new();
        for input in inputs {
            let source = pass.open(input, mode)?;
            if first_time {
                source.file.require_calls()?;
            }
            sources.push(source);
        }
        first_time = false;
        pass.caught_up(&sources)?;
        if !watch {
            // Freeing the builder's tables takes longer than whoever waits for the turns should.
            std::thread::spawn(move || drop(pass.builder));
            return Ok(());
        }
        pass.progress = Progress::default();
        pass.watch(&mut sources)?;
        pass.send(Event::Restarted)?;
    }
}

struct Source {
    file: File,
    opened: Opened,
}

/// One reading of all inputs, from their start.
struct Pass<'a> {
    builder: Builder,
    sender: &'a mpsc::Sender<Event>,
    /// As of the start of the current input.
    progress: Progress,
}

impl Pass<'_> {
    /// Reads an input to its end.
    fn open(&mut self, input: &Input, mode: Mode) -> Result<Source> {
        let (text, opened) = input.open()?;
        let file = match (mode, input.size()) {
            (Mode::Follow, None) => {
                File::new(input.name(), Box::new(Pipe::new(text, SETTLE)), false)
            }
            _ => File::new(input.name(), text, mode == Mode::Follow),
        };
        let mut source = Source { file, opened };
        loop {
            let pause = self.run(&mut source, File::read)?;
            self.run(&mut source, File::flush)?;
            if pause == Pause::End {
                break;
            }
            self.send(Event::Idle)?;
        }
        // Reading the same bytes again would not mend what was out of order in them.
        source.file.is_stale = false;
        self.progress.bytes_read += input.size().unwrap_or(0);
        Ok(source)
    }

    /// Reads what is appended, until the inputs must be read again from their start.
    fn watch(&mut self, sources: &mut [Source]) -> Result<()> {
        let mut last_write: Option<Instant> = None;
        while !sources.iter().any(|source| source.file.is_stale) {
            std::thread::sleep(POLL);
            let growth: Vec<_> = sources
                .iter_mut()
                .map(|source| source.opened.growth())
                .collect();
            if growth.contains(&Growth::Replaced) {
                break;
            } else if growth.contains(&Growth::Appended) {
                sources
                    .iter_mut()
                    .try_for_each(|source| self.run(source, File::read).map(drop))?;
                last_write = Some(Instant::now());
            } else if last_write.take_if(|at| at.elapsed() >= SETTLE).is_some() {
                sources
                    .iter_mut()
                    .try_for_each(|source| self.run(source, File::flush))?;
            } else {
                self.send(Event::Idle)?;
                continue;
            }
            self.caught_up(sources)?;
        }
        Ok(())
    }

    fn run<T>(
        &mut self,
        source: &mut Source,
        step: fn(&mut File, &mut Builder, &mut Receiver) -> Result<T>,
    ) -> Result<T> {
        let (sender, before) = (self.sender, self.progress);
        step(&mut source.file, &mut self.builder, &mut |found| {
            let progress = Progress {
                bytes_read: before.bytes_read + source.opened.bytes_read(),
                ..before
            };
            let event = match found {
                Found::Turn(turn) => Event::Turn(turn.into(), progress),
                Found::Problem(problem) => Event::Problem(problem),
            };
            sender.send(event).map_err(nobody_listens)
        })
    }

    fn caught_up(&self, sources: &[Source]) -> Result<()> {
        self.send(Event::CaughtUp(
            sources
                .iter()
                .filter_map(|source| source.file.unfinished())
                .collect(),
        ))
    }

    fn send(&self, event: Event) -> Result<()> {
        self.sender.send(event).map_err(nobody_listens)
    }
}

fn nobody_listens(_: mpsc::SendError<Event>) -> Error {
    Error::Cancelled
}
