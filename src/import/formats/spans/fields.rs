//! Small tools for rebuilding a library's JSON without losing any of it.

use serde_json::{Map, Value};

use crate::model::holds_text;
use crate::provider::is_listed;

/// The first of these fields that is not null.
pub fn first<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .map(|key| &object[key])
        .find(|value| !value.is_null())
}

/// An object of the fields that are not null.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let filled = fields.into_iter().filter(|(_, value)| !value.is_null());
    filled
        .map(|(key, value)| (key.to_owned(), value))
        .collect::<Map<_, _>>()
        .into()
}

/// `rebuilt`, with the fields of `written` that are not in `claimed`, a list with spaces between its
/// words. The API's reader shows each of them in a row of its own.
pub fn with_unclaimed(mut rebuilt: Value, written: &Value, claimed: &str) -> Value {
    if let (Some(target), Some(fields)) = (rebuilt.as_object_mut(), written.as_object()) {
        for (key, value) in fields {
            if !is_listed(claimed, key) && holds_text(value) && !target.contains_key(key) {
                target.insert(key.clone(), value.clone());
            }
        }
    }
    rebuilt
}
