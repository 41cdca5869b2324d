//! The descriptions in a tool's definition.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Description, MatchedText};

/// Each text, with the first place where `json` spells it that an earlier one has not taken.
pub fn descriptions(
    json: &str,
    texts: impl Iterator<Item = (Option<String>, MatchedText)>,
) -> Vec<Description> {
    let mut all: Vec<Description> = Vec::new();
    for (pointer, matched) in texts {
        let quoted = Value::from(matched.text.as_str()).to_string();
        let spelled = json
            .match_indices(&quoted)
            .map(|(at, _)| at + 1..at + quoted.len() - 1)
            .find(|place| all.iter().all(|one| one.spelled.as_ref() != Some(place)));
        all.push(Description {
            pointer,
            spelled,
            matched: Arc::new(matched),
        });
    }
    all
}
