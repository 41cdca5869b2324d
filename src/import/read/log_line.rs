//! A line of a text log as a record: its time, its level, its `key=value` pairs and the JSON in it.
//!
//! `2026-03-02 09:00:00,120 INFO asking user=7 {"model": …}` becomes
//! `{"time": …, "level": "INFO", "user": 7, "json": {"model": …}, "message": "asking"}`.

use std::sync::LazyLock;

use regex::{Regex, bytes};
use serde::de::IgnoredAny;

use super::{Parser, non_finite};
use crate::model::{Json, Name, Text};
use crate::text::pattern;

/// The field for a line's only JSON value, if the line gives it no name.
pub const JSON: &str = "json";
/// Why a request that was printed, and not written as JSON, is skipped.
pub const PRINTED: &str = "a request printed as Python's or JavaScript's own text, which is not JSON; \
    log it with `json.dumps` or `JSON.stringify`";
pub const CUT: &str = "a request whose JSON is cut off or not valid; log it whole";

/// The time and the level stand within this many bytes of a line's start.
pub const HEAD: usize = 120;
/// Each brace that starts no JSON is read up to its fault, so their number must be bounded.
const MOST_FALSE_STARTS: usize = 8;

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)(\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
});
static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "trace|debug|verbose|info|notice|warn|warning|error|critical|fatal";
    let capitals = words.to_uppercase();
    pattern(&format!(
        r"(?-u)\b({capitals})\b|(?:^|[\s\[])({words})(?::| *\])"
    ))
});

pub struct LogLine {
    pub record: Json,
    /// Whether the record has more than the line's time, level and words.
    pub has_json: bool,
    /// Why a request in the line cannot be read.
    pub unread: Option<&'static str>,
}

/// Whether text starts as a logger's line does.
pub fn has_time_or_level(text: &str) -> bool {
    let head = head_of(text);
    TIME.is_match(head) || LEVEL.is_match(head)
}

/// Why text that is not JSON is a lost request, if it seems to be one.
pub fn unread_request(text: &str) -> Option<&'static str> {
    static HISTORY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?-u)\b(?:messages|contents|input)\\*["']?\s*[:=]\s*\[\s*\{\s*\\*(["']?)(?:role|parts|content)\b"#,
        )
    });
    let found = HISTORY.captures(text)?;
    Some(if &found[1] == "\"" { CUT } else { PRINTED })
}

/// Where the reply starts in a line such as `INFO LLM response: At six.` It may go on for many lines.
pub fn reply_start(text: &str) -> Option<usize> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)\b(?:llm|model|assistant|ai|gpt|openai|claude|gemini)[ _](?:response|reply|answer|output|completion): +",
        )
    });
    let head = head_of(text);
    let below = || {
        let next = text[head.len()..].strip_prefix('\n')?;
        let is_reply = announces_reply(head.trim_end().strip_suffix(':')?)
            && has_time_or_level(head)
            && !has_time_or_level(next)
            && !next.trim_start().starts_with(['{', '[']);
        is_reply.then_some(head.len() + 1)
    };
    let start = below().or_else(|| Some(LABEL.find(head)?.end()))?;
    let is_text = text[start..].starts_with(|c: char| !matches!(c, '{' | '[' | '<'));
    is_text.then_some(start)
}

/// Whether a line ends within the quotes of a pair's value, which then goes on below.
pub fn ends_in_a_value(line: &[u8]) -> bool {
    static OPEN: LazyLock<bytes::Regex> = LazyLock::new(|| {
        let open = r#"(?-u)\s\w+=(?:"(?:[^"\\]|\\.)*|'(?:[^'\\]|\\.)*)$"#;
        bytes::Regex::new(open).expect("the pattern is tested")
    });
    OPEN.is_match(line)
}

/// A response's body that a line ends in as a JSON string, and where that starts.
fn quoted_body(text: &str) -> Option<(usize, Json)> {
    let colon = head_of(text).find(": \"")?;
    let body = text[colon + 1..].trim_start();
    let is_body = announces_reply(&text[..colon])
        && body.contains("{\\\"")
        && json_length(body) == Some(body.len());
    is_body.then(|| (text.len() - body.len(), Json::Raw(body.into())))
}

/// Whether a logger's words end in a name for a reply, so that what follows them is one.
pub fn announces_reply(words: &str) -> bool {
    static LAST_WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)(?:\b|_)(?:response|reply|answer|completion)$"));
    LAST_WORD.is_match(words)
}

fn head_of(text: &str) -> &str {
    let head = &text[..text.floor_char_boundary(HEAD)];
    head.split(['{', '\n']).next().unwrap_or(head)
}

