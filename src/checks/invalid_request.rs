//! A request that breaks a rule of its API. Each API's rules are in its file under `provider`.

use super::failed_call::{is_refused, refusal};
use super::messages::leaf_at;
use super::{Check, CheckReport, CheckStep, Finding};
use crate::provider::{self, Submitted};

pub const CHECK: Check = Check {
    name: "invalid-request",
    fires: "the body breaks another documented rule of its API",
    rationale: "\
The provider refuses the whole call. The rules are about empty blocks, the number of cache markers, reasoning
that must be sent back with a tool call, where a result stands, and the names and number of tools. Servers that
copy an API differ in what they accept, so a call that was answered is never reported. Nor is a request that was
rebuilt from spans or a transcript.",
    example: r#"{"role": "assistant", "content": [{"type": "text", "text": ""}, {"type": "tool_use", ...}]}"#,
    observer: || Box::new(observe),
};

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let was_answered = turn.error.is_none() && (turn.reply.is_some() || turn.usage.input.is_some());
    if (was_answered && !turn.is_stale())
        || turn.rebuilt
        || turn.gaps.any()
        || turn.request.is_none()
    {
        return;
    }
    let Some(api) = provider::named(turn.prompt.api) else {
        return;
    };
    let request = Submitted {
        prompt: &turn.prompt,
        model: turn.model.as_deref().unwrap_or_default(),
        refusal: turn.error.as_deref().filter(|_| is_refused(turn)),
    };
    for violation in api.violations(&request) {
        report.add(turn.id, (api.name(), violation.advice), || {
            let leaf = violation.at.and_then(|at| leaf_at(turn, at));
            let (problem, advice) = (&violation.problem, violation.advice);
            Finding::near(leaf, format!("{problem}{}; {advice}", refusal(turn)))
        });
    }
}
