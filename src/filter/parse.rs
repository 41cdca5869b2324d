//! From a filter as it is typed to its terms.

use jiff::Timestamp;

use super::pattern::{Pattern, Wildcard};
use super::term::{Term, Test};
use crate::checks::finding_name;
use crate::model::Time;
use crate::notes::Verdict;
use crate::text::{closest, visible, width};
use crate::{Error, Result};

const KEYS: &[&str] = &[
    "sent",
    "system",
    "says",
    "calls",
    "offers",
    "section",
    "whole",
    "conversation",
    "thread",
    "model",
    "agent",
    "meta.KEY",
    "is",
    "finding",
    "after",
    "before",
    "turn",
    "verdict",
    "tag",
    "note",
];
const QUOTES: [char; 2] = ['\'', '"'];

pub fn terms(filter: &str) -> Result<Vec<Term>> {
    let mut terms = Vec::new();
    let mut rest = filter.trim_start();
    while !rest.is_empty() {
        let start = filter.len() - rest.len();
        let Some(length) = term_length(rest) else {
            let message = "this quote is never closed; a value that starts with one kind of quote goes inside the other kind";
            return Err(pointing(filter, start, rest, message));
        };
        let written = &rest[..length];
        let positive = written.strip_prefix('-');
        let test = test(positive.unwrap_or(written))
            .map_err(|message| pointing(filter, start, written, &message))?;
        terms.push(Term {
            test,
            is_negated: positive.is_some(),
            written: written.to_owned(),
        });
        rest = rest[length..].trim_start();
    }
    Ok(terms)
}

pub fn starts_with_key(typed: &str) -> bool {
    let term = typed.trim_start().trim_start_matches('-').to_lowercase();
    let is_key = |key: &str| closest(key, KEYS.iter().copied().chain(["tokens"])).is_some();
    term.split_once([':', '<', '>'])
        .is_some_and(|(key, _)| is_key(key) || key.starts_with("meta."))
}

/// `value` as it must be written in a term.
pub fn quoted(value: &str) -> String {
    if !value.is_empty() && !value.contains(char::is_whitespace) && !value.contains(QUOTES) {
        value.to_owned()
    } else if value.contains('\'') {
        format!("\"{value}\"")
    } else {
        format!("'{value}'")
    }
}

/// A quote opens only at the start of a value and closes only at the end of the term, so that
/// `says:don't` needs no escape. `None` if one is left open.
fn term_length(text: &str) -> Option<usize> {
    let word_end = text.find(char::is_whitespace).unwrap_or(text.len());
    let word = &text[..word_end];
    let value_start = word.find(':').map(|at| at + 1);
    let mut arguments_start = None;
    if word
        .trim_start_matches('-')
        .to_lowercase()
        .starts_with("calls:")
    {
        arguments_start = word.find('=').map(|at| at + 1);
    }
    let mut starts = [value_start, arguments_start].into_iter().flatten();
    let Some(opening) = starts.find(|start| text[*start..].starts_with(QUOTES)) else {
        return Some(word_end);
    };
    let (quote, inside) = text[opening..].split_at(1);
    let mut ends = inside.match_indices(quote).map(|(at, _)| opening + at + 2);
    ends.find(|end| text[*end..].chars().next().is_none_or(char::is_whitespace))
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    QUOTES.into_iter().find_map(inside).unwrap_or(value)
}