/// `None` for text that has no time, level or JSON, and for a piece of JSON.
pub fn parse(text: &str, parser: &mut Parser) -> Option<LogLine> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1B\[[0-9;]*m"));
    let text = COLOUR.replace_all(text.trim(), "");
    let head = head_of(&text);
    if head.starts_with(['"', '}', ']']) || head.contains("\":") {
        return None;
    }
    let mut scan = Scan::default();
    let as_text = || reply_start(&text).map(|start| (start, string(&text[start..])));
    match quoted_body(&text).or_else(as_text) {
        Some((start, reply)) => {
            scan.read(&text[..start], parser);
            scan.pairs.push(("response".into(), reply));
        }
        None => scan.read(&text, parser),
    }
    let mut fields = Vec::new();
    let mut words = scan.words;
    if let Some(time) = TIME.captures(head) {
        words = words.replacen(&time[0], "", 1);
        let key = if time.get(1).is_some() {
            "time"
        } else {
            "clock"
        };
        fields.push((key.into(), string(&time[0].replace('/', "-"))));
    }
    if let Some(level) = LEVEL
        .captures(head)
        .and_then(|found| found.get(1).or(found.get(2)))
    {
        words = words.replacen(level.as_str(), "", 1);
        fields.push(("level".into(), string(level.as_str())));
    }
    if fields.is_empty() && !scan.has_json && scan.unread.is_none() {
        return None;
    }
    fields.extend(tag_in(&words).map(|tag| ("id".into(), string(tag))));
    let words: Vec<_> = words
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphanumeric))
        .collect();
    let words = words.join(" ");
    let words = words.trim_matches(|c: char| !c.is_alphanumeric());
    if !words.is_empty() {
        fields.push(("message".into(), string(words)));
    }
    if let [(label, only)] = &mut scan.values[..] {
        *label = JSON.into();
        if let Some(opened) = only.raw().and_then(|raw| parser.parse(raw.as_bytes()).ok()) {
            *only = opened;
        }
    }
    fields.extend(scan.pairs);
    fields.extend(scan.values);
    Some(LogLine {
        record: Json::Object(fields),
        has_json: scan.has_json,
        unread: scan.unread,
    })
}

/// An id in brackets. One such as `[req-a]` comes before any other with a digit, which may be a thread's.
fn tag_in(words: &str) -> Option<&str> {
    static TAGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let named =
            r"(?i-u)\[((?:req|request|rid|call|run|trace|corr|cid)(?:[-_]?id)?[-_:][\w-]+)\]";
        [
            pattern(named),
            pattern(r"(?-u)\[([\w-]*\d[\w-]*|[a-f]{6,})\]"),
        ]
    });
    let found = TAGS.iter().find_map(|tag| tag.captures(words))?;
    Some(found.get(1)?.as_str())
}

fn string(text: &str) -> Json {
    Json::Raw(Text::of_json(&text.into()))
}

#[derive(Default)]
struct Scan {
    /// The line without its pairs and JSON.
    words: String,
    pairs: Vec<(Name, Json)>,
    /// Each JSON value that is in no pair, named by the word before it.
    values: Vec<(Name, Json)>,
    has_json: bool,
    unread: Option<&'static str>,
}

impl Scan {
    fn read(&mut self, text: &str, parser: &mut Parser) {
        static START: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)(?:^|[\s\[(,])([A-Za-z_][\w.]*)=|(\[\s*\{|\{)"));
        let mut rest = text;
        let mut false_starts = 0;
        while let Some(found) = START.captures(rest) {
            let key = found.get(1);
            let whole = found.get_match();
            let before = &rest[..whole.start()];
            let from = if key.is_some() {
                whole.end()
            } else {
                whole.start()
            };
            let value = &rest[from..];
            self.words.push_str(before);
            let is_json = value.starts_with(['{', '[']);
            let is_first = self.values.is_empty() && key.is_none();
            // Nearly always, the line ends in its one JSON value.
            if is_first && let Ok(json) = parser.parse(value.as_bytes()) {
                self.add(None, before, json);
                return;
            }
            if let Some(length) = json_length(value) {
                let raw = &value[..length];
                let mended = non_finite::as_null(raw.as_bytes());
                let raw = mended
                    .as_deref()
                    .map_or(raw.into(), String::from_utf8_lossy);
                self.add(
                    key.map(|key| key.as_str()),
                    before,
                    Json::Raw(raw.as_ref().into()),
                );
                rest = &value[length..];
            } else if is_json {
                self.unread = unread_request(rest);
                false_starts += 1;
                if self.unread.is_some() || false_starts > MOST_FALSE_STARTS {
                    return;
                }
                rest = &value[1..];
            } else {
                let (word, after) = split_word(value);
                let is_json_too = word.parse::<serde_json::Number>().is_ok();
                let json = if is_json_too {
                    Json::Raw(word.into())
                } else {
                    string(word)
                };
                if !word.is_empty() && word != "None" {
                    self.pairs
                        .extend(key.map(|key| (key.as_str().into(), json)));
                }
                rest = after;
            }
        }
        self.words.push_str(rest);
    }

    fn add(&mut self, key: Option<&str>, before: &str, json: Json) {
        self.has_json |= json.raw().is_none_or(|raw| raw.contains('{'));
        if let Some(key) = key {
            self.pairs.push((key.into(), json));
            return;
        }
        let mut words = before.split(|c: char| !c.is_alphanumeric() && c != '_');
        let label = words.rfind(|word| !word.is_empty()).unwrap_or(JSON);
        self.values.push((label.to_lowercase().into(), json));
    }
}

/// The length of the object, list or string that `text` starts with.
fn json_length(text: &str) -> Option<usize> {
    if !text.starts_with(['{', '[', '"']) {
        return None;
    }
    let bytes = non_finite::Disguised::new(text.as_bytes());
    let mut values = serde_json::Deserializer::from_reader(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset())
}

/// A pair's value, which may be in quotes without being JSON, and the text after it.
fn split_word(text: &str) -> (&str, &str) {
    if let Some(quoted) = text.strip_prefix(['\'', '"']) {
        let mut quotes = quoted.match_indices(&text[..1]).map(|(at, _)| at);
        // A quote that a word follows opens something else, so this value was never closed.
        if let Some(end) = quotes.find(|at| !quoted[..*at].ends_with('\\'))
            && !quoted[end + 1..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
        {
            return (&quoted[..end], &quoted[end + 1..]);
        }
    }
    text.split_at(
        text.find([' ', '\t', '\n', ',', ']', ')'])
            .unwrap_or(text.len()),
    )
}
