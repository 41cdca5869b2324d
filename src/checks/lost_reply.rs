//! A reply that does not come back as the model gave it.

use super::messages::{has_whole_history, leaf_of_message, quote_part, user_speaks};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::analysis::{Course, Echo};
use crate::model::Part;

pub const CHECK: Check = Check {
    name: "lost-reply",
    fires: "a reply, or a part of it, is missing from the next call or comes back altered",
    rationale: "\
The model denies what it said, or says it again. The usual causes are a reply that was not stored, and a loop that keeps
a reply's tool calls without its text. Reasoning need not come back. It is a note if the reply was altered, if it was
data and not speech, or if the request was rebuilt from spans.",
    example: "\
turn 1  user  Which boats run today?                       ->  The 07:10 and the 11:40.
turn 2  user  Which boats run today?   user  The later one, please.",
    observer: || Box::new(observe),
};

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let Some(link) = &step.succession else { return };
    let (part, way, advice) = match link.echo {
        Echo::Unknown | Echo::Whole => return,
        // With nothing new from the user, the application is asking again.
        Echo::Absent(_) if !link.added().any(|message| user_speaks(message)) => return,
        Echo::Absent(part) => (part, "never comes back", "add each reply to the history"),
        Echo::Lacks(part) => (
            part,
            "is left out when the rest of that reply comes back",
            "keep a reply's text and all its calls together",
        ),
        Echo::Altered(part) => (
            part,
            "comes back altered",
            "if that is not meant, send it as it came",
        ),
    };
    let (turn, before) = (step.turn, link.before);
    let is_logged_whole = has_whole_history(turn) && has_whole_history(before);
    // Where a request was sent several times, any of its replies may have been chosen.
    let is_one_of_several = || step.earlier_course() == Some(Course::Repeated);
    let is_summed_up = || {
        link.added()
            .flat_map(|it| &it.parts)
            .any(|it| it.is_summary())
    };
    if !is_logged_whole || is_summed_up() || !link.is_same_agent() || is_one_of_several() {
        return;
    }
    let may_be_meant = matches!(link.echo, Echo::Altered(_)) || is_data(part) || turn.rebuilt;
    let at = link.first_added();
    report.add_in_message(step, at, (way, &turn.bot, may_be_meant), || {
        let what = match part.call.as_ref().and_then(|call| call.tool.as_ref()) {
            Some(tool) => format!("the call of {tool}"),
            None => quote_part(part),
        };
        let message = format!("{what}, from the reply of turn {}, {way}", before.id);
        Finding::near(leaf_of_message(turn, at), format!("{message}; {advice}"))
            .note_if(may_be_meant)
    });
}

fn is_data(part: &Part) -> bool {
    part.is_call() || part.text.trim_start().starts_with(['{', '['])
}
