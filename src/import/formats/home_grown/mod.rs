//! The logs that applications write for themselves. No two are alike, so this looks for a request
//! and a reply by their shape and their usual names, and records each guess for the user to see.

mod facts;
mod fields;
mod names;
mod reply;
mod request;
mod search;

use serde_json::Value;

use super::{Container, Fit, Record, Rejection, body};
use crate::import::call::{Call, Half, body_of};
use crate::import::read::{Parser, log_line};
use crate::model::Json;
use crate::provider::{self, mentions};
use facts::Facts;
use fields::Fields;

/// How deep lists of calls may lie within each other.
const MOST_LISTS: usize = 4;

#[derive(Default)]
pub struct HomeGrown {
    pub parser: Parser,
    facts: Facts,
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

    fn claims(&self, _: &Json) -> bool {
        true
    }

    fn read(
        &mut self,
        Record { line, json }: Record,
        calls: &mut Vec<Call>,
    ) -> Result<(), Rejection> {
        Ok(self.read_within(line, "", json, calls)?)
    }
}

impl HomeGrown {
    pub const NAME: &str = "application log";

    /// `list` is the path of the list that the record is an item of, if any.
    fn read_within(
        &mut self,
        line: usize,
        list: &str,
        mut record: Json,
        calls: &mut Vec<Call>,
    ) -> Result<(), String> {
        // loguru writes each record twice: as fields, and as the text of its line.
        if record
            .get("record")
            .and_then(Json::raw)
            .is_some_and(|raw| mentions(raw, &["elapsed"]))
        {
            record.take("text");
        }
        let whole = record.clone();
        let mut call = Call {
            line,
            ..Call::default()
        };
        if let Some(path) = self.take_request(&mut call, &mut record) {
            if !self.read_siblings(line, &whole, &record, calls) {
                if !path.is_empty() || !list.is_empty() {
                    call.took(&search::joined(list, &path), "the request");
                }
                self.finish(&mut call, record);
                calls.push(call);
            }
            return Ok(());
        }
        if self.read_lists(line, list, &whole, calls)? {
            return Ok(());
        }
        request::open_prompt(&mut record, &mut self.parser);
        let found = self.take_reply_body(&mut record);
        let mut fields = Fields::of(&record, &mut self.parser);
        if fields.are_about_another_job() {
            return Ok(());
        }
        if request::rebuild(
            &mut call,
            &mut fields,
            found.as_ref().map(|(_, reply)| reply),
            &mut self.parser,
        ) {
            self.finish_from(&mut call, fields, found);
            calls.push(call);
            return Ok(());
        }
        if let Some(cause) = lost_request(&whole) {
            return Err(cause.into());
        }
        calls.extend(self.later_half(line, record, found)?);
        Ok(())
    }

    /// Moves a request's body from the record to the call, and says where it was.
    pub fn take_request(&mut self, call: &mut Call, record: &mut Json) -> Option<String> {
        let (path, body) = request::take_body(record, &mut self.parser)?;
        call.request = Some(body_of(body));
        Some(path)
    }

    /// Reads a record such as `{"planner": {…}, "writer": {…}}` as several calls, if it is one.
    /// `rest` is the record without its first request.
    fn read_siblings(
        &mut self,
        line: usize,
        whole: &Json,
        rest: &Json,
        calls: &mut Vec<Call>,
    ) -> bool {
        if request::take_body(&mut rest.clone(), &mut self.parser).is_none() {
            return false;
        }
        let mut siblings = Vec::new();
        for (name, value) in whole.fields() {
            let Some(mut object) = search::as_object(name, value, &mut self.parser) else {
                continue;
            };
            let mut call = Call {
                line,
                ..Call::default()
            };
            if let Some(path) = self.take_request(&mut call, &mut object) {
                call.took(&search::joined(name, &path), "a request");
                self.finish(&mut call, object);
                siblings.push(call);
            }
        }
        // A log may also hold one request twice, before and after a gateway changed it.
        let are_calls = siblings
            .iter()
            .filter(|call| call.response.is_some())
            .count()
            > 1;
        if are_calls {
            calls.append(&mut siblings);
        }
        are_calls
    }

