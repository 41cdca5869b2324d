//! What a line says about its call besides the request and the reply. The rest becomes metadata.

use std::time::Duration;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::fields::{Field, Fields};
use super::identity::{self, Identity};
use super::names::{self, Names};
use crate::import::call::{Call, Ids, id_of};
use crate::import::formats::{body, metadata};
use crate::import::read::Parser;
use crate::import::request_ids;
use crate::model::{Json, Name, Store, Time, Usage};
use crate::provider;

/// Keeps one copy of each name and value of metadata, since most repeat from line to line.
#[derive(Default)]
pub struct Facts {
    names: FxHashSet<Name>,
    values: Store,
}

impl Facts {
    /// Call this once the call has its response, whose own time and counts come first.
    pub fn fill(&mut self, call: &mut Call, mut fields: Fields, parser: &mut Parser) {
        if fields.0.is_empty() {
            return;
        }
        // An error may be an object, so it is taken before objects are taken apart.
        let error = fields.take(names::ERROR, error_in);
        call.error = error
            .flatten()
            .or(call.error.take())
            .or_else(|| failure_in(&fields));
        fields.take_objects_apart(parser);
        let Identity {
            thread,
            better_names,
            user,
        } = identity::take(&mut fields);
        // One session on the line may hold several conversations that the requests name.
        let in_request =
            |request| request_ids::thread_in(&request_ids::tags(request), better_names);
        let thread = thread.map(|id| call.request.as_ref().and_then(in_request).unwrap_or(id));
        call.thread = call.thread.take().or(thread);
        call.exchange.ids.user = user.or(call.exchange.ids.user.take());
        take_time(call, &mut fields);
        // Most lines have no other fields.
        if fields.0.is_empty() {
            return;
        }
        take_usage(call, &mut fields);
        take_transport(call, &mut fields);
        if call.model.is_none() {
            let is_named = call
                .request
                .as_ref()
                .is_some_and(|request| request.has("model"));
            let names = if is_named { &["model"] } else { names::MODEL };
            call.model = fields.take(names, Field::text).map(Name::from);
        }
        let mut id = |names: Names| fields.take(names, Field::word).map(Name::from);
        call.exchange.ids.trace = id(&["traceid"]);
        call.exchange.ids.span = id(&["spanid"]);
        self.keep(call, fields.0.iter().map(|it| (&*it.name, &it.value)));
    }

    /// Adds fields to the call's metadata.
    pub fn keep<'a>(&mut self, call: &mut Call, fields: impl Iterator<Item = (&'a str, &'a Json)>) {
        let mut kept = std::mem::take(&mut call.exchange.metadata).into_vec();
        for (name, value) in fields {
            let value = value.parse().unwrap_or_default();
            let Some((name, value)) = metadata::entry(name, value) else {
                continue;
            };
            let name = self.names.get(&name).cloned().unwrap_or(name);
            self.names.insert(name.clone());
            kept.push((name, self.values.shared(&value)));
        }
        call.exchange.metadata = kept.into();
    }
}

/// The ids by which a request and its reply may be known on different lines.
pub fn ids_in(fields: &Fields) -> Ids {
    let others = ["thread", "session", "user", "username", "useremail"];
    let is_id = |field: &&Field| names::is_id(&field.name) || others.contains(&&*field.plain);
    let named = |field: &Field| {
        let id = id_of(&field.value.parse().ok()?)?;
        Some((field.plain.clone(), id.to_string()))
    };
    fields.0.iter().filter(is_id).filter_map(named).collect()
}

pub fn tells_of_failure(fields: &Fields) -> bool {
    let mut errors = fields.named(names::ERROR).filter_map(error_in);
    errors.any(|error| error.is_some()) || failure_in(fields).is_some()
}

/// The inner `None` is for a field that says there was no error.
fn error_in(field: &Field) -> Option<Option<String>> {
    Some(match field.value.parse().ok()? {
        Value::Bool(true) => Some("the log marks this call as failed".into()),
        mut error => {
            metadata::scrub(&mut error);
            provider::error_message(&error)
        }
    })
}

