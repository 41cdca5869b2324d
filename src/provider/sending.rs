//! What an API needs of a request that is sent again, and what must be taken out of it first.

use serde_json::{Map, Value};

use super::mentions;

/// Fields that tell an SDK or a gateway where to send a call, and with which key. A trace must not
/// decide that.
const ROUTING: [&str; 9] = [
    "api_base",
    "api_key",
    "base_url",
    "user_config",
    "headers",
    "extra_headers",
    "extra_query",
    "extra_body",
    "timeout",
];

pub struct Endpoint {
    /// Whose address it has, as `record --upstream` and the settings name them.
    pub provider: &'static str,
    /// The start of every path, such as `/v1`. A base URL may include it.
    pub version: &'static str,
    /// The first that is set holds the key.
    pub key_variables: &'static [&'static str],
    /// The header for the key, and what stands before the key in it.
    pub key_header: (&'static str, &'static str),
    /// The fields by which a request goes on from history that the provider keeps.
    pub history_fields: &'static [&'static str],
    /// Sets the path, and takes out whatever would run a tool, store something, or tie replies together.
    pub prepare: fn(&mut Outgoing),
}

/// A request on its way out.
#[derive(Default)]
pub struct Outgoing {
    pub body: Map<String, Value>,
    /// For an API that has these in its path.
    pub model: String,
    pub recorded_path: String,
    /// What follows [`Endpoint::version`].
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    /// The names of the fields and tools that were taken out.
    pub taken_out: Vec<String>,
}

impl Endpoint {
    pub fn make_ready(&self, outgoing: &mut Outgoing) {
        outgoing.take_out(&ROUTING);
        (self.prepare)(outgoing);
    }
}

impl Outgoing {
    pub(super) fn take_out(&mut self, fields: &[&str]) {
        take_from(&mut self.body, fields, &mut self.taken_out);
    }

    /// As [`Outgoing::take_out`], inside the object `outer`.
    pub(super) fn take_out_of(&mut self, outer: &str, fields: &[&str]) {
        if let Some(Value::Object(object)) = self.body.get_mut(outer) {
            take_from(object, fields, &mut self.taken_out);
        }
    }

    /// Keeps the tools that the caller runs. A kind that we do not know is taken for the provider's.
    pub(super) fn keep_tools(&mut self, is_callers: fn(&Value) -> bool) {
        let Some(tools) = self.body.get_mut("tools") else {
            return;
        };
        let removed = retain_tools(tools, is_callers);
        if removed.is_empty() {
            return;
        }
        let names: Vec<&str> = removed.iter().map(String::as_str).collect();
        if tools.as_array().is_none_or(Vec::is_empty) {
            for field in ["tools", "tool_choice", "parallel_tool_calls"] {
                self.body.shift_remove(field);
            }
        } else if let Some(choice) = self.body.get("tool_choice")
            && mentions(&choice.to_string(), &names)
        {
            self.body.shift_remove("tool_choice");
        }
        self.taken_out.extend(removed);
    }
}

/// Keeps only the caller's tools, in nested lists too, and returns the names of those removed.
pub(super) fn retain_tools(tools: &mut Value, is_callers: fn(&Value) -> bool) -> Vec<String> {
    if tools.is_object() {
        *tools = Value::Array(vec![tools.take()]);
    }
    let mut removed = Vec::new();
    let Some(tools) = tools.as_array_mut() else {
        return removed;
    };
    tools.retain_mut(|tool| {
        if !is_callers(tool) {
            let name = tool["name"].as_str().or(tool["type"].as_str());
            removed.push(name.unwrap_or("a tool").to_owned());
            return false;
        }
        if let Some(inner) = tool.get_mut("tools") {
            removed.extend(retain_tools(inner, is_callers));
        }
        true
    });
    removed
}

fn take_from(object: &mut Map<String, Value>, fields: &[&str], taken_out: &mut Vec<String>) {
    for field in fields {
        let value = object.shift_remove(*field).unwrap_or_default();
        if !value.is_null() && value != false {
            taken_out.push((*field).to_owned());
        }
    }
}
