//! Sends turns several times, as recorded and as changed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::request::Request;
use super::sender::{Sender, journal};
use super::{Changed, Quote, Setup, Watcher};
use crate::analysis::{calls, said};
use crate::filter::Filter;
use crate::model::Turn;
use crate::results::{self, Asked, Experiment, Sample, Stored, ToolCall};
use crate::text::counted;
use crate::{Error, Result};

/// A turn to send, and what to compare it with.
pub struct Question {
    pub turn: Arc<Turn>,
    pub changed: Option<Changed>,
    pub when: Option<Filter>,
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
            let mut requests = vec![Arc::new(Request::new(&question.turn, &[], &setup)?)];
            if let Some(changed) = &question.changed {
                requests.push(Arc::new(Request::new(
                    &changed.turn,
                    &changed.edits,
                    &setup,
                )?));
            }
            for request in &requests {
                if !setup.is_fresh && !unused.contains_key(&request.hash) {
                    unused.insert(
                        request.hash,
                        journal(request, &setup).read::<String>()?.len(),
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
        let watcher = Watcher {
            cancel: watcher.cancel,
            on_progress: &mut *watcher.on_progress,
        };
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
            if let [recorded, changed] = &requests[..]
                && recorded.hash == changed.hash
            {
                notes.push(
                    "The change leaves the request as it was, so these replies say nothing about it."
                        .into(),
                );
            }
            let all = sides.iter().flatten();
            let cut = all
                .filter(|reply| requests[0].ran_out_of_tokens(reply))
                .count();
            if cut > 0 {
                notes.push(format!(
                    "Replies that the request's token limit cut short: {cut}."
                ));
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
            };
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

fn sample(reply: &Turn, when: Option<&Filter>) -> Sample {
    let call = |(name, arguments): (&str, &str)| ToolCall {
        name: name.to_owned(),
        arguments: arguments.to_owned(),
    };
    Sample {
        text: said(reply).into_owned(),
        calls: calls(reply).map(call).collect(),
        hit: when.map(|filter| filter.holds(reply)),
    }
}
