//! What kind of thing a value is, by the look of it.

use std::sync::LazyLock;

use regex::Regex;

use super::likeness::tokens;
use super::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Blank,
    /// What a language prints for a missing value, such as `None`.
    Null,
    /// An empty list, object or string, such as `[]`.
    Empty,
    Clock,
    Id,
    Number,
    Words,
}

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}:[0-9]{2}|[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{4}|^[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}$|^1[0-9]{9}([0-9]{3}|\.[0-9]+)?$";
    pattern(source)
});

const CALENDAR: &[&str] = &[
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

impl ValueKind {
    pub const COUNT: usize = ValueKind::Words as usize + 1;

    pub fn of(value: &str) -> ValueKind {
        /// A longer value is prose, whatever it holds.
        const LONGEST: usize = 80;
        const SHORTEST_ID: usize = 6;
        if value.is_empty() {
            return ValueKind::Blank;
        }
        if value.len() > LONGEST {
            return ValueKind::Words;
        }
        if ["None", "null", "undefined", "NaN", "nan", "nil"].contains(&value) {
            return ValueKind::Null;
        }
        if ["[]", "{}", "\"\"", "''"].contains(&value) {
            return ValueKind::Empty;
        }
        if !value.contains(char::is_numeric) {
            return ValueKind::Words;
        }
        if CLOCK.is_match(value) || value.split([' ', ',']).any(is_calendar_word) {
            return ValueKind::Clock;
        }
        let is_one_word = !value.contains(' ');
        if is_one_word && value.len() >= SHORTEST_ID && value.contains(char::is_alphabetic) {
            return ValueKind::Id;
        }
        let unsigned = value.trim_start_matches(|c: char| !c.is_alphanumeric());
        if unsigned.starts_with(char::is_numeric) {
            ValueKind::Number
        } else {
            ValueKind::Words
        }
    }

    pub fn is_missing(self) -> bool {
        matches!(self, ValueKind::Blank | ValueKind::Null)
    }

    /// Completes "it is usually".
    pub fn phrase(self) -> &'static str {
        match self {
            ValueKind::Blank => "blank",
            ValueKind::Null => "a missing value",
            ValueKind::Empty => "empty",
            ValueKind::Clock => "a date or time",
            ValueKind::Id => "an id",
            ValueKind::Number => "a number",
            ValueKind::Words => "text",
        }
    }
}

/// A weekday or a month in English, whole or in three letters.
fn is_calendar_word(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && CALENDAR
            .iter()
            .any(|name| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]))
}

/// Whether a token is part of a date in words, such as `Monday, 3 March 2026`.
pub fn is_in_date(tokens: &[&str], at: usize) -> bool {
    /// In tokens, of which spaces and commas are some.
    const REACH: usize = 5;
    let near = &tokens[at.saturating_sub(REACH)..tokens.len().min(at + REACH + 1)];
    let is_number = |token: &str| token.starts_with(|c: char| c.is_ascii_digit());
    (is_calendar_word(tokens[at]) || is_number(tokens[at]))
        && near.iter().any(|token| is_calendar_word(token))
        && near.iter().any(|token| is_number(token))
}

/// Whether a token is a clock or an id, which an application makes anew for each call.
pub fn is_stamp(tokens: &[&str], at: usize) -> bool {
    matches!(ValueKind::of(tokens[at]), ValueKind::Clock | ValueKind::Id) || is_in_date(tokens, at)
}

/// The text without its clocks and ids, to tell whether two texts differ in anything else.
pub fn without_stamps(text: &str) -> String {
    let tokens = tokens(text);
    let kept = (0..tokens.len()).filter(|at| !is_stamp(&tokens, *at));
    kept.map(|at| tokens[at]).collect()
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
