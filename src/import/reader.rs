//! Reads each input to its end, and then watches them grow.

use std::time::{Duration, Instant};

use super::file::{Entry, File, Pause, Receiver};
use super::read::{Growth, Input, Opened, Pipe};
use super::{Event, Maps, Mode, Progress, subagent_files};
use crate::Result;
use crate::model::Problem;

const POLL: Duration = Duration::from_millis(250);
/// How long a writer must pause before the calls that it may not have finished are shown.
const SETTLE: Duration = Duration::from_millis(1500);

pub enum Step {
    Entry(Entry, Progress),
    Event(Event),
}

/// An error from `send` stops the reading.
pub fn read_all(
    inputs: &[Input],
    maps: &Maps,
    mode: Mode,
    send: &mut dyn FnMut(Step) -> Result<()>,
) -> Result<()> {
    // A pipe cannot be read again, so with one among the inputs a restart would lose turns.
    let watch = mode == Mode::Follow && inputs.iter().all(|input| input.size().is_some());
    let mut is_first_pass = true;
    loop {
        let subagents = subagent_files::beside(inputs);
        let progress = Progress {
            bytes_read: 0,
            bytes_total: inputs.iter().chain(&subagents).map(Input::size).sum(),
        };
        let mut pass = Pass {
            send,
            progress,
            maps,
            mode,
            inputs,
            subagents: Vec::new(),
            is_watching: watch,
            unfinished: Vec::new(),
        };
        let mut files = Vec::new();
        for input in inputs {
            let mut open = pass.open(input)?;
            // A followed file may be empty for a while after it is replaced.
            if is_first_pass {
                pass.send(Step::Entry(open.file.end(), pass.progress))?;
            }
            pass.keep_or_close(open, &mut files);
        }
        pass.open_subagents(subagents, &mut files)?;
        is_first_pass = false;
        pass.caught_up(&files)?;
        if !watch {
            return Ok(());
        }
        pass.progress = Progress::default();
        pass.watch(&mut files)?;
        pass.send(Step::Event(Event::Restarted))?;
    }
}

struct OpenFile {
    file: File,
    opened: Opened,
}

/// One reading of all inputs, from their start.
struct Pass<'a> {
    send: &'a mut dyn FnMut(Step) -> Result<()>,
    /// As of the start of the current input.
    progress: Progress,
    maps: &'a Maps,
    mode: Mode,
    inputs: &'a [Input],
    /// The subagents' files that have been opened.
    subagents: Vec<Input>,
    is_watching: bool,
    /// The last lines of the closed files that were cut off.
    unfinished: Vec<Problem>,
}

impl Pass<'_> {
    /// A file's reader remembers much, which only a file that may still grow needs.
    fn keep_or_close(&mut self, open: OpenFile, files: &mut Vec<OpenFile>) {
        if self.is_watching {
            files.push(open);
        } else {
            self.unfinished.extend(open.file.unfinished());
        }
    }

    /// These files were not asked for, so one that has no call yet is not refused.
    fn open_subagents(&mut self, found: Vec<Input>, files: &mut Vec<OpenFile>) -> Result<()> {
        for input in found {
            if !self.subagents.contains(&input) {
                let open = self.open(&input)?;
                self.keep_or_close(open, files);
                self.subagents.push(input);
            }
        }
        Ok(())
    }

    /// Reads an input to its end.
    fn open(&mut self, input: &Input) -> Result<OpenFile> {
        let (maps, mode) = (self.maps, self.mode);
        let (text, opened) = input.open()?;
        let file = match (mode, input.size()) {
            (Mode::Follow, None) => {
                File::new(input.name(), Box::new(Pipe::new(text, SETTLE)), false)
            }
            _ => File::new(input.name(), text, mode == Mode::Follow),
        };
        let file = file.through(maps.of(input.name()));
        let mut open = OpenFile { file, opened };
        loop {
            let pause = self.run(&mut open, File::read)?;
            self.run(&mut open, File::flush)?;
            if pause == Pause::End {
                break;
            }
            self.send(Step::Event(Event::Idle))?;
        }
        // Lines that are out of order would be so on a second reading too, so do not restart.
        open.file.is_stale = false;
        self.progress.bytes_read += input.size().unwrap_or(0);
        Ok(open)
    }

    /// Reads what is appended, until the inputs must be read again from their start.
    fn watch(&mut self, files: &mut Vec<OpenFile>) -> Result<()> {
        let mut last_write: Option<Instant> = None;
        while !files.iter().any(|open| open.file.is_stale) {
            std::thread::sleep(POLL);
            let growth: Vec<_> = files.iter_mut().map(|open| open.opened.growth()).collect();
            if growth.contains(&Growth::Replaced) {
                break;
            } else if growth.contains(&Growth::Appended) {
                for open in files.iter_mut() {
                    self.run(open, File::read)?;
                }
                last_write = Some(Instant::now());
            } else if last_write.take_if(|at| at.elapsed() >= SETTLE).is_some() {
                for open in files.iter_mut() {
                    self.run(open, File::flush)?;
                }
                self.open_subagents(subagent_files::beside(self.inputs), files)?;
            } else {
                self.send(Step::Event(Event::Idle))?;
                continue;
            }
            self.caught_up(files)?;
        }
        Ok(())
    }

    /// Takes one step in a file, and sends on what it gives.
    fn run<T>(
        &mut self,
        open: &mut OpenFile,
        step: fn(&mut File, &mut Receiver) -> Result<T>,
    ) -> Result<T> {
        step(&mut open.file, &mut |entry| {
            let bytes_read = self.progress.bytes_read + open.opened.bytes_read();
            self.send(Step::Entry(
                entry,
                Progress {
                    bytes_read,
                    ..self.progress
                },
            ))
        })
    }

    fn caught_up(&mut self, files: &[OpenFile]) -> Result<()> {
        let unfinished = files.iter().filter_map(|open| open.file.unfinished());
        let unfinished = self.unfinished.iter().cloned().chain(unfinished);
        self.send(Step::Event(Event::CaughtUp(unfinished.collect())))
    }

    fn send(&mut self, step: Step) -> Result<()> {
        (self.send)(step)
    }
}
