//! Something to share: a report, a table, an extract of the trace, or requests to send again.

mod dataset;
mod evidence;
mod extract;
mod file;
mod html;
mod markdown;
mod review;
mod secrets;
mod spreadsheet;
mod tally;
mod token_lists;
mod whole_request;

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::filter::Remarks;
use crate::model::{Json, Trace, Turn, TurnId};
use crate::secrets::redact::{Pattern, Redactor};
use crate::text::counted;
use crate::{Error, Result, results};
use extract::Cleaner;
use review::Review;
use secrets::{Secrets, patterns_over};

/// Some or all of a trace's turns. Credentials are redacted unless [`Export::unredacted`] is used.
pub struct Export<'a> {
    trace: &'a Trace,
    turns: Vec<Arc<Turn>>,
    remarks: Remarks<'a>,
    /// What `ask` and `blame` found.
    results: &'a [results::Placed],
    redacts: bool,
    patterns: Vec<Pattern>,
}

/// What to make of the turns.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A report with findings, notes and the turns' text
    Markdown,
    /// A report as one web page, for someone with no terminal
    Html,
    /// The turns in promptscope's trace format
    Trace,
    /// The selected turns' request bodies, one a line; with no selection, the last turn's
    Request,
    /// One row a conversation, with its verdict, tags and notes
    Csv,
    /// One line of JSON a turn: its request and reply, and its conversation's verdict
    Dataset,
}

impl Format {
    pub fn has_commentary(self) -> bool {
        !matches!(self, Format::Trace | Format::Request)
    }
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
    /// How many different texts the user's patterns took out, if there are patterns.
    pub matched: Option<usize>,
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(count) = self.redacted else {
            return f.write_str("credentials are not redacted");
        };
        f.write_str(&counted(count, "credential"))?;
        if let Some(count) = self.matched {
            write!(f, " and {}", counted(count, "other text"))?;
        }
        f.write_str(" redacted")
    }
}

impl<'a> Export<'a> {
    /// These ascending turns.
    pub fn of_turns(trace: &'a Trace, turns: &[TurnId]) -> Export<'a> {
        Export {
            trace,
            turns: trace.only(turns).turns.to_vec(),
            remarks: Remarks::default(),
            results: &[],
            redacts: true,
            patterns: Vec::new(),
        }
    }

    /// With what has been said about the trace. A report takes what concerns its turns.
    pub fn with(self, remarks: Remarks<'a>, results: &'a [results::Placed]) -> Export<'a> {
        Export {
            remarks,
            results,
            ..self
        }
    }

    pub fn unredacted(self) -> Export<'a> {
        Export {
            redacts: false,
            ..self
        }
    }

    /// Also takes out whatever these match.
    pub fn redacting(self, patterns: Vec<Pattern>) -> Export<'a> {
        Export { patterns, ..self }
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> Result<Exported> {
        self.write_in_steps(format, out, &mut |_| Ok(()))
    }

    /// Writes a new file, whole or not at all, that is no more open than the trace's own files.
    /// An error from `on_progress` stops the export.
    pub fn save(
        &self,
        format: Format,
        path: &Path,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Exported> {
        file::create(path, &self.sources(), |out| {
            self.write_in_steps(format, out, on_progress)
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
        format: Format,
        out: &mut dyn Write,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Exported> {
        let read = if self.redacts {
            self.trace.turns.len()
        } else {
            0
        };
        let mut progress = Progress {
            done: 0,
            total: read + self.turns.len(),
        };
        let mut step = || {
            progress.done += 1;
            on_progress(progress)
        };
        let secrets = self.secrets(format, &mut step)?;
        let review = || {
            Review::new(
                self.trace,
                &self.turns,
                self.remarks,
                self.results,
                &secrets,
            )
        };
        match format {
            Format::Markdown => markdown::write(&review(), out, &mut step)?,
            Format::Html => html::write(&review(), out, &mut step)?,
            Format::Trace => {
                let mut cleaner = Cleaner::new(&secrets);
                for turn in &self.turns {
                    writeln!(out, "{}", cleaner.line(turn)).map_err(Error::Output)?;
                    step()?;
                }
            }
            Format::Request => {
                let mut cleaner = Cleaner::new(&secrets);
                for body in self.requests()? {
                    writeln!(out, "{}", cleaner.json("", body)).map_err(Error::Output)?;
                    step()?;
                }
            }
            Format::Csv => spreadsheet::write(&review(), out, &mut step)?,
            Format::Dataset => dataset::write(&review(), out, &mut step)?,
        }
        Ok(secrets.outcome())
    }

    /// All of them or an error, so that no export is left half written.
    fn requests(&self) -> Result<Vec<&Json>> {
        let advice = "log `request` beside `sections`, or use `--format trace`";
        let bodies = self.turns.iter().map(|turn| {
            turn.request.as_ref().ok_or_else(|| {
                let id = turn.id;
                Error::Unsendable(format!("turn {id} has sections but no request; {advice}"))
            })
        });
        bodies.collect()
    }

    /// Reads the whole trace, whichever turns are exported. It is slower than [`Redactor::of`], but
    /// reports each turn and can be stopped.
    fn secrets(&self, format: Format, step: &mut dyn FnMut() -> Result<()>) -> Result<Secrets> {
        if !self.redacts {
            return Ok(Secrets::default());
        }
        let mut redactor = Redactor::default();
        for turn in &self.trace.turns {
            redactor.learn_turn(self.trace, turn);
            step()?;
        }
        if format.has_commentary() {
            for placed in self.remarks.notes {
                redactor.learn(&placed.note.text);
            }
            for placed in self.results {
                redactor.learn(&placed.result.report(None).text());
            }
        }
        redactor.patterns = patterns_over(&self.patterns, self.trace, &self.turns);
        Ok(Secrets::new(redactor))
    }
}
