//! Reads a request's output schema, from the places that each API lists.

use serde_json::Value;

use super::Api;
use super::api::ALL;
use super::node::{Node, Outline};
use crate::model::{Form, Message, Part, Role, SchemaPlace, Text, Tool, parse_json};

/// A field that is the schema itself may also be a mere `{"type": "text"}`, which has none of these.
const SHAPES: [&str; 4] = ["properties", "items", "anyOf", "enum"];

/// The API's own places in this setting, then the others', since tracing libraries mix them.
fn places(api: &dyn Api, setting: &str) -> impl Iterator<Item = &'static SchemaPlace> {
    let others = ALL.iter().flat_map(|api| api.spec().schema_places);
    let others = others.filter(|place| place.is_in_prompt);
    let all = api.spec().schema_places.iter().chain(others);
    all.filter(move |place| place.setting == setting)
}

pub fn may_hold_schema(api: &dyn Api, setting: &str) -> bool {
    places(api, setting).next().is_some()
}

/// The output schema in a setting with this JSON, as a message of one definition.
pub fn schema_in(api: &dyn Api, setting: &str, json: &Text) -> Option<Message> {
    let value: Value = parse_json(&json.peek()).ok()?;
    let outline = Outline::of(&value);
    let part = places(api, setting).find_map(|place| definition(outline.root(), place))?;
    Some(Message {
        raw: json.clone(),
        ..Message::new(Role::System, vec![part])
    })
}

fn definition(setting: Node, place: &'static SchemaPlace) -> Option<Part> {
    let schema = setting.pointed_at(place.format)?.pointed_at(place.schema)?;
    // Bedrock takes it as JSON in a string.
    let parameters = match schema.string() {
        Some(json) => parse_json(json).ok()?,
        None => schema.value().clone(),
    };
    let has_shape = SHAPES.iter().any(|key| parameters.get(key).is_some());
    if !parameters.is_object() || (schema.parent().is_none() && !has_shape) {
        return None;
    }
    // The object that names and describes it.
    let around = schema.parent();
    let around = around.filter(|_| !place.schema.is_empty() && schema.is_object());
    let said = |key: &str| around.and_then(|around| around.field(key).string());
    let position = around.unwrap_or(schema).position();
    let tool = Tool {
        name: said("name").unwrap_or_default().into(),
        description: said("description").unwrap_or_default().to_owned(),
        definition: around.map_or(&parameters, Node::value).clone(),
        parameters,
        function_position: position,
        parameters_position: schema.position(),
        output: Some(place),
    };
    let text = tool.definition.to_string();
    Some(Part::new(Form::Definition(Box::new(tool)), text).at(position))
}
