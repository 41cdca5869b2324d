//! What kind of thing a value is, by the look of it.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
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
    let pattern = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}:[0-9]{2}|[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{4}|^[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}$|^1[0-9]{9}([0-9]{3}|\.[0-9]+)?$";
    Regex::new(pattern).expect("the pattern is valid")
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

impl Shape {
    pub const COUNT: usize = Shape::Words as usize + 1;

    pub fn of(value: &str) -> Shape {
        /// A longer value is prose, whatever it holds.
        const LONGEST: usize = 80;
        const SHORTEST_ID: usize = 6;
        if value.is_empty() {
            return Shape::Blank;
        }
        if value.len() > LONGEST {
            return Shape::Words;
        }
        if ["None", "null", "undefined", "NaN", "nan", "nil"].contains(&value) {
            return Shape::Null;
        }
        if ["[]", "{}", "\"\"", "''"].contains(&value) {
            return Shape::Empty;
        }
        if !value.contains(char::is_numeric) {
            return Shape::Words;
        }
        if CLOCK.is_match(value) || value.split([' ', ',']).any(is_calendar_word) {
            return Shape::Clock;
        }
        let is_one_word = !value.contains(' ');
        if is_one_word && value.len() >= SHORTEST_ID && value.contains(char::is_alphabetic) {
            return Shape::Id;
        }
        let unsigned = value.trim_start_matches(|c: char| !c.is_alphanumeric());
        if unsigned.starts_with(char::is_numeric) {
            Shape::Number
        } else {
            Shape::Words
        }
    }

    pub fn is_missing(self) -> bool {
        matches!(self, Shape::Blank | Shape::Null)
    }

    /// Completes "it is usually".
    pub fn phrase(self) -> &'static str {
        match self {
            Shape::Blank => "blank",
            Shape::Null => "a missing value",
            Shape::Empty => "empty",
            Shape::Clock => "a date or time",
            Shape::Id => "an id",
            Shape::Number => "a number",
            Shape::Words => "text",
        }
    }
}

/// A weekday or a month in English, whole or in three letters.
pub fn is_calendar_word(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && CALENDAR
            .iter()
            .any(|name| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]))
}
