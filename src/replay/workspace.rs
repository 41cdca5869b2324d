//! A workspace's templates are rendered again for real. Its other changes are refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::Why;
use super::splice::Revision;
use crate::model::{Basis, JinjaUse, Match, Section, TemplateUse, Text, Turn};
use crate::secrets::redact::MARK;
use crate::workspace::{
    Bot, CONTEXT_TAGS, JinjaDoubt, Rule, SETTINGS, Unresolved, Winner, Workspace,
};

/// `None` if the template reads as it did.
pub type Outcome = Result<Option<Arc<Rerendered>>, Why>;

pub struct Rerendered {
    pub winner: Winner,
    pub text: Text,
    pub jinja: Option<Arc<JinjaUse>>,
    pub unresolved: Vec<Unresolved>,
}

/// Renders today's template with the recorded values, once the recorded one has given the recorded bytes.
pub fn rerender(
    workspace: &Workspace,
    turn: &Turn,
    leaf: &Section,
    template: &TemplateUse,
) -> Outcome {
    let sent = leaf.whole_text().as_str();
    let today = workspace.today(turn, leaf);
    let Some(old) = template
        .text
        .as_ref()
        .or(today.as_ref().map(|winner| &winner.text))
    else {
        return Err(Why::NotInWorkspace);
    };
    let then = match &template.jinja {
        Some(jinja) => jinja.render_again(old).ok_or(Why::OtherBytes)?,
        None => {
            workspace
                .recorded_bindings(template, sent, None)
                .render(old)
                .text
        }
    };
    // The white space around a section was added by the assembler, so it is kept as recorded.
    let (lead, tail) = match sent.split_once(then.trim()) {
        Some(margins) if then.trim() == sent.trim() => margins,
        _ if template.text.is_some() => return Err(Why::OtherBytes),
        _ => return Err(Why::NoText),
    };
    let winner = today.clone().ok_or(Why::NotInWorkspace)?;
    let render = |used: &TemplateUse| -> Result<_, Why> {
        if winner.is_jinja() {
            let output = workspace
                .replay_jinja(&winner, used)
                .map_err(|doubt| match doubt {
                    JinjaDoubt::Unrecorded(name) => Why::UntypedValue(name),
                    JinjaDoubt::Fails(error) => Why::JinjaFails(error),
                })?;
            return Ok((output.text, output.undefined, Some(Arc::new(output.used))));
        }
        let bindings = workspace.recorded_bindings(used, sent, Some(winner.is_advanced()));
        let rendered = bindings.render(&winner.text);
        Ok((rendered.text, rendered.unresolved, None))
    };
    let (now, unresolved, jinja) = render(template)?;
    let mut others = leaf
        .details
        .iter()
        .flat_map(|details| &details.other_readings);
    if others.any(|other| {
        render(&TemplateUse {
            variables: other.clone(),
            ..template.clone()
        })
        .ok()
        .is_none_or(|(text, ..)| text != now)
    }) {
        return Err(Why::UnclearValue);
    }
    if now == then {
        return Ok(None);
    }
    let text = if now.trim().is_empty() {
        String::new()
    } else if then == sent {
        now
    } else {
        format!("{lead}{}{tail}", now.trim())
    };
    Ok(Some(Arc::new(Rerendered {
        winner,
        text: text.into(),
        jinja,
        unresolved,
    })))
}

/// A sentence for each thing other than a template that the workspace would send differently today.
pub fn outdated(workspace: &Workspace, turn: &Turn, revisions: &[Revision]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for leaf in turn.sent_leaves().filter(|leaf| leaf.role.instructs()) {
        found.extend(changed_values(workspace, turn, leaf).unwrap_or_default());
    }
    let inputs = turn.sent_leaves().filter_map(|leaf| {
        withdrawn_input(workspace, turn, leaf).or_else(|| changed_input(workspace, leaf))
    });
    found.extend(inputs);
    for id in workspace.granted_since(turn).unwrap_or_default() {
        found.insert(format!(
            "the bot has {id} now, and replay selects nothing anew"
        ));
    }
    if let Some(mode) = turn.mode().filter(|_| workspace.has_other_mode_than(turn)) {
        found.insert(format!(
            "mode {mode} has other sections now, and replay selects nothing anew"
        ));
    }
    found.extend(changed_rules(workspace, turn));
    for tag in CONTEXT_TAGS {
        if revisions
            .iter()
            .any(|revision| stops_naming(turn, revision, tag))
        {
            found.insert(format!(
                "the prompt no longer names {tag}, which would be dropped, and replay selects nothing anew"
            ));
        }
    }
    found
}

/// The values that the leaf's template used and that its bot now sets otherwise.
fn changed_values(workspace: &Workspace, turn: &Turn, leaf: &Section) -> Option<Vec<String>> {
    let template = leaf.template()?;
    let bot = workspace.bot(workspace.bot_of(turn, leaf)?).ok()?;
    let mut changed = Vec::new();
    for (name, today) in bot.values() {
        let recorded = template.variables.get(&name);
        if recorded.is_some_and(|recorded| recorded.value != today.value) && template.uses(&name) {
            let path = bot.path();
            changed.push(format!(
                "{name} is different in {path} now, and replay has only the recorded value"
            ));
        }
    }
    Some(changed)
}

