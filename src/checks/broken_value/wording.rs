//! Tells from the words round `undefined` or `[object Object]` whether it was filled in or written so.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::checks::Severity;
use crate::checks::surroundings::{in_line, pattern};
use crate::model::Role;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// Words that only programmers use.
static PROGRAMMING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(javascript|typescript|python|pandas|json|sql|js|console|stringify|tostring|repr|variables?)\b",
    )
});

/// Words that programmers share with everyone, as in "zip code". They only outweigh a weak sign.
static MAYBE_PROGRAMMING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(code|functions?|propert(y|ies)|returns?|prints?|strings?|types?|null|errors?|bugs?|exceptions?)\b|[=;{}]",
    )
});

/// What follows a number.
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?: ?[%€£$°円元]| (?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|PLN|[KMGT]B|km|kg|",
        r"(?i:(?:euro|dollar|pound|cent|point|credit|item|seat|mile|minute|hour|day|night|week|month|year)s|euro|percent))\b)",
    ))
});

pub fn is_word(written: &str) -> bool {
    written.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// `None` and `null` can be real answers from a person or a tool.
fn is_an_answer(written: &str) -> bool {
    matches!(written, "None" | "null")
}

fn error_if(is_broken: bool) -> Option<Severity> {
    is_broken.then_some(Severity::Error)
}

/// How grave the suspect text in `range` is. `None` if it reads as meant.
pub fn judge(text: &str, range: &Range<usize>, role: Role) -> Option<Severity> {
    let written = &text[range.clone()];
    let rest = text[range.end..].trim_end();
    if text[..range.start].trim_start().is_empty()
        && (rest.is_empty() || rest.starts_with(",[object"))
    {
        return error_if(role.instructs() || !is_an_answer(written));
    }
    let (before, after) = in_line(text, range);
    if role == Role::Tool {
        let is_json_value = text.starts_with(['{', '['])
            && before.trim_end_matches(['"', ' ']).ends_with(':')
            && before.ends_with('"')
            && !before.ends_with("\\\"");
        return error_if(!is_word(written) && is_json_value);
    }
    let ends_line = after.trim_end_matches(['.', '。', ' ']).is_empty();
    let field = match label(before) {
        Some(label) if ends_line || after.starts_with(",[object") => Some(label),
        // More can follow on the line, as in `Name: undefined, tier: gold`.
        Some(label) if role.instructs() && !is_an_answer(written) && ends_value(after) => {
            Some(label)
        }
        _ => tag(text, range),
    };
    if !role.instructs() {
        let is_field = field.is_some() && !is_an_answer(written);
        return error_if(is_field && !is_near_programming(text, range));
    }
    match field {
        Some(name) => in_field(name, written),
        None if before.ends_with(['"', '\'', '“', '‘']) => None,
        None => in_sentence(written, before, after),
    }
}

fn is_near_programming(text: &str, range: &Range<usize>) -> bool {
    const NEARBY: usize = 400;
    let start = text.floor_char_boundary(range.start.saturating_sub(NEARBY));
    let end = text.ceil_char_boundary(range.end + NEARBY);
    [&text[start..range.start], &text[range.end..end]]
        .iter()
        .any(|side| PROGRAMMING.is_match(side) || MAYBE_PROGRAMMING.is_match(side))
}

/// `Name` of a line that begins `- Name: `.
fn label(before: &str) -> Option<&str> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*(?:[-*] )?\**([\w' ]{1,40})\**[:：]\** ?[$€£]?$"));
    Some(LABEL.captures(before)?.get(1)?.as_str().trim_end())
}

fn ends_value(after: &str) -> bool {
    let next_field = after.starts_with([',', '，']) && after.contains([':', '：']);
    next_field || after.starts_with(" (") || after.starts_with(" |") || UNIT.is_match(after)
}

/// The name of the tag that holds `range` and nothing else.
fn tag<'a>(text: &'a str, range: &Range<usize>) -> Option<&'a str> {
    let closing = text[range.end..].trim_start().strip_prefix("</")?;
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let name = &closing[..closing.find(|c| !is_in_name(c))?];
    let opening = text[..range.start].trim_end().strip_suffix('>')?;
    opening.strip_suffix(name)?.ends_with('<').then_some(name)
}

