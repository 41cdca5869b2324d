//! What a workspace would send differently today, other than by a change of its templates.

use std::collections::BTreeSet;

use super::splice::Revision;
use crate::model::{Section, Turn};
use crate::workspace::{CONTEXT_TAGS, Workspace};

/// A sentence for each such thing.
pub fn outdated(workspace: &Workspace, turn: &Turn, revisions: &[Revision]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for leaf in turn.sent_leaves().filter(|leaf| leaf.role.instructs()) {
        found.extend(changed_values(workspace, turn, leaf).unwrap_or_default());
        found.extend(changed_skill(workspace, leaf));
    }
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

fn changed_skill(workspace: &Workspace, leaf: &Section) -> Option<String> {
    let mut skills = workspace.skills().iter();
    let skill = skills.find(|skill| leaf.source.value.is_file(&skill.path))?;
    if leaf.whole_text().contains(skill.body.trim()) {
        return None;
    }
    Some(format!(
        "{} is different now, and replay has only the recorded skill",
        skill.path
    ))
}

/// Whether the revision takes out the name of a context tag that the turn sent.
fn stops_naming(turn: &Turn, revision: &Revision, tag: &str) -> bool {
    let context = turn
        .find(&format!("context/{tag}"))
        .filter(|context| context.is_sent());
    let name = context.and_then(|context| context.text.strip_prefix('<')?.split('>').next());
    name.is_some_and(|name| revision.leaf.text.contains(name) && !revision.text.contains(name))
}