/// The file of the workspace that the trace names for a leaf, and the bot that it was sent to.
fn recorded_origin<'a>(
    workspace: &'a Workspace,
    turn: &Turn,
    leaf: &'a Section,
) -> Option<(&'a str, &'a Bot)> {
    let path = leaf.source.value.path()?;
    let bot = workspace.bot(workspace.bot_of(turn, leaf)?).ok()?;
    (leaf.source.basis == Basis::Recorded && workspace.may_read(path)).then_some((path, bot))
}

/// Set if the leaf is a skill, a memory or a tool that is gone from the workspace, or from its bot.
fn withdrawn_input(workspace: &Workspace, turn: &Turn, leaf: &Section) -> Option<String> {
    let (path, bot) = recorded_origin(workspace, turn, leaf)?;
    let is_there = if let Some(sent) = leaf.part.as_ref().and_then(|it| it.definition()) {
        bot.permits(&sent.name) && workspace.tools().iter().any(|it| it.name == sent.name)
    } else if path.starts_with("skills/") {
        let mut skills = workspace.skills().iter();
        skills.any(|it| it.path == path && bot.lists(&it.name) != Some(false))
    } else if path.starts_with("memory/") {
        let mut memories = workspace.memories().iter();
        memories.any(|it| *it.id == *leaf.id && workspace.remembers(bot, it))
    } else {
        true
    };
    let id = &leaf.id;
    (!is_there).then(|| {
        format!(
            "bot {} no longer has {id}, and replay selects nothing anew",
            bot.id
        )
    })
}

/// A sentence for each list of rules that the turn sent, and that is another one now.
fn changed_rules(workspace: &Workspace, turn: &Turn) -> Vec<String> {
    let mut lists: BTreeMap<&str, (&[Rule], Vec<&Section>)> = BTreeMap::new();
    for leaf in turn.leaves().filter(|leaf| leaf.template().is_none()) {
        let Some((path, bot)) = recorded_origin(workspace, turn, leaf) else {
            continue;
        };
        let today = match leaf.kind.as_str() {
            "policy" if path == SETTINGS => &workspace.settings().rules,
            "permission" if path == bot.path() => &bot.rules,
            _ => continue,
        };
        let (_, recorded) = lists.entry(path).or_insert((today, Vec::new()));
        recorded.push(leaf);
    }
    lists.retain(|_, (today, recorded)| {
        let texts = recorded.iter().map(|leaf| leaf.whole_text().trim());
        // A mode may send one list twice.
        let then = IndexSet::<String>::from_iter(texts.map(str::to_owned));
        let now = IndexSet::<String>::from_iter(today.iter().filter_map(Rule::line));
        let is_known = !then.iter().any(|text| text.contains(MARK));
        is_known && recorded.iter().any(|leaf| leaf.is_sent()) && !then.iter().eq(&now)
    });
    let sentence =
        |path| format!("{path} is different now, and replay has only the recorded rules");
    lists.into_keys().map(sentence).collect()
}

/// Set if the leaf is a skill, a memory or a tool of the workspace, and that has another text now.
fn changed_input(workspace: &Workspace, leaf: &Section) -> Option<String> {
    let path = leaf
        .source
        .value
        .path()
        .filter(|path| workspace.text(path).is_some())?;
    let (what, is_same) = if let Some(sent) = leaf.part.as_ref().and_then(|it| it.definition()) {
        let tool = workspace.tools().iter().find(|it| it.name == sent.name)?;
        (
            "tool",
            tool.description == sent.description && tool.parameters == sent.parameters,
        )
    } else if let Some(skill) = workspace.skills().iter().find(|it| it.path == path) {
        let is_todays = |(found, _): &(&Arc<Match>, _)| {
            found.is_whole && workspace.text(&found.file.path) == Some(found.file.text.as_str())
        };
        let is_same = match &leaf.matches()[..] {
            [] => leaf.whole_text().contains(skill.body.trim()),
            matches => matches.iter().all(is_todays),
        };
        ("skill", is_same || !leaf.role.instructs())
    } else {
        let memory = workspace.memories().iter().find(|it| *it.id == *leaf.id)?;
        (
            "memory",
            leaf.whole_text().trim_end().ends_with(memory.text.trim()),
        )
    };
    (!is_same).then(|| format!("{path} is different now, and replay has only the recorded {what}"))
}

/// Whether the revision takes out the name of a context tag that the turn sent.
fn stops_naming(turn: &Turn, revision: &Revision, tag: &str) -> bool {
    let context = turn
        .find(&format!("context/{tag}"))
        .filter(|context| context.is_sent());
    let name = context.and_then(|context| context.text.strip_prefix('<')?.split('>').next());
    name.is_some_and(|name| revision.leaf.text.contains(name) && !revision.text.contains(name))
}