fn test(term: &str) -> Result<Test, String> {
    let key_end = term.find([':', '<', '>']).unwrap_or(term.len());
    let (written_key, rest) = term.split_at(key_end);
    let key = written_key.to_lowercase();
    if key == "tokens" {
        return tokens(rest);
    }
    let Some(value) = rest.strip_prefix(':').map(unquoted) else {
        return Err(format!(
            "a term is KEY:VALUE, such as sent:{} or says:{0}; quote a value that has spaces",
            quoted(term)
        ));
    };
    if value.is_empty() {
        return Err(format!(
            "a value must follow `{written_key}:`, with no space"
        ));
    }
    if let Some((prefix, name)) = written_key.split_once('.')
        && prefix.eq_ignore_ascii_case("meta")
    {
        return Ok(Test::Metadata {
            key: name.to_owned(),
            value: Wildcard::new(value)?,
        });
    }
    Ok(match &*key {
        "sent" => Test::Sent(Pattern::new(value)?),
        "system" => Test::System(Pattern::new(value)?),
        "says" => Test::Says(Pattern::new(value)?),
        "calls" => calls(value)?,
        "offers" => Test::Offers(Wildcard::new(value)?),
        "section" => Test::Section(value.to_owned()),
        "whole" => Test::Whole(value.to_owned()),
        "conversation" | "thread" => Test::Thread(Wildcard::new(value)?),
        "model" => Test::Model(Wildcard::new(value)?),
        "agent" => Test::Agent(Wildcard::new(value)?),
        "is" => state(value)?,
        "finding" if value == "*" => Test::Finding(None),
        "finding" => {
            let name = finding_name(value).map_err(|error| error.to_string())?;
            Test::Finding(Some(name))
        }
        "verdict" => Test::Verdict(verdict(value)?),
        "tag" => Test::Tag(Wildcard::new(value)?),
        "note" => Test::Note(Pattern::new(value)?),
        "after" => Test::After(instant(value)?),
        "before" => Test::Before(instant(value)?),
        "turn" => Test::Turns(value.parse()?),
        _ => return Err(unknown_key(&key)),
    })
}

fn unknown_key(key: &str) -> String {
    match closest(key, KEYS.iter().copied()) {
        Some(meant) => format!("there is no term `{key}:`; did you mean `{meant}:`?"),
        None => format!(
            "there is no term `{key}:`; use one of: {}, tokens>N, tokens<N",
            KEYS.join(", ")
        ),
    }
}

fn calls(value: &str) -> Result<Test, String> {
    let (tool, arguments) = value.split_once('=').unzip();
    let tool = tool.unwrap_or(value);
    if tool.is_empty() {
        return Err("a tool's name, or * for any, must come before `=`".to_owned());
    }
    Ok(Test::Calls {
        tool: Wildcard::new(tool)?,
        arguments: arguments.map(unquoted).map(Pattern::new).transpose()?,
    })
}

fn state(value: &str) -> Result<Test, String> {
    match &*value.to_lowercase().replace('_', "-") {
        "failed" => Ok(Test::Failed),
        "tool-error" => Ok(Test::ToolError),
        "noted" => Ok(Test::Noted),
        "flagged" => Ok(Test::Flagged),
        "reviewed" => Ok(Test::Reviewed),
        _ => Err("use is:failed, is:tool-error, is:noted, is:flagged or is:reviewed".to_owned()),
    }
}

fn verdict(value: &str) -> Result<Option<Verdict>, String> {
    match &*value.to_lowercase() {
        "pass" => Ok(Some(Verdict::Pass)),
        "fail" => Ok(Some(Verdict::Fail)),
        "disputed" => Ok(Some(Verdict::Disputed)),
        "none" => Ok(None),
        _ => Err("use verdict:pass, verdict:fail, verdict:disputed or verdict:none".to_owned()),
    }
}

fn tokens(comparison: &str) -> Result<Test, String> {
    let advice = || "write it as tokens>8000 or tokens<8k".to_owned();
    let number_start = comparison.find(|c: char| c.is_ascii_digit());
    let (sign, number) = comparison.split_at(number_start.ok_or_else(advice)?);
    let mut digits = number.replace([',', '_'], "");
    if let Some(thousands) = digits.strip_suffix(['k', 'K']) {
        digits = format!("{thousands}000");
    }
    let number: i64 = digits.parse().map_err(|_| advice())?;
    Ok(Test::Tokens(match sign {
        ">" => number.saturating_add(1)..=i64::MAX,
        ">=" => number..=i64::MAX,
        "<" => i64::MIN..=number - 1,
        "<=" => i64::MIN..=number,
        _ => return Err(advice()),
    }))
}

fn instant(value: &str) -> Result<Timestamp, String> {
    Time::parse(value).instant().ok_or_else(|| {
        "write a time as 2026-03-01, 2026-03-01T14:30 (UTC) or 2026-03-01T14:30+01:00".to_owned()
    })
}

/// The message, then the filter with the term that starts at `start` underlined.
fn pointing(filter: &str, start: usize, term: &str, message: &str) -> Error {
    let shown = |text: &str| visible(&text.replace(char::is_whitespace, " ")).into_owned();
    Error::Usage(format!(
        "in `{}`: {message}\n  {}\n  {}{}",
        shown(term),
        shown(filter),
        " ".repeat(width(&shown(&filter[..start]))),
        "^".repeat(width(&shown(term)))
    ))
}