/// A failure that a line tells by its status, and not by an error.
fn failure_in(fields: &Fields) -> Option<String> {
    let is_failure = |status: &String| {
        let status = status.to_lowercase();
        // In an evaluation, a bare `fail` says that the answer was wrong.
        let starts = ["error", "failed", "failure", "timeout", "exception"];
        starts.iter().any(|word| status.starts_with(word))
    };
    let status = fields
        .named(&["status"])
        .filter_map(Field::text)
        .find(is_failure)?;
    Some(format!("the log gives the status `{status}`"))
}

fn take_time(call: &mut Call, fields: &mut Fields) {
    let read = |field: &Field| Time::from_json(&field.value.parse().ok()?);
    if call.time.is_none() {
        call.time = fields.take(names::TIME, read);
    }
    if call.time.is_none()
        && fields.has(names::OTHER_TIME)
        && !response_has(call, &["created", "created_at", "createTime"])
    {
        call.time = fields.take(names::OTHER_TIME, |field| {
            read(field).filter(|time| time.instant().is_some() || time.is_ambiguous())
        });
    }
    let mut duration = |names: Names, per_second: f64| {
        fields.take(names, |field| {
            Duration::try_from_secs_f64(field.word()?.parse::<f64>().ok()? / per_second).ok()
        })
    };
    let logged = duration(names::MILLISECONDS, 1e3).or_else(|| duration(names::SECONDS, 1.0));
    call.exchange.duration = call.exchange.duration.or(logged);
}

fn take_usage(call: &mut Call, fields: &mut Fields) {
    let has_counts = fields.has(names::INPUT_TOKENS) || fields.has(names::OUTPUT_TOKENS);
    if !has_counts
        || response_has(
            call,
            &[
                "usage",
                "usageMetadata",
                "usage_metadata",
                "prompt_eval_count",
            ],
        )
    {
        return;
    }
    let mut count = |names: Names| {
        let count = fields.take(names, |field| provider::count(&field.value.parse().ok()?));
        // Loggers write 0 where they were told nothing.
        count.filter(|count| *count > 0)
    };
    // Anthropic counts these two apart from the rest of the input.
    let read = count(&["cachereadinputtokens", "cachereadinputtokencount"]);
    let written = count(&[
        "cachecreationinputtokens",
        "cachewriteinputtokencount",
        "cachewriteinputtokens",
    ]);
    let cached = count(&[
        "cachedtokens",
        "prompttokensdetailscachedtokens",
        "inputtokensdetailscachedtokens",
        "promptcachehittokens",
        "cachedcontenttokencount",
    ]);
    let input = match count(&["prompttokens"]) {
        Some(whole) => Some(whole),
        None => [count(names::INPUT_TOKENS), read, written]
            .into_iter()
            .flatten()
            .reduce(i64::saturating_add),
    };
    call.usage = Some(Usage {
        input,
        cached: read.or(cached),
        output: count(names::OUTPUT_TOKENS),
    });
}

fn take_transport(call: &mut Call, fields: &mut Fields) {
    take_url(call, fields);
    if call.http_status.is_none() {
        call.http_status = fields.take(names::STATUS, |field| {
            body::likely_status(&field.value.parse().ok()?)
        });
    }
    fields.take(&["method"], |field| {
        field
            .text()
            .filter(|method| method.eq_ignore_ascii_case("POST"))
    });
}

pub fn take_url(call: &mut Call, fields: &mut Fields) {
    let is_address = |text: &String| text.starts_with('/') || text.starts_with("http");
    let url = fields.take(names::URL, |field| field.text().filter(is_address));
    if let (Some(url), None) = (url, &call.path) {
        call.set_url(&url, []);
    }
}

/// Whether the response, or an event of it, has any of these fields.
fn response_has(call: &Call, keys: &[&str]) -> bool {
    match &call.response {
        Some(Value::Object(fields)) => keys
            .iter()
            .any(|key| fields.get(*key).is_some_and(|value| !value.is_null())),
        Some(Value::String(text)) => provider::mentions(text, keys),
        Some(events) => provider::mentions(&events.to_string(), keys),
        None => false,
    }
}
