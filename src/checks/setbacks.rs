//! Bad replies, which are grave only if the application does nothing about them.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{CheckReport, CheckStep, Finding};
use crate::model::{Turn, TurnId, hash_of};

#[derive(Default)]
pub struct Setbacks {
    by_turn: BTreeMap<TurnId, Setback>,
    /// The latest of those turns for each request. A retry of an opening has no predecessor.
    by_request: FxHashMap<u64, TurnId>,
    /// The same for each predecessor, from which a conversation may go on instead.
    by_predecessor: FxHashMap<TurnId, TurnId>,
}

struct Setback {
    fault: u64,
    finding: Finding,
    /// The call that tried again, or went on with nothing lost.
    taken_up_by: Option<TurnId>,
}

impl Setbacks {
    pub fn add(&mut self, turn: &Turn, fault: impl Hash, finding: Finding) {
        let setback = Setback {
            fault: hash_of(fault),
            finding,
            taken_up_by: None,
        };
        self.by_turn.insert(turn.id, setback);
        self.by_request.insert(request_of(turn), turn.id);
        self.by_predecessor
            .extend(turn.predecessor.map(|before| (before, turn.id)));
    }

    pub fn forget(&mut self, turn: TurnId) {
        self.by_turn.remove(&turn);
    }

    /// Sees whether the step's call takes up an earlier one. Call this before [`Setbacks::add`].
    pub fn follow(&mut self, step: &CheckStep) {
        if self.by_turn.is_empty() {
            return;
        }
        let continued = step.succession.as_ref().filter(|link| {
            // The question that failed may be taken back.
            link.goes_on() || (link.shared > 0 && link.displaced().nth(1).is_none())
        });
        let retried = self.by_request.remove(&request_of(step.turn));
        let continued = continued.map(|link| link.before.id);
        let passed_by = continued.and_then(|before| self.by_predecessor.remove(&before));
        for id in [continued, retried, passed_by].into_iter().flatten() {
            if let Some(setback) = self.by_turn.get_mut(&id) {
                setback.taken_up_by.get_or_insert(step.turn.id);
            }
        }
    }

    pub fn conclude(&self, report: &mut CheckReport) {
        for (turn, setback) in &self.by_turn {
            let finding = &setback.finding;
            let next = setback.taken_up_by.filter(|_| finding.is_error());
            let fault = (setback.fault, finding.severity, next.is_some());
            report.add(*turn, fault, || match next {
                Some(next) => Finding {
                    message: format!("{} (turn {next} goes on from it)", finding.message),
                    ..finding.clone().note()
                },
                None => finding.clone(),
            });
        }
    }
}

fn request_of(turn: &Turn) -> u64 {
    let messages = &turn.prompt.messages;
    let last = messages.last().map(|message| message.content);
    hash_of((messages.len(), last, &turn.exchange.ids.user))
}
