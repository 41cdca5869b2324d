//! Runs the import. One thread reads records while the caller's thread builds and counts turns.

use std::io::{Cursor, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, mpsc};

use super::file::{Entry, File};
use super::intake::Intake;
use super::read::Input;
use super::reader::{Step, read_all};
use super::tree::Builder;
use super::{Event, Maps, Mode, Progress};
use crate::batches::in_batches;
use crate::model::{Trace, Turn};
use crate::tokens::Models;
use crate::{Error, Result};

/// How far the reading thread may run ahead.
const STEPS_AHEAD: usize = 768;
/// A first call that ends later in its file than this is not previewed.
const PREVIEW_BYTES: u64 = 1024 * 1024;

/// Every turn of inputs that need no map.
pub fn load(inputs: &[Input], models: &Models) -> Result<Trace> {
    let mut trace = Trace::default();
    stream(inputs, &Maps::default(), models, Mode::Once, |event| {
        event.add_to(&mut trace);
        ControlFlow::Continue(())
    })?;
    Ok(trace)
}

/// As [`load`], from text in memory. `name` stands for the file in messages.
pub fn load_lines(name: &str, text: &str, models: &Models) -> Result<Trace> {
    let mut trace = Trace::default();
    let text = Box::new(Cursor::new(text.to_owned()));
    let file = File::new(Path::new(name), text, false);
    let mut intake = Intake::new(Builder::counting(models));
    file.read_whole(&mut |entry| {
        if let Some(event) = intake.take(entry, Progress::default())? {
            event.add_to(&mut trace);
        }
        Ok(())
    })?;
    Ok(trace)
}

/// The first turn of a file, uncounted, to show while the sources are read. A pipe has none, since
/// it cannot be read twice.
pub fn preview(input: &Input, maps: &Maps) -> Option<Arc<Turn>> {
    input.size()?;
    let (text, _) = input.open().ok()?;
    let file = File::new(input.name(), Box::new(text.take(PREVIEW_BYTES)), false);
    first_turn(file.through(maps.of(input.name())), |_| true)
}

/// The first turn that `is_wanted`, uncounted. Whatever is wrong with the file is reported when it
/// is loaded.
pub(super) fn first_turn(
    file: File,
    mut is_wanted: impl FnMut(&Turn) -> bool,
) -> Option<Arc<Turn>> {
    let mut first = None;
    let mut intake = Intake::new(Builder::default());
    let _ = file.read_whole(&mut |entry| {
        // Wording a refusal takes time, and nobody would read it.
        if matches!(entry, Entry::End(_)) {
            return Ok(());
        }
        match intake.take(entry, Progress::default())? {
            Some(Event::Turn(turn, _)) if is_wanted(&turn) => {
                first = Some(turn);
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        }
    });
    first
}

/// Hands turns to `sink` one by one, until the inputs end or `sink` breaks.
pub fn stream(
    inputs: &[Input],
    maps: &Maps,
    models: &Models,
    mode: Mode,
    mut sink: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<()> {
    let (sender, steps) = mpsc::sync_channel(STEPS_AHEAD);
    let (inputs, maps) = (inputs.to_vec(), maps.clone());
    // The thread is not joined if the sink breaks, since it may be waiting on a pipe. It ends at
    // its next send.
    let reader = std::thread::spawn(move || read_all(&inputs, &maps, mode, &sender));
    let mut intake = Intake::new(Builder::counting(models));
    for step in in_batches(steps) {
        let event = match step {
            Step::Entry(entry, progress) => match intake.take(entry, progress)? {
                Some(event) => event,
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
