//! Changes some values of one JSON text, and copies every other byte.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

use super::plan::{MessagePlan, PartPlan};
use super::refusal;
use crate::Result;
use crate::model::{Message, Part, Position, Text, parse_json};
use crate::provider::node::{Node, Outline};
use crate::provider::{Api, mentions};
use crate::text::escapes::{escaped, json_escape};

/// What happens to one value.
pub enum Change {
    Remove,
    /// The new value, as JSON.
    Replace(String),
    /// Ranges of a string's text, in order, each with its new text.
    Splice(Vec<(Range<usize>, Text)>),
    /// Adds a field, as `"key":value`, to an object, or items to an array.
    Append(String),
}

pub type Changes = BTreeMap<Position, Change>;

/// The JSON of a message after its plan. `None` if nothing is left of it.
pub fn message(api: &dyn Api, message: &Message, plan: &MessagePlan) -> Result<Option<Text>> {
    if let [part] = &message.parts[..]
        && let Some(place) = part.schema_place()
    {
        return super::schema::changed_setting(&message.raw, part, place, plan);
    }
    if plan.is_removed {
        return Ok(None);
    }
    let value = parsed(&message.raw)?;
    let outline = Outline::of(&value);
    let untouched = PartPlan::default();
    let parts: Vec<(&Part, &PartPlan)> = (0..)
        .zip(&message.parts)
        .map(|(index, part)| (&**part, plan.parts.get(&index).unwrap_or(&untouched)))
        .collect();

    let mut changes = Changes::new();
    let mut kept = BTreeSet::new();
    let mut gone = Vec::new();
    for pieces in parts.chunk_by(|(a, _), (b, _)| a.position == b.position) {
        let (part, part_plan) = pieces[0];
        let node = outline.at(part.position);
        if pieces.iter().all(|(_, plan)| **plan == untouched) {
            kept.insert(part.position);
            continue;
        }
        if !node.exists() {
            return Err(refusal("a changed text is not in the recorded request"));
        }
        let text: String = pieces
            .iter()
            .map(|(part, plan)| plan.applied_to(&part.text))
            .collect();
        let is_removed = pieces.iter().all(|(_, plan)| plan.is_removed);
        if is_removed || (text.trim().is_empty() && !part.is_call()) {
            gone.push((part, is_removed));
            continue;
        }
        kept.insert(part.position);
        if part_plan.descriptions.is_empty() {
            changes.insert(part.position, new_text(node, pieces, text)?);
        }
        for (pointer, text) in &part_plan.descriptions {
            let described = described(&outline, part, pointer.as_deref())?;
            set_description(described, text, &mut changes);
        }
    }
    for (part, is_removed) in gone {
        remove(api, &outline, part, is_removed, &kept, &mut changes);
    }
    if matches!(
        changes.get(&outline.root().position()),
        Some(Change::Remove)
    ) {
        return Ok(None);
    }
    Ok(Some(
        changed(&message.raw, outline.root(), &changes)?.into(),
    ))
}

pub fn parsed(json: &str) -> Result<Value> {
    parse_json(json).map_err(|cause| refusal(&cause))
}

/// The change that gives a value the edited `text` of the parts that were cut from it.
fn new_text(node: Node, pieces: &[(&Part, &PartPlan)], text: String) -> Result<Change> {
    let old: String = pieces.iter().map(|(part, _)| part.text.as_str()).collect();
    if node.string() != Some(&old) {
        // The part shows JSON, such as a call's arguments, and the API wants the same kind of value.
        let new = parse_json::<Value>(&text).ok();
        let kind = std::mem::discriminant::<Value>;
        if parse_json::<Value>(&old).ok().as_ref() != Some(node.value())
            || new.as_ref().map(kind) != Some(kind(&node))
        {
            return Err(refusal("the changed text must stay JSON of the same kind"));
        }
        return Ok(Change::Replace(text));
    }
    let mut splices = Vec::new();
    let mut start = 0;
    for (part, plan) in pieces {
        if plan.is_removed {
            splices.push((start..start + part.text.len(), Text::default()));
        } else {
            for (range, new) in &plan.replacements {
                splices.push((start + range.start..start + range.end, new.clone()));
            }
        }
        start += part.text.len();
    }
    Ok(Change::Splice(splices))
}

/// The object that holds the description of a tool, or of the parameter at `pointer`.
fn described<'a>(outline: &'a Outline, part: &Part, pointer: Option<&str>) -> Result<Node<'a>> {
    let tool = part
        .definition()
        .ok_or_else(|| refusal("only a tool has a description"))?;
    let node = match pointer {
        Some(pointer) => outline.at(tool.parameters_position).pointed_at(pointer),
        None => Some(outline.at(tool.function_position)),
    };
    node.filter(|node| node.is_object())
        .ok_or_else(|| refusal(&format!("{} has no such parameter", tool.name)))
}

