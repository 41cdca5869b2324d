//! A request that was answered, and is sent again and again.

use std::collections::BTreeMap;

use super::messages::{has_whole_history, leaf_of_message, pause, quote_message};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{Course, SettingChange, Succession, answer_parts};
use crate::model::{Role, Trace, Turn, TurnId};
use crate::provider::TAG_SETTINGS;

pub const CHECK: Check = Check {
    name: "repeated-request",
    fires: "a conversation stands still: an answered request is sent three times, and no reply is used",
    rationale: "\
Whatever is said next does not reach the model. The usual causes are a window that keeps the oldest messages, and a
retry that cannot succeed. Retries after a failure are left out. So is sampling: a conversation's first request, calls
that come at once, and those of which one reply is used. It is a note without times or a conversation id.",
    example: "\
turn 3  ...  user  Is there a cafe on board?   ->  Yes, on the upper deck.
turn 4  ...  user  Is there a cafe on board?   ->  There is one upstairs.
turn 5  ...  user  Is there a cafe on board?   ->  Yes.",
    observer: || Box::new(RepeatedRequests::default()),
};

const LEAST_CALLS: usize = 3;
/// In seconds. Calls that are closer did not wait for each other's replies.
const LEAST_PAUSE: i64 = 2;

#[derive(Default)]
struct RepeatedRequests {
    /// The calls that sent one request, by the last of them.
    streaks: BTreeMap<TurnId, Vec<TurnId>>,
}

impl Observer for RepeatedRequests {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let Some(link) = &step.succession else { return };
        let before = link.before;
        if asks_again(link) {
            // The log must show the conversation moving before it stood still.
            let is_midway = || step.earlier_course() == Some(Course::Extended);
            let streak = self.streaks.remove(&before.id);
            if let Some(mut calls) = streak.or_else(|| is_midway().then(|| vec![before.id])) {
                calls.push(step.turn.id);
                self.streaks.insert(step.turn.id, calls);
            }
        } else if link.goes_on() && link.added().any(|it| it.role == Role::Assistant) {
            self.streaks.remove(&before.id);
        }
    }

    fn conclude(&self, trace: &Trace, report: &mut CheckReport) {
        for calls in self.streaks.values().filter(|it| it.len() >= LEAST_CALLS) {
            let turn = &trace.turns[calls[1].index()];
            let may_be_meant = turn.time.is_none() || !turn.thread.is_recorded();
            report.add_all(&calls[1..], (&turn.bot, may_be_meant), || {
                let last = turn.prompt.messages.len() - 1;
                let asked = quote_message(&turn.prompt.messages[last]);
                let message = format!(
                    "the request of turn {}, which ends with {asked}, is answered and yet sent {} times; \
                     see why its reply and what is new are not added",
                    calls[0],
                    calls.len()
                );
                Finding::near(leaf_of_message(turn, last), message).note_if(may_be_meant)
            });
        }
    }
}

fn asks_again(link: &Succession) -> bool {
    let (turn, before) = (link.turn, link.before);
    let definitions = |turn: &Turn| {
        [&turn.prompt.tools, &turn.prompt.schema].map(|it| Some(it.as_ref()?.content))
    };
    link.course == Course::Repeated
        && link.goes_on()
        && link.has_same_system()
        && definitions(turn) == definitions(before)
        && has_whole_history(turn)
        && answer_parts(before).any(|part| !part.text.is_empty())
        && pause(before, turn).is_none_or(|seconds| seconds >= LEAST_PAUSE)
        && (SettingChange::between(before, turn).iter())
            .all(|change| TAG_SETTINGS.contains(&&*change.setting))
}
