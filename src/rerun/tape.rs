//! The responses of a recording, to be sent again.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::import::Input;
use crate::model::{Name, Trace, Turn, TurnId, hash_of, parse_json};
use crate::provider::{self, Framing};
use crate::record::{Answer, OtherRequest, PROGRAM_HUNG_UP, Reply};
use crate::{Error, Result};

/// The fields in which APIs put the arguments of a call.
const ARGUMENTS: [&str; 3] = ["arguments", "input", "args"];
const NO_RETRY: (&str, &str) = ("x-should-retry", "false");
/// How much later than in the recording a program's timeout may strike.
const MARGIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Tape {
    /// The bodies as they came, by their line. Other logs than ours have only what their turns keep.
    bodies: FxHashMap<usize, Bytes>,
    others: FxHashMap<String, OtherRequest>,
    /// The failed calls that the program did not make again.
    given_up: FxHashSet<TurnId>,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "promptscope")]
    _version: IgnoredAny,
    #[serde(borrow)]
    response: Response<'a>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    body: &'a RawValue,
    encoding: Option<String>,
}

impl Tape {
    pub fn read(trace: &Path, turns: &Trace) -> Result<Tape> {
        let mut tape = Tape {
            given_up: given_up(turns),
            ..Tape::default()
        };
        each_line(trace, |number, line| {
            let body = serde_json::from_slice(line).ok().and_then(body_in);
            tape.bodies.extend(body.map(|body| (number, body)));
        })?;
        let beside = OtherRequest::file_beside(trace);
        if beside.is_file() {
            each_line(&beside, |_, line| {
                let other = serde_json::from_slice::<OtherRequest>(line).ok();
                // A later answer replaces an earlier one, as a retry's does a failure.
                (tape.others).extend(other.map(|other| (other.request.clone(), other)));
            })?;
        }
        Ok(tape)
    }

    /// The names of the services that were asked for something else than a reply.
    pub fn other_services(&self) -> impl Iterator<Item = &Name> {
        self.others.values().flat_map(|other| &other.service)
    }

    pub fn other(&self, path: &str, body: &[u8]) -> Option<Answer> {
        let other = self.others.get(&OtherRequest::key(path, body))?;
        let body = other.body.get().to_owned();
        Some(reply(other.status_code, Framing::Whole, body.into()))
    }

    /// A turn's response in the form that is asked for. Its calls get the ids that were made anew, so
    /// that the application's tools know them.
    pub fn answer(&self, turn: &Turn, framing: Framing, fresh_ids: &[(String, String)]) -> Answer {
        let recorded = self.bodies.get(&turn.place.line);
        let joined = turn.reply.as_ref().map(|reply| &reply.raw);
        let joined = joined.filter(|raw| !raw.is_empty());
        let whole = || joined.map(|raw| Bytes::from(raw.to_string()));
        if let Some(status) = turn.exchange.status.filter(|status| *status >= 300) {
            let body = recorded.cloned().or_else(whole).unwrap_or_default();
            let mut failure = reply(status, Framing::Whole, body);
            if let Answer::Reply(reply) = &mut failure
                && self.given_up.contains(&turn.id)
            {
                reply.headers.push(NO_RETRY);
            }
            return failure;
        }
        // A reply that broke off, or that holds an error, can only be sent as it came.
        if let (Some(_), Some(body)) = (&turn.error, recorded) {
            return Answer::Reply(Reply {
                status: 200,
                headers: vec![("content-type", Framing::of(body).content_type())],
                body: body.clone(),
                breaks_off: !provider::has_ended(body),
            });
        }
        let (None, Some(joined)) = (&turn.error, joined) else {
            let error = turn.error.as_deref().unwrap_or("no reply was recorded");
            // A program that tired of waiting must get the time to do so again.
            let waited = turn.exchange.duration.filter(|_| error == PROGRAM_HUNG_UP);
            return Answer::HangUp {
                cause: error.to_owned(),
                after: waited.map_or(Duration::ZERO, |it| it + MARGIN),
            };
        };
        let has_old_id = fresh_ids.iter().any(|(old, _)| joined.contains(old));
        let as_it_came = recorded.filter(|body| Framing::of(body) == framing);
        if let (Some(body), false) = (as_it_came, has_old_id) {
            return reply(200, framing, body.clone());
        }
        let mut body: Value = parse_json(joined).unwrap_or_default();
        let has_renewed = renew_ids(&mut body, fresh_ids, false);
        match (as_it_came, provider::of_response(&body)) {
            (Some(body), _) if !has_renewed => reply(200, framing, body.clone()),
            (_, Some(api)) => reply(200, framing, framing.write(api, body).into()),
            (_, None) => refusal(
                "the log has this reply's text, but not the response; make a recording with `promptscope record`",
            ),
        }
    }
}

fn given_up(trace: &Trace) -> FxHashSet<TurnId> {
    let mut last_failure = FxHashMap::default();
    for turn in &trace.turns {
        if turn.error.is_some() || !last_failure.is_empty() {
            let messages = turn.prompt.messages.iter().map(|message| message.content);
            let request = hash_of(Vec::from_iter(messages));
            match turn.error {
                Some(_) => last_failure.insert(request, turn.id),
                None => last_failure.remove(&request),
            };
        }
    }
    last_failure.into_values().collect()
}

/// An error that SDKs show, and do not retry.
pub fn refusal(why: &str) -> Answer {
    let message = format!("promptscope rerun: {why}");
    let error = json!({"type": "invalid_request_error", "code": 400, "message": message});
    let body = json!({"type": "error", "error": error, "message": message});
    Answer::Reply(Reply {
        status: 400,
        headers: vec![("content-type", "application/json"), NO_RETRY],
        body: body.to_string().into(),
        breaks_off: false,
    })
}

fn reply(status: u16, framing: Framing, body: Bytes) -> Answer {
    let mut headers = vec![("content-type", framing.content_type())];
    if status >= 400 {
        // There is nothing to wait for.
        headers.push(("retry-after-ms", "1"));
    }
    Answer::Reply(Reply {
        status,
        headers,
        breaks_off: false,
        body,
    })
}

/// Returns whether any was renewed.
fn renew_ids(value: &mut Value, fresh_ids: &[(String, String)], is_argument: bool) -> bool {
    let mut has_renewed = false;
    match value {
        Value::String(text) if is_argument => {
            for (old, new) in fresh_ids {
                has_renewed |= text.contains(old);
                *text = text.replace(old, new);
            }
        }
        Value::Array(items) => {
            for item in items {
                has_renewed |= renew_ids(item, fresh_ids, is_argument);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let is_argument = is_argument || ARGUMENTS.contains(&key.as_str());
                has_renewed |= renew_ids(field, fresh_ids, is_argument);
            }
        }
        _ => {}
    }
    has_renewed
}

fn body_in(line: Line) -> Option<Bytes> {
    let Response { body, encoding } = line.response;
    Some(match serde_json::from_str::<String>(body.get()) {
        Ok(text) if encoding.is_some() => STANDARD.decode(text).ok()?.into(),
        Ok(text) => text.into(),
        Err(_) => body.get().to_owned().into(),
    })
}

fn each_line(path: &Path, mut visit: impl FnMut(usize, &[u8])) -> Result<()> {
    let (text, _) = Input::named(path).open()?;
    for (number, line) in (1..).zip(BufReader::new(text).split(b'\n')) {
        visit(number, &line.map_err(Error::io("read", path))?);
    }
    Ok(())
}
