//! Holds a guessed reading to the file: what was said must be in the turns.
//!
//! It keeps the first calls, and what the guess left over: records that gave no call, metadata, and
//! fields that no request has. The reading is refused if replies plainly lie there.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::call::Call;
use super::formats::names;
use crate::model::{Json, Name, Text, parse_json, strings};
use crate::provider::{self, Api, role_named};
use crate::text::{clip, counted, is_unspaced, pattern};

/// A log is alike throughout, so its start stands for it, and a long one costs no more.
const MOST_CALLS: usize = 500;
const MOST_IDLE_RECORDS: usize = 5000;
/// Text of this many words is prose even without a full stop.
const WORDS_OF_PROSE: usize = 8;
/// How much of a text's end is looked for in a request. Its start may be a logger's label.
const PROBE_BYTES: usize = 40;
/// A conversation has its first reply among this many messages.
const OPENING_MESSAGES: usize = 4;
const LONGEST_ROLE: usize = 30;

/// What a reading left behind.
pub struct Shortfall {
    pub line: usize,
    pub what: String,
    /// One of the texts that seem to be replies, if they lie in a field of their own.
    pub reply: Option<String>,
}

#[derive(Default)]
pub struct Account {
    calls: Vec<Reading>,
    /// Records that gave no call, each with its line.
    idle: Vec<(usize, Json)>,
    /// The line of the first reply that could be given to no call.
    unpaired: Option<usize>,
}

/// What was made of one call.
struct Reading {
    line: usize,
    request: Json,
    response: Option<Value>,
    is_answered: bool,
    is_guess: bool,
    has_log_fields: bool,
    left_over: Vec<Text>,
}

impl Account {
    pub fn is_full(&self) -> bool {
        self.calls.len() == MOST_CALLS || self.idle.len() == MOST_IDLE_RECORDS
    }

    pub fn add_idle(&mut self, line: usize, record: Json) {
        if !self.is_full() {
            self.idle.push((line, record));
        }
    }

    pub fn add_unpaired(&mut self, line: usize) {
        if !self.is_full() {
            self.unpaired.get_or_insert(line);
        }
    }

    pub fn add_call(&mut self, call: &Call) {
        let (Some(request), true) = (&call.request, self.calls.len() < MOST_CALLS) else {
            return;
        };
        let metadata = call.exchange.metadata.iter();
        let metadata = metadata.filter(|(name, _)| !names::is_of_examples(name));
        let unknown = (request.fields().iter())
            .filter(|field| !is_known(field))
            .filter_map(|(_, value)| value.raw());
        let mut left_over: Vec<Text> = metadata.map(|(_, it)| it).chain(unknown).cloned().collect();
        let unread = call.response.as_ref().filter(|it| is_unread(it, call));
        left_over.extend(unread.map(|response| response.to_string().into()));
        self.calls.push(Reading {
            line: call.line,
            request: request.clone(),
            response: call.response.clone(),
            is_answered: call.error.is_some() || (call.response.is_some() && unread.is_none()),
            is_guess: call.rebuilt || !call.exchange.taken.is_empty(),
            has_log_fields: call.time.is_some() || !call.exchange.metadata.is_empty(),
            left_over,
        });
    }

    pub fn shortfall(mut self) -> Option<Shortfall> {
        self.calls.sort_by_key(|call| call.line);
        self.calls.first()?;
        self.replies_in_requests()
            .or_else(|| self.other_conversations())
            .or_else(|| self.replies_beside_calls())
            .or_else(|| self.unpaired_replies())
    }

    /// Replies were found, and no call has one or names a model. So the calls may be the wrong records.
    fn unpaired_replies(&self) -> Option<Shortfall> {
        let line = self.unpaired?;
        let is_hopeless = (self.calls.iter()).all(|call| !call.is_answered && !call.names_model());
        is_hopeless.then(|| Shortfall {
            line,
            what: "no reply can be paired with its request; log the same `request_id` with both"
                .to_owned(),
            reply: None,
        })
    }

    /// Most calls have no reply, and their messages end in the assistant's or have a role of their own.
    fn replies_in_requests(&self) -> Option<Shortfall> {
        // A bare request is what it says, whatever its messages are.
        let may_be_saved = |it: &Reading| it.is_guess || it.has_log_fields || !it.names_model();
        let open = self.unanswered().filter(|(_, call)| may_be_saved(call));
        let found: Vec<_> = open
            .filter_map(|(_, call)| Some((call.line, call.reply_within()?)))
            .collect();
        let is_usual = 2 * found.len() >= self.calls.len();
        let (line, what) = found.into_iter().next().filter(|_| is_usual)?;
        Some(Shortfall {
            line,
            what,
            reply: None,
        })
    }