    /// Reads a record such as `{"calls": [{…}, {…}]}`. False if no list in it holds a call.
    fn read_lists(
        &mut self,
        line: usize,
        outer: &str,
        record: &Json,
        calls: &mut Vec<Call>,
    ) -> Result<bool, String> {
        if outer.matches("[]").count() == MOST_LISTS {
            return Ok(false);
        }
        let mut lists = Vec::new();
        search::find(
            &mut record.clone(),
            &mut self.parser,
            &mut |object, parser| {
                for (name, value) in object.fields() {
                    if search::as_messages(value, parser).is_none() {
                        lists.extend(
                            search::as_list(value, parser).map(|list| (name.clone(), list)),
                        );
                    }
                }
                None::<()>
            },
        );
        let mut found = Vec::new();
        let mut outcome = Ok(());
        for (name, list) in lists {
            let path = search::joined(outer, &format!("{name}[]"));
            for item in list.items() {
                let item = self.parser.parse(item.as_bytes());
                outcome = outcome
                    .and(item.and_then(|item| self.read_within(line, &path, item, &mut found)));
            }
        }
        let has_call = found.iter().any(|call| call.request.is_some());
        if has_call {
            calls.append(&mut found);
        }
        outcome.map(|()| has_call)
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
                reply::take_named(
                    &mut fields,
                    &[names::REPLY, names::LIKELY_REPLY, names::MAYBE_REPLY],
                )
            } else {
                reply::take_named(&mut fields, &[names::REPLY, names::LIKELY_REPLY])
            }
        });
        let ids = found.is_none().then(|| facts::ids_in(&fields));
        if let Some((path, response)) = found {
            if path != "response" || !call.exchange.taken.is_empty() {
                call.took(&path, "the reply");
            }
            reply::set(call, response);
        }
        request::spell_roles(call);
        if !fields.0.is_empty() {
            request::add_settings(call, &mut fields, &mut self.parser);
            request::add_system_prompt(call, &mut fields);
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

    /// Gives a call the response of a format that says where it is.
    pub fn set_response(call: &mut Call, response: Value) {
        reply::set(call, response);
    }

    /// Adds fields to a call's metadata, whatever they are called.
    pub fn keep(&mut self, call: &mut Call, fields: &Json) {
        let fields = fields.fields().iter();
        self.facts
            .keep(call, fields.map(|(name, value)| (&**name, value.parse())));
    }

    /// What a line with no request says of an earlier one: its reply, or that something failed.
    fn later_half(
        &mut self,
        line: usize,
        record: Json,
        found: Option<(String, Value)>,
    ) -> Result<Option<Call>, String> {
        let mut fields = Fields::of(&record, &mut self.parser);
        let is_about_model = fields.are_about_a_model()
            || fields.are_labelled(&["llm", "completion", "model", "openai", "anthropic"]);
        let is_answer =
            fields.are_labelled(&["response", "reply", "completion", "output", "answer"]);
        let found = found.or_else(|| {
            if is_about_model || is_answer {
                reply::take_named(
                    &mut fields,
                    &[names::REPLY, names::LIKELY_REPLY, names::MAYBE_REPLY],
                )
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
            let has_words = reply::has_words(&response);
            let body = provider::unpack(response.get("body").unwrap_or(&response).clone());
            reply::set(&mut half, response);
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

fn is_error_level(fields: &Fields) -> bool {
    // 50 and 60 are pino's.
    let errors = ["error", "critical", "fatal", "50", "60"];
    let mut levels = fields.named(names::LEVEL).filter_map(|field| field.word());
    levels.any(|level| errors.contains(&&*level.to_lowercase()))
}

/// Why a record that had a request in it cannot be read.
fn lost_request(record: &Json) -> Option<&'static str> {
    let text = record.to_string();
    let cause = log_line::unread_request(&text)?;
    let is_in_string = cause == log_line::PRINTED || text.contains("\\\"role\\\"");
    is_in_string.then_some(cause)
}
