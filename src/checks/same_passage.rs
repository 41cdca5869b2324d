//! Retrieval that gives the same whatever is asked.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::finding::quote;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::asked;
use crate::model::{Name, Section, Trace, Trust, TurnId, hash_of};

pub const CHECK: Check = Check {
    name: "same-passage",
    fires: "the retrieved passages are the same whatever is asked (a note)",
    rationale: "\
The usual causes are an index with one entry, a query that is not the question, and embeddings from another model. It
takes three different questions, and no call of that agent with other passages. A passage is untrusted text
that is no tool's result, so one that reads as part of the template is not seen.",
    example: "\
turn 1  Dogs travel free on deck.   user  When is the first boat?
turn 2  Dogs travel free on deck.   user  Can I pay by card?
turn 3  Dogs travel free on deck.   user  Is there a lift?",
    observer: || Box::new(SamePassages::default()),
};

const LEAST_QUESTIONS: usize = 3;

/// By the agent. `None` once it has been given other passages.
#[derive(Default)]
struct SamePassages(BTreeMap<Option<Name>, Option<Retrieved>>);

struct Retrieved {
    passages: u64,
    first: (Arc<Section>, Range<usize>),
    questions: FxHashSet<u64>,
    turns: Vec<TurnId>,
}

impl Observer for SamePassages {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let leaves = step.new_supplied().map(|(_, leaf)| leaf);
        let passages: Vec<_> = leaves
            .flat_map(|leaf| passages_in(leaf).map(move |range| (leaf, range)))
            .collect();
        let (Some((leaf, range)), Some(question)) = (passages.first(), asked(step.turn)) else {
            return;
        };
        if question.is_tool_output() {
            return;
        }
        let texts = passages
            .iter()
            .map(|(leaf, range)| &leaf.text[range.clone()]);
        let all = hash_of(Vec::from_iter(texts));
        let known = self.0.entry(step.turn.bot.clone()).or_insert_with(|| {
            Some(Retrieved {
                passages: all,
                first: (Arc::clone(leaf), range.clone()),
                questions: FxHashSet::default(),
                turns: Vec::new(),
            })
        });
        match known {
            Some(same) if same.passages == all => {
                same.questions.insert(question.text.fingerprint());
                same.turns.push(step.turn.id);
            }
            _ => *known = None,
        }
    }

    fn conclude(&self, _: &Trace, report: &mut CheckReport) {
        for (bot, same) in &self.0 {
            let Some(same) = same
                .as_ref()
                .filter(|it| it.questions.len() >= LEAST_QUESTIONS)
            else {
                continue;
            };
            report.add_all(&same.turns, bot, || {
                let (leaf, range) = &same.first;
                let text = quote(&leaf.text, range.clone());
                let what = format!(
                    "{text} is retrieved for all {} questions",
                    same.questions.len()
                );
                let advice = "if it should depend on them, look at the query and the index";
                Finding::at(leaf, range.clone(), format!("{what}; {advice}")).note()
            });
        }
    }
}

/// What arrived in an earlier turn is a memory, which is meant to stay.
fn passages_in(leaf: &Section) -> impl Iterator<Item = Range<usize>> {
    let is_whole =
        leaf.trust.value == Trust::Untrusted && leaf.pasted().is_empty() && !leaf.is_tool_result();
    let documents = leaf
        .pasted()
        .iter()
        .filter(|it| it.trust == Trust::Untrusted && it.turn.is_none());
    documents
        .map(|it| it.range.clone())
        .chain(is_whole.then_some(0..leaf.text.len()))
}
