//! An advanced prompt that no longer names a tag which its context is sent in.

use super::workspace::{Override, overrides};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::workspace::{SETTINGS, Target, Workspace, lost_tags};

pub const CHECK: Check = Check {
    name: "missing-context-tag",
    fires: "a non-empty advanced prompt has lost a context tag or its suffix; or there is no salt, so the suffix \
            can be guessed",
    rationale: "\
In `persona` mode, context is only sent inside the tags that the prompt names. Lose a tag or its suffix, and the
bot silently stops getting that context. An empty prompt is a choice, and is not reported. Without a salt, anyone
who knows the bot's name can work out the suffix and close the tag from inside a document.",
    example: "bots/shop/advanced.md  Answer from <knowledge-base> only.",
    observer: || Box::new(observe),
};

const PERSONA: &str = "persona";

fn observe(step: &CheckStep, report: &mut CheckReport) {
    // An assembly's templates are checked in their files.
    if step.subject.assembly.is_some() {
        return;
    }
    for (row, leaf, template) in step.new_templated() {
        // Another assembler may have a key of this name, and no tags.
        let suffix = template.variables.get("xmlSuffix");
        let Some(suffix) = suffix.filter(|_| &*template.key == PERSONA) else {
            continue;
        };
        let includes = template
            .jinja
            .iter()
            .flat_map(|jinja| jinja.includes.values());
        let texts = template.text.iter().chain(includes);
        for (tag, message) in lost_tags(&texts.map(|text| text.as_str()).collect::<String>()) {
            if !leaf
                .whole_text()
                .contains(&format!("{tag}-{}", suffix.value))
            {
                report.add_in(step, row, (&step.turn.bot, tag), || {
                    Finding::about(leaf, message)
                });
            }
        }
    }
}

pub fn in_files(workspace: &Workspace, report: &mut CheckReport) {
    for Override { target, text, .. } in
        overrides(workspace).filter(|found| &*found.key.name == PERSONA)
    {
        let whole = if target.is_jinja() {
            workspace.with_includes(&target.path())
        } else {
            text.to_string()
        };
        for (tag, message) in lost_tags(&whole) {
            if !workspace.impact(&target).gives_tag(&text, tag) {
                report.in_file(&target, tag, || (None, message));
            }
        }
    }
    let chosen = workspace
        .scenarios()
        .iter()
        .filter_map(|scenario| scenario.mode.as_deref());
    let mut modes = workspace.bots().iter().map(|bot| bot.mode()).chain(chosen);
    if workspace.settings().salt().is_none() && modes.any(|mode| mode.eq_ignore_ascii_case(PERSONA))
    {
        let message = "there is no salt, so the suffix of the context tags can be guessed; run `promptscope publish`";
        report.in_file(&Target::at(SETTINGS), (), || (None, message.to_owned()));
    }
}
