//! A placeholder that reaches the model in place of its value.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::surroundings::Position;
use super::workspace::{Override, overrides};
use super::{Check, CheckReport, CheckStep, Finding, Observer, Severity};
use crate::memo::{Memo, TextMemo};
use crate::model::{Basis, Role, Section, TemplateUse, Text, Trust, hash_of};
use crate::text::{CodeSpans, closest, line_of, pattern};
use crate::workspace::{Selection, Slot, Syntax, Unresolved, Workspace, slots};

pub const CHECK: Check = Check {
    name: "unresolved-variable",
    fires: "a variable or a `[role]`-style placeholder would reach the model unfilled",
    rationale: "\
The model reads the placeholder in place of the value, and carries on without it. In a workspace, this is whatever a
scenario leaves unfilled, and whatever no scenario fills. In a trace, it goes by where the placeholder stands. Left out
are code, JSON, paths, the values of variables, untrusted text, and a name that the prompt explains in backticks, as a
description of a format does. A plain word in single braces is a note as a field, where it may show the form of an
answer. So is a placeholder in a user's message, unless it is the whole message or a template wrote it.",
    example: "You are {bot_nmae}.",
    observer: || Box::new(UnresolvedVariables::default()),
};

/// In bytes. A shorter user message was probably typed, and people do ask about placeholders.
const WRITTEN_BY_A_PROGRAM: usize = 400;
/// A shorter name in braces is a symbol, as in a formula.
const SHORTEST_NAME: usize = 3;

#[derive(Default)]
struct UnresolvedVariables {
    /// By a leaf's text and template.
    unfilled: TextMemo<u64, Vec<(Unresolved, Severity)>>,
    /// By a block's fingerprint, the hashes of what it has in backticks.
    explained: Memo<u64, FxHashSet<u64>>,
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
                    own.map(|(_, name)| (name.clone(), Severity::Error))
                        .collect()
                }
                _ => unfilled(leaf),
            };
            // A workspace's findings are told apart by their files later.
            let file = match assembly {
                Some(_) => None,
                None => leaf.source.value.path(),
            };
            let key = (&leaf.text, leaf.role, leaf.template(), leaf.source.basis);
            for (name, severity) in self.unfilled.get_or(hash_of(key), leaf.text.len(), find) {
                let at = name.range.start;
                let is_supplied = leaf.trust_at(at) == Trust::Untrusted
                    || leaf.pasted().iter().any(|value| value.range.contains(&at));
                let system = step.turn.prompt.system.iter().flat_map(|it| &it.parts);
                let mut blocks = system.map(|part| &part.text).chain([leaf.block()]);
                if !is_templated
                    && (is_supplied
                        || blocks.any(|block| explains(block, name, &mut self.explained)))
                {
                    continue;
                }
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
                    let finding = if is_there {
                        Finding::at(leaf, name.range.clone(), message)
                    } else {
                        Finding::about(leaf, message)
                    };
                    finding.note_if(*severity == Severity::Note)
                });
            }
        }
    }
}

/// Whether a text has the name in backticks, as one does that describes the fields of a format.
fn explains(text: &Text, name: &Unresolved, known: &mut Memo<u64, FxHashSet<u64>>) -> bool {
    let names = || text.split('`').skip(1).step_by(2).map(hash_of).collect();
    let bare = name.written.trim_matches(['{', '}']);
    name.syntax == Syntax::Single
        && known
            .get_or(text.fingerprint(), names)
            .contains(&hash_of(bare))
}