/// For a value that is all of a field of the instructions.
fn in_field(name: &str, written: &str) -> Option<Severity> {
    /// As in the description of a function, or in an example of an answer.
    static DOCUMENTS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^(returns?|defaults?|output|type|answer|example|bad|wrong)([ _](type|value))?$",
        )
    });
    if PROGRAMMING.is_match(name) || (is_word(written) && DOCUMENTS.is_match(name)) {
        None
    } else if is_an_answer(written) {
        missing_fact(name)
    } else {
        Some(Severity::Error)
    }
}

/// How grave it is that what these words end on has no value. `Allergies: None` is a fine answer.
fn missing_fact(words: &str) -> Option<Severity> {
    static ALWAYS_KNOWN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:^|\b(?:the|their|by|user|customer|guest|client|member|account|first|full|current|today)(?:'s)?[ _]?|'s )",
            r"(?:name|id|date|time|user|customer|question)$|^today$",
        ))
    });
    if ALWAYS_KNOWN.is_match(words) {
        Some(Severity::Error)
    } else {
        names_a_fact(words).then_some(Severity::Note)
    }
}

/// Whether it names something that an application usually fills in.
fn names_a_fact(words: &str) -> bool {
    static FACT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:\b|_)(name|username|user|customer|id|e-?mail|date|today|time|language|locale|account|plan|tier|balance|total|price|city|location|context|question)\b",
        )
    });
    FACT.is_match(words)
}

/// For a value within a line of the instructions.
fn in_sentence(written: &str, before: &str, after: &str) -> Option<Severity> {
    /// The sentence is about the text itself.
    static SHOWN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(like|such as|literal|text|string|avoid|(see|show|print|output|write|say|return|contain|get|become)s?|(printed|shown|appears?) as) $|(=>|->|//|=) ?$",
        )
    });
    let is_whole_line = before.trim().is_empty() && after.trim().is_empty();
    let before = before.rsplit(". ").next().unwrap_or_default();
    let after = after.split(". ").next().unwrap_or_default();
    if PROGRAMMING.is_match(before) || PROGRAMMING.is_match(after) {
        return None;
    }
    if !is_word(written) {
        return error_if(!SHOWN.is_match(before));
    }
    let last_word = before.rsplit(' ').next().unwrap_or_default();
    let is_amount = before.ends_with(CURRENCIES) || UNIT.is_match(after);
    let is_in_link = last_word.contains("://") && last_word.ends_with(['/', '=']);
    if (is_amount && !SHOWN.is_match(before))
        || (written == "undefined" && (is_whole_line || is_in_link))
    {
        return Some(Severity::Error);
    }
    if MAYBE_PROGRAMMING.is_match(before) || MAYBE_PROGRAMMING.is_match(after) {
        return None;
    }
    if before.ends_with('#') || after.starts_with(" undefined") {
        return Some(Severity::Error);
    }
    in_prose(written, before, after)
}

/// For `undefined`, `None`, `null` or `NaN` with nothing but ordinary words round it.
fn in_prose(written: &str, before: &str, after: &str) -> Option<Severity> {
    static MENTIONED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(if|when|whenever|unless|whether|or|otherwise|not|never|no|avoid|may|can|be|left|leave|remains?|as|means?|use|say|answer|reply|respond|write|output|set|select|choose|pass|defaults?|values?|behaviou?r|that (is|are))\b",
        )
    });
    static ADDRESSED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(hello|hi|dear|helping|assisting|serving|(talking|speaking|chatting) (to|with)) $",
        )
    });
    let words = before.strip_suffix(' ')?;
    // As an adjective, or in "None of them", the word goes on with the next.
    let next = after
        .strip_prefix(' ')
        .and_then(|rest| rest.split(' ').next());
    let ends_phrase = match next {
        Some(next) => {
            ["and", "with", "at", "from", "who", "on", ""].contains(&next) || next.starts_with('(')
        }
        None => after.is_empty() || after.starts_with(['.', ',', '!', '\'', ')']),
    };
    if !words.ends_with(char::is_alphabetic) || !ends_phrase || MENTIONED.is_match(before) {
        return None;
    }
    let verbs = [", which is", " is", " are", " was"];
    match verbs.iter().find_map(|verb| words.strip_suffix(verb)) {
        Some(subject) if is_an_answer(written) => missing_fact(subject),
        Some(subject) => error_if(names_a_fact(subject)),
        // People do write "mark it with None", in any language, but seldom "undefined".
        None => error_if(written == "undefined" || ADDRESSED.is_match(before)),
    }
}