    /// Conversations lie outside the turns, with at least half as many replies as there are calls.
    fn other_conversations(&self) -> Option<Shortfall> {
        static SPEAKER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?i-u)"(?:user|human)\\*"\s*[,}]"#));
        let guesses = self.calls.iter().filter(|call| call.is_guess);
        let kept = guesses.flat_map(|call| {
            let texts = call.left_over.iter();
            texts.map(|text| (call.line, text.to_string()))
        });
        let idle = self.idle.iter().map(|(line, it)| (*line, it.to_string()));
        let mut replies = Vec::new();
        for (line, json) in kept.chain(idle).filter(|(_, json)| SPEAKER.is_match(json)) {
            let value = parse_json(&json).unwrap_or_default();
            each_reply(&value, &mut |text| replies.push((line, text.to_owned())));
        }
        replies.first()?;
        let mut said = self.all_said();
        replies.retain(|(_, text)| said.insert(text.clone()));
        let (line, _) = *replies.first()?;
        (2 * replies.len() >= self.calls.len()).then(|| Shortfall {
            line,
            what: "other conversations lie outside the calls that were found".to_owned(),
            reply: None,
        })
    }

    /// Many calls have no reply, and most of those have prose of their own beside or after them.
    fn replies_beside_calls(&self) -> Option<Shortfall> {
        let open: Vec<_> = self.unanswered().collect();
        if 4 * open.len() < self.calls.len() {
            return None;
        }
        let mut seen = Wordings::default();
        let mut found = Vec::new();
        for (index, call) in &open {
            let mut texts = self.prose_around(*index);
            texts.retain(|text| seen.is_new(text));
            // A question may be logged before the call that sends it.
            let sent = self.calls[*index..].iter().take(2);
            texts.retain(|text| !sent.clone().any(|call| call.has_sent(text)));
            found.extend(
                texts
                    .into_iter()
                    .max_by_key(String::len)
                    .map(|it| (call.line, it)),
            );
        }
        let count = found.len();
        // The first call's prose is all new, even what a logger says of every call.
        let (line, reply) = found
            .into_iter()
            .nth(1)
            .filter(|_| 2 * count > open.len())?;
        Some(Shortfall {
            line,
            what: format!(
                "no reply was found for {}, though text that may be one lies beside them",
                counted(open.len(), "call")
            ),
            reply: Some(reply),
        })
    }

    fn unanswered(&self) -> impl Iterator<Item = (usize, &Reading)> {
        let calls = self.calls.iter().enumerate();
        calls.filter(|(_, call)| !call.is_answered)
    }

    /// The prose that is left over from a call, and in the records up to the next.
    fn prose_around(&self, index: usize) -> Vec<String> {
        let call = &self.calls[index];
        let end = self.calls.get(index + 1).map_or(usize::MAX, |it| it.line);
        let before = |line: usize| self.idle.partition_point(|(own, _)| *own < line);
        let idle = self.idle[before(call.line)..before(end)].iter();
        // Examples for training and tests name no model, and have the expected answer beside them.
        let was_sent = call.is_guess || call.has_log_fields || call.names_model();
        let kept = call.left_over.iter().filter(|_| was_sent);
        let values = kept
            .map(|text| parse_json(text).unwrap_or_else(|_| Value::from(text.as_str())))
            .chain(idle.filter_map(|(_, record)| record.parse().ok()));
        let mut texts = Vec::new();
        for value in values {
            strings(&value).for_each(|text| {
                texts.extend(is_prose(text).then(|| text.to_owned()));
            });
        }
        texts
    }

    /// Every string of the requests and the responses.
    fn all_said(&self) -> FxHashSet<String> {
        let mut said = FxHashSet::default();
        let mut add = |text: &str| {
            said.insert(text.to_owned());
        };
        let mut seen = FxHashSet::default();
        for call in &self.calls {
            for message in call.messages().filter(|it| seen.insert(it.fingerprint())) {
                strings(&parse_json(message).unwrap_or_default()).for_each(&mut add);
            }
            call.response.iter().flat_map(strings).for_each(&mut add);
        }
        said
    }
}

impl Reading {
    fn messages(&self) -> impl Iterator<Item = &Text> {
        let fields = self.request.fields().iter();
        fields.flat_map(|(_, value)| value.items().iter())
    }

    fn names_model(&self) -> bool {
        self.request.has("model") || self.request.has("modelId")
    }

