//! Sends turns several times, as recorded and as changed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::sample;
use super::request::Request;
use super::sender::{Sender, journal};
use super::{Changed, Quote, Setup, Watcher};
use crate::filter::Filter;
use crate::model::Turn;
use crate::results::{self, Asked, Experiment, Stored, no_evidence};
use crate::text::counted;
use crate::{Error, Result};

/// A turn to send, and what to compare it with.
pub struct Question {
    pub turn: Arc<Turn>,
    pub changed: Option<Changed>,
    pub when: Option<Filter>,
}

impl Question {
    /// The request as recorded and, if there is a change, as changed.
    fn requests(&self, samples: usize, setup: &Setup) -> Result<Vec<Arc<Request>>> {
        let Some(changed) = &self.changed else {
            return Ok(vec![Arc::new(Request::alone(&self.turn, setup)?)]);
        };
        let sides = vec![
            Request::compared(&self.turn, &[], setup)?,
            Request::compared(&changed.turn, &changed.edits, setup)?,
        ];
        if self.was_stored_by_sides(&sides, samples, setup)? {
            return Ok(sides.into_iter().map(Arc::new).collect());
        }
        Ok(Request::taken_in_turns(sides))
    }

    /// Whether this very comparison was made, and its replies stored under each side's own name, as
    /// the second release did. It is then repeated without a call.
    fn was_stored_by_sides(
        &self,
        sides: &[Request],
        samples: usize,
        setup: &Setup,
    ) -> Result<bool> {
        let change = self.changed.as_ref().map(|changed| &changed.label);
        let is_this = |asked: &Asked| !asked.is_in_turns && asked.change.as_ref() == change;
        let results = results::of_turn(&setup.folders, &self.turn)?;
        let was_made = results.iter().filter_map(Stored::asked).any(is_this);
        let mut is_stored = !setup.is_fresh && was_made;
        for side in sides {
            is_stored = is_stored && journal(side.hash, setup).read::<String>()?.len() >= samples;
        }
        Ok(is_stored)
    }
}

/// An experiment that is ready to run.
pub struct Ask {
    setup: Setup,
    /// Each with its request as recorded and, if there is a change, as changed.
    questions: Vec<(Question, Vec<Arc<Request>>)>,
    samples: usize,
    pub quote: Quote,
}

impl Ask {
    /// Sends nothing. Fails if a turn cannot be sent, or if it would take more calls than are allowed.
    pub fn plan(questions: Vec<Question>, samples: usize, setup: Setup) -> Result<Ask> {
        let mut quote = Quote::default();
        let mut unused: FxHashMap<u128, usize> = FxHashMap::default();
        let mut planned = Vec::new();
        let turns = questions.len();
        for question in questions {
            let requests = question.requests(samples, &setup)?;
            for request in &requests {
                if !setup.is_fresh && !unused.contains_key(&request.hash) {
                    unused.insert(
                        request.hash,
                        journal(request.hash, &setup).read::<String>()?.len(),
                    );
                }
                let left = unused.entry(request.hash).or_default();
                let stored = samples.min(*left);
                *left -= stored;
                quote.stored += stored;
                quote.add(request, samples - stored);
            }
            if quote.calls > setup.max_calls {
                return Err(Error::Usage(format!(
                    "{} with {} take more than the limit of {}, so nothing was sent; choose fewer turns, lower -n or raise --max-calls",
                    counted(turns, "turn"),
                    counted(samples * requests.len(), "sample") + " each",
                    counted(setup.max_calls, "call"),
                )));
            }
            planned.push((question, requests));
        }
        Ok(Ask {
            setup,
            questions: planned,
            samples,
            quote,
        })
    }

    /// A result for each question, in order. They are kept for reports too.
    pub fn run(&self, watcher: Watcher) -> Result<Vec<Stored>> {
        let mut sender = Sender::new(&self.setup, watcher)?;
        sender.progress.step = format!(
            "asking for {} replies",
            self.quote.calls + self.quote.stored
        );
        let requests = self.questions.iter().flat_map(|(_, requests)| requests);
        let requests: Vec<_> = requests.cloned().collect();
        let mut replies = sender.replies(&requests, self.samples)?.into_iter();
        let mut found = Vec::new();
        for (question, requests) in &self.questions {
            let sides: Vec<_> = replies.by_ref().take(requests.len()).collect();
            let mut notes = requests[0].notes();
            for note in requests.iter().skip(1).flat_map(|request| request.notes()) {
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
            if let [recorded, changed] = &requests[..]
                && (&recorded.url, &recorded.body) == (&changed.url, &changed.body)
            {
                notes.push(
                    "The change leaves the request as it was, so these replies say nothing about it."
                        .into(),
                );
            }
            let mut samples = sides.iter().map(|replies| {
                let each = replies
                    .iter()
                    .map(|reply| sample(reply, question.when.as_ref()));
                each.collect()
            });
            let asked = Asked {
                when: question.when.as_ref().map(ToString::to_string),
                recorded: samples.next().unwrap_or_default(),
                change: question
                    .changed
                    .as_ref()
                    .map(|changed| changed.label.clone()),
                changed: samples.next().unwrap_or_default(),
                is_in_turns: requests.iter().all(|request| request.is_in_turns),
            };
            notes.extend(no_evidence(asked.recorded.iter().chain(&asked.changed)));
            let result = Stored {
                host: requests[0].destination.host(),
                notes,
                experiment: Experiment::Ask(asked),
            };
            results::keep(&self.setup.folders, &question.turn, &result)?;
            found.push(result);
        }
        Ok(found)
    }
}
