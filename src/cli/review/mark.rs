//! `mark`: a verdict on a conversation.

use std::path::PathBuf;

use crate::analysis::Threads;
use crate::cli::selection::{Reviewed, require_thread};
use crate::cli::{Context, Outcome};
use crate::import::Input;
use crate::model::Trace;
use crate::notes::{MarkChanges, MarkPlace, Note, Notebook, Opinion, Verdict, Verdicts};
use crate::notes::{author, tag_named};
use crate::report::Tone;
use crate::text::counted;
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// A trace file; the verdict is kept beside it, with its notes
    trace: PathBuf,
    /// Your verdict
    #[arg(value_enum, ignore_case = true, group = "change")]
    verdict: Option<Ruling>,
    /// The conversation, as `conversations` lists it
    #[arg(
        long = "conversation",
        visible_alias = "thread",
        value_name = "ID",
        required_unless_present = "rename_tag",
        allow_hyphen_values = true
    )]
    thread: Option<String>,
    /// Add a tag, such as the kind of failure; can be repeated
    #[arg(
        long,
        value_name = "NAME",
        group = "change",
        allow_hyphen_values = true
    )]
    tag: Vec<String>,
    /// Take off a tag of yours; can be repeated
    #[arg(
        long,
        value_name = "NAME",
        group = "change",
        allow_hyphen_values = true
    )]
    untag: Vec<String>,
    /// Add a note, on the conversation's first turn
    #[arg(
        long,
        value_name = "TEXT",
        group = "change",
        allow_hyphen_values = true
    )]
    note: Option<String>,
    /// Rename a tag in everybody's verdicts; if NEW is in use, the two are merged
    #[arg(
        long,
        num_args = 2,
        value_names = ["OLD", "NEW"],
        group = "change",
        action = clap::ArgAction::Set,
        conflicts_with_all = ["verdict", "thread", "tag", "untag", "note"]
    )]
    rename_tag: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Ruling {
    Pass,
    Fail,
    /// Take back your verdict and your tags
    Clear,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let trace = context.recorded(&[Input::named(&self.trace)])?;
        let known = Reviewed::of(&trace)?.verdicts;
        let tally = match (&self.thread, &self.rename_tag[..]) {
            (_, [old, new]) => self.rename(old, new, &trace, &known, context)?,
            (id, _) => self.mark(id.as_deref().unwrap_or_default(), &trace, &known, context)?,
        }
        .tally_of_all(Threads::count_in(&trace));
        context.out.line(Tone::Dim, &tally.to_string());
        Ok(Outcome::Success)
    }

    /// Returns the verdicts as they are afterwards.
    fn mark(
        &self,
        id: &str,
        trace: &Trace,
        known: &Verdicts,
        context: &mut Context,
    ) -> Result<Verdicts> {
        let first = require_thread(trace, id)?;
        let named = |typed: &[String]| -> Result<Vec<String>> {
            typed
                .iter()
                .map(|it| Ok(known.spelled(&tag_named(it)?)))
                .collect()
        };
        let (added, removed) = (named(&self.tag)?, named(&self.untag)?);
        let name = author(&self.trace);
        let place = MarkPlace::of(trace, first, &name, known)?;
        let changes = place.change(|opinion| {
            match self.verdict {
                Some(Ruling::Pass) => opinion.verdict = Some(Verdict::Pass),
                Some(Ruling::Fail) => opinion.verdict = Some(Verdict::Fail),
                Some(Ruling::Clear) => *opinion = Opinion::default(),
                None => {}
            }
            removed.iter().for_each(|tag| opinion.untag(tag));
            added.iter().for_each(|tag| opinion.tag(tag));
        })?;
        if let Some(text) = self
            .note
            .as_deref()
            .map(str::trim)
            .filter(|it| !it.is_empty())
        {
            let mut note = Note::new(place.anchor.clone(), text, false);
            note.sign(&name);
            place.notebook.add(&note)?;
        }

        let verdicts = reread(&place.notebook, trace)?;
        let own = verdicts.mark_by(&name, &first.thread);
        let mut outcome = format!(
            "{id}: {}",
            own.map(|(it, _)| it.opinion.clone()).unwrap_or_default()
        );
        if let Some(before) = changes.before().filter(|before| !before.is_empty()) {
            outcome += &format!("; it was {before}");
        }
        context.out.line(Tone::Text, &outcome);
        let is_disputed = verdicts.of(&first.thread).verdict == Some(Verdict::Disputed);
        for mark in verdicts
            .marks_on(&first.thread)
            .filter(|it| it.author != name)
        {
            let tone = if is_disputed {
                Tone::Warning
            } else {
                Tone::Dim
            };
            context.out.line(tone, &format!("  {}", mark.signed()));
        }
        Ok(verdicts)
    }

    fn rename(
        &self,
        old: &str,
        new: &str,
        trace: &Trace,
        known: &Verdicts,
        context: &mut Context,
    ) -> Result<Verdicts> {
        let (old, new) = (tag_named(old)?, tag_named(new)?);
        let notebook = Notebook::beside(&self.trace);
        let changes = MarkChanges::rename_tag(std::slice::from_ref(&notebook), &old, &new)?;
        if changes.count() == 0 {
            let tags = known.tally(known.reviewed()).tags;
            let tags = Vec::from_iter(tags.into_iter().map(|(tag, _)| tag));
            return Err(Error::UnknownName {
                what: "tag",
                name: old,
                advice: (!tags.is_empty())
                    .then(|| format!("those in use are: {}", tags.join(", "))),
            });
        }
        let count = counted(changes.count(), "verdict");
        context
            .out
            .line(Tone::Text, &format!("{old} is now {new}, in {count}"));
        reread(&notebook, trace)
    }
}

/// What could not be read has already been reported.
fn reread(notebook: &Notebook, trace: &Trace) -> Result<Verdicts> {
    let mut verdicts = Verdicts::default();
    let notes = notebook.read()?;
    notes.place(trace, &mut Default::default(), &mut verdicts);
    Ok(verdicts)
}
