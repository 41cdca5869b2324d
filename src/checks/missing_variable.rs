//! A template without the variable that its call is about.

use std::sync::LazyLock;

use super::workspace::{Override, overrides};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::workspace::{Key, Workspace};

pub const CHECK: Check = Check {
    name: "missing-variable",
    fires: "an override omits what the call is useless without, such as `{conversation}`",
    rationale: "\
A summary prompt without the conversation still gets an answer: the model makes one up. The variables that must
be there are `{conversation}` in `memory_extraction`, `{conversation_text}` in `conversation_summary`, and
those that a key of your own lists under `required`.",
    example: "prompts/conversation_summary.md  Summarise the conversation in five lines.",
    observer: || Box::new(observe),
};

static BUILTIN_KEYS: LazyLock<Vec<Key>> = LazyLock::new(Key::builtin);

fn observe(step: &CheckStep, report: &mut CheckReport) {
    // An assembly's templates are checked in their files.
    if step.subject.assembly.is_some() {
        return;
    }
    for (row, leaf, template) in step.new_templated() {
        let keys = step
            .subject
            .workspace
            .map_or_else(|| &BUILTIN_KEYS[..], Workspace::keys);
        let key = keys.iter().find(|key| key.name == template.key);
        let (Some(key), Some(text)) = (key, &template.text) else {
            continue;
        };
        let missing = match &template.jinja {
            Some(jinja) => {
                let texts = jinja.includes.values().chain([text]);
                key.missing_from_jinja(&texts.map(|text| text.as_str()).collect::<String>())
            }
            None => key.missing_from(text),
        };
        for name in missing {
            report.add_in(step, row, (&template.key, name), || {
                Finding::about(leaf, message(&template.key, name))
            });
        }
    }
}

pub fn in_files(workspace: &Workspace, report: &mut CheckReport) {
    for Override { target, key, text } in overrides(workspace) {
        let missing = if target.is_jinja() {
            key.missing_from_jinja(&workspace.with_includes(&target.path()))
        } else {
            key.missing_from(&text)
        };
        for name in missing {
            report.in_file(&target, name, || (None, message(&key.name, name)));
        }
    }
}

fn message(key: &str, name: &str) -> String {
    format!(
        "the template {key} has no {{{name}}}, so the call has nothing to work on; put it back, or reset the override"
    )
}
