//! Puts new text for some sections into a turn: its tree, its prompt and its request body.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::rerender::Rerendered;
use crate::model::rewrite::{Replacements, Same, rewrite, uncounted};
use crate::model::{Fact, Json, Message, Part, Section, Status, Text, Turn, parse_json};
use crate::tokens::{self, Models};

pub struct Edit<'a> {
    pub leaf: &'a Arc<Section>,
    pub today: Arc<Rerendered>,
    /// What would be sent: today's text, cut where the recorded text was.
    pub text: Text,
}

impl<'a> Edit<'a> {
    pub fn new(leaf: &'a Arc<Section>, today: Arc<Rerendered>) -> Edit<'a> {
        let whole = &today.text;
        let end = match leaf.original() {
            None => None,
            Some(_) if whole.starts_with(leaf.text.as_str()) => Some(leaf.text.len()),
            Some(original)
                if original
                    .get(leaf.text.len()..)
                    .is_some_and(|rest| rest.starts_with('\n')) =>
            {
                whole
                    .match_indices('\n')
                    .nth(leaf.text.matches('\n').count())
                    .map(|(at, _)| at)
            }
            Some(_) => whole
                .char_indices()
                .nth(leaf.text.chars().count())
                .map(|(at, _)| at),
        };
        Edit {
            leaf,
            text: whole.slice(0..end.unwrap_or(whole.len())),
            today,
        }
    }
}

/// The changes to one part's text, in order.
type Cuts = Vec<(Range<usize>, Text)>;
/// The new text of parts, by their old text.
type Swaps = Vec<(Text, Text)>;

/// Remembers what it has made, so that turns share it and it is counted once.
#[derive(Default)]
pub struct Splicer {
    texts: FxHashMap<(Text, Cuts), Text>,
    messages: FxHashMap<(Same<Message>, Swaps), Arc<Message>>,
    leaves: FxHashMap<(Same<Section>, Text), Arc<Section>>,
}

impl Splicer {
    pub fn apply(&mut self, turn: &Turn, edits: &[Edit], models: &Models) -> Turn {
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        let mut by_part: FxHashMap<&Text, Vec<&Arc<Section>>> = edits
            .iter()
            .filter_map(|edit| Some((&edit.leaf.part.as_ref()?.text, Vec::new())))
            .collect();
        for leaf in turn.sent_leaves() {
            if let Some(leaves) = leaf
                .part
                .as_ref()
                .and_then(|part| by_part.get_mut(&part.text))
            {
                leaves.push(leaf);
            }
        }
        let mut replayed = turn.with_sections(Vec::new());
        let mut swaps = Swaps::new();
        for (old, leaves) in &by_part {
            let key = ((*old).clone(), cuts(old, leaves, edits));
            swaps.push((
                (*old).clone(),
                self.texts
                    .entry(key)
                    .or_insert_with_key(|(old, cuts)| spliced(old, cuts))
                    .clone(),
            ));
        }

        let mut replacements = Replacements::default();
        let mut messages = replayed.prompt.messages.to_vec();
        for message in replayed.prompt.system.iter_mut().chain(&mut messages) {
            let is_here =
                |(old, _): &&(Text, Text)| message.parts.iter().any(|part| part.text == *old);
            let own: Swaps = swaps.iter().filter(is_here).cloned().collect();
            if own.is_empty() {
                continue;
            }
            let known = self.messages.entry((Same::of(message), own));
            let new = known
                .or_insert_with_key(|(old, swaps)| {
                    let mut new = swapped(&old.0, swaps);
                    tokens::count_message(&mut new, profile);
                    Arc::new(new)
                })
                .clone();
            for (before, after) in message.parts.iter().zip(&new.parts) {
                for leaf in by_part.get(&before.text).into_iter().flatten() {
                    let known = self.leaves.entry((Same::of(leaf), after.text.clone()));
                    let made = known.or_insert_with(|| {
                        let mut made = Arc::new(moved(leaf, after, &new.raw, edit_of(leaf, edits)));
                        tokens::count_section(&mut made, profile);
                        made
                    });
                    replacements.insert(Arc::as_ptr(leaf), Some(made.clone()));
                }
            }
            // A body that still held the old text would be worse than none.
            replayed.request = replayed.request.take().filter(|_| new.raw != message.raw);
            replayed
                .request
                .iter_mut()
                .for_each(|body| swap_piece(body, &message.raw, &new));
            *message = new;
        }
        replayed.prompt.system.retain(|message| !is_empty(message));
        messages.retain(|message| {
            !is_empty(message)
                || turn
                    .prompt
                    .messages
                    .iter()
                    .any(|old| Arc::ptr_eq(old, message))
        });
        replayed.prompt.messages = messages.into();
        replayed.sections = turn
            .sections
            .iter()
            .filter_map(|area| rewrite(area, &replacements))
            .collect();
        tokens::count(&mut replayed, models);
        replayed
    }
}

fn edit_of<'a>(leaf: &Arc<Section>, edits: &'a [Edit]) -> Option<&'a Edit<'a>> {
    edits.iter().find(|edit| Arc::ptr_eq(edit.leaf, leaf))
}

