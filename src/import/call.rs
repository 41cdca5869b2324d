//! What a container hands on: one model call, not yet understood.

use serde_json::Value;

use crate::model::{Exchange, Gaps, Injected, Json, Name, Text, Time, Usage};
use crate::provider::{self, Api};

/// SDK calls are often logged as their keyword arguments, with those that belong to the transport.
const TRANSPORT: [&str; 11] = [
    "headers",
    "extra_headers",
    "default_headers",
    "extra_query",
    "http_options",
    "httpOptions",
    "api_key",
    "apiKey",
    "authorization",
    "base_url",
    "url",
];

#[derive(Default)]
pub struct Call {
    /// The line on which it starts.
    pub line: usize,
    /// The path of the URL. The query is left out, since it can hold a key.
    pub path: Option<String>,
    /// The request's API, if the container knows it.
    pub api: Option<&'static dyn Api>,
    pub request: Option<Json>,
    /// The response body: an object, a stream as text, or a stream's events in an array.
    pub response: Option<Value>,
    pub http_status: Option<u64>,
    /// A failure that the container knows of.
    pub error: Option<String>,
    /// Counts that the container knows of. They win over the response's.
    pub usage: Option<Usage>,
    pub sections: Option<Json>,
    pub thread: Option<Name>,
    pub time: Option<Time>,
    pub model: Option<Name>,
    pub bot: Option<Name>,
    pub budget: Option<i64>,
    /// The duration, ids and metadata. The endpoint and the status are filled in from the fields above.
    pub exchange: Exchange,
    pub gaps: Gaps,
    pub rebuilt: bool,
    /// Texts that the container knows a harness to have written. They hold for later calls too.
    pub injected: Vec<(Text, Injected)>,
}

impl Call {
    /// Its API, or `None` if its URL is one that does not call a model.
    pub fn api(&self) -> Option<&'static dyn Api> {
        provider::of_call(provider::Seen {
            path: self.path.as_deref(),
            api: self.api,
            request: self.request.as_ref(),
            response: self.response.as_ref(),
        })
    }
}

/// A logged request as the API received it: unwrapped, and without headers or keys.
pub fn body_of(mut logged: Json) -> Json {
    // Gemini CLI's endpoint wraps the request, and Google's SDKs group the instructions under `config`.
    let is_gemini = logged.has("contents")
        || logged
            .get("request")
            .is_some_and(|inner| inner.has("contents"));
    let nested = if is_gemini {
        logged.take("request").or_else(|| logged.take("config"))
    } else {
        None
    };
    let nested = nested
        .and_then(|json| json.parse().ok())
        .map(|value| Json::from_value(&value));
    if let Json::Object(fields) = &mut logged {
        fields.extend(nested.iter().flat_map(Json::fields).cloned());
        fields.retain(|(key, _)| !TRANSPORT.iter().any(|name| key.eq_ignore_ascii_case(name)));
    }
    logged
}

/// The path of `url`, without host or query.
pub fn path_of(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    match url.split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("", |at| &rest[at..]).to_owned(),
        None => url.to_owned(),
    }
}

/// Gemini and Bedrock name the model in the URL.
pub fn model_in(path: &str) -> Option<Name> {
    let in_gemini = path
        .split_once("/models/")
        .and_then(|(_, rest)| rest.split_once(':'));
    let (model, _) = in_gemini.or_else(|| path.split_once("/model/")?.1.rsplit_once('/'))?;
    Some(model.replace("%3A", ":").replace("%2F", "/").into())
}
