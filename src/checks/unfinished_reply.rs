//! A call that succeeded, and gave no whole answer.

use super::setbacks::Setbacks;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{answer_parts, is_speech, said};
use crate::model::{Basis, Ending, Part, Reply, Role, Status, Trace, Turn};

pub const CHECK: Check = Check {
    name: "unfinished-reply",
    fires: "a reply is empty or malformed, is cut by a limit, or is held back by a filter",
    rationale: "\
The status is 200, so the application takes it for an answer. It is an error if nothing can be used: there is no text,
or a tool call or JSON breaks off. It is a note if prose is cut or the model refuses in words, and if the application
tries again or goes on with the history whole.",
    example: "{\"message\": {\"content\": \"\"}, \"finish_reason\": \"length\"}",
    observer: || Box::new(UnfinishedReplies::default()),
};

/// In tokens. Whoever asks for no more than this wants a label, or only to warm a cache.
const ON_PURPOSE: i64 = 5;

#[derive(Default)]
struct UnfinishedReplies(Setbacks);

impl Observer for UnfinishedReplies {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let turn = step.turn;
        self.0.follow(step);
        // A history that ends with the reply asks the model to finish it.
        if let Some(link) = &step.succession
            && link.goes_on()
            && (turn.prompt.messages.last()).is_some_and(|last| last.role == Role::Assistant)
        {
            self.0.forget(link.before.id);
        }
        if let Some(reply) = &turn.reply
            && turn.error.is_none()
            && !turn.is_stale()
            && let Some(finding) = judge(turn, reply)
        {
            self.0.add(turn, (reply.ending, &turn.bot), finding);
        }
    }

    fn conclude(&self, _: &Trace, report: &mut CheckReport) {
        self.0.conclude(report);
    }
}

fn judge(turn: &Turn, reply: &Reply) -> Option<Finding> {
    let says_something =
        |part: &Part| !part.is_reasoning() && (!is_speech(part) || !part.text.trim().is_empty());
    let is_blank = !answer_parts(turn).any(|part| says_something(part));
    // A log may keep a reply's counts without its text, or its text in a field that we do not know.
    let is_empty = is_blank
        && !turn.is_retold
        && !turn.gaps.redacted
        && !reply
            .section
            .leaves()
            .any(|it| it.status == Status::Setting);
    let reason = reply.section.reason.as_ref();
    let stop = reason.filter(|reason| reason.basis == Basis::Recorded);
    let (what, advice, is_grave) = match reply.ending {
        Ending::Pending => return None,
        Ending::Finished if !is_empty || stop.is_none() => return None,
        Ending::Finished => (
            "is empty",
            "treat that as a failure, and ask again",
            !has_spoken(turn),
        ),
        Ending::Cut
            if turn
                .usage
                .output
                .is_some_and(|it| (1..=ON_PURPOSE).contains(&it))
                && !is_blank =>
        {
            return None;
        }
        Ending::Cut if is_empty => (
            "ends before it says anything",
            "raise the limit on output, of which reasoning takes its share",
            true,
        ),
        Ending::Cut => (
            "breaks off",
            "raise the limit on output, or ask for the rest",
            answer_parts(turn).last().is_some_and(|it| it.is_call()) && !turn.is_retold
                || said(turn).trim_start().starts_with('{'),
        ),
        Ending::Withheld => (
            "is refused or filtered",
            "handle that case, and see what in the prompt sets it off",
            is_empty,
        ),
        Ending::Malformed => (
            "is malformed",
            "ask again, and simplify the schema that the model did not keep to",
            true,
        ),
    };
    let stop = stop.map_or(String::new(), |stop| format!(" ({})", stop.value));
    let message = format!("the reply {what}{stop}; {advice}");
    Some(Finding::near(turn.answer_leaves().last(), message).note_if(!is_grave))
}

/// A model that gave its answer beside a tool call may have nothing to add to the result.
fn has_spoken(turn: &Turn) -> bool {
    let mut newest_first = turn.prompt.messages.iter().rev();
    let has_result =
        (newest_first.next()).is_some_and(|it| it.parts.iter().any(|it| it.is_result()));
    let reply = newest_first.find(|message| message.role == Role::Assistant);
    has_result
        && reply.is_some_and(|it| {
            it.parts
                .iter()
                .any(|it| is_speech(it) && !it.text.is_empty())
        })
}
