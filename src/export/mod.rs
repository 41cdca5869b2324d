//! Something to share: a report, an extract of the trace, or a request to send again.

mod extract;
mod markdown;
mod report;

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::checks::Finding;
use crate::model::{Json, Text, Trace, Turn, TurnId, parse_json};
use crate::notes::PlacedNote;
use crate::secrets::redact::Redactor;
use crate::{Error, Result};
use extract::Cleaner;

/// Every turn of a trace, or one. Credentials are redacted unless [`Export::unredacted`] is used.
pub struct Export<'a> {
    trace: &'a Trace,
    turns: Vec<Arc<Turn>>,
    redacts: bool,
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

    pub fn unredacted(self) -> Export<'a> {
        Export {
            redacts: false,
            ..self
        }
    }

    /// A Markdown report: the findings and notes that concern these turns, then the turns.
    pub fn markdown(
        &self,
        findings: &[Finding],
        notes: &[PlacedNote],
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut secrets = self.secrets();
        if let Some(redactor) = &mut secrets.0 {
            notes
                .iter()
                .for_each(|placed| redactor.learn(&placed.note.text));
        }
        report::Report {
            trace: self.trace,
            turns: &self.turns,
            secrets,
            out,
        }
        .write(findings, notes)
        .map_err(Error::Output)
    }

    /// The turns in our trace format, one a line.
    pub fn trace(&self, out: &mut dyn Write) -> Result<()> {
        let mut cleaner = Cleaner::new(self.secrets());
        self.turns
            .iter()
            .try_for_each(|turn| writeln!(out, "{}", cleaner.line(turn)))
            .map_err(Error::Output)
    }

    /// The request body of the last of the turns.
    pub fn request(&self, out: &mut dyn Write) -> Result<()> {
        let Some(body) = self.turns.last().and_then(|turn| turn.request.as_ref()) else {
            let advice = "log `request` beside `sections`, or use `--format trace`";
            return Err(Error::Unsendable(format!(
                "this turn has sections but no request; {advice}"
            )));
        };
        writeln!(out, "{}", Cleaner::new(self.secrets()).json("", body)).map_err(Error::Output)
    }

    /// Learns from the whole trace: one turn may say that a word is a password, and another repeat it.
    fn secrets(&self) -> Secrets {
        if !self.redacts {
            return Secrets(None);
        }
        let mut learner = Learner {
            redactor: Redactor::default(),
            seen: FxHashSet::default(),
        };
        for turn in &self.trace.turns {
            turn.request
                .iter()
                .chain(&turn.recorded)
                .for_each(|json| learner.json("", json));
            turn.reply
                .iter()
                .for_each(|reply| learner.piece("", &reply.raw));
            turn.error
                .iter()
                .for_each(|error| learner.redactor.learn(error));
        }
        Secrets(Some(learner.redactor))
    }
}

/// Redacts, unless the user asked for the text as it is.
struct Secrets(Option<Redactor>);

impl Secrets {
    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0
            .as_ref()
            .map_or(Cow::Borrowed(text), |redactor| redactor.text(text))
    }
}

/// Reads each distinct piece of JSON once.
struct Learner {
    redactor: Redactor,
    seen: FxHashSet<(String, u64)>,
}

impl Learner {
    fn json(&mut self, name: &str, json: &Json) {
        json.raw()
            .into_iter()
            .for_each(|piece| self.piece(name, piece));
        json.items().iter().for_each(|piece| self.piece("", piece));
        json.fields()
            .iter()
            .for_each(|(name, field)| self.json(name, field));
    }

    fn piece(&mut self, name: &str, piece: &Text) {
        if self.seen.insert((name.to_owned(), piece.fingerprint())) {
            match parse_json(piece) {
                Ok(value) => self.redactor.learn_under(name, &value),
                Err(_) => self.redactor.learn(piece),
            }
        }
    }
}
