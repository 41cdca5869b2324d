//! Finds the sentence that makes a reply match a filter.

mod candidates;
pub mod search;
mod sentences;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::request::Request;
use super::sender::Sender;
use super::{Quote, Setup, Watcher};
use crate::analysis::{calls, said};
use crate::filter::Filter;
use crate::model::{Trace, Turn};
use crate::results::{self, Blamed, Cause, Experiment, Rate, Stored};
use crate::{Error, Result};
use candidates::{Candidate, Candidates};
use search::{Found, Sampler, Step, search};

/// How many places are listed for a sentence that is in several.
const MOST_PLACES: usize = 10;

/// An experiment that is ready to run.
pub struct Blame {
    setup: Setup,
    recorded: Request,
    when: Filter,
    candidates: Candidates,
    pub quote: Quote,
}

/// Takes the search's samples from the model.
struct Trial<'a> {
    blame: &'a Blame,
    sender: Sender<'a>,
    /// Why some choices of changes could not be tried.
    refusals: BTreeSet<String>,
    /// How many replies used up their tokens before they said or called anything.
    unfinished: usize,
}

impl Blame {
    /// Sends nothing. Fails if the turn cannot be sent.
    pub fn plan(trace: &Trace, turn: &Arc<Turn>, when: Filter, setup: Setup) -> Result<Blame> {
        let recorded = Request::new(turn, &[], &setup)?;
        let mut quote = Quote::default();
        quote.is_limit = true;
        quote.add(&recorded, setup.max_calls);
        Ok(Blame {
            candidates: Candidates::of(trace, turn),
            setup,
            recorded,
            when,
            quote,
        })
    }

    /// The result is kept for reports too.
    pub fn run(&self, watcher: Watcher) -> Result<Stored> {
        let watcher = Watcher {
            cancel: watcher.cancel,
            on_progress: &mut *watcher.on_progress,
        };
        let mut trial = Trial {
            blame: self,
            sender: Sender::new(&self.setup, watcher)?,
            refusals: BTreeSet::new(),
            unfinished: 0,
        };
        let conclusion = search(&self.candidates.rows(), &mut trial)?;
        let mut notes = self.recorded.notes();
        notes.extend(
            trial
                .refusals
                .first()
                .map(|why| format!("Some changes were not tried: {why}")),
        );
        if trial.unfinished > 0 {
            notes.push(format!(
                "Replies that reached the request's token limit before any answer, and so count as unchanged: {}.",
                trial.unfinished
            ));
        }
        let changes = conclusion.found.iter().map(|found| found.change);
        let mut named = changes.flat_map(|change| self.candidates.copies(change));
        if named.any(|candidate| !candidate.companions.is_empty()) {
            notes.push(
                "The results of calls that were made together can only be put back together, so the cause may be just one of them.".into(),
            );
        }
        let result = Stored {
            host: self.recorded.destination.host(),
            notes,
            experiment: Experiment::Blame(Blamed {
                when: self.when.to_string(),
                verdict: conclusion.verdict,
                calls: trial.sender.progress.calls,
                baseline: conclusion.baseline,
                causes: conclusion
                    .found
                    .iter()
                    .flat_map(|found| self.causes(found))
                    .collect(),
            }),
        };
        results::keep(&self.setup.folders, &self.recorded.turn, &result)?;
        Ok(result)
    }

    fn causes(&self, found: &Found) -> Vec<Cause> {
        let copies = self.candidates.copies(found.change);
        let places = copies.len();
        let cause = |candidate: &Candidate| Cause {
            places,
            section: candidate.leaf.id.to_string(),
            from_turn: candidate.from_turn.map(|turn| turn.number()),
            text: candidate.text.clone(),
            source: candidate.source().to_string(),
            trust: candidate.leaf.trust.value,
            effect: candidate.effect(),
            alone: found.alone,
            together: found.together,
        };
        let mut causes = Vec::new();
        for candidate in copies.take(MOST_PLACES) {
            causes.push(cause(candidate));
            causes.extend(candidate.companions.iter().map(|(leaf, text)| Cause {
                section: leaf.id.to_string(),
                text: text.trim().to_owned(),
                source: leaf.source_at(0).to_string(),
                trust: leaf.trust.value,
                ..cause(candidate)
            }));
        }
        causes
    }
}

impl Sampler for Trial<'_> {
    fn sample(&mut self, changes: &[usize], count: usize, step: Step) -> Result<Rate> {
        let blame = self.blame;
        self.sender.progress.step = match step {
            Step::Reproducing => "checking that it recurs".to_owned(),
            Step::Narrowing => format!("searching {} sentences", blame.candidates.count()),
            Step::Confirming => "confirming".to_owned(),
        };
        let edits = blame.candidates.edits(changes);
        let replies = Request::new(&blame.recorded.turn, &edits, &blame.setup)
            .and_then(|request| self.sender.replies(&[Arc::new(request)], count));
        if let Err(Error::Unsendable(why)) = &replies {
            self.refusals.insert(why.clone());
        }
        let mut hits = 0;
        for reply in replies?.iter().flatten() {
            let is_empty = said(reply).trim().is_empty() && calls(reply).next().is_none();
            if blame.when.holds(reply) {
                hits += 1;
            } else if is_empty && blame.recorded.ran_out_of_tokens(reply) {
                self.unfinished += 1;
                // It does not show that the change stopped the behaviour.
                hits += usize::from(!changes.is_empty());
            }
        }
        Ok(Rate { hits, of: count })
    }
}
