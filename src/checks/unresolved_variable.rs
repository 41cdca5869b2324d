//! A placeholder that reaches the model in place of its value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::surroundings::{in_line, pattern};
use super::workspace::{Override, overrides};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::memo::Memo;
use crate::model::{Role, Section, TemplateUse, hash_of};
use crate::text::{CodeSpans, line_of};
use crate::workspace::{Selection, Slot, Syntax, Unresolved, Workspace, slots};

pub const CHECK: Check = Check {
    name: "unresolved-variable",
    fires: "a variable or a `[role]`-style placeholder would reach the model unfilled",
    rationale: "\
The model reads the placeholder in place of the value, and carries on without it. In a workspace, this is
whatever a scenario leaves unfilled, and whatever no scenario fills. In a trace, sections with a template and
the system and developer roles are read. There, a plain word in single braces is taken for an example unless it
is close to a recorded variable. Code, JSON, URL paths and the values of variables are not reported.
A long user message is read too, since applications write those, but only for a placeholder amid plain words.",
    example: "You are {bot_nmae}.",
    observer: || Box::new(UnresolvedVariables::default()),
    in_files: Some(in_files),
};

/// In bytes. A shorter user message was probably typed, and people do ask about placeholders.
const WRITTEN_BY_A_PROGRAM: usize = 400;

#[derive(Default)]
struct UnresolvedVariables {
    /// By a leaf's text and template.
    unfilled: Memo<u64, Vec<Unresolved>>,
}

impl Observer for UnresolvedVariables {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let assembly = step.subject.assembly;
        for (row, leaf) in step.new_sent() {
            let is_templated = leaf.template().is_some();
            if !is_templated && !leaf.is_instruction() && !may_be_from_a_template(leaf) {
                continue;
            }
            let find = || match assembly {
                Some(assembly) if is_templated => {
                    let own = assembly.unresolved.iter().filter(|(id, _)| *id == leaf.id);
                    own.map(|(_, name)| name.clone()).collect()
                }
                _ => unfilled(leaf),
            };
            // A workspace's findings are told apart by their files later.
            let file = match assembly {
                Some(_) => None,
                None => leaf.source.value.path(),
            };
            for name in self
                .unfilled
                .get_or(hash_of((&leaf.text, leaf.role, leaf.template())), find)
            {
                report.add_in(step, row, (file, &name.written), || {
                    let message = match assembly {
                        Some(_) if is_templated => name.message(),
                        Some(_) => format!(
                            "{} would reach the model unfilled; only templates have variables",
                            name.written
                        ),
                        None => message(name),
                    };
                    let is_there = leaf.text.get(name.range.clone()) == Some(&name.written);
                    if is_there {
                        Finding::at(leaf, name.range.clone(), message)
                    } else {
                        Finding::about(leaf, message)
                    }
                });
            }
        }
    }
}

/// What no scenario at all fills in.
fn in_files(workspace: &Workspace, report: &mut CheckReport) {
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
            .filter_map(|selection| workspace.reviewer(&target).unfilled_in(&text, selection));
        let mut unfilled = rendered.next().unwrap_or_default();
        while !unfilled.is_empty()
            && let Some(other) = rendered.next()
        {
            let also: FxHashSet<_> = other.into_iter().map(|name| name.written).collect();
            unfilled.retain(|name| also.contains(&name.written));
        }
        for name in unfilled {
            report.in_file(&target, (None::<&str>, &name.written), || {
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
    // Jinja leaves no placeholder behind, so text that looks like one is intended.
    if template.jinja.is_some() {
        return Vec::new();
    }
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
        let near = match syntax {
            Syntax::Square => None,
            _ => nearest(name, template.variables.keys()),
        };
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
            || is_in_format_string(text, &range)
            || (leaf.template().is_none()
                && !leaf.is_instruction()
                && !is_amid_words(text, &range))
            || code
                .get_or_insert_with(|| CodeSpans::of(text))
                .holds(&range);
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

fn may_be_from_a_template(leaf: &Section) -> bool {
    let is_users = leaf.role == Role::User
        && leaf
            .part
            .as_ref()
            .is_none_or(|part| part.injected.is_none());
    is_users && leaf.text.len() >= WRITTEN_BY_A_PROGRAM && leaf.text.contains('{')
}

/// As in Python's `f"Hello {user_name}"`.
fn is_in_format_string(text: &str, range: &Range<usize>) -> bool {
    static OPENED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[(=\s]f("[^"]*|'[^']*)$"#));
    OPENED.is_match(in_line(text, range).0)
}

/// Whether its line is a plain sentence, and the text is not about templates.
fn is_amid_words(text: &str, range: &Range<usize>) -> bool {
    static MENTIONED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)template|placeholder|jinja"));
    let (before, after) = in_line(text, range);
    let is_plain = |side: &str| !side.contains(['"', '=', '<', '>', '(', '#', '/', '\\']);
    text[range.clone()].starts_with('{')
        && before.ends_with(' ')
        && before.starts_with(char::is_alphabetic)
        && is_plain(before)
        && is_plain(after)
        && !MENTIONED.is_match(text)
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
