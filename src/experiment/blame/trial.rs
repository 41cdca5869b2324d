//! Takes the search's samples from the model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Blame;
use super::search::{Sampler, Seen, Step};
use crate::experiment::evidence::sample;
use crate::experiment::request::Request;
use crate::experiment::sender::Sender;
use crate::filter::Filter;
use crate::model::Turn;
use crate::results::{Rate, Sample, no_evidence};
use crate::{Error, Result};

pub struct Trial<'a> {
    blame: &'a Blame,
    pub sender: Sender<'a>,
    /// Holds for a reply that still does the task, where the behaviour is one way of doing it.
    task: Option<Filter>,
    /// Why some choices of changes could not be tried.
    refusals: BTreeSet<String>,
    /// How changed requests were kept valid.
    notes: BTreeSet<String>,
    flawed: Vec<Sample>,
    /// What the model did instead, in the confirmation of each variant.
    pub instead: BTreeMap<Vec<usize>, Vec<Sample>>,
}

impl<'a> Trial<'a> {
    pub fn new(blame: &'a Blame, sender: Sender<'a>) -> Trial<'a> {
        Trial {
            task: blame.when.with_any_arguments(),
            blame,
            sender,
            refusals: BTreeSet::new(),
            notes: BTreeSet::new(),
            flawed: Vec::new(),
            instead: BTreeMap::new(),
        }
    }

    /// What a reader of the result should know.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.blame.recorded.notes();
        let new = self.notes.iter().filter(|note| !notes.contains(note));
        notes.extend(new.cloned().collect::<Vec<_>>());
        let refusal = self.refusals.first();
        notes.extend(refusal.map(|why| format!("Some changes were not tried: {why}")));
        notes.extend(no_evidence(&self.flawed));
        notes
    }

    fn request(&self, changes: &[usize]) -> Result<Request> {
        let Blame {
            recorded,
            candidates,
            setup,
            ..
        } = self.blame;
        Request::compared(&recorded.turn, &candidates.edits(changes), setup)
    }

    fn replies(&mut self, variants: &[Vec<usize>], count: usize) -> Result<Vec<Vec<Turn>>> {
        let requests = variants.iter().map(|changes| self.request(changes));
        let requests = Request::taken_in_turns(requests.collect::<Result<_>>()?);
        for request in &requests {
            self.notes.extend(request.notes());
        }
        let replies = self.sender.replies(&requests, count);
        if let Err(Error::Unsendable(why)) = &replies
            && self.refusals.is_empty()
            && variants.iter().any(|changes| !changes.is_empty())
        {
            self.require_control_is_accepted(why)?;
        }
        replies
    }

    /// A server that refuses a change may by now refuse everything.
    fn require_control_is_accepted(&mut self, why: &str) -> Result<()> {
        let control = Arc::new(self.request(&[])?);
        match self.sender.new_reply(&control) {
            Err(Error::Unsendable(_)) => Err(Error::NotApplicable(format!(
                "{why}. It refuses the unchanged turn too"
            ))),
            answered => answered,
        }
    }

    fn count(&mut self, changes: &[usize], replies: &[Turn], step: Step) -> Seen {
        let mut seen = Seen::default();
        for reply in replies {
            let sample = sample(reply, Some(&self.blame.when));
            let Some(is_hit) = sample.hit else {
                seen.unclear += 1;
                self.flawed.push(sample);
                continue;
            };
            seen.rate += Rate {
                hits: is_hit.into(),
                of: 1,
            };
            if !is_hit && step == Step::Confirming {
                seen.abandoned += usize::from(self.task.iter().any(|task| !task.holds(reply)));
                let instead = self.instead.entry(changes.to_vec()).or_default();
                instead.push(sample);
            }
        }
        seen
    }
}

impl Sampler for Trial<'_> {
    fn sample(&mut self, variants: &[Vec<usize>], count: usize, step: Step) -> Result<Vec<Seen>> {
        self.sender.progress.step = match step {
            Step::Reproducing => "checking that it recurs".to_owned(),
            Step::Narrowing => format!("searching {} sentences", self.blame.candidates.count()),
            Step::Confirming => "confirming".to_owned(),
        };
        let replies = self.replies(variants, count);
        if let Err(Error::Unsendable(why)) = &replies {
            self.refusals.insert(why.clone());
        }
        let each = variants.iter().zip(replies?);
        Ok(each
            .map(|(changes, replies)| self.count(changes, &replies, step))
            .collect())
    }
}
