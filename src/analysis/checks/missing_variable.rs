use super::workspace::{Override, overrides};
use super::{Check, Finding, Report, Subject};
use crate::workspace::{Workspace, slots};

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

/// What is known of a recorded key when there is no workspace to ask.
const REQUIRED: [(&str, &str); 2] =
    [("memory_extraction", "conversation"), ("conversation_summary", "conversation_text")];

fn in_turns(subject: &Subject, report: &mut Report) {
    for turn in subject.trace.turns.iter().filter(|_| subject.assembly.is_none()) {
        for (leaf, template) in turn.sent_leaves().filter_map(|leaf| Some((leaf, leaf.template()?))) {
            let required: Vec<&str> = match subject
                .workspace
                .and_then(|workspace| workspace.keys().iter().find(|key| key.name == template.key))
            {
                Some(key) => key.required.iter().map(String::as_str).collect(),
                None => REQUIRED.into_iter().filter(|(key, _)| *key == &*template.key).map(|(_, name)| name).collect(),
            };
            let is_missing =
                |name: &&str| template.text.as_ref().is_some_and(|text| !slots(text).any(|slot| slot.name == *name));
            for name in required.into_iter().filter(is_missing) {
                report.add(turn, (&template.key, name), || Finding::about(leaf, message(&template.key, name)));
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