/// Leaves lie in their part in order, with only whitespace between them.
fn cuts(part: &str, leaves: &[&Arc<Section>], edits: &[Edit]) -> Cuts {
    let mut cuts = Cuts::new();
    let (mut end, mut is_first) = (0, true);
    for leaf in leaves {
        let Some(at) = part[end..].find(leaf.text.as_str()) else {
            break;
        };
        let mut range = end + at..end + at + leaf.text.len();
        let edit = edit_of(leaf, edits);
        // A section that is now empty takes one of its joins with it.
        match edit.is_some_and(|edit| edit.text.is_empty()) {
            true if is_first => {
                range.end = part.len() - part[range.end..].trim_start_matches(['\r', '\n']).len()
            }
            true => range.start = end,
            false => is_first = false,
        }
        end = range.end;
        cuts.extend(edit.map(|edit| (range, edit.text.clone())));
    }
    cuts
}

fn spliced(old: &str, cuts: &Cuts) -> Text {
    let mut text = old.to_owned();
    cuts.iter()
        .rev()
        .for_each(|(range, new)| text.replace_range(range.clone(), new));
    text.into()
}

fn swapped(message: &Message, swaps: &Swaps) -> Message {
    let new_text = |old: &Text| {
        swaps
            .iter()
            .find(|(known, _)| known == old)
            .map_or(old, |(_, new)| new)
            .clone()
    };
    let parts = message.parts.iter().map(|part| Part {
        text: new_text(&part.text),
        ..Part::clone(part)
    });
    let mut json: Value = parse_json(&message.raw).unwrap_or_default();
    let found = swaps
        .iter()
        .all(|(old, new)| swap_text(&mut json, old, new));
    let raw = if found {
        json.to_string().into()
    } else {
        message.raw.clone()
    };
    Message {
        name: message.name.clone(),
        raw,
        ..Message::new(message.role, parts.collect())
    }
}

/// Replaces the first `old` in a message's content, and returns whether there was one.
fn swap_text(json: &mut Value, old: &str, new: &str) -> bool {
    match json {
        Value::String(text) if text.contains(old) => *text = text.replacen(old, new, 1),
        Value::Array(blocks) => {
            let whole = blocks.iter().position(|block| block["text"] == old);
            let found = blocks[whole.unwrap_or(0)..]
                .iter_mut()
                .any(|block| swap_text(block, old, new));
            // The APIs refuse an empty block.
            blocks.retain(|block| block["text"] != "");
            return found;
        }
        Value::Object(fields) => {
            let mut content = fields
                .iter_mut()
                .filter(|(key, _)| !matches!(key.as_str(), "role" | "type" | "name"));
            return content.any(|(_, value)| swap_text(value, old, new));
        }
        _ => return false,
    }
    true
}

fn is_empty(message: &Message) -> bool {
    !message.parts.is_empty()
        && message
            .parts
            .iter()
            .all(|part| part.text.is_empty() && part.call.is_none())
}

/// Replaces the piece of a request body that a message was read from. An empty message is left out.
fn swap_piece(body: &mut Json, old: &Text, new: &Message) {
    let Json::Object(fields) = body else { return };
    let swap = |piece: &mut Text| {
        let is_it = piece == old;
        if is_it {
            *piece = new.raw.clone();
        }
        !(is_it && is_empty(new))
    };
    fields.retain_mut(|(_, value)| {
        match value {
            Json::Raw(piece) => return swap(piece),
            Json::List(pieces) => {
                let mut kept = pieces.to_vec();
                kept.retain_mut(swap);
                *pieces = kept.into();
            }
            Json::Object(_) => swap_piece(value, old, new),
        }
        true
    });
}

/// A leaf as a piece of the new part, with today's text if it is the one that was edited.
fn moved(leaf: &Section, part: &Arc<Part>, raw: &Text, edit: Option<&Edit>) -> Section {
    let mut section = Section {
        part: Some(part.clone()),
        raw: Some(raw.clone()),
        ..leaf.clone()
    };
    let Some(Edit { today, text, .. }) = edit else {
        return section;
    };
    section = Section {
        text: text.clone(),
        source: Fact::matched(today.winner.source().as_str()),
        ..uncounted(&section)
    };
    section.reason = Some(Fact::matched(format!(
        "replayed: {}",
        if text.is_empty() {
            "empty".into()
        } else {
            today.winner.reason()
        }
    )));
    let is_cut = text.len() < today.text.len();
    section.status = match () {
        _ if text.is_empty() => Status::Dropped,
        _ if is_cut => Status::Truncated,
        _ => Status::Sent,
    };
    if let Some(details) = &mut section.details {
        details.original = is_cut.then(|| today.text.clone());
        if let Some(template) = &mut details.template {
            (template.text, template.layer) =
                (Some(today.winner.text.clone()), Some(today.winner.layer));
        }
    }
    section
}
