//! The schema that a request asks its reply to follow.

use serde_json::Value;

/// Where an API takes an output schema. The pointers are JSON pointers.
#[derive(Debug, PartialEq, Eq)]
pub struct SchemaPlace {
    /// The request's field. It may hold other settings too.
    pub setting: &'static str,
    /// From that field to the value that asks for a format, and for nothing else.
    pub format: &'static str,
    /// From the format to the schema.
    pub schema: &'static str,
    /// False where the server only holds the reply to the schema, so that it costs no tokens.
    pub is_in_prompt: bool,
}

impl SchemaPlace {
    pub const fn new(
        setting: &'static str,
        format: &'static str,
        schema: &'static str,
    ) -> SchemaPlace {
        SchemaPlace {
            setting,
            format,
            schema,
            is_in_prompt: true,
        }
    }

    pub const fn outside_the_prompt(self) -> SchemaPlace {
        SchemaPlace {
            is_in_prompt: false,
            ..self
        }
    }

    /// What is left of the field without its format, or null.
    pub(super) fn rest_of(&self, mut setting: Value) -> Value {
        let Some((parent, key)) = self.format.rsplit_once('/') else {
            return Value::Null;
        };
        match setting.pointer_mut(parent) {
            Some(Value::Object(fields)) => drop(fields.shift_remove(key)),
            Some(Value::Array(items)) => drop(items.drain(..items.len().min(1))),
            _ => {}
        }
        let is_empty = setting == serde_json::json!({}) || setting == serde_json::json!([]);
        if is_empty { Value::Null } else { setting }
    }
}

/// Each description in a schema, with the pointer to what it describes.
pub(super) fn descriptions_in<'a>(
    schema: &'a Value,
    pointer: &str,
    found: &mut Vec<(Option<String>, &'a str)>,
) {
    match schema {
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::String(text) if key == "description" => {
                        found.push((Some(pointer.to_owned()), text));
                    }
                    Value::Object(_) | Value::Array(_) => {
                        let key = key.replace('~', "~0").replace('/', "~1");
                        descriptions_in(value, &format!("{pointer}/{key}"), found);
                    }
                    _ => {}
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                descriptions_in(item, &format!("{pointer}/{index}"), found);
            }
        }
        _ => {}
    }
}
