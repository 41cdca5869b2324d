//! Tells what the application fills in from what it says.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use super::side::{FEWEST_WITNESSES, Side};
use crate::analysis::prompts::{Frequency, Statement};
use crate::text::likeness::{SLOT, Stretch, are_alike, stretches, tokens};
use crate::text::{ValueKind, dates, is_in_date, pattern};

/// With fewer conversations, part of a value can be the same in all by chance, and so look fixed.
const SMALL_RUN: usize = 10;

static SPEAKS_OF_NOW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(today|tomorrow|yesterday|current|now)\b|^\W*(date|time)\b"));

/// Whether two sentences differ only in what the application fills in.
pub fn is_all_that_differs(sides: [&Side; 2], before: &Statement, after: &Statement) -> bool {
    let times = [sides[0].time_of(before), sides[1].time_of(after)];
    let is_rare = [before, after].iter().any(|it| {
        matches!(it.frequency, Frequency::Sometimes { conversations } if conversations < FEWEST_WITNESSES)
    });
    if differ_in_values(sides, [&before.text, &after.text], times, is_rare) {
        return true;
    }
    let [old, new] = dates::without_moving([&before.text, &after.text], times);
    new != after.text && differ_in_values(sides, [&old, &new], times, is_rare)
}

/// `times` are those of the two sentences' calls. In a sentence that `is_rare`, names look fixed.
fn differ_in_values(
    sides: [&Side; 2],
    [old, new]: [&str; 2],
    times: [Option<Timestamp>; 2],
    is_rare: bool,
) -> bool {
    let stretches = stretches(old, new);
    let fewest = sides[0]
        .prompt
        .conversations()
        .min(sides[1].prompt.conversations());
    let has_slot = |stretch: &Stretch| stretch.old.contains(&SLOT) || stretch.new.contains(&SLOT);
    let touches_slot = |index: usize| {
        let is_solid = |token: &&&str| **token != " ";
        let left = stretches[..index]
            .last()
            .and_then(|it| it.old.iter().rfind(is_solid));
        let right = stretches
            .get(index + 1)
            .and_then(|it| it.old.iter().find(is_solid));
        left == Some(&SLOT) || right == Some(&SLOT)
    };
    let are_all = |stretch: &Stretch, shape: ValueKind| {
        [&stretch.old, &stretch.new]
            .iter()
            .all(|side| ValueKind::of(&side.concat()) == shape)
    };
    let (old_words, words) = (tokens(old), tokens(new));
    let (mut next_old_word, mut next_word) = (0, 0);
    let is_data = |(index, stretch): (usize, &Stretch)| {
        let places = next_word..next_word + stretch.new.len();
        let old_places = next_old_word..next_old_word + stretch.old.len();
        (next_old_word, next_word) = (old_places.end, places.end);
        let is_date = || {
            let mut solid = places.clone().filter(|at| words[*at] != " ");
            are_all(stretch, ValueKind::Clock)
                || (!places.is_empty() && solid.all(|at| is_in_date(&words, at)))
        };
        let is_now = || {
            let texts = [
                with_date(&old_words, &old_places),
                with_date(&words, &places),
            ];
            let texts = texts.each_ref().map(String::as_str);
            let was_today =
                |side: usize| times[side].is_some_and(|it| dates::is_day_of(texts[side], it));
            // The words round a date decide only where the times of the calls show nothing.
            dates::are_days_of(texts, times)
                || (SPEAKS_OF_NOW.is_match(new) && !was_today(0) && !was_today(1))
                || touches_slot(index)
        };
        stretch.is_shared
            || has_slot(stretch)
            || (fewest < SMALL_RUN && touches_slot(index) && is_part_of_value(stretch))
            || (is_rare && index > 0 && is_name(stretch))
            || (fewest == 1 && are_all(stretch, ValueKind::Id))
            || (is_date() && is_now())
    };
    (old == new || are_alike(&stretches)) && stretches.iter().enumerate().all(is_data)
}

/// A time of day goes by the date before it.
fn with_date(words: &[&str], places: &Range<usize>) -> String {
    words[places.start.saturating_sub(2)..places.end].concat()
}

/// A surname or a unit can look fixed in a small run. Words in lower case are the prompt's own.
fn is_part_of_value(stretch: &Stretch) -> bool {
    let mut tokens = stretch.old.iter().chain(&stretch.new);
    tokens.all(|token| !token.starts_with(char::is_lowercase))
}

/// Whether both sides start with a capital.
fn is_name(stretch: &Stretch) -> bool {
    let is_capitalised = |tokens: &[&str]| {
        tokens
            .first()
            .is_some_and(|it| it.starts_with(char::is_uppercase))
    };
    is_capitalised(&stretch.old) && is_capitalised(&stretch.new)
}
