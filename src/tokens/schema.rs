//! Tool definitions and output schemas as the model reads them, which is not the JSON that was sent.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::profile::Style;
use crate::model::Tool;

/// References may form a cycle, or double at every level. Only this many are followed for a tool.
const MOST_REFERENCES: usize = 64;
/// Deeper types are written as `any`, which keeps references from exhausting the stack.
const DEEPEST: usize = 32;

pub fn tool(tool: &Tool, style: Style) -> String {
    match style {
        Style::OpenAi => typescript(tool),
        Style::Anthropic => {
            let mut shown = json!({"description": tool.description, "name": tool.name, "parameters": tool.parameters});
            if let Some(examples) = tool.definition.get("input_examples") {
                shown["input_examples"] = examples.clone();
            }
            spaced(&shown)
        }
        Style::Gemini => format!(
            "{} {}{}",
            tool.name,
            tool.description,
            words(&tool.parameters)
        ),
        Style::Declaration => {
            let mut shown = json!({"description": tool.description});
            if !tool.parameters.is_null() {
                shown["parameters"] = tool.parameters.clone();
            }
            format!("declaration:{}{}", tool.name, declared(&shown))
        }
        Style::Json => spaced(
            &json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters}),
        ),
    }
}

/// `format` holds the `schema` and may hold its `name` and `description`.
pub fn output(format: &Tool, style: Style) -> String {
    let schema = &format.parameters;
    match style {
        Style::OpenAi => format!(
            "{} {}{}",
            format.name,
            format.description,
            without_constraints(schema)
        ),
        Style::Anthropic | Style::Json => spaced(schema),
        Style::Gemini | Style::Declaration => words(schema),
    }
}

fn typescript(tool: &Tool) -> String {
    let mut types = Types {
        root: &tool.parameters,
        references: 0,
    };
    let argument = types
        .object(&tool.parameters, 0)
        .map(|object| format!("_: {object}"))
        .unwrap_or_default();
    format!(
        "{}type {} = ({argument}) => any;\n\n",
        comment(&tool.description),
        tool.name
    )
}

fn comment(description: &str) -> String {
    if description.is_empty() {
        String::new()
    } else {
        format!("// {}\n", description.trim())
    }
}

struct Types<'a> {
    root: &'a Value,
    references: usize,
}

impl Types<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> String {
        if depth > DEEPEST {
            return "any".into();
        }
        let target = schema["$ref"]
            .as_str()
            .and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        if let Some(target) = target
            && self.references < MOST_REFERENCES
        {
            self.references += 1;
            return self.of(target, depth + 1);
        }
        let choices: Vec<String> = if let Some(values) = schema["enum"].as_array() {
            values.iter().map(Value::to_string).collect()
        } else if let Some(variants) = ["anyOf", "oneOf", "allOf"]
            .iter()
            .find_map(|key| schema[key].as_array())
        {
            variants
                .iter()
                .map(|variant| self.of(variant, depth + 1))
                .collect()
        } else if let Some(object) = self.object(schema, depth) {
            vec![object]
        } else if let Some(items) = schema.get("items") {
            vec![self.of(items, depth + 1) + "[]"]
        } else {
            let names = schema["type"]
                .as_array()
                .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
            names
                .iter()
                .map(|name| name.as_str().unwrap_or("any").to_lowercase())
                .collect()
        };
        choices.join(" | ")
    }

    /// An object is written on one line unless a property has a description.
    fn object(&mut self, schema: &Value, depth: usize) -> Option<String> {
        let properties = schema["properties"]
            .as_object()
            .filter(|properties| !properties.is_empty())?;
        let required: FxHashSet<_> = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let describe =
            |property: &Value| comment(property["description"].as_str().unwrap_or_default());
        let one_line = properties
            .values()
            .all(|property| describe(property).is_empty());
        let fields = properties.iter().map(|(name, property)| {
            let optional = if required.contains(name.as_str()) {
                ""
            } else {
                "?"
            };
            let field = format!("{name}{optional}: {}", self.of(property, depth + 1));
            let default = property
                .get("default")
                .map(|value| format!(" // default: {value}"))
                .unwrap_or_default();
            if one_line {
                field + &default
            } else {
                format!("{}{field},{default}\n", describe(property))
            }
        });
        let fields: Vec<_> = fields.collect();
        Some(if one_line {
            format!("{{ {} }}", fields.join(", "))
        } else {
            format!("{{\n{}}}", fields.concat())
        })
    }
}

/// Drops `required` and `additionalProperties`, which are enforced while sampling and not shown to
/// the model.
fn without_constraints(schema: &Value) -> Value {
    match schema {
        Value::Object(fields) => {
            let shown = fields
                .iter()
                .filter(|(key, _)| !matches!(key.as_str(), "required" | "additionalProperties"));
            shown
                .map(|(key, value)| (key.clone(), without_constraints(value)))
                .collect()
        }
        Value::Array(items) => items.iter().map(without_constraints).collect(),
        other => other.clone(),
    }
}

/// JSON with a space after each comma and colon.
fn spaced(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("{}: {}", json!(key), spaced(value)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(spaced).collect::<Vec<_>>().join(", ")
        ),
        other => other.to_string(),
    }
}

/// Like JSON, with sorted keys that have no quotes, and types in upper case.
fn declared(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| match value.as_str() {
                    Some(name) if key == "type" => format!("type:\"{}\"", name.to_uppercase()),
                    _ => format!("{key}:{}", declared(value)),
                })
                .collect();
            fields.sort();
            format!("{{{}}}", fields.join(","))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(declared).collect();
            format!("[{}]", items.join(","))
        }
        Value::String(text) => format!("\"{text}\""),
        other => other.to_string(),
    }
}

/// The names and values alone.
fn words(value: &Value) -> String {
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!(" {key}{}", words(value)))
            .collect(),
        Value::Array(items) => items.iter().map(words).collect(),
        Value::String(text) => format!(" {text}"),
        Value::Null => String::new(),
        other => format!(" {other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(parameters: Value) -> String {
        typescript(&Tool {
            name: "ship".into(),
            description: "Ships.".into(),
            parameters,
            ..Tool::default()
        })
    }

    #[test]
    fn a_function_is_written_as_a_type() {
        assert_eq!(
            rendered(Value::Null),
            "// Ships.\ntype ship = () => any;\n\n"
        );
        let plain = json!({"properties": {"to": {"enum": ["a", "b"]}, "ids": {"items": {"type": "string"}}}, "required": ["to"]});
        assert_eq!(
            rendered(plain),
            "// Ships.\ntype ship = (_: { to: \"a\" | \"b\", ids?: string[] }) => any;\n\n"
        );
        let described =
            json!({"properties": {"to": {"type": ["string", "null"], "description": "Where"}}});
        assert_eq!(
            rendered(described),
            "// Ships.\ntype ship = (_: {\n// Where\nto?: string | null,\n}) => any;\n\n"
        );
    }

    #[test]
    fn a_declaration_has_sorted_keys_and_upper_case_types() {
        let ship = Tool {
            name: "ship".into(),
            description: "Ships.".into(),
            parameters: json!({"type": "object", "properties": {"to": {"type": "string"}}}),
            ..Tool::default()
        };
        assert_eq!(
            tool(&ship, Style::Declaration),
            r#"declaration:ship{description:"Ships.",parameters:{properties:{to:{type:"STRING"}},type:"OBJECT"}}"#
        );
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        assert!(
            rendered(json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}})).len() < 2000
        );
    }
}
