//! Merges recorded sections with the request into one tree, in the order that things were sent.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::infer;
use super::locate::{Slot, locate};
use super::outline::Node;
use crate::model::rewrite::uncounted;
use crate::model::{
    Area, Fact, Ids, Prompt, Section, SectionKind, Source, Status, Text, calls, parse_json,
};

/// The area, the part or tool, and the byte within it.
type Position = (Area, usize, usize);

struct Entry {
    position: Position,
    /// The recorded leaf that this is. `None` for what only the request has.
    node: Option<usize>,
    /// The recorded groups that it sits in, outermost first.
    path: Vec<usize>,
    section: Arc<Section>,
}

/// The sections that were inferred from the request, before recorded ones are merged in.
pub struct Inferred<'a> {
    pub prompt: &'a Prompt,
    pub tools: &'a [Arc<Section>],
    pub messages: &'a [Arc<Section>],
}

struct Merge<'a> {
    nodes: &'a [Node<'a>],
    ids: Ids,
    entries: Vec<Entry>,
    positions: Vec<Option<Position>>,
}

pub fn merge(nodes: &[Node], ids: Ids, inferred: &Inferred) -> Vec<Arc<Section>> {
    let mut merge = Merge {
        nodes,
        ids,
        entries: Vec::new(),
        positions: vec![None; nodes.len()],
    };
    let mut slots = Slot::all(inferred.prompt);
    merge.place_texts(&mut slots, inferred);
    merge.place_tools(inferred.tools);
    merge.place_the_unsent();
    merge.place_the_unclaimed(&slots, inferred);
    merge.into_tree()
}

