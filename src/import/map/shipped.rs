//! Formats that are only a matter of where their fields lie. Each is a map in this folder.

use std::sync::OnceLock;

use super::Map;
use crate::model::Json;

struct Shipped {
    /// Whether a record has the format's marks.
    claims: fn(&Json) -> bool,
    code: &'static str,
    compiled: OnceLock<Map>,
}

impl Shipped {
    const fn new(claims: fn(&Json) -> bool, code: &'static str) -> Shipped {
        Shipped {
            claims,
            code,
            compiled: OnceLock::new(),
        }
    }
}

static ALL: [Shipped; 1] = [Shipped::new(is_mlflow, include_str!("mlflow.jq"))];

/// The map of the record's format, if it has one.
pub fn map_of(record: &Json) -> Option<Map> {
    let format = ALL.iter().find(|format| (format.claims)(record))?;
    let compile = || Map::new(format.code).expect("the map is valid");
    Some(format.compiled.get_or_init(compile).clone())
}

/// Whether the JSON of a field has this text in it.
fn holds(record: &Json, key: &str, text: &str) -> bool {
    let raw = record.get(key).and_then(Json::raw);
    raw.is_some_and(|raw| raw.contains(text))
}

fn is_mlflow(record: &Json) -> bool {
    let has_spans = |key: &str| holds(record, key, "mlflow.span");
    let is_row = || record.has("trace_id") || record.has("request_id");
    (record.has("info") && has_spans("data"))
        || ((has_spans("trace") || has_spans("spans")) && is_row())
}
