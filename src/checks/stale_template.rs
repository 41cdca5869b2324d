use rustc_hash::FxHashMap;

use super::finding::quote;
use super::{Check, Finding, Report, Subject};
use crate::analysis::{Edit, word_diff};

pub const CHECK: Check = Check {
    name: "stale-template",
    fires: "the turn used a template that has changed since",
    rationale: "\
What you read in the workspace is not what this turn was sent. Either the trace is older than the edit, or a
running conversation has kept the prompt that it began with. It needs a workspace, and sections that record
their `template` with its `text`. Line endings and the final newline do not count as a change.",
    example: "\
recorded  You are {bot_name}. Move fast.
today     You are {bot_name}. Ask first.",
    in_turns,
    in_files: None,
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let Some(workspace) = subject.workspace.filter(|_| subject.assembly.is_none()) else {
        return;
    };
    let mut known = FxHashMap::default();
    for turn in &subject.trace.turns {
        for (leaf, template) in turn.templated() {
            let Some(recorded) = &template.text else {
                continue;
            };
            let today = known.entry((&template.key, template.layer, recorded, &turn.bot));
            let today = today.or_insert_with(|| workspace.today(template, turn.bot.as_deref()));
            if let Some(today) = today.as_ref().filter(|today| today.text != *recorded) {
                report.add(turn, (&template.key, recorded, today.source()), || {
                    let what = format!(
                        "the template {} has changed since ({})",
                        template.key,
                        today.source()
                    );
                    let advice = "`promptscope replay` shows these turns with today's text";
                    Finding::about(
                        leaf,
                        format!("{what}: {}; {advice}", first_change(recorded, &today.text)),
                    )
                });
            }
        }
    }
}

fn first_change(old: &str, new: &str) -> String {
    let runs = word_diff(old, new);
    let start = runs
        .first()
        .filter(|run| run.edit == Edit::Equal)
        .map_or(0, |run| run.text.len());
    let first = runs
        .iter()
        .skip(usize::from(start > 0))
        .take_while(|run| run.edit != Edit::Equal);
    let quoted = |edit, text| {
        let run = first
            .clone()
            .find(|run| run.edit == edit && !run.text.trim().is_empty())?;
        Some(quote(text, start..start + run.text.len()))
    };
    match (quoted(Edit::Removed, old), quoted(Edit::Added, new)) {
        (Some(removed), Some(added)) => format!("{removed} is now {added}"),
        (Some(removed), None) => format!("{removed} is gone"),
        (None, Some(added)) => format!("{added} is new"),
        (None, None) => "it first differs in its spacing".to_owned(),
    }
}
