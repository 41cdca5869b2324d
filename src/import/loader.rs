//! Runs the import: reads records, and builds and counts turns.

use std::io::{Cursor, Read};
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::file::{Entry, File};
use super::intake::Intake;
use super::read::Input;
use super::reader::{Step, read_all};
use super::tree::Builder;
use super::{Event, Maps, Mode, Progress};
use crate::batches::in_batches;
use crate::model::{Trace, Turn};
use crate::parallel::locked;
use crate::tokens::Models;
use crate::{Error, Result};

/// About what it costs to hand a call to another core. A short call is read in less than that.
const HANDOVER: Duration = Duration::from_micros(12);
/// For opening the file, which says nothing about its calls.
const HEAD_START: Duration = Duration::from_millis(10);
/// How far reading may run ahead of building.
const STEPS_AHEAD: usize = 256;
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
    let mut intake = Intake::new(Builder::new(models, Mode::Once));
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
    mut sink: impl FnMut(Event) -> ControlFlow<()> + Send,
) -> Result<()> {
    let mut intake = Intake::new(Builder::new(models, mode));
    let outcome = read_and_build(inputs, maps, mode, |step| {
        let event = match step {
            Step::Entry(entry, progress) => intake.take(entry, progress)?,
            Step::Event(event) => Some(event),
        };
        if matches!(event, Some(Event::Restarted)) {
            intake = Intake::new(Builder::new(models, mode));
        }
        match event.map(&mut sink) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    });
    // Freeing the builder's tables is slow, so the caller does not wait for it.
    thread::spawn(move || drop(intake));
    match outcome {
        Err(Error::Cancelled) => Ok(()),
        outcome => outcome,
    }
}

/// Gives `build` each step in order. Building gets a thread of its own once the calls have taken
/// longer to read than they would to hand over.
fn read_and_build(
    inputs: &[Input],
    maps: &Maps,
    mode: Mode,
    build: impl FnMut(Step) -> Result<()> + Send,
) -> Result<()> {
    let build = Mutex::new(build);
    let build = |step| locked(&build)(step);
    thread::scope(|scope| {
        let (sender, steps) = mpsc::sync_channel(STEPS_AHEAD);
        let builder = scope.spawn(|| in_batches(steps).try_for_each(build));
        let mut deadline = Instant::now() + HEAD_START;
        let read = read_all(inputs, maps, mode, &mut |step| {
            let now = Instant::now();
            // A deadline that has passed is not moved, so the steps stay in order.
            if now > deadline {
                return sender.send(step).map_err(|_| Error::Cancelled);
            }
            let built = build(step);
            deadline += now.elapsed() + HANDOVER;
            built
        });
        drop(sender);
        let built = builder.join();
        built.unwrap_or_else(|panic| resume_unwind(panic)).and(read)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Json, Role};
    use crate::provider::{self, Field};

    /// A new API fails here until all that it needs outside its folder is in place.
    #[test]
    fn a_call_to_each_api_is_recorded_and_read() {
        for api in provider::every() {
            let (name, wire) = (api.name(), api.wire());
            let Some(message) = api.text_message(Role::User, "Hello") else {
                continue;
            };
            let mut keys = Json::HISTORIES.into_iter();
            let key = keys.find(|key| api.field(key) == Field::Messages);
            let key = key.unwrap_or_else(|| panic!("`Json::HISTORIES` lacks the field of {name}"));
            let body = json!({"model": "made-up", key: [message]});
            let path = [wire.calls, wire.common_calls].concat()[0];
            assert!(
                provider::is_call(path, &body.to_string()),
                "{name} is not recorded"
            );

            let url = format!("https://api.example/{}", path.trim_start_matches('/'));
            let line = json!({"request": {"url": url, "body": body}}).to_string();
            let trace = load_lines(name, &line, &Models::builtin()).unwrap();
            let turn = &trace.turns[0];
            let said: Vec<_> = turn.leaves().map(|it| (it.role, &*it.text)).collect();
            assert_eq!((turn.prompt.api, said), (name, vec![(Role::User, "Hello")]));
        }
    }

    #[test]
    fn turns_stay_in_order_and_can_be_stopped_when_calls_grow_long() {
        let line = |turn: usize| {
            let said = "word ".repeat(if turn < 10 { 1 } else { 40_000 });
            let request = json!({"model": "m", "messages": [{"role": "user", "content": said}]});
            format!("{request}\n")
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, (0..30).map(line).collect::<String>()).unwrap();
        for wanted in [5, 25, 30] {
            let mut trace = Trace::default();
            let take = |event: Event| {
                event.add_to(&mut trace);
                if trace.turns.len() < wanted {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            let (inputs, maps) = ([Input::named(file.path())], Maps::default());
            stream(&inputs, &maps, &Models::builtin(), Mode::Uncounted, take).unwrap();
            let lines = trace.turns.iter().map(|turn| turn.place.line);
            assert!(lines.eq(1..=wanted), "{wanted}");
        }
    }
}
