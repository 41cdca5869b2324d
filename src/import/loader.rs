//! Runs the import. One thread reads records while the caller's thread builds and counts turns.

use std::io::{Cursor, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, mpsc};

use super::file::File;
use super::intake::{Intake, Taken};
use super::read::Input;
use super::reader::{Step, read_all};
use super::tree::Builder;
use super::{Event, Mode};
use crate::batches::in_batches;
use crate::model::{Trace, Turn};
use crate::tokens::Models;
use crate::{Error, Result};

/// How far the reading thread may run ahead.
const STEPS_AHEAD: usize = 768;
/// A first call that ends later in its file than this is not previewed.
const PREVIEW_BYTES: u64 = 1024 * 1024;

/// Every turn of the inputs.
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
    let mut intake = Intake::new(Builder::counting(models));
    let file = File::new(
        Path::new(name),
        Box::new(Cursor::new(text.to_owned())),
        false,
    );
    file.read_whole(&mut |entry| {
        match intake.take(entry)? {
            Some(Taken::Turn(turn)) => trace.turns.push(turn),
            Some(Taken::Problem(problem)) => trace.problems.push(problem),
            None => {}
        }
        Ok(())
    })?;
    Ok(trace)
}

/// The first turn of a file, uncounted, to show while the sources are read. A pipe has none, since
/// it cannot be read twice.
pub fn preview(input: &Input) -> Option<Arc<Turn>> {
    input.size()?;
    let (text, _) = input.open().ok()?;
    let mut first = None;
    let mut intake = Intake::new(Builder::default());
    let file = File::new(input.name(), Box::new(text.take(PREVIEW_BYTES)), false);
    // Whatever is wrong with the file is reported when it is loaded.
    let _ = file.read_whole(&mut |entry| match intake.take(entry)? {
        Some(Taken::Turn(turn)) => {
            first = Some(turn);
            Err(Error::Cancelled)
        }
        _ => Ok(()),
    });
    first
}

/// Hands turns to `sink` one by one, until the inputs end or `sink` breaks.
pub fn stream(
    inputs: &[Input],
    models: &Models,
    mode: Mode,
    mut sink: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<()> {
    let (sender, steps) = mpsc::sync_channel(STEPS_AHEAD);
    let inputs = inputs.to_vec();
    // The thread is not joined if the sink breaks, since it may be waiting on a pipe. It ends at
    // its next send.
    let reader = std::thread::spawn(move || read_all(&inputs, mode, &sender));
    let mut intake = Intake::new(Builder::counting(models));
    for step in in_batches(steps) {
        let event = match step {
            Step::Entry(entry, progress) => match intake.take(entry)? {
                Some(Taken::Turn(turn)) => Event::Turn(turn, progress),
                Some(Taken::Problem(problem)) => Event::Problem(problem),
                None => continue,
            },
            Step::Event(event) => event,
        };
        if matches!(event, Event::Restarted) {
            intake = Intake::new(Builder::counting(models));
        }
        if sink(event).is_break() {
            return Ok(());
        }
    }
    // Freeing the builder's tables is slow, so the caller does not wait for it.
    std::thread::spawn(move || drop(intake));
    reader
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
