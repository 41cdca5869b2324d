//! How calls look on their way: which paths ask a model, which headers matter, and how replies end.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::api::every;
use super::service;
use crate::model::{Ending, Json, Name, SentTo};

const LONGEST_HEADER: usize = 2000;

/// One API's part of these facts.
pub struct Wire {
    /// How the paths that ask a model for an answer end.
    pub calls: &'static [&'static str],
    /// Such endings that applications also use for routes of their own.
    pub common_calls: &'static [&'static str],
    /// The endings of paths that take a prompt, but ask for no answer.
    pub other_jobs: &'static [&'static str],
    /// The endings of other paths whose answers an application needs, and which hold no secret.
    pub lookups: &'static [&'static str],
    /// Replies come one JSON value a line, unless the request says otherwise.
    pub streams_lines: bool,
    /// Headers and query parameters that change how a body is read, and hold no secret.
    pub headers: &'static [&'static str],
    /// A pattern for the last event of a stream. Quotes keep a reply's own text from matching.
    pub last_event: &'static str,
    /// The reasons to stop that mean that a limit cut the reply, with spaces between them.
    pub cut: &'static str,
    /// Those that mean that the rest is still to come.
    pub pending: &'static str,
    /// Those that mean that a filter, or the model itself, held it back.
    pub withheld: &'static str,
    /// Those that mean that the provider could not take what the model wrote.
    pub malformed: &'static str,
}

impl Wire {
    /// What an API has where it says nothing else.
    pub const BARE: Wire = Wire {
        calls: &[],
        common_calls: &[],
        other_jobs: &[],
        lookups: &[],
        streams_lines: false,
        headers: &[],
        last_event: "",
        cut: "",
        pending: "",
        withheld: "",
        malformed: "",
    };
}

fn wires() -> impl Iterator<Item = &'static Wire> {
    every().map(|api| api.wire())
}

fn ends_as(path: &str, endings: fn(&Wire) -> &'static [&'static str]) -> bool {
    let path = path.trim_end_matches('/');
    wires().flat_map(endings).any(|end| path.ends_with(end))
}

/// Whether the path is one for counting tokens, embeddings or the like.
pub(super) fn is_other_job(path: &str) -> bool {
    ends_as(path, |wire| wire.other_jobs)
}

/// Whether the path alone shows that a model was asked for an answer.
pub(super) fn asks_model(path: &str) -> bool {
    ends_as(path, |wire| wire.calls) && !is_other_job(path)
}

/// Whether a recording keeps the answer to a request to this path that is no call, such as one for
/// embeddings. Bedrock has those at the same path as its calls.
pub fn is_kept_beside(path: &str) -> bool {
    is_other_job(path) || asks_model(path) || ends_as(path, |wire| wire.lookups)
}

/// Whether a request that was seen on its way asks a model for an answer.
pub fn is_call(path: &str, body: &str) -> bool {
    if is_other_job(path) {
        return false;
    }
    let is_known_path = asks_model(path) || ends_as(path, |wire| wire.common_calls);
    // Gemini CLI wraps its body in `request`.
    let holds_prompt =
        |key: &str| Json::HISTORIES.contains(&key) || key == "prompt" || key == "request";
    match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(body) {
        Ok(fields) if is_known_path => fields.keys().any(|key| holds_prompt(key)),
        Ok(fields) => fields.contains_key("model") && fields.contains_key("messages"),
        // Invalid JSON, such as Python's `NaN`, may be why the call failed.
        Err(_) => is_known_path && body.trim_start().starts_with('{'),
    }
}

/// Whether the bytes are a stream with its last event, or a whole JSON value. One that ends with a
/// line break may be the first of many, as Ollama streams them.
pub fn has_ended(reply: &[u8]) -> bool {
    static LAST_EVENT: LazyLock<Regex> = LazyLock::new(|| {
        let events: Vec<_> = wires().map(|wire| wire.last_event).collect();
        Regex::new(&events.join("|")).expect("the patterns are valid")
    });
    LAST_EVENT.is_match(reply)
        || (!reply.ends_with(b"}\n") && serde_json::from_slice::<IgnoredAny>(reply).is_ok())
}

/// What a reason to stop means, in any API's word: tracing libraries mix them.
pub fn ending(stop: &str) -> Ending {
    static WORDS: LazyLock<Vec<(&str, Ending)>> = LazyLock::new(|| {
        let words = |list: fn(&Wire) -> &'static str, ending| {
            let words = wires().flat_map(move |wire| list(wire).split_ascii_whitespace());
            words.map(move |word| (word, ending))
        };
        words(|wire| wire.pending, Ending::Pending)
            .chain(words(|wire| wire.cut, Ending::Cut))
            .chain(words(|wire| wire.withheld, Ending::Withheld))
            .chain(words(|wire| wire.malformed, Ending::Malformed))
            .collect()
    });
    let found = WORDS
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(stop));
    found.map_or(Ending::Finished, |(_, ending)| *ending)
}

/// The host of a URL, if it has one, its path and its query.
pub fn parts_of_url(url: &str) -> (Option<&str>, &str, &str) {
    let url = url.split('#').next().unwrap_or(url);
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let Some((_, rest)) = url.split_once("://") else {
        return (None, url, query);
    };
    let (place, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = place.rsplit('@').next().unwrap_or(place);
    (host.split(':').next(), path, query)
}

/// What a turn keeps of a request's URL and headers, so that it can be sent again. It is a trace
/// line's `sent_to`.
pub fn sent_to<'a>(url: &'a str, headers: impl IntoIterator<Item = (&'a str, &'a str)>) -> SentTo {
    let (host, path, query) = parts_of_url(url);
    let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
    SentTo {
        service: host.map(|host| service::at(host, path).name.as_str().into()),
        headers: kept_headers(headers.into_iter().chain(parameters)),
    }
}

/// Those of a request's headers that say how its body is read. A trace may hold anything, so only
/// listed names with plain values pass.
pub fn kept_headers<'a>(
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<Name, Name> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ",._=- ".contains(c);
    let mut kept: BTreeMap<Name, Name> = BTreeMap::new();
    for (name, value) in headers {
        let mut listed = wires().flat_map(|wire| wire.headers);
        let Some(&name) = listed.find(|listed| listed.eq_ignore_ascii_case(name)) else {
            continue;
        };
        let value = match kept.get(name) {
            Some(earlier) => format!("{earlier},{value}"),
            None => value.to_owned(),
        };
        if value.len() <= LONGEST_HEADER && value.chars().all(is_plain) {
            kept.insert(name.into(), value.into());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_api_takes_the_start_of_a_stream_for_its_end() {
        assert!(!has_ended(b"data: {\"text\": \"Hel\"}\n\n"));
    }

    #[test]
    fn a_turn_keeps_versions_and_no_key() {
        let url = "https://ada:pw@shop.openai.azure.com:443/openai/x?api-version=2026-01&key=k";
        let headers = [
            ("Anthropic-Beta", "a-1"),
            ("anthropic-beta", "b-2"),
            ("anthropic-version", "1\r\nHost: a.test"),
            ("x-api-key", "made-up"),
        ];
        let kept = json!({"anthropic-beta": "a-1,b-2", "api-version": "2026-01"});
        assert_eq!(
            json!(sent_to(url, headers)),
            json!({"service": "azure", "headers": kept})
        );
    }
}