pub fn set_description(object: Node, text: &str, changes: &mut Changes) {
    let field = object.field("description");
    let value = Value::from(text);
    if field.exists() {
        changes.insert(field.position(), Change::Replace(value.to_string()));
    } else {
        let member = format!(r#""description":{value}"#);
        changes.insert(object.position(), Change::Append(member));
    }
}

/// Removes a part with everything around it that holds no `kept` part, such as its block.
/// A result that was only emptied stays, since its call needs one.
fn remove(
    api: &dyn Api,
    outline: &Outline,
    part: &Part,
    is_removed: bool,
    kept: &BTreeSet<Position>,
    changes: &mut Changes,
) {
    let grammar = &api.spec().grammar;
    let mut node = outline.at(part.position);
    while let Some(parent) = node.parent() {
        let is_result = part
            .call
            .as_ref()
            .is_some_and(|link| link.position == parent.position());
        let holds_others = kept
            .range(parent.extent())
            .any(|at| !node.extent().contains(at));
        let is_required = node
            .key()
            .is_some_and(|key| grammar.required.contains(&key));
        let leaves_result_empty = if holds_others {
            is_required
        } else {
            !is_removed
        };
        if is_result && leaves_result_empty {
            changes.insert(
                node.position(),
                Change::Replace(grammar.empty_result.into()),
            );
            return;
        }
        if holds_others && !is_required {
            break;
        }
        node = parent;
    }
    changes.insert(node.position(), Change::Remove);
    if let Some((key, next)) = grammar.cache_point.zip(node.next_sibling())
        && next.field(key).exists()
    {
        changes.insert(next.position(), Change::Remove);
    }
    // Bedrock keeps the choice of tool beside the tools.
    let choice = outline.root().first_of(grammar.tool_choice);
    if let Some(tool) = part.definition()
        && mentions(&choice.to_string(), &[&tool.name])
    {
        changes.insert(choice.position(), Change::Remove);
    }
}

/// `json`, which is the text of `node`, after those of `changes` that lie inside it.
pub fn changed(json: &str, node: Node, changes: &Changes) -> Result<String> {
    if changes.range(node.extent()).next().is_none() {
        return Ok(json.to_owned());
    }
    let appended = match changes.get(&node.position()) {
        Some(Change::Replace(new)) => return Ok(new.clone()),
        Some(Change::Splice(splices)) => return Ok(spliced(json, splices)),
        Some(Change::Append(more)) => Some(more),
        Some(Change::Remove) | None => None,
    };
    let json = json.trim();
    // The length of the `[` or `{`.
    let opening = 1;
    let mut out = json[..opening].to_owned();
    let mut end = opening;
    let mut is_first = true;
    for (child, range) in members(json, node)? {
        // What stands before a value: a comma, white space and, in an object, the key.
        let mut lead = &json[end..range.start];
        if is_first && end > opening {
            lead = lead.trim_start().trim_start_matches(',').trim_start();
        }
        end = range.end;
        if !matches!(changes.get(&child.position()), Some(Change::Remove)) {
            out.push_str(lead);
            out.push_str(&changed(&json[range], child, changes)?);
            is_first = false;
        }
    }
    if let Some(more) = appended {
        if !is_first {
            out.push(',');
        }
        out.push_str(more);
    }
    Ok(out + &json[end..])
}

/// Each field or item of `node` with the bytes of `json` that its value takes, in order.
fn members<'a>(json: &str, node: Node<'a>) -> Result<Vec<(Node<'a>, Range<usize>)>> {
    let unreadable = |error: serde_json::Error| refusal(&error.to_string());
    let range = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - json.as_ptr().addr();
        start..start + raw.get().len()
    };
    if node.is_array() {
        let items: Vec<&RawValue> = serde_json::from_str(json).map_err(unreadable)?;
        return Ok(node.children().zip(items.into_iter().map(range)).collect());
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).map_err(unreadable)?;
    let mut members: Vec<_> = node
        .children()
        .filter_map(|child| Some((child, range(fields.get(child.key()?)?))))
        .collect();
    // Of a key that is written twice, the last value counts.
    members.sort_by_key(|(_, range)| range.start);
    Ok(members)
}

/// A string literal with ranges of its text replaced. The rest keeps the escapes that it had.
fn spliced(literal: &str, splices: &[(Range<usize>, Text)]) -> String {
    let mut rest = &literal.trim()[1..];
    let mut out = String::from('"');
    let mut offset = 0;
    for (range, new) in splices {
        let kept = written_length(rest, range.start - offset);
        out.push_str(&rest[..kept]);
        rest = &rest[kept..];
        rest = &rest[written_length(rest, range.len())..];
        out.push_str(&escaped(new));
        offset = range.end;
    }
    out + rest
}

/// How many bytes of a JSON string, after its opening quote, decode to `length` bytes of text.
fn written_length(inside: &str, length: usize) -> usize {
    const LONE_SURROGATE: (char, usize) = (char::REPLACEMENT_CHARACTER, r"\ud83d".len());
    let (mut written, mut read) = (0, 0);
    while read < length {
        if inside.as_bytes()[written] == b'\\' {
            let (character, bytes) = json_escape(&inside[written..]).unwrap_or(LONE_SURROGATE);
            written += bytes;
            read += character.len_utf8();
        } else {
            written += 1;
            read += 1;
        }
    }
    written
}

/// The JSON of one field of an object, as it is written there.
pub fn field_json<'a>(object: &'a str, key: &str) -> Result<&'a str> {
    let fields: BTreeMap<String, &RawValue> =
        serde_json::from_str(object).map_err(|error| refusal(&error.to_string()))?;
    Ok(fields.get(key).map_or("null", |raw| raw.get()))
}
