//! Finds a prompt that a line holds as text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::fields::{Field, Fields};
use super::messages::{self, message};
use super::names;
use crate::import::call::{Call, unattributed};
use crate::import::formats::spans::chat_messages;
use crate::model::{Sequence, Text, parse_json};
use crate::text::pattern;

/// A logger's own `message`, such as "got the model's response", has no more words than this.
const LONGEST_LABEL: usize = 5;

/// The path and the text of a field that is a prompt by its name. LangChain has a list of one.
pub fn take_named(fields: &mut Fields) -> Option<(String, String)> {
    fields.take_text(names::PROMPT).or_else(|| {
        fields.take(&["prompts"], |field| {
            let [only]: [String; 1] = field.value.parse().ok()?;
            Some((field.path.clone(), only))
        })
    })
}

/// As [`take_named`], for a prompt that is an object. A table's cell that holds JSON becomes one.
pub fn take_json(fields: &mut Fields) -> Option<(String, String)> {
    fields.take(names::PROMPT, |field| {
        let raw = field.value.raw().filter(|raw| raw.starts_with('{'))?;
        Some((field.path.clone(), raw.to_string()))
    })
}

/// As [`take_named`], for names that are a prompt only on a line that is plainly about a model.
pub fn take_likely(fields: &mut Fields, has_history: bool) -> Option<(String, String)> {
    fields
        .take_text(names::MAYBE_PROMPT)
        .or_else(|| take_message(fields, has_history))
        .or_else(|| take_user(fields))
}

/// `message` is usually the logger's. It is the user's on a line of a chat that no logger wrote.
fn take_message(fields: &mut Fields, has_history: bool) -> Option<(String, String)> {
    let signs = [names::USER, names::LIKELY_USER, names::SYSTEM];
    let is_chat = has_history || signs.iter().any(|names| fields.has(names));
    if !is_chat || fields.has(names::LEVEL) || fields.has(names::LOGGER) {
        return None;
    }
    fields.take(&["message"], |field| {
        let text = field.text().filter(|text| !is_label(text))?;
        Some((field.path.clone(), text))
    })
}

fn is_label(text: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let words = "llm|model|openai|anthropic|chat|call|request|response|reply|completion";
        pattern(&format!("(?i-u){words}"))
    });
    text.is_empty() || (text.split_whitespace().count() <= LONGEST_LABEL && WORD.is_match(text))
}

/// `user` is who asked, unless it reads as speech or stands beside the other roles.
fn take_user(fields: &mut Fields) -> Option<(String, String)> {
    let has_roles = fields.has(names::SYSTEM) || fields.has(&["assistant"]);
    let is_of_id = |c: char| c.is_ascii_alphanumeric() || "@.+-_:|".contains(c);
    fields.take(&["user"], |field| {
        let text = field.text().filter(|text| !text.is_empty())?;
        let is_speech = !text.chars().all(is_of_id) || (has_roles && !text.contains('@'));
        is_speech.then(|| (field.path.clone(), text))
    })
}

/// The earlier messages, if the line has them as pairs or as one text.
pub fn take_history(call: &mut Call, fields: &mut Fields) -> Option<Sequence<Text>> {
    fields.take(names::HISTORY, |field: &Field| {
        let messages = match field.text() {
            Some(text) if text.trim().is_empty() || text == "[]" => return None,
            Some(text) => {
                leave_unattributed(call, &text);
                [message("user", &text)].into_iter().collect()
            }
            None => messages::of_pairs(&field.value.parse().ok()?)?,
        };
        call.took(&field.path, "the history");
        Some(messages)
    })
}

/// The prompt as the user's message. One with a tool's output written into it is not the user's word.
pub fn as_message(call: &mut Call, text: &str) -> Text {
    static TOOL_SPEAKS: LazyLock<Regex> = LazyLock::new(|| {
        let speaker = "(?:tool|function|observation|ipython)(?:[ _-]?(?:output|result|response))?";
        pattern(&format!(r"(?im)^[ \t#*\[<|]*{speaker}[*]*[:\]>|]"))
    });
    if TOOL_SPEAKS.is_match(text) {
        leave_unattributed(call, text);
    }
    message("user", text)
}

/// Whether the last message is the user's, and says just this.
pub fn ends_in(messages: &Sequence<Text>, text: &str) -> bool {
    let last = messages
        .last()
        .and_then(|last| parse_json::<Value>(last).ok());
    let last = chat_messages(&last.unwrap_or_default(), "");
    matches!(&last[..], [only] if only["role"] == "user" && only["content"] == text)
}

fn leave_unattributed(call: &mut Call, text: &str) {
    call.injected.push((text.into(), unattributed()));
}
