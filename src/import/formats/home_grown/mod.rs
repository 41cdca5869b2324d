//! The logs that applications write for themselves. No two are alike, so this looks for a request
//! and a reply by their shape and their usual names, and records each guess for the user to see.

mod envelope;
mod facts;
mod fields;
mod identity;
mod inner;
mod messages;
pub mod names;
mod prompt;
mod reply;
mod request;
mod search;

use serde_json::Value;

use super::marks::Marks;
use super::{Container, Fit, Outcome, body};
use crate::import::call::{Call, Half, body_of};
use crate::import::read::{Parser, log_line};
use crate::model::{Json, Name};
use crate::provider::{self, field_mentions, has_any};
pub use envelope::set_response;
use facts::Facts;
use fields::Fields;
pub use identity::Identity;
use inner::Own;
pub use messages::{CONTENT_FIELDS, with_role};

/// How deep calls may lie within a record. Each level is searched once more.
const DEEPEST_CALL: usize = 12;

#[derive(Default)]
pub struct HomeGrown {
    pub parser: Parser,
    facts: Facts,
    marks: Marks,
    /// A map wrote the records, so a `prompt` or a `response` needs no other sign.
    is_told: bool,
    /// The line before said that a reply follows.
    expects_reply: bool,
}

/// Where a record is: its line and, if it is inside another, its path.
#[derive(Clone)]
struct Place {
    line: usize,
    path: String,
    depth: usize,
}

impl Place {
    fn of_line(line: usize) -> Place {
        Place {
            line,
            path: String::new(),
            depth: 0,
        }
    }

    /// The place of a field. `None` if that is too deep.
    fn within(&self, name: &str) -> Option<Place> {
        // Keys may be data, and each distinct guess is shown to the user.
        let is_key = names::is_data(name);
        (self.depth < DEEPEST_CALL).then(|| Place {
            line: self.line,
            path: search::joined(&self.path, if is_key { "*" } else { name }),
            depth: self.depth + 1,
        })
    }

    /// The place of this list's items.
    fn item(&self) -> Place {
        Place {
            path: format!("{}[]", self.path),
            ..*self
        }
    }
}

impl Container for HomeGrown {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let words = ["prompt", "Prompt", "role", "model"];
        words
            .iter()
            .any(|word| start.contains(word))
            .then_some(HomeGrown::NAME)
    }

    fn fit(&self) -> Fit {
        Fit::Guess
    }

    fn holds_back(&self) -> bool {
        false
    }

    fn claims(&self, _: &Json) -> bool {
        true
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        let is_announced = std::mem::replace(&mut self.expects_reply, announces_reply(&json));
        let announced = (is_announced && !is_of_logger(&json)).then(|| json.clone());
        let first = calls.len();
        self.read_within(&Place::of_line(line), json, calls)?;
        if let Some(reply) = announced.filter(|_| calls.len() == first) {
            let ids = facts::ids_in(&Fields::of(&reply, &mut self.parser));
            let mut half = Call {
                line,
                half: Half::Reply {
                    ids,
                    is_sure: false,
                },
                ..Call::default()
            };
            half.took("", "the reply that the line before announces");
            set_response(&mut half, reply.to_string().into());
            calls.push(half);
        }
        Ok(())
    }
}

impl HomeGrown {
    pub const NAME: &str = "application log";

    pub fn for_maps() -> HomeGrown {
        HomeGrown {
            is_told: true,
            ..HomeGrown::default()
        }
    }

    fn read_within(
        &mut self,
        place: &Place,
        mut record: Json,
        calls: &mut Vec<Call>,
    ) -> Result<(), String> {
        // loguru writes each record twice: as fields, and as the text of its line.
        if field_mentions(&record, "record", &["elapsed"]) {
            record.take("text");
        }
        let whole = record.clone();
        let mut call = Call {
            line: place.line,
            ..Call::default()
        };
        if let Some(path) = self.take_request(&mut call, &mut record) {
            if !path.is_empty() || !place.path.is_empty() {
                call.took(&search::joined(&place.path, &path), "the request");
            }
            return self.finish_within(place, call, record, calls);
        }
        let own = if request::open_prompt(&mut record, &mut self.parser) {
            Own::Prompt
        } else {
            Own::Nothing
        };
        let inner = self.take_inner(place, &mut record, own);
        // A lone call is better read with the time and the other fields around it.
        if own == Own::Nothing
            && inner.only().is_some()
            && let Some(call) = self.rebuilt(place, &mut whole.clone()).0
        {
            calls.push(call);
            return Ok(());
        }
        let (call, found) = self.rebuilt(place, &mut record);
        if let Some(call) = call {
            return self.hand_on(call, inner, calls);
        }
        if !inner.is_empty() {
            return inner.hand_on(calls);
        }
        let fields = Fields::of(&record, &mut self.parser);
        if fields.are_about_another_job() {
            return Ok(());
        }
        if let Some(cause) = lost_request(&whole, &fields) {
            return Err(cause.into());
        }
        calls.extend(self.later_half(place.line, &record, fields, found)?);
        Ok(())
    }

