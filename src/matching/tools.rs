//! The descriptions in a tool's definition.

use std::ops::Range;

use serde_json::Value;

/// Where `json` spells the description, other than in the places that are `taken`.
pub fn spelled(json: &str, description: &str, taken: &[Range<usize>]) -> Option<Range<usize>> {
    let quoted = Value::from(description).to_string();
    let mut places = json
        .match_indices(&quoted)
        .map(|(at, _)| at + 1..at + quoted.len() - 1);
    places.find(|place| !taken.contains(place))
}
