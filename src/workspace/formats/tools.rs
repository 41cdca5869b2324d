//! `tools.json`: the registry, as OpenAI, Anthropic or MCP tool definitions.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::line_with;
use crate::model::{Name, json_fault};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct ToolSpec {
    pub name: Name,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    pub strict: bool,
    /// Marked with `"risk": "high"`, or destructive by MCP's hints.
    pub high_risk: bool,
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<ToolSpec>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let json: Value = serde_json::from_str(text)
        .map_err(|error| Error::invalid(path, Some(error.line()), json_fault(&error)))?;
    let definitions = [&json, &json["tools"], &json["result"]["tools"]]
        .into_iter()
        .find_map(Value::as_array);
    let definitions =
        definitions.ok_or_else(|| Error::invalid(path, Some(1), "must be an array of tools"))?;
    let mut seen = FxHashSet::default();
    let read = |(index, definition): (usize, &Value)| {
        let tool = ToolSpec::of(definition).ok_or_else(|| {
            Error::invalid(path, None, format!("tool {} has no `name`", index + 1))
        })?;
        if !seen.insert(tool.name.clone()) {
            let fault = format!("`{}` is defined twice; remove one", tool.name);
            return Err(Error::invalid(path, line_with(text, 0, &tool.name), fault));
        }
        Ok(tool)
    };
    definitions.iter().enumerate().map(read).collect()
}

impl ToolSpec {
    fn of(definition: &Value) -> Option<ToolSpec> {
        let inner = definition.get("function").unwrap_or(definition);
        let schema = ["parameters", "input_schema", "inputSchema"]
            .iter()
            .find_map(|key| inner[key].as_object());
        let mut parameters = schema.cloned().unwrap_or_default();
        parameters.entry("type").or_insert(json!("object"));
        parameters.entry("properties").or_insert(json!({}));
        let risk = definition["risk"].as_str().or(inner["risk"].as_str());
        let high_risk = match risk {
            Some(risk) => risk.eq_ignore_ascii_case("high"),
            None => is_destructive(inner),
        };
        Some(ToolSpec {
            name: inner["name"]
                .as_str()
                .filter(|name| !name.is_empty())?
                .into(),
            description: inner["description"].as_str().unwrap_or_default().to_owned(),
            parameters: parameters.into(),
            strict: inner["strict"] == true,
            high_risk,
        })
    }
}

/// MCP takes a tool to be destructive unless it says that it only reads, or that it destroys nothing.
fn is_destructive(definition: &Value) -> bool {
    let hints = &definition["annotations"];
    let is_mcp = definition["inputSchema"].is_object() || hints.is_object();
    is_mcp && hints["readOnlyHint"] != true && hints["destructiveHint"] != false
}