impl Merge<'_> {
    fn place(&mut self, node: usize, position: Position, section: Section) {
        self.positions[node] = Some(position);
        self.entries.push(Entry {
            position,
            node: Some(node),
            path: self.path_to(node),
            section: Arc::new(section),
        });
    }

    fn path_to(&self, node: usize) -> Vec<usize> {
        let mut path: Vec<_> =
            std::iter::successors(self.nodes[node].parent, |above| self.nodes[*above].parent)
                .collect();
        path.reverse();
        path
    }

    /// Adds what the request has and the record does not.
    fn keep(&mut self, position: Position, mut section: Arc<Section>) {
        if self.ids.is_taken(&section.id) {
            section = Arc::new(Section {
                id: self.ids.unique(&section.id),
                ..Section::clone(&section)
            });
        }
        self.entries.push(Entry {
            position,
            node: None,
            path: Vec::new(),
            section,
        });
    }

    fn place_texts(&mut self, slots: &mut [Slot], inferred: &Inferred) {
        let sent = self
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(index, node)| Some((index, (node.role, node.sent_text()?))));
        let (indexes, wanted): (Vec<_>, Vec<_>) = sent.unzip();
        for (index, spot) in indexes.into_iter().zip(locate(slots, &wanted)) {
            let Some(spot) = spot else { continue };
            let slot = &slots[spot.slot];
            let mut leaf = whole_part(slot, inferred.prompt);
            leaf.cache_marker &= leaf.text[spot.range.end..].trim_start().is_empty();
            leaf.text = leaf.text.slice(spot.range.clone());
            self.place(
                index,
                (area_of(slot), spot.slot, spot.range.start),
                self.nodes[index].annotate(leaf),
            );
        }
    }

    /// A recorded leaf stands for tool definitions if its id or its JSON names them.
    fn place_tools(&mut self, tools: &[Arc<Section>]) {
        let mut free: FxHashMap<&str, usize> = tools
            .iter()
            .enumerate()
            .filter_map(|(at, tool)| Some((tool.tool_name()?, at)))
            .collect();
        let mut claimed = vec![false; tools.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if !node.is_leaf()
                || !node.is_about_tools()
                || node.status == Status::Dropped
                || self.positions[index].is_some()
            {
                continue;
            }
            let mut found: Vec<usize> = tool_names(node)
                .iter()
                .filter_map(|name| free.remove(name.as_str()))
                .collect();
            found.sort_unstable();
            found.iter().for_each(|at| claimed[*at] = true);
            let section = match found[..] {
                [] => continue,
                [only] => uncounted(&tools[only]),
                _ => Section::group(
                    "",
                    SectionKind::Tools,
                    Source::Request,
                    found
                        .iter()
                        .map(|at| tools[*at].clone())
                        .collect::<Vec<_>>(),
                ),
            };
            self.place(index, (Area::Tools, found[0], 0), node.annotate(section));
        }
        for (at, tool) in tools.iter().enumerate().filter(|(at, _)| !claimed[*at]) {
            self.keep((Area::Tools, at, 0), tool.clone());
        }
    }

    /// A dropped or missing leaf goes beside its nearest sibling, or else into the area of its role.
    fn place_the_unsent(&mut self) {
        let mut first_in_group: FxHashMap<usize, Position> = FxHashMap::default();
        for (index, position) in self.positions.iter().enumerate().rev() {
            first_in_group.extend(self.nodes[index].parent.zip(*position));
        }
        let mut last_in_group: FxHashMap<usize, Position> = FxHashMap::default();
        let mut last_in_area = Vec::from_iter(Area::ALL.iter().map(|area| (*area, 0, 0)));
        for (index, node) in self
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.is_leaf())
        {
            let position = self.positions[index].unwrap_or_else(|| {
                let sibling = node
                    .parent
                    .and_then(|group| last_in_group.get(&group).or(first_in_group.get(&group)));
                let area = match node.role.instructs() {
                    true if node.is_about_tools() => Area::Tools,
                    true => Area::System,
                    false => Area::Messages,
                };
                let position = sibling.copied().unwrap_or(last_in_area[area as usize]);
                self.place(index, position, node.unplaced());
                position
            });
            last_in_area[position.0 as usize] = position;
            last_in_group.extend(node.parent.map(|group| (group, position)));
        }
    }

    fn place_the_unclaimed(&mut self, slots: &[Slot], inferred: &Inferred) {
        let mut first = 0;
        for message in slots.chunk_by(|a, b| a.index == b.index) {
            let whole = message[0].index.map(|index| &inferred.messages[index]);
            match whole {
                Some(whole) if message.iter().all(|slot| slot.claims.is_empty()) => {
                    self.keep((Area::Messages, first, 0), whole.clone())
                }
                _ => {
                    for (index, slot) in (first..).zip(message) {
                        self.place_leftovers(
                            index,
                            slot,
                            whole.map_or(Area::System.as_str(), |whole| &whole.id),
                            inferred.prompt,
                        );
                    }
                }
            }
            first += message.len();
        }
    }

    fn place_leftovers(&mut self, index: usize, slot: &Slot, parent: &str, prompt: &Prompt) {
        // The whitespace that joins recorded sections is counted as framing.
        for free in slot
            .free()
            .filter(|free| !slot.part.text[free.clone()].trim().is_empty())
        {
            let mut leaf = whole_part(slot, prompt);
            let mut label = infer::label(slot.part, leaf.tool_name());
            if !slot.claims.is_empty() || slot.index.is_none() {
                label = "unattributed".into();
                leaf.kind = SectionKind::Unattributed;
                leaf.source = Fact::inferred(Source::Unattributed);
                leaf.reason = Some(Fact::inferred("no recorded section claims it"));
                leaf.cache_marker &= free.end == leaf.text.len();
                leaf.text = without_joins(&leaf.text, free.clone());
            }
            for section in infer::pieces(leaf, parent, &label, &mut self.ids) {
                let position = (area_of(slot), index, free.start);
                self.entries.push(Entry {
                    position,
                    node: None,
                    path: Vec::new(),
                    section,
                });
            }
        }
    }

    fn into_tree(mut self) -> Vec<Arc<Section>> {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_by_key(|entry| (entry.position, entry.node.unwrap_or(usize::MAX)));
        let areas = entries.chunk_by_mut(|a, b| a.position.0 == b.position.0);
        let mut opened = vec![false; self.nodes.len()];
        areas.map(|area| self.area(area, &mut opened)).collect()
    }

    fn area(&mut self, entries: &mut [Entry], opened: &mut [bool]) -> Arc<Section> {
        let area = entries[0].position.0;
        let id = area.as_str();
        adopt_the_unclaimed(entries);
        // A recorded group that has the area's name is the area.
        let own = entries.iter().find_map(|entry| {
            entry
                .path
                .first()
                .copied()
                .filter(|top| &*self.nodes[*top].id == id)
        });
        for entry in entries
            .iter_mut()
            .filter(|entry| own.is_some() && entry.path.first().copied() == own)
        {
            entry.path.remove(0);
        }

        let mut group = Section::of_area(area, self.level(entries, 0, opened));
        match own {
            Some(own) if !std::mem::replace(&mut opened[own], true) => {
                group = Section {
                    status: Status::Sent,
                    ..self.nodes[own].annotate(group)
                };
            }
            _ if self.ids.is_taken(id) => group.id = format!("{id}/").into(),
            _ => {}
        }
        Arc::new(group)
    }

    fn level(&mut self, entries: &[Entry], depth: usize, opened: &mut [bool]) -> Vec<Arc<Section>> {
        let mut sections = Vec::new();
        for run in entries.chunk_by(|a, b| a.path.get(depth) == b.path.get(depth)) {
            let Some(&index) = run[0].path.get(depth) else {
                sections.extend(run.iter().map(|entry| entry.section.clone()));
                continue;
            };
            let children = self.level(run, depth + 1, opened);
            let mut group = self.nodes[index].annotate(Section::group(
                "",
                SectionKind::Group,
                Source::NotRecorded,
                children,
            ));
            if group.children.iter().any(|child| child.is_sent()) != group.is_sent() {
                group.status = group
                    .children
                    .iter()
                    .map(|child| child.status)
                    .min()
                    .unwrap_or_default();
            }
            // A group whose leaves were not sent together appears once for each run.
            if std::mem::replace(&mut opened[index], true) {
                group.id = self.ids.unique(&group.id);
            }
            sections.push(Arc::new(group));
        }
        sections
    }
}

