//! What a container hands on: one model call, not yet understood.

use serde_json::Value;

use crate::model::{Gaps, Json, Name, Usage};

#[derive(Debug, Default)]
pub struct Call {
    /// The line on which it starts.
    pub line: usize,
    /// The path of the URL. The query is left out, since it can hold a key.
    pub path: Option<String>,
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
    pub time: Option<Name>,
    pub model: Option<Name>,
    pub bot: Option<Name>,
    pub budget: Option<i64>,
    pub gaps: Gaps,
    pub rebuilt: bool,
}

/// The path of `url`, without host or query.
pub fn path_of(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    match url.split_once("://") {
        Some((_, rest)) => rest.find('/').map_or("", |at| &rest[at..]).to_owned(),
        None => url.to_owned(),
    }
}

/// A time as it was written or, for seconds or milliseconds since 1970, in RFC 3339.
pub fn time_of(value: &Value) -> Option<Name> {
    const LARGEST_SECONDS: f64 = 1e11;
    let Some(number) = value.as_f64() else { return value.as_str().map(Name::from) };
    let seconds = if number > LARGEST_SECONDS { number / 1000.0 } else { number };
    Some(jiff::Timestamp::from_second(seconds as i64).ok()?.to_string().into())
}
