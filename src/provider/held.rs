//! A request that stands alone, for a call that went on from what its provider kept.

use super::{Api, Field};
use crate::model::{Json, Message, Prompt, Text};

/// Whether the request names earlier calls, or their items, in the place of history.
pub fn refers_to_history(api: &dyn Api, request: &Json, prompt: &Prompt) -> bool {
    api.spec()
        .history_fields
        .iter()
        .any(|link| request.has(link))
        || prompt.messages.iter().any(|it| it.referred.is_some())
}

/// `request` with the whole of its `prompt` written out, which the trace has from earlier turns. It
/// still has its `history_fields`.
pub fn with_held_history(api: &dyn Api, request: &Json, prompt: &Prompt) -> Json {
    let is_field = |message: &Message| {
        let mut fields = request.fields().iter();
        fields.any(|(key, it)| api.field(key) == Field::System && it.raw() == Some(&message.raw))
    };
    let opening = prompt.system.iter().filter(|message| !is_field(message));
    let messages = opening.chain(&prompt.messages);
    let items = messages.map(|message| message.referred.as_ref().unwrap_or(&message.raw));
    let history = prompt.opening_tools.iter().chain(items).map(Text::clone);
    let mut whole = request.clone();
    let mut keys = Json::HISTORIES.into_iter();
    if let Some(key) = keys.find(|key| api.field(key) == Field::Messages) {
        whole.set(key, Json::List(history.collect()));
    }
    whole
}
