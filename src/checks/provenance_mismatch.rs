//! A section that was recorded as sent, and was not.

use super::finding::named;
use super::{Check, CheckReport, CheckStep, Finding};
use crate::model::Status;

pub const CHECK: Check = Check {
    name: "provenance-mismatch",
    fires: "a section recorded as sent is not in the request",
    rationale: "\
The request is what the model saw. If it lacks a section that your assembler recorded as sent, something
between the two changed or lost the text, and the record misleads whoever reads it.",
    example: r#"{"sections": [{"id": "approval", "text": "Ask before every deploy."}],
 "request": {"messages": [{"role": "system", "content": "You are Ops."}]}}"#,
    observer: || Box::new(observe),
};

fn observe(step: &CheckStep, report: &mut CheckReport) {
    for &(row, leaf) in step
        .new_leaves
        .iter()
        .filter(|(_, leaf)| leaf.status == Status::Missing)
    {
        report.add_in(step, row, &leaf.id, || {
            let advice = "find what changes the prompt after it is recorded, or record the section as dropped";
            Finding::about(leaf, format!("{} is recorded as sent but is not in the request; {advice}", named(leaf)))
        });
    }
}
