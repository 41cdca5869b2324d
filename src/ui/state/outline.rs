//! What the tree shows of a turn: its sections, with those that were removed, its settings and its reply.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::tree::EARLIER;
use crate::analysis::{Change, Delta};
use crate::display;
use crate::model::{
    Area, Fact, Json, Section, SectionId, Source, Status, Trust, Turn, pretty_json,
};

pub const SETTINGS: &str = "settings";
/// The reason of a row that stands for a removed section.
pub const GONE: &str = "not in this turn";
/// This many of the newest messages are never folded away, if they were sent.
const NEWEST: usize = 4;
const FEWEST_WORTH_FOLDING: usize = 3;

pub fn roots(
    turn: &Turn,
    delta: Option<&Delta>,
    fold_earlier: bool,
    has_other_settings: bool,
) -> Vec<Arc<Section>> {
    let mut roots = display::rows(turn);
    let changes = delta.map_or(&[][..], |delta| &delta.changes);
    add_removed(&mut roots, turn, changes);
    if let Some(messages) = area(&mut roots, Area::Messages.as_str()).filter(|_| fold_earlier) {
        fold_older_messages(messages, changes);
    }
    let is_notable = has_other_settings
        || turn
            .prompt
            .settings
            .iter()
            .any(|(name, _)| &**name != "model");
    roots.extend(is_notable.then(|| settings(turn)));
    roots.extend(turn.reply.as_ref().map(|reply| reply.section.clone()));
    roots
}

fn area<'a>(roots: &'a mut [Arc<Section>], id: &str) -> Option<&'a mut Section> {
    roots
        .iter_mut()
        .find(|root| root.id.trim_end_matches('/') == id)
        .map(Arc::make_mut)
}

fn add_removed(roots: &mut Vec<Arc<Section>>, turn: &Turn, changes: &[(Arc<Section>, Change)]) {
    let mut removed: Vec<_> = changes
        .iter()
        .filter(|(_, change)| *change == Change::Removed)
        .map(|(leaf, _)| leaf)
        .collect();
    if !removed.is_empty() {
        // A section that was dropped is still in the turn, with its own reason.
        let present: FxHashSet<&SectionId> = turn.leaves().map(|leaf| &leaf.id).collect();
        removed.retain(|leaf| !present.contains(&leaf.id));
    }
    let home = |leaf: &Section| match leaf.role.instructs() {
        true if leaf.is_tool_definition() => Area::Tools.as_str(),
        true => Area::System.as_str(),
        false => Area::Messages.as_str(),
    };
    for id in [
        Area::System.as_str(),
        Area::Tools.as_str(),
        Area::Messages.as_str(),
    ] {
        let ghosts: Vec<_> = removed
            .iter()
            .filter(|leaf| home(leaf) == id)
            .map(|leaf| ghost(leaf))
            .collect();
        match area(roots, id).filter(|_| !ghosts.is_empty()) {
            Some(area) if id == Area::Messages.as_str() => {
                area.children = ghosts.into_iter().chain(area.children.to_vec()).collect()
            }
            Some(area) => area.children.extend(ghosts),
            None if ghosts.is_empty() => {}
            None => roots.insert(0, Arc::new(Section::group(id, id, Source::Request, ghosts))),
        }
    }
}

fn ghost(leaf: &Section) -> Arc<Section> {
    Arc::new(Section {
        status: Status::Dropped,
        reason: Some(Fact::inferred(GONE)),
        ..leaf.clone()
    })
}

fn fold_older_messages(messages: &mut Section, changes: &[(Arc<Section>, Change)]) {
    let added: FxHashSet<&SectionId> = changes
        .iter()
        .filter(|(_, change)| *change == Change::Added)
        .map(|(leaf, _)| &leaf.id)
        .collect();
    let is_new = |message: &&Arc<Section>| message.leaves().any(|leaf| added.contains(&leaf.id));
    let new = messages.children.iter().rev().take_while(is_new).count();
    let gone = messages
        .children
        .iter()
        .take_while(|message| !message.is_sent())
        .count();
    let older = messages
        .children
        .len()
        .saturating_sub(new.max(NEWEST))
        .max(gone);
    if older >= FEWEST_WORTH_FOLDING {
        let newer: Vec<_> = messages.children.iter().skip(older).cloned().collect();
        let older = messages.children.start(older);
        let cost: i64 = older
            .iter()
            .filter(|message| message.is_sent())
            .map(|message| message.tokens())
            .sum();
        let group = Section::group(EARLIER, Area::Messages.as_str(), Source::Request, older);
        let reason = Some(Fact::inferred("older history"));
        let folded = Arc::new(Section {
            cost: cost.into(),
            reason,
            ..group
        });
        messages.children = [folded].into_iter().chain(newer).collect();
    }
}

fn settings(turn: &Turn) -> Arc<Section> {
    let names: Vec<&str> = turn
        .prompt
        .settings
        .iter()
        .map(|(name, _)| &**name)
        .collect();
    Arc::new(Section {
        id: SETTINGS.into(),
        kind: SETTINGS.into(),
        source: Fact::inferred("request"),
        trust: Fact::inferred(Trust::Trusted),
        reason: Some(Fact::inferred(names.join(", "))),
        text: pretty_json(&Json::Object(turn.prompt.settings.clone()).to_string()).into(),
        ..Section::default()
    })
}
