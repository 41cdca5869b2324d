//! Changes the output schema, within the setting that holds it.

use serde_json::Value;

use super::patch::{Change, Changes, changed, parsed, set_description};
use super::plan::{MessagePlan, PartPlan};
use super::refusal;
use crate::Result;
use crate::model::{Part, SchemaPlace, Text};
use crate::provider::node::{Node, Outline};

/// The JSON of the `setting` after the plan for its schema. `None` if nothing is left of it.
pub fn changed_setting(
    setting: &str,
    schema: &Part,
    place: &SchemaPlace,
    plan: &MessagePlan,
) -> Result<Option<Text>> {
    let value = parsed(setting)?;
    let outline = Outline::of(&value);
    let whole = outline.at(schema.position);
    let format = outline.root().pointed_at(place.format).unwrap_or(whole);
    let mut changes = Changes::new();
    if plan.removes(0) {
        if place.format.is_empty() {
            return Ok(None);
        }
        changes.insert(format.position(), Change::Remove);
    } else if let Some(plan) = plan.parts.get(&0) {
        let is_rewritten = !plan.replacements.is_empty();
        let json = match whole.string() {
            _ if is_rewritten => Some(parsed(&plan.applied_to(&schema.text))?.to_string()),
            Some(json) => Some(json.to_owned()),
            None => None,
        };
        match json {
            Some(json) => {
                let mut json = described(&json, place, plan)?;
                if whole.is_string() {
                    json = Value::from(json).to_string();
                }
                changes.insert(whole.position(), Change::Replace(json));
            }
            None => describe(whole, place, plan, &mut changes)?,
        }
    }
    Ok(Some(changed(setting, outline.root(), &changes)?.into()))
}

/// A definition's JSON with the plan's descriptions.
fn described(json: &str, place: &SchemaPlace, plan: &PartPlan) -> Result<String> {
    let value = parsed(json)?;
    let outline = Outline::of(&value);
    let mut changes = Changes::new();
    describe(outline.root(), place, plan, &mut changes)?;
    changed(json, outline.root(), &changes)
}

/// `whole` is the schema, or the object around it.
fn describe(
    whole: Node,
    place: &SchemaPlace,
    plan: &PartPlan,
    changes: &mut Changes,
) -> Result<()> {
    let key = place.schema.rsplit('/').next().unwrap_or_default();
    let schema = whole.field(key).or(whole);
    for (pointer, text) in &plan.descriptions {
        let node = pointer
            .as_deref()
            .map_or(Some(whole), |it| schema.pointed_at(it));
        let node = node.filter(|node| node.is_object());
        let node = node.ok_or_else(|| refusal("the output schema has no such field"))?;
        set_description(node, text, changes);
    }
    Ok(())
}