    /// The call that a record's fields add up to or, if they hold no prompt, the record's reply.
    fn rebuilt(
        &mut self,
        place: &Place,
        record: &mut Json,
    ) -> (Option<Call>, Option<(String, Value)>) {
        let is_empty_reply =
            |(name, value): &(Name, Json)| value.is_null() && names::is_reply(name);
        let no_reply = record
            .fields()
            .iter()
            .any(is_empty_reply)
            .then_some(&Value::Null);
        let found = self.take_reply_body(record);
        let mut fields = Fields::of(record, &mut self.parser);
        let mut call = Call {
            line: place.line,
            ..Call::default()
        };
        let reply = found.as_ref().map(|(_, reply)| reply).or(no_reply);
        if fields.are_about_another_job()
            || !request::rebuild(
                &mut call,
                &mut fields,
                reply,
                self.is_told,
                &mut self.parser,
            )
        {
            return (None, found);
        }
        self.finish_from(&mut call, fields, found);
        (Some(call), None)
    }

    /// Moves a request's body from the record to the call, and says where it was.
    pub fn take_request(&mut self, call: &mut Call, record: &mut Json) -> Option<String> {
        let (path, body) = request::take_body(record, &mut self.parser)?;
        call.request = Some(body_of(body));
        Some(path)
    }

    /// As [`HomeGrown::finish`], and adds the call with any others that the record holds.
    pub fn finish_record(
        &mut self,
        call: Call,
        rest: Json,
        calls: &mut Vec<Call>,
    ) -> Result<(), String> {
        self.finish_within(&Place::of_line(call.line), call, rest, calls)
    }

    fn finish_within(
        &mut self,
        place: &Place,
        mut call: Call,
        mut rest: Json,
        calls: &mut Vec<Call>,
    ) -> Result<(), String> {
        let inner = self.take_inner(place, &mut rest, Own::Body);
        self.finish(&mut call, rest);
        self.hand_on(call, inner, calls)
    }

    /// Gives a call that has its request all that the rest of its record says.
    pub fn finish(&mut self, call: &mut Call, mut rest: Json) {
        let found = self.take_reply_body(&mut rest);
        let fields = Fields::of(&rest, &mut self.parser);
        self.finish_from(call, fields, found);
    }

    /// The record's `response`, or else an API's response anywhere in it. Failing both, it opens
    /// the object that has a reply by name.
    fn take_reply_body(&mut self, record: &mut Json) -> Option<(String, Value)> {
        if record.fields().is_empty() {
            return None;
        }
        let is_ollama_body = record.has("done") && record.has("created_at");
        if !is_ollama_body && let Some(response) = record.field::<Value>("response") {
            record.take("response");
            return Some(("response".into(), response));
        }
        let found = reply::take_body(record, &mut self.parser);
        if found.is_none() {
            reply::open_reply(record, &mut self.parser);
        }
        found
    }

    fn finish_from(&mut self, call: &mut Call, mut fields: Fields, found: Option<(String, Value)>) {
        let found = found.or_else(|| {
            if fields.has(names::OUTPUT_TOKENS) || fields.has(&["finishreason", "stopreason"]) {
                reply::take_named(&mut fields, names::ANY_REPLY)
            } else {
                reply::take_named(&mut fields, &[names::REPLY, names::LIKELY_REPLY])
            }
        });
        // PHP gives `false` for a request that failed.
        let found = found.filter(|(_, reply)| *reply != false || !facts::tells_of_failure(&fields));
        let ids = found.is_none().then(|| facts::ids_in(&fields));
        if let Some((path, response)) = found {
            if path != "response" || !call.exchange.taken.is_empty() {
                call.took(&path, "the reply");
            }
            set_response(call, response);
        }
        messages::spell(call);
        // In a plain request log, a mark such as `[truncated]` was really sent.
        let is_logged = !call.exchange.taken.is_empty() || fields.has(names::LEVEL);
        if !fields.0.is_empty() {
            request::add_settings(call, &mut fields, &mut self.parser);
            request::add_system_prompt(call, &mut fields);
            request::add_tools(call, &mut fields);
        }
        if is_logged && let Some(request) = &call.request {
            call.gaps = call.gaps | self.marks.in_request(request);
        }
        self.facts.fill(call, fields, &mut self.parser);
        if let Some(ids) = ids
            && call.error.is_none()
        {
            call.half = Half::Request(ids);
        }
    }

