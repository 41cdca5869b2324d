//! A request that needs no earlier call, since those may not be in the export.

use serde_json::{Value, json};

use crate::model::{Json, Role, Text, Turn, parse_json};
use crate::provider::{self, Api};

/// The request, holding the history that the provider kept.
pub fn self_contained(turn: &Turn) -> Option<Json> {
    let request = turn.request.as_ref()?;
    let Some(api) = api_that_holds_history(turn) else {
        return Some(request.clone());
    };
    let mut whole = provider::with_held_history(api, request, &turn.prompt);
    for link in api.spec().history_fields {
        whole.take(link);
    }
    // A bare string may stand for a whole input, but not for an item of one.
    let as_item = |raw: &Text| {
        let text = parse_json::<String>(&raw.peek()).ok();
        let message = text.and_then(|text| api.text_message(Role::User, &text));
        message.map_or_else(|| raw.clone(), |message| message.to_string().into())
    };
    if let Some(Json::List(items)) = whole.get("input") {
        whole.set("input", Json::List(items.iter().map(as_item).collect()));
    }
    Some(whole)
}

/// Whether its prompt has what the provider kept, exactly as earlier calls of the log show it.
pub fn is_restored(turn: &Turn) -> bool {
    turn.rebuilt && !turn.is_retold
}

/// `None` unless the trace has history for the turn that its request lacks.
fn api_that_holds_history(turn: &Turn) -> Option<&'static dyn Api> {
    let (api, request) = (provider::named(turn.prompt.api)?, turn.request.as_ref()?);
    let refers = || provider::refers_to_history(api, request, &turn.prompt);
    (is_restored(turn) || (!turn.gaps.history && refers())).then_some(api)
}

/// The fields that [`self_contained`] takes out. They still say which call came before.
pub fn links(turn: &Turn) -> Option<Value> {
    let (api, request) = (api_that_holds_history(turn)?, turn.request.as_ref()?);
    let names = api.spec().history_fields.iter();
    let fields = names.filter_map(|name| Some((*name, request.field::<Value>(name)?)));
    Some(Value::from_iter(fields)).filter(|links| *links != json!({}))
}
