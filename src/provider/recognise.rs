//! Which API a call was made to.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::api::{ALL, OLLAMA};
use super::values::{first_event, has_any, raw_field};
use super::{Api, Field, OpenAiChat, OpenAiResponses};
use super::{ollama, wire};
use crate::model::Json;
use crate::text::pattern;

/// What an API can be known by, strongest first.
#[derive(Clone, Copy)]
pub enum Sign<'a> {
    Path(&'a str),
    /// The request, apart from its messages.
    Fields(&'a Json),
    /// A response body, or the first event of a stream.
    Response(&'a Value),
    /// The raw JSON of one message.
    Message(&'a str),
    Model(&'a str),
}

/// Whether a body is a call to a model.
pub fn is_request(body: &Json) -> bool {
    if names_stored_prompt(body) {
        return true;
    }
    let mut fields = body.fields().iter();
    let Some((key, history)) =
        fields.find(|(key, _)| ALL.iter().any(|api| api.field(key) == Field::Messages))
    else {
        return false;
    };
    if history
        .items()
        .first()
        .is_some_and(|first| mentions(first, &["role", "parts"]))
    {
        return true;
    }
    let model = body.field::<String>("model");
    let is_list = matches!(history, Json::List(_));
    if &**key == "messages" {
        return is_list && (model.is_some() || body.has("system") || body.has("modelId"));
    }
    let is_one_message =
        |json: &str| json.starts_with('"') || mentions(json, &["parts", "type", "role"]);
    if !is_list && !history.raw().is_some_and(|json| is_one_message(json)) {
        return false;
    }
    let stands_for_model = [
        "previous_response_id",
        "previous_interaction_id",
        "agent_config",
    ];
    match model {
        Some(model) => !holds_no_conversation(&model),
        None => has_any(body, &stands_for_model),
    }
}

/// Whether it is a model for embeddings, speech or the like, whose requests have an `input` too.
pub fn holds_no_conversation(model: &str) -> bool {
    static JOB: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)embed|moderation|rerank|\btts\b|whisper|dall-e|gpt-image"));
    // The rest of a tuned model's name is its owner's choice.
    let tuned = model.strip_prefix("ft:");
    JOB.is_match(tuned.and_then(|it| it.split(':').next()).unwrap_or(model))
}

/// In OpenAI's Responses, a stored prompt supplies the model and may supply all of the input.
fn names_stored_prompt(body: &Json) -> bool {
    let prompt = raw_field(body, "prompt");
    prompt.starts_with('{') && mentions(prompt, &["id"])
}

/// Whether the URL or the response shows that a model was asked, whatever the request looks like.
pub fn looks_like_call(path: Option<&str>, response: Option<&Value>) -> bool {
    let answers = |body: &Value| {
        let lists = ["choices", "candidates", "output", "content", "steps"];
        of_response(body).is_some() && lists.iter().any(|key| !first_event(body)[key].is_null())
    };
    path.is_some_and(wire::asks_model) || response.is_some_and(answers)
}

/// What a log holds of one call.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub path: Option<&'a str>,
    /// The API, if the log's format says it.
    pub api: Option<&'static dyn Api>,
    pub request: Option<&'a Json>,
    pub response: Option<&'a Value>,
}

/// The call's API, or `None` if its URL is one that does not call a model.
pub fn of_call(call: Seen) -> Option<&'static dyn Api> {
    let path = call.path.unwrap_or_default();
    if wire::is_other_job(path) {
        return None;
    }
    if call.api.is_some() {
        return call.api;
    }
    if let Some(api) = ollama::of_call(call) {
        return Some(api);
    }
    let Some(request) = call.request else {
        return Some(&OpenAiChat);
    };
    let fits = |api: &&dyn Api| {
        request
            .fields()
            .iter()
            .any(|(key, _)| api.field(key) == Field::Messages)
    };
    let candidates: Vec<&dyn Api> = ALL.iter().copied().filter(fits).collect();
    if candidates.is_empty() && names_stored_prompt(request) {
        return Some(&OpenAiResponses);
    }
    let messages = request.get("messages").into_iter().flat_map(Json::items);
    let mut signs = [Sign::Path(path), Sign::Fields(request)]
        .into_iter()
        .chain(call.response.map(first_event).map(Sign::Response))
        .chain(messages.map(|message| Sign::Message(message)));
    let shown_by = |sign: Sign| candidates.iter().find(|api| api.shows(sign));
    let by_model = || shown_by(Sign::Model(&request.field::<String>("model")?));
    let shown = signs.find_map(shown_by).or_else(by_model);
    shown.or(candidates.first()).copied()
}

/// The API that a response is in. Gateways and tracing may answer in another than they were asked.
pub fn of_response(response: &Value) -> Option<&'static dyn Api> {
    OLLAMA
        .iter()
        .chain(ALL)
        .copied()
        .find(|api| api.shows(Sign::Response(first_event(response))))
}

/// Whether raw JSON holds any of these words as a whole string.
pub fn mentions(json: &str, words: &[&str]) -> bool {
    let is_word = |rest: &str| {
        let mut after = words.iter().filter_map(|word| rest.strip_prefix(word));
        after.any(|after| after.starts_with('"'))
    };
    memchr::memchr_iter(b'"', json.as_bytes()).any(|quote| is_word(&json[quote + 1..]))
}

/// As [`mentions`], in one field of a request.
pub fn field_mentions(request: &Json, key: &str, words: &[&str]) -> bool {
    mentions(raw_field(request, key), words)
}
