use rustc_hash::{FxHashMap, FxHashSet};

use super::workspace::{Override, overrides};
use super::{Check, Finding, Report, Subject};
use crate::model::{Name, Section, TemplateUse};
use crate::text::{line_of, prose};
use crate::workspace::{Selection, Slot, Syntax, Unresolved, Workspace, slots};

pub const CHECK: Check = Check {
    name: "unresolved-variable",
    fires: "a variable or a `[role]`-style placeholder would reach the model unfilled",
    rationale: "\
The model reads the placeholder in place of the value, and carries on without it. In a workspace, this is
whatever a scenario leaves unfilled, and whatever no scenario fills. In a trace, sections with a template and
the system and developer roles are read. There, a plain word in single braces is taken for an example unless it
is close to a recorded variable. Code, JSON, URL paths and the values of variables are not reported.",
    example: "You are {bot_nmae}.",
    in_turns,
    in_files: Some(in_files),
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let mut known: FxHashMap<_, Vec<Unresolved>> = FxHashMap::default();
    for turn in &subject.trace.turns {
        let is_ours = |leaf: &Section| leaf.template().is_some() || leaf.is_instruction();
        for leaf in turn.sent_leaves().filter(|leaf| is_ours(leaf)) {
            let assembly = subject.assembly.filter(|_| leaf.template().is_some());
            let unfilled = || match assembly {
                Some(assembly) => assembly
                    .unresolved
                    .iter()
                    .filter(|(id, _)| *id == leaf.id)
                    .map(|(_, name)| name.clone())
                    .collect(),
                None => unfilled(leaf),
            };
            for name in known
                .entry((leaf.text.fingerprint(), leaf.template()))
                .or_insert_with(unfilled)
                .iter()
            {
                // A workspace's findings are told apart by their files.
                report.add(turn, (subject.assembly.is_none().then_some(&leaf.id), &name.written), || {
                    let message = match (assembly, subject.assembly) {
                        (Some(_), _) => name.message(),
                        (None, Some(_)) => {
                            format!("{} would reach the model unfilled; only templates have variables", name.written)
                        }
                        (None, None) => message(name),
                    };
                    let is_there = leaf.text.get(name.range.clone()) == Some(&name.written);
                    Finding { range: is_there.then(|| name.range.clone()), ..Finding::about(leaf, message) }
                });
            }
        }
    }
}

/// What no scenario at all fills in.
fn in_files(workspace: &Workspace, report: &mut Report) {
    let scenarios = workspace
        .scenarios()
        .iter()
        .map(|scenario| Some(scenario.name.clone()));
    let selections: Vec<_> = [None]
        .into_iter()
        .chain(scenarios)
        .map(|scenario| Selection {
            scenario,
            ..Selection::default()
        })
        .collect();
    for Override { target, text, .. } in overrides(workspace) {
        let mut rendered = selections
            .iter()
            .filter_map(|selection| Some(workspace.bindings(&target, selection)?.render(&text)));
        let mut unfilled = rendered.next().unwrap_or_default().unresolved;
        while let Some(other) = rendered.next().filter(|_| !unfilled.is_empty()) {
            let also: FxHashSet<_> = other
                .unresolved
                .into_iter()
                .map(|name| name.written)
                .collect();
            unfilled.retain(|name| also.contains(&name.written));
        }
        for name in unfilled {
            report.in_file(&target, (None::<&Name>, &name.written), || {
                (
                    Some(line_of(text.as_bytes(), name.source.start)),
                    name.message(),
                )
            });
        }
    }
}

fn message(name: &Unresolved) -> String {
    let advice = name
        .suggestion
        .as_ref()
        .map_or("give it a value, or take it out".into(), |meant| {
            format!("did you mean {meant}?")
        });
    format!("{} reached the model unfilled; {advice}", name.written)
}

/// The placeholders in a recorded leaf. Whoever made it may have other rules than ours, so only
/// what is close to one of its variables, or can hardly be anything else, counts.
fn unfilled(leaf: &Section) -> Vec<Unresolved> {
    let (text, none) = (leaf.text.as_str(), TemplateUse::default());
    let template = leaf.template().unwrap_or(&none);
    let mut code = None;
    let mut found = Vec::new();
    for Slot {
        range,
        name,
        syntax,
    } in slots(text)
    {
        let (before, written, after) = (
            &text[..range.start],
            &text[range.clone()],
            &text[range.end..],
        );
        let near = nearest(name, template.variables.keys()).filter(|_| syntax != Syntax::Square);
        let is_value = match &template.text {
            Some(source) => !source.contains(written),
            None => template
                .variables
                .values()
                .any(|variable| variable.value.contains(written)),
        };
        let is_example = before
            .ends_with(|c: char| c.is_ascii_alphanumeric() || r"/$%#@^\{=_".contains(c))
            || after.starts_with(['/', '(', '[', '}'])
            || (syntax == Syntax::Single && !name.contains('_') && near.is_none())
            || prose::is_within(code.get_or_insert_with(|| prose::code(text)), &range);
        if !is_value && !is_example {
            let suggestion = near
                .filter(|near| *near != name)
                .map(|near| written.replace(name, near));
            found.push(Unresolved {
                source: range.clone(),
                range,
                written: written.to_owned(),
                syntax,
                suggestion,
            });
        }
    }
    found
}

/// The name that `written` is, or is a slip of the keyboard away from.
fn nearest<'a>(written: &str, names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let similar = names.filter(|name| name.len().abs_diff(written.len()) <= 4);
    let (slips, name) = similar
        .map(|name| {
            (
                strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase()),
                name,
            )
        })
        .min()?;
    (slips <= name.chars().count() / 4).then_some(name)
}
