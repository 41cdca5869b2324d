//! A turn that was made from an earlier text of a template.

use super::finding::quote;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::memo::Memo;
use crate::model::hash_of;
use crate::text::{Edit, word_diff};
use crate::workspace::Winner;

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
    observer: || Box::new(StaleTemplates::default()),
};

const ADVICE: &str = "`promptscope replay` shows these turns with today's text";

#[derive(Default)]
struct StaleTemplates {
    /// What the workspace has now, for each recorded template and bot.
    today: Memo<u64, Option<Winner>>,
}

impl Observer for StaleTemplates {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let (Some(workspace), None) = (step.subject.workspace, step.subject.assembly) else {
            return;
        };
        for (row, leaf, template) in step.new_templated() {
            let Some(recorded) = &template.text else {
                continue;
            };
            for (path, then) in template.jinja.iter().flat_map(|jinja| &jinja.includes) {
                if let Some(now) = workspace.text(path)
                    && now != then.as_str()
                {
                    report.add_in(step, row, (path, then), || {
                        let change = first_change(then, now);
                        let what =
                            format!("{path}, which {} includes, has changed since", template.key);
                        Finding::about(leaf, format!("{what}: {change}; {ADVICE}"))
                    });
                }
            }
            let place = workspace.place_of(step.turn, leaf);
            let key = hash_of((&template.key, template.layer, recorded, place));
            let today = self.today.get_or(key, || workspace.today(step.turn, leaf));
            let Some(today) = today.as_ref().filter(|today| today.text != *recorded) else {
                continue;
            };
            report.add_in(step, row, (&template.key, recorded, today.source()), || {
                let name = if template.key.is_empty() {
                    &*leaf.id
                } else {
                    &*template.key
                };
                let what = format!("the template {name} has changed since ({})", today.source());
                Finding::about(
                    leaf,
                    format!("{what}: {}; {ADVICE}", first_change(recorded, &today.text)),
                )
            });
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
