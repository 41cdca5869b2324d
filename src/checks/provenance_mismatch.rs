use super::finding::named;
use super::{Check, Finding, Report, Subject};
use crate::model::Status;

pub const CHECK: Check = Check {
    name: "provenance-mismatch",
    fires: "a section recorded as sent is not in the request",
    rationale: "\
The request is what the model saw. If it lacks a section that your assembler recorded as sent, something
between the two changed or lost the text, and the record misleads whoever reads it.",
    example: r#"{"sections": [{"id": "approval", "text": "Ask before every deploy."}],
 "request": {"messages": [{"role": "system", "content": "You are Ops."}]}}"#,
    in_turns,
    in_files: None,
};

fn in_turns(subject: &Subject, report: &mut Report) {
    for turn in &subject.trace.turns {
        for leaf in turn.leaves().filter(|leaf| leaf.status == Status::Missing) {
            report.add(turn, &leaf.id, || {
                let advice = "find what changes the prompt after it is recorded, or record the section as dropped";
                Finding::about(leaf, format!("{} is recorded as sent but is not in the request; {advice}", named(leaf)))
            });
        }
    }
}