/// What no scenario at all fills in.
pub fn in_files(workspace: &Workspace, report: &mut CheckReport) {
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
            .filter_map(|selection| workspace.impact(&target).unfilled_in(&text, selection));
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

/// The placeholders in a recorded leaf. Whoever made it may have other rules than ours.
fn unfilled(leaf: &Section) -> Vec<(Unresolved, Severity)> {
    let (text, none) = (leaf.text.as_str(), TemplateUse::default());
    let template = leaf.template().unwrap_or(&none);
    // Jinja leaves no placeholder behind, so text that looks like one is intended.
    if template.jinja.is_some() {
        return Vec::new();
    }
    let code = LazyCell::new(|| CodeSpans::of(text));
    let mut found = Vec::new();
    for slot in slots(text).chain(attributes(text)) {
        let mut range = slot.range.clone();
        let near = match slot.syntax {
            Syntax::Square => None,
            _ => closest(slot.name, template.variables.keys().map(String::as_str)),
        };
        // In capitals, `${NAME}` is a variable of the shell.
        if slot.syntax == Syntax::Single
            && text[..range.start].ends_with('$')
            && slot.name.contains(char::is_lowercase)
        {
            range.start -= 1;
        }
        let written = &text[range.clone()];
        let is_value = match &template.text {
            Some(source) => !source.contains(written),
            None => (template.variables.values()).any(|variable| variable.value.contains(written)),
        };
        let Some(severity) = judge(leaf, &range, &slot, near.is_some()) else {
            continue;
        };
        if is_value || code.holds(&range) {
            continue;
        }
        let other = near.filter(|near| *near != slot.name);
        let name = Unresolved {
            source: range.clone(),
            range,
            written: written.to_owned(),
            syntax: slot.syntax,
            suggestion: other.map(|near| written.replace(slot.name, near)),
        };
        found.push((name, severity));
    }
    found
}

/// Such as `{user.name}`, which a string keeps if its `f` or its backticks were forgotten.
fn attributes(text: &str) -> impl Iterator<Item = Slot<'_>> {
    static DOTTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\{[a-z_]\w+(?:\.[a-z_]\w+)+\}"));
    // JSX and LaTeX have the same, right after a tag or an argument.
    let opens_word = |found: &regex::Match| {
        let before = text[..found.start()].chars().next_back();
        before.is_none_or(|c| c.is_whitespace() || c == '$')
    };
    DOTTED.find_iter(text).filter(opens_word).map(|found| Slot {
        range: found.range(),
        name: found.as_str().trim_matches(['{', '}']),
        syntax: Syntax::Single,
    })
}

/// How grave a placeholder is, by where it stands. `None` if it reads as an example.
fn judge(leaf: &Section, range: &Range<usize>, slot: &Slot, is_variable: bool) -> Option<Severity> {
    let text = leaf.text.as_str();
    let (before, after) = (&text[..range.start], &text[range.end..]);
    if before.ends_with(|c: char| c.is_ascii_alphanumeric() || r"/$%#@^\{=_".contains(c))
        || after.starts_with(['/', '(', '[', '}'])
    {
        return None;
    }
    let is_plain_word = slot.syntax == Syntax::Single
        && range.len() == slot.name.len() + "{}".len()
        && !slot.name.contains(['_', '.']);
    let is_written = leaf.is_instruction() || leaf.template().is_some() || is_matched(leaf, range);
    match Position::of(text, range) {
        _ if is_variable => Some(Severity::Error),
        _ if is_plain_word && slot.name.len() < SHORTEST_NAME => None,
        Position::Alone => Some(Severity::Error),
        // Double braces and `[role]` are seldom anything else.
        _ if slot.syntax != Syntax::Single && is_written => Some(Severity::Error),
        Position::Quoted if is_written && !is_plain_word => Some(Severity::Note),
        Position::Quoted | Position::InCode => None,
        Position::Field if slot.syntax != Syntax::Square && !is_written => Some(Severity::Note),
        _ if !is_written => {
            let is_long = text.len() >= WRITTEN_BY_A_PROGRAM;
            (is_long && !is_plain_word && slot.syntax != Syntax::Square).then_some(Severity::Note)
        }
        Position::Field if is_plain_word => Some(Severity::Note),
        _ => Some(Severity::Error),
    }
}

/// Whether a file of the application has this text, outside any hole.
fn is_matched(leaf: &Section, range: &Range<usize>) -> bool {
    leaf.source.basis == Basis::Matched
        && !(leaf.holes().iter()).any(|hole| hole.range.contains(&range.start))
}

fn may_be_from_a_template(leaf: &Section) -> bool {
    let is_users = leaf.role == Role::User
        && leaf
            .part
            .as_ref()
            .is_none_or(|part| part.injected.is_none());
    is_users && leaf.text.contains('{')
}
