//! What a replay keeps as recorded, although the workspace would send something else today.

use std::collections::BTreeSet;

use super::splice::Edit;
use crate::model::Turn;
use crate::workspace::{CONTEXT_TAGS, Workspace, slots};

/// A sentence for each such thing.
pub fn outdated(workspace: &Workspace, turn: &Turn, edits: &[Edit]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for leaf in turn.sent_leaves().filter(|leaf| leaf.role.instructs()) {
        let bot = || workspace.bot(workspace.bot_of(turn, leaf)?).ok();
        if let Some((template, bot)) = leaf
            .template()
            .and_then(|template| Some((template, bot()?)))
        {
            let is_used = |name: &str| {
                template
                    .text
                    .as_ref()
                    .is_some_and(|text| slots(text).any(|slot| slot.name == name))
            };
            for (name, today) in bot.values() {
                if template
                    .variables
                    .get(&name)
                    .is_some_and(|then| then.value != today.value && is_used(&name))
                {
                    found.insert(format!(
                        "{name} is different in {} now; replay keeps the recorded value",
                        bot.path()
                    ));
                }
            }
        }

        let skill = workspace
            .skills()
            .iter()
            .find(|skill| leaf.source.value.is_file(&skill.path));
        if let Some(skill) = skill
            && !leaf.whole_text().contains(skill.body.trim())
        {
            let path = &skill.path;
            found.insert(format!(
                "{path} is different now; replay keeps the recorded skill"
            ));
        }
    }
    for (edit, tag) in edits
        .iter()
        .flat_map(|edit| CONTEXT_TAGS.map(|tag| (edit, tag)))
    {
        let context = turn
            .find(&format!("context/{tag}"))
            .filter(|context| context.is_sent());
        let name = context.and_then(|context| context.text.strip_prefix('<')?.split('>').next());
        if name.is_some_and(|name| edit.leaf.text.contains(name) && !edit.text.contains(name)) {
            found.insert(format!(
                "the prompt no longer names {tag}, which would be dropped; replay keeps it"
            ));
        }
    }
    found
}
