//! A tool that is taken away while the model is using it.

use super::messages::leaf_of_message;
use super::{Check, CheckReport, CheckStep, Finding, capability_mismatch};
use crate::analysis::calls;
use crate::model::Turn;

pub const CHECK: Check = Check {
    name: "withdrawn-tool",
    fires: "the call that brings a tool's result no longer offers that tool (a note)",
    rationale: "\
The model cannot try again or take the next step, and may write the call out as text. Applications also do this on
purpose, to force an answer. A handoff to another agent is left out.",
    example: "\
turn 1  user  Find a boat.           tools: find_ferry   ->  find_ferry({})
turn 2  tool  Error: name a route.   tools: none",
    observer: || Box::new(observe),
};

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let Some(link) = &step.succession else { return };
    let (turn, before) = (step.turn, link.before);
    let offers = |turn: &Turn, name: &str| turn.prompt.tools().any(|tool| &*tool.name == name);
    let has_result = || {
        link.added()
            .flat_map(|it| &it.parts)
            .any(|it| it.is_result())
    };
    // Tracers often keep the tools of only some calls.
    if turn.gaps.tools || turn.rebuilt || step.fired.contains(&capability_mismatch::CHECK.name) {
        return;
    }
    for (name, _) in calls(before) {
        if !offers(turn, name) && offers(before, name) && has_result() && link.is_same_agent() {
            report.add(turn.id, (name, &turn.bot), || {
                let what = format!(
                    "{name} was called in turn {}, and is then not offered",
                    before.id
                );
                let advice = "if the model may need it again, send the tools with every call";
                let leaf = leaf_of_message(turn, link.first_added());
                Finding::near(leaf, format!("{what}; {advice}")).note()
            });
        }
    }
}
