use super::workspace::{Override, overrides};
use super::{Check, Finding, Report, Subject};
use crate::workspace::{Key, Workspace};

pub const CHECK: Check = Check {
    name: "missing-variable",
    fires: "an override omits what the call is useless without, such as `{conversation}`",
    rationale: "\
A summary prompt without the conversation still gets an answer: the model makes one up. The variables that must
be there are `{conversation}` in `memory_extraction`, `{conversation_text}` in `conversation_summary`, and
those that a key of your own lists under `required`.",
    example: "prompts/conversation_summary.md  Summarise the conversation in five lines.",
    in_turns,
    in_files: Some(in_files),
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let builtin = Key::builtin();
    let keys = subject.workspace.map_or(&builtin[..], Workspace::keys);
    for turn in subject
        .trace
        .turns
        .iter()
        .filter(|_| subject.assembly.is_none())
    {
        for (leaf, template) in turn.templated() {
            let Some((key, text)) = keys
                .iter()
                .find(|key| key.name == template.key)
                .zip(template.text.as_ref())
            else {
                continue;
            };
            for name in key.missing_from(text) {
                report.add(turn, (&template.key, name), || {
                    Finding::about(leaf, message(&template.key, name))
                });
            }
        }
    }
}

fn in_files(workspace: &Workspace, report: &mut Report) {
    for Override { target, key, text } in overrides(workspace) {
        for name in key.missing_from(&text) {
            report.in_file(&target, name, || (None, message(&key.name, name)));
        }
    }
}

fn message(key: &str, name: &str) -> String {
    format!(
        "the template {key} has no {{{name}}}, so the call has nothing to work on; put it back, or reset the override"
    )
}
