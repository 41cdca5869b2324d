//! Something to share: a report, an extract of the trace, or a request to send again.

mod extract;
mod file;
mod markdown;
mod report;
mod secrets;

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::checks::Finding;
use crate::model::{Trace, Turn, TurnId};
use crate::notes::PlacedNote;
use crate::text::counted;
use crate::{Error, Result};
use extract::Cleaner;
use report::Report;
use secrets::{Learner, Secrets};

/// Some or all of a trace's turns. Credentials are redacted unless [`Export::unredacted`] is used.
pub struct Export<'a> {
    trace: &'a Trace,
    turns: Vec<Arc<Turn>>,
    redacts: bool,
}

/// What to make of the turns.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// Markdown: the findings and notes that concern the turns, then the turns.
    Report {
        findings: &'a [Finding],
        notes: &'a [PlacedNote],
    },
    /// The turns in our trace format, one a line.
    Trace,
    /// The request body of the last of the turns.
    Request,
}

/// How far an export has come. A step is one turn read for credentials, or one turn written.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

/// What an export changed. It displays as a phrase for the user.
#[derive(Debug, Clone, Copy)]
pub struct Exported {
    /// How many different credentials were taken out, or `None` if they were kept.
    pub redacted: Option<usize>,
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.redacted {
            Some(count) => write!(f, "{} redacted", counted(count, "credential")),
            None => f.write_str("credentials are not redacted"),
        }
    }
}

impl<'a> Export<'a> {
    /// This turn, or all of them.
    pub fn of(trace: &'a Trace, turn: Option<TurnId>) -> Result<Export<'a>> {
        let turns = match turn {
            Some(id) => vec![trace.numbered(id.number())?.clone()],
            None => trace.turns.to_vec(),
        };
        Ok(Export {
            trace,
            turns,
            redacts: true,
        })
    }

    /// These ascending turns.
    pub fn of_turns(trace: &'a Trace, turns: &[TurnId]) -> Export<'a> {
        Export {
            trace,
            turns: trace.only(turns).turns.to_vec(),
            redacts: true,
        }
    }

    pub fn unredacted(self) -> Export<'a> {
        Export {
            redacts: false,
            ..self
        }
    }

    pub fn write(&self, content: Content, out: &mut dyn Write) -> Result<Exported> {
        self.write_in_steps(content, out, &mut |_| Ok(()))
    }

    /// Writes a new file, whole or not at all, that is no more open than the trace's own files.
    /// An error from `on_progress` stops the export.
    pub fn save(
        &self,
        content: Content,
        path: &Path,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Exported> {
        file::create(path, &self.sources(), |out| {
            self.write_in_steps(content, out, on_progress)
        })
    }

    /// Gives the file of `promptscope export > FILE` the permissions that [`Export::save`] would.
    pub fn protect_standard_output(&self) -> Result<()> {
        file::restrict_standard_output(&self.sources())
            .map_err(Error::system("make the output as private as the trace"))
    }

    /// The files that the turns came from.
    fn sources(&self) -> Vec<&Path> {
        let names: BTreeSet<&str> = self.turns.iter().map(|turn| &*turn.place.file).collect();
        names.into_iter().map(Path::new).collect()
    }

    fn write_in_steps(
        &self,
        content: Content,
        out: &mut dyn Write,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Exported> {
        let read = if self.redacts {
            self.trace.turns.len()
        } else {
            0
        };
        let written = match content {
            Content::Request => 1,
            _ => self.turns.len(),
        };
        let mut progress = Progress {
            done: 0,
            total: read + written,
        };
        let mut step = || {
            progress.done += 1;
            on_progress(progress)
        };
        let secrets = self.secrets(content, &mut step)?;
        match content {
            Content::Report { findings, notes } => {
                let mut report = Report {
                    trace: self.trace,
                    turns: &self.turns,
                    secrets: &secrets,
                    out,
                };
                report.opening(findings, notes).map_err(Error::Output)?;
                for turn in &self.turns {
                    report.turn(turn).map_err(Error::Output)?;
                    step()?;
                }
                report.closing().map_err(Error::Output)?;
            }
            Content::Trace => {
                let mut cleaner = Cleaner::new(&secrets);
                for turn in &self.turns {
                    writeln!(out, "{}", cleaner.line(turn)).map_err(Error::Output)?;
                    step()?;
                }
            }
            Content::Request => {
                self.write_request(&secrets, out)?;
                step()?;
            }
        }
        Ok(Exported {
            redacted: secrets.removed(),
        })
    }

    fn write_request(&self, secrets: &Secrets, out: &mut dyn Write) -> Result<()> {
        let Some(body) = self.turns.last().and_then(|turn| turn.request.as_ref()) else {
            let advice = "log `request` beside `sections`, or use `--format trace`";
            return Err(Error::Unsendable(format!(
                "this turn has sections but no request; {advice}"
            )));
        };
        writeln!(out, "{}", Cleaner::new(secrets).json("", body)).map_err(Error::Output)
    }

    /// Reads the whole trace: one turn may say that a word is a password, and another repeat it.
    fn secrets(&self, content: Content, step: &mut dyn FnMut() -> Result<()>) -> Result<Secrets> {
        if !self.redacts {
            return Ok(Secrets::kept());
        }
        let mut learner = Learner::default();
        for turn in &self.trace.turns {
            learner.turn(turn);
            step()?;
        }
        if let Content::Report { notes, .. } = content {
            notes
                .iter()
                .for_each(|placed| learner.text(&placed.note.text));
        }
        Ok(learner.finish())
    }
}