/// What lies between two leaves of one group goes into that group, which keeps the group whole.
fn adopt_the_unclaimed(entries: &mut [Entry]) {
    let recorded: Vec<usize> = (0..entries.len())
        .filter(|at| entries[*at].node.is_some())
        .collect();
    for pair in recorded.windows(2) {
        let (before, after) = (&entries[pair[0]].path, &entries[pair[1]].path);
        let shared: Vec<usize> = before
            .iter()
            .zip(after)
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| *a)
            .collect();
        entries[pair[0] + 1..pair[1]]
            .iter_mut()
            .for_each(|entry| entry.path.clone_from(&shared));
    }
}

fn area_of(slot: &Slot) -> Area {
    if slot.index.is_some() {
        Area::Messages
    } else {
        Area::System
    }
}

fn whole_part(slot: &Slot, prompt: &Prompt) -> Section {
    let answered = |index| calls::answered(&prompt.messages, index, slot.nth);
    infer::leaf(slot.message, slot.part, slot.index.and_then(answered))
}

/// `range` of `text`, without the line breaks that join it to recorded neighbours.
fn without_joins(text: &Text, mut range: std::ops::Range<usize>) -> Text {
    const BREAKS: [char; 2] = ['\n', '\r'];
    if range.start > 0 {
        range.start = range.end - text[range.clone()].trim_start_matches(BREAKS).len();
    }
    if range.end < text.len() {
        range.end = range.start + text[range.clone()].trim_end_matches(BREAKS).len();
    }
    text.slice(range)
}

fn tool_names(node: &Node) -> Vec<String> {
    let json: Value = node
        .record
        .text
        .as_deref()
        .and_then(|text| parse_json(text).ok())
        .unwrap_or_default();
    let definitions = json
        .as_array()
        .map_or(std::slice::from_ref(&json), Vec::as_slice);
    let named = definitions
        .iter()
        .filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str());
    let id = &*node.record.id;
    named
        .chain([id])
        .chain(id.split_once(['/', ':', '.']).map(|(_, name)| name))
        .map(str::to_owned)
        .collect()
}
