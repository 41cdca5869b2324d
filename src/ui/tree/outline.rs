//! What the tree shows of a turn: its sections, those that were removed, its settings and its reply.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Change, Delta, LeafChange, SettingChange};
use crate::display;
use crate::model::{
    Area, Fact, Json, Section, SectionId, SectionKind, Source, Status, Trust, Turn, pretty_json,
};

/// The id of the row for the request's settings.
const SETTINGS: &str = "settings";
/// The id of the row that folds away older messages.
const EARLIER: &str = "messages/earlier";
/// The id of the row that gathers the tokens which belong to no section.
const OVERHEAD: &str = "overhead";
/// This many of the newest messages are never folded away, if they were sent.
const NEWEST: usize = 4;
const FEWEST_WORTH_FOLDING: usize = 3;

pub fn is_settings(section: &Section) -> bool {
    section.id.as_str() == SETTINGS
}

pub fn is_earlier_messages(section: &Section) -> bool {
    section.id.as_str() == EARLIER
}

pub(super) fn is_overhead(section: &Section) -> bool {
    section.id.as_str() == OVERHEAD && section.kind == SectionKind::Overhead
}

/// The turn's sections, then one row for all the tokens that belong to none of them.
fn sections_and_overhead(turn: &Turn) -> Vec<Arc<Section>> {
    let mut roots = display::rows(turn);
    if roots.len() > turn.sections.len() + 1 {
        let rows = roots.split_off(turn.sections.len());
        let names: Vec<_> = rows.iter().filter_map(|row| plain_name(row)).collect();
        roots.push(Arc::new(Section {
            cost: Some(rows.iter().map(|row| row.tokens()).sum()),
            reason: Some(Fact::inferred(names.join(", "))),
            ..Section::group(OVERHEAD, SectionKind::Overhead, Source::Request, rows)
        }));
    }
    roots
}

/// The name of a row that has tokens but no text. Such a row's id equals its kind.
pub fn plain_name(section: &Section) -> Option<&'static str> {
    if is_overhead(section) && section.text.is_empty() {
        return Some("other tokens");
    }
    display::accounting_name(section)
}

#[derive(Default)]
pub(super) struct TreeOutline {
    pub roots: Vec<Arc<Section>>,
    /// How each leaf differs from the turn that this one is compared with.
    pub changes: FxHashMap<SectionId, Change>,
    /// The leaves that only the other turn has.
    pub removed: FxHashSet<SectionId>,
    /// How many rows at the start of the messages are known to be unchanged.
    pub unchanged_messages: usize,
}

impl TreeOutline {
    pub fn of(turn: &Turn, before: Option<&Turn>) -> TreeOutline {
        let changes = before
            .map(|before| Delta::between(before, turn).changes)
            .unwrap_or_default();
        let removed = removed_leaves(turn, &changes);
        let unchanged_messages = match before {
            Some(before) if removed.iter().all(|leaf| area_of(leaf) != Area::Messages) => {
                turn.shared_history(before)
            }
            _ => 0,
        };
        let mut outline = TreeOutline {
            unchanged_messages,
            roots: sections_and_overhead(turn),
            changes: changes
                .iter()
                .map(|it| (it.leaf.id.clone(), it.change))
                .collect(),
            removed: removed.iter().map(|leaf| leaf.id.clone()).collect(),
        };
        for &area in Area::ALL {
            outline.add_removed(area, &removed);
        }
        let settings_changed =
            before.is_some_and(|before| !SettingChange::between(before, turn).is_empty());
        if settings_changed {
            outline.changes.insert(SETTINGS.into(), Change::Changed);
        }
        if settings_changed
            || turn
                .prompt
                .settings
                .iter()
                .any(|(name, _)| &**name != "model")
        {
            outline.roots.push(settings(turn));
        }
        if let Some(reply) = &turn.reply {
            outline.roots.push(reply.section.clone());
        }
        outline
    }

    fn add_removed(&mut self, area: Area, removed: &[&Arc<Section>]) {
        let rows: Vec<_> = removed
            .iter()
            .filter(|leaf| area_of(leaf) == area)
            .map(|leaf| removed_row(leaf))
            .collect();
        if rows.is_empty() {
            return;
        }
        match group_of(&mut self.roots, area) {
            _ if area == Area::Schema => {
                let place = self
                    .roots
                    .iter()
                    .position(|root| root.area == Some(Area::Messages));
                self.roots.insert(place.unwrap_or(0), rows[0].clone());
            }
            // Messages that were removed are the oldest, so they come first.
            Some(group) if area == Area::Messages => {
                group.children = rows.into_iter().chain(group.children.to_vec()).collect()
            }
            Some(group) => group.children.extend(rows),
            None => self.roots.insert(0, Arc::new(Section::of_area(area, rows))),
        }
    }

    /// The roots, with all but the newest messages gathered in one group.
    pub fn with_older_messages_folded(&self) -> Vec<Arc<Section>> {
        let mut roots = self.roots.clone();
        let Some(messages) = group_of(&mut roots, Area::Messages) else {
            return roots;
        };
        let is_added = |leaf: &Arc<Section>| self.changes.get(&leaf.id) == Some(&Change::Added);
        let new = messages
            .children
            .iter()
            .rev()
            .take_while(|message| message.leaves().any(is_added))
            .count();
        let unsent = messages
            .children
            .iter()
            .take_while(|message| !message.is_sent())
            .count();
        let count = messages
            .children
            .len()
            .saturating_sub(new.max(NEWEST))
            .max(unsent);
        if count >= FEWEST_WORTH_FOLDING {
            let older = messages.children.start(count);
            let folded = Arc::new(Section {
                cost: Some(older.iter().map(|message| message.sent_tokens()).sum()),
                reason: Some(Fact::inferred("older history")),
                ..Section::group(EARLIER, SectionKind::Messages, Source::Request, older)
            });
            let newer = messages.children.iter().skip(count).cloned();
            messages.children = [folded].into_iter().chain(newer).collect();
        }
        roots
    }
}

fn group_of(roots: &mut [Arc<Section>], area: Area) -> Option<&mut Section> {
    roots
        .iter_mut()
        .find(|root| root.area == Some(area))
        .map(Arc::make_mut)
}

fn area_of(leaf: &Section) -> Area {
    if let Some(area) = leaf.area {
        area
    } else if !leaf.role.instructs() {
        Area::Messages
    } else if leaf.is_tool_definition() {
        Area::Tools
    } else {
        Area::System
    }
}

fn removed_leaves<'a>(turn: &Turn, changes: &'a [LeafChange]) -> Vec<&'a Arc<Section>> {
    let mut removed: Vec<_> = changes
        .iter()
        .filter(|it| it.change == Change::Removed)
        .map(|it| &it.leaf)
        .collect();
    if !removed.is_empty() {
        // A section that was dropped is still in the turn, with its own reason.
        let present: FxHashSet<&SectionId> = turn.leaves().map(|leaf| &leaf.id).collect();
        removed.retain(|leaf| !present.contains(&leaf.id));
    }
    removed
}

fn removed_row(leaf: &Section) -> Arc<Section> {
    Arc::new(Section {
        status: Status::Dropped,
        reason: Some(Fact::inferred("not in this turn")),
        ..leaf.clone()
    })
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
        kind: SectionKind::Settings,
        source: Fact::inferred(Source::Request),
        trust: Fact::inferred(Trust::Trusted),
        reason: Some(Fact::inferred(names.join(", "))),
        text: pretty_json(&Json::Object(turn.prompt.settings.to_vec()).to_string()).into(),
        ..Section::default()
    })
}
