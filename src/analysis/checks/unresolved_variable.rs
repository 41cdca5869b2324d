use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{Check, Finding, Report, Subject};
use crate::analysis::prose;
use crate::model::{Section, TemplateUse};

pub const CHECK: Check = Check {
    name: "unresolved-variable",
    fires: "a variable or a `[role]`-style placeholder would reach the model unfilled",
    rationale: "\
The model reads the placeholder in place of the value, and carries on without it. Where a section's template is
known, this is a `{{ name }}` that nothing fills, or a `{name}` that is a variable, or close to one. Without a
template, only the system and developer roles are read, and a single word in single braces is taken for an
example. Code, JSON, URL paths and the values of variables are never reported.",
    example: "You are {bot_nmae}.",
    run,
};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[\p{L}_][\w.]*";
    let pattern =
        format!(r"\{{\{{[ \t]*(?<double>{name})[ \t]*\}}\}}|\{{(?<single>{name})\}}|\[(?:role|goal|instructions)\]");
    Regex::new(&pattern).expect("it is tested")
});

fn run(subject: &Subject, report: &mut Report) {
    let mut known: FxHashMap<_, Vec<(Range<usize>, Option<String>)>> = FxHashMap::default();
    for turn in &subject.trace.turns {
        let is_ours =
            |leaf: &Section| leaf.template().is_some() || (leaf.role.instructs() && !leaf.is_tool_definition());
        for leaf in turn.sent_leaves().filter(|leaf| is_ours(leaf)) {
            let key = (leaf.text.fingerprint(), leaf.template());
            for (range, meant) in known.entry(key).or_insert_with(|| unfilled(&leaf.text, leaf.template())).iter() {
                let written = &leaf.text[range.clone()];
                report.add(turn, (&leaf.id, written), || {
                    Finding::at(leaf, range.clone(), message(written, meant.as_deref()))
                });
            }
        }
    }
}

fn message(written: &str, meant: Option<&str>) -> String {
    let advice = meant.map_or("give it a value, or take it out".into(), |meant| format!("did you mean {meant}?"));
    format!("{written} reaches the model unfilled; {advice}")
}

/// Each placeholder, with the variable that was probably meant.
fn unfilled(text: &str, template: Option<&TemplateUse>) -> Vec<(Range<usize>, Option<String>)> {
    let mut code = None;
    let mut found = Vec::new();
    for placeholder in PLACEHOLDER.captures_iter(text) {
        let range = placeholder.get_match().range();
        let (before, written, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
        let single = placeholder.name("single").map(|name| name.as_str());
        let name = single.or(placeholder.name("double").map(|name| name.as_str()));
        let variables = || template.into_iter().flat_map(|template| &template.variables);
        let near = name.and_then(|name| nearest(name, variables().map(|(name, _)| name.as_str())));
        let is_value = variables().any(|(_, variable)| variable.value.contains(written));
        let is_example = before.ends_with(['/', '$', '\\', '{', '=', '_'])
            || after.starts_with(['/', '(', '[', '}'])
            || before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || single.is_some_and(|name| !name.contains('_'))
            || prose::is_within(code.get_or_insert_with(|| prose::code(text)), &range);
        if !is_value && (near.is_some() || !is_example) {
            let meant =
                near.zip(name).filter(|(near, name)| near != name).map(|(near, name)| written.replace(name, near));
            found.push((range, meant));
        }
    }
    found
}

/// The name that `written` is, or is a slip of the keyboard away from.
fn nearest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let similar = names.filter(|name| name.len().abs_diff(written.len()) <= 4);
    let (slips, name) =
        similar.map(|name| (strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase()), name)).min()?;
    (slips <= name.chars().count() / 4).then_some(name)
}
