//! A request that stands alone, for a call that went on from history which its provider kept.

use serde_json::Value;

use super::{Api, Field};
use crate::model::{Json, Message, Prompt};

/// `request` with the whole of its `prompt` written out, which the trace has from earlier turns. It
/// still has the [`Api::history_fields`] that refer to those. `None` if it has none of them.
pub fn with_held_history(api: &dyn Api, request: &Json, prompt: &Prompt) -> Option<Json> {
    if !api.history_fields().iter().any(|link| request.has(link)) {
        return None;
    }
    let mut whole = request.clone();
    let is_field = |message: &Message, kind: Field| {
        let mut fields = request.fields().iter();
        fields.any(|(key, value)| api.field(key) == kind && value.raw() == Some(&message.raw))
    };
    if (prompt.tools.as_ref()).is_some_and(|tools| !is_field(tools, Field::Tools)) {
        let tools: Value = prompt.tools().map(|tool| tool.definition.clone()).collect();
        whole.set("tools", Json::from_value(&tools));
    }
    let opening = prompt.system.iter();
    let history = opening
        .filter(|message| !is_field(message, Field::System))
        .chain(&prompt.messages);
    let items = history.map(|message| message.raw.clone());
    let mut keys = Json::HISTORIES.into_iter();
    if let Some(key) = keys.find(|key| api.field(key) == Field::Messages) {
        whole.set(key, Json::List(items.collect()));
    }
    Some(whole)
}