    /// Why its messages seem to hold a reply.
    fn reply_within(&self) -> Option<String> {
        // Anthropic's requests, which must name a limit, may end in the start of the reply.
        if self.request.has("max_tokens") {
            return None;
        }
        let parsed = |message: &Text| parse_json::<Value>(message).unwrap_or_default();
        let last = parsed(self.messages().skip(1).last()?);
        let as_type = last["type"].as_str().and_then(role_named);
        let Some(role) = last["role"].as_str().or(as_type) else {
            // An item of OpenAI's Responses has an id or no `content`, and Gemini's has `parts`.
            let has = |key: &str| last.get(key).is_some();
            let is_item = !last.is_object()
                || has("parts")
                || (has("type") && (has("id") || !has("content")));
            return (!is_item)
                .then(|| "no reply was found, and the messages have no `role`".into());
        };
        if role_named(role) == Some("assistant") {
            return Some("a saved conversation was taken for one request".to_owned());
        }
        let opening: Vec<_> = self.messages().take(OPENING_MESSAGES).map(parsed).collect();
        if !self.names_model() && opening.windows(3).any(is_exchange_in_one_role) {
            return Some("no reply was found, and named speakers take turns in one role".into());
        }
        // A conversation may also end in a question, after a reply under a role of its own.
        let speaker = opening.iter().find_map(|message| {
            let role = message["role"].as_str()?;
            (!matches!(role_named(role), Some("system" | "developer" | "user")))
                .then(|| role.to_owned())
        });
        let own = speaker.filter(|role| role_named(role).is_none())?;
        let own = clip(&own, LONGEST_ROLE);
        Some(format!(
            "no reply was found, and the role `{own}` is not known"
        ))
    }

    fn has_sent(&self, text: &str) -> bool {
        let text = text.trim_end_matches(|c: char| !c.is_alphanumeric());
        let probe = &text[text.ceil_char_boundary(text.len() - PROBE_BYTES.min(text.len() / 2))..];
        let mut is_there = false;
        for (_, value) in self.request.fields().iter().filter(|it| is_known(it)) {
            let value = value.parse().unwrap_or_default();
            is_there |= strings(&value).any(|sent| sent.contains(probe));
        }
        is_there
    }
}

/// One speaks, another answers and the first goes on, as when agents talk to each other.
fn is_exchange_in_one_role(messages: &[Value]) -> bool {
    let [first, second, third] = messages else {
        return false;
    };
    let is_one_role = first["role"] == second["role"] && second["role"] == third["role"];
    let [own, other, next] = [first, second, third].map(|it| it["name"].as_str());
    is_one_role && own.is_some() && other.is_some() && own != other && own == next
}

fn is_known((name, value): &(Name, Json)) -> bool {
    &**name == "prompt" || names::is_request_field(name, value)
}

/// Whether a response is the application's own object, in which the call's API finds nothing.
fn is_unread(response: &Value, call: &Call) -> bool {
    let finds_nothing = |api: &dyn Api| api.answer(response).parts.is_empty();
    response.is_object()
        && response["error"].is_null()
        && call.http_status.is_none_or(|status| status < 400)
        && provider::of_response(response).is_none()
        && call.api().is_some_and(finds_nothing)
}

/// The words of the texts so far. A logger's own sentences repeat, but for a name or a number.
#[derive(Default)]
struct Wordings(Vec<FxHashSet<String>>);

impl Wordings {
    const MOST: usize = 200;

    fn is_new(&mut self, text: &str) -> bool {
        let words: FxHashSet<String> = words(text).map(str::to_owned).collect();
        let is_like =
            |other: &FxHashSet<String>| 3 * words.intersection(other).count() >= 2 * words.len();
        let is_new = !self.0.iter().any(is_like);
        if is_new && self.0.len() < Wordings::MOST {
            self.0.push(words);
        }
        is_new
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_word =
        |word: &&str| word.contains(char::is_alphabetic) && !word.contains(char::is_numeric);
    text.split_whitespace().filter(is_word)
}

fn is_prose(text: &str) -> bool {
    let count = words(text).take(WORDS_OF_PROSE).count();
    let is_sentence = text.trim_end().ends_with(['.', '?', '!', '。', '？', '！']);
    count == WORDS_OF_PROSE || (is_sentence && (count > 1 || text.contains(is_unspaced)))
}

/// The longest text of each of the assistant's entries, in any list that has the user's too.
fn each_reply(value: &Value, take: &mut impl FnMut(&str)) {
    let speaker = |entry: &Value| {
        let mut fields = entry.as_object()?.values();
        fields.find_map(|field| role_named(field.as_str()?))
    };
    match value {
        Value::Array(entries) if entries.iter().any(|it| speaker(it) == Some("user")) => {
            for entry in entries.iter().filter(|it| speaker(it) == Some("assistant")) {
                let is_said =
                    |text: &&str| role_named(text).is_none() && words(text).next().is_some();
                let said = strings(entry).filter(is_said);
                if let Some(longest) = said.min_by_key(|text| Reverse(text.len())) {
                    take(longest);
                }
            }
        }
        Value::Array(items) => items.iter().for_each(|item| each_reply(item, take)),
        Value::Object(fields) => fields.values().for_each(|field| each_reply(field, take)),
        Value::String(text) if text.starts_with(['{', '[']) => {
            each_reply(&parse_json(text).unwrap_or_default(), take);
        }
        _ => {}
    }
}