    /// As [`HomeGrown::finish`], for a call that has its reply too.
    pub fn describe(&mut self, call: &mut Call, rest: &Json) {
        let fields = Fields::of(rest, &mut self.parser);
        self.facts.fill(call, fields, &mut self.parser);
    }

    /// The conversation and the user that a record's fields name.
    pub fn identity(&mut self, record: &Json) -> Identity {
        let mut fields = Fields::of(record, &mut self.parser);
        fields.take_objects_apart(&mut self.parser);
        identity::take(&mut fields)
    }

    /// Adds fields to a call's metadata, whatever they are called.
    pub fn keep(&mut self, call: &mut Call, fields: &Json) {
        let fields = fields.fields().iter();
        self.facts
            .keep(call, fields.map(|(name, value)| (&**name, value)));
    }

    /// What a line with no request says of an earlier one: its reply, or that something failed.
    fn later_half(
        &mut self,
        line: usize,
        record: &Json,
        mut fields: Fields,
        found: Option<(String, Value)>,
    ) -> Result<Option<Call>, String> {
        let is_about_model = self.is_told
            || fields.are_about_a_model()
            || fields.are_labelled(&["llm", "completion", "model", "openai", "anthropic"]);
        let is_answer =
            fields.are_labelled(&["response", "reply", "completion", "output", "answer"]);
        let found = found.or_else(|| {
            if is_about_model || is_answer {
                reply::take_named(&mut fields, names::ANY_REPLY)
            } else {
                reply::take_named(&mut fields, &[names::REPLY])
            }
        });
        let ids = facts::ids_in(&fields);
        let mut half = Call {
            line,
            ..Call::default()
        };
        let mut is_sure = false;
        if let Some((path, response)) = found {
            let has_words = envelope::has_words(&response);
            let body = provider::unpack(response.get("body").unwrap_or(&response).clone());
            set_response(&mut half, response);
            if body["object"] == "chat.completion.chunk" || body["done"] == false {
                return Err(
                    "one piece of a streamed reply; log the pieces together, as a list".into(),
                );
            }
            is_sure = provider::looks_like_call(None, Some(&body));
            if is_sure && (record.has("request") || record.has("request_body")) {
                return Err(body::NO_REQUEST.into());
            }
            if !is_sure && !has_words && !is_about_model {
                return Ok(None);
            }
            half.took(&path, "the reply on a later line");
        }
        let is_error = is_error_level(&fields);
        let has_counts = is_answer && fields.has(names::OUTPUT_TOKENS);
        if half.response.is_some() || has_counts {
            // What a map calls a response is one, so it is reported if it finds no request.
            is_sure |= self.is_told;
            half.half = Half::Reply { ids, is_sure };
        } else if is_error || fields.has(names::ERROR) {
            half.half = Half::Trouble(ids);
        } else {
            return Ok(None);
        }
        self.facts.fill(&mut half, fields, &mut self.parser);
        let is_all_well =
            matches!(half.half, Half::Trouble(_)) && !is_error && half.error.is_none();
        Ok((!is_all_well).then_some(half))
    }
}

/// Whether the record is a line of a text log, and no JSON that merely has a `message`.
fn is_of_logger(record: &Json) -> bool {
    has_any(record, &["time", "clock", "level"]) && record.has("message")
}

/// Whether the record is a line of a text log that has only words, and ends in a name for a reply.
fn announces_reply(record: &Json) -> bool {
    let of_line = ["time", "clock", "level", "id", "message"];
    let mut fields = record.fields().iter();
    fields.all(|(name, _)| of_line.contains(&&**name))
        && (record.field::<String>("message")).is_some_and(|it| log_line::announces_reply(&it))
}

fn is_error_level(fields: &Fields) -> bool {
    // 50 and 60 are pino's.
    let errors = ["error", "critical", "fatal", "50", "60"];
    let mut levels = fields.named(names::LEVEL).filter_map(|field| field.word());
    levels.any(|level| errors.contains(&&*level.to_lowercase()))
}

/// Why a record that had a request in it cannot be read.
fn lost_request(record: &Json, fields: &Fields) -> Option<&'static str> {
    let is_batch = |field: &fields::Field| {
        let prompts = field.value.parse::<Vec<String>>();
        prompts.is_ok_and(|prompts| prompts.len() > 1)
    };
    if fields.has(names::MODEL) && fields.named(&["prompt", "prompts"]).any(is_batch) {
        return Some("a list of prompts, each of which is a call; log each with its own reply");
    }
    let text = record.to_string();
    let cause = log_line::unread_request(&text)?;
    let is_in_string = cause == log_line::PRINTED || text.contains("\\\"role\\\"");
    is_in_string.then_some(cause)
}
