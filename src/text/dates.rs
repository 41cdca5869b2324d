//! Dates that move with the clock. They are known by the time of the call, not by the words round them.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use super::{pattern, with_marks};

/// In hours, the widest offset of a time zone.
const WIDEST_ZONE: i64 = 14;
/// In days, how far from the call a date such as "deliver by" can be.
const FARTHEST: i64 = 31;
/// Stands for a date that was taken out.
const DATE: &str = "date";

/// In figures, or with the month in words of any language. A word and a comma before it is its weekday.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:[\p{L}-]+, (?:\p{L}{1,3} )?)?(?:",
        r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{8,}",
        r"|(?:[0-9]{4} ?[年년] ?)?[0-9]{1,2} ?[月월] ?[0-9]{1,2} ?[日일]",
        r"|[0-9]{1,2}\p{L}{0,2}\.?[ -](?:\p{L}{2} )?[\p{L}\p{M}]+\.?,?[ -](?:\p{L}{2} )?[0-9]{4}",
        r"|\p{L}+\.? [0-9]{1,2}\p{L}{0,2},? [0-9]{4})",
    ))
});

/// From Monday on. A weekday alone has no figure to check, so it must be known by name.
const WEEKDAYS: [&str; 7] = [
    r"\b(?:monday|montag|lundi|lunes|lunedì|segunda-feira|maandag|понедельник)\b|月曜|[(（]月[)）]|(?:星期|周)一|월요일",
    r"\b(?:tuesday|dienstag|mardi|martes|martedì|terça-feira|dinsdag|вторник)\b|火曜|[(（]火[)）]|(?:星期|周)二|화요일",
    r"\b(?:wednesday|mittwoch|mercredi|miércoles|mercoledì|quarta-feira|woensdag|среда)\b|水曜|[(（]水[)）]|(?:星期|周)三|수요일",
    r"\b(?:thursday|donnerstag|jeudi|jueves|giovedì|quinta-feira|donderdag|четверг)\b|木曜|[(（]木[)）]|(?:星期|周)四|목요일",
    r"\b(?:friday|freitag|vendredi|viernes|venerdì|sexta-feira|vrijdag|пятница)\b|金曜|[(（]金[)）]|(?:星期|周)五|금요일",
    r"\b(?:saturday|samstag|samedi|sábado|sabato|zaterdag|суббота)\b|土曜|[(（]土[)）]|(?:星期|周)六|토요일",
    r"\b(?:sunday|sonntag|dimanche|domingo|domenica|zondag|воскресенье)\b|日曜|[(（]日[)）]|(?:星期|周)[日天]|일요일",
];

/// Groups 1 to 7 are the weekdays. Group 8 is the day of the month, as in `lundi 2 mars`.
static WEEKDAY: LazyLock<Regex> = LazyLock::new(|| {
    let days = WEEKDAYS.join(")|(");
    let source = format!(r"(?i)(?:({days}))(?:,? (?:\p{{L}}{{1,3}} )?([0-9]{{1,2}})(?:[. ]|$))?");
    pattern(&source)
});

/// Text that may name a day.
struct Mention {
    range: Range<usize>,
    /// Ascending, unless they are a year, a month and a day.
    numbers: Vec<i64>,
    /// Counted from Monday, which is 0.
    weekday: Option<usize>,
}

/// Both texts with one word for each date that lies as far from its call in the one as in the other.
pub fn without_moving(texts: [&str; 2], times: [Option<Timestamp>; 2]) -> [String; 2] {
    let mut moving = [Vec::new(), Vec::new()];
    if let [Some(old_time), Some(new_time)] = times {
        let mentions = texts.map(mentions);
        if mentions.iter().all(|found| !found.is_empty()) {
            let near = -(24 + WIDEST_ZONE)..=24 + WIDEST_ZONE;
            for hours in near.chain((-FARTHEST..=FARTHEST).map(|days| 24 * days)) {
                let old = naming(&mentions[0], old_time, hours);
                let new = naming(&mentions[1], new_time, hours);
                if !old.is_empty() && !new.is_empty() {
                    moving[0].extend(old);
                    moving[1].extend(new);
                }
            }
        }
    }
    let [old, new] = moving;
    [without(texts[0], old), without(texts[1], new)]
}

/// Whether `text` names the day of the call, in any time zone.
pub fn is_day_of(text: &str, sent: Timestamp) -> bool {
    are_days_of([text], [Some(sent)])
}

/// Whether each text names the day of its call, all in one time zone. A text that names no day, or
/// whose call has no time, does not count, but one must be left.
pub fn are_days_of<const N: usize>(texts: [&str; N], times: [Option<Timestamp>; N]) -> bool {
    let all = texts
        .into_iter()
        .zip(times)
        .filter_map(|(text, time)| Some((mentions(text), time?)));
    let known = Vec::from_iter(all.filter(|(found, _)| !found.is_empty()));
    let fits = |hours| {
        known
            .iter()
            .all(|(found, time)| !naming(found, *time, hours).is_empty())
    };
    !known.is_empty() && (-WIDEST_ZONE..=WIDEST_ZONE).any(fits)
}

fn mentions(text: &str) -> Vec<Mention> {
    let written = WRITTEN.find_iter(text).map(|found| Mention {
        range: found.range(),
        numbers: numbers(found.as_str()),
        weekday: None,
    });
    let mut mentions: Vec<_> = written.collect();
    for groups in WEEKDAY.captures_iter(text) {
        let Some((weekday, name)) = (0..7).find_map(|day| Some((day, groups.get(day + 1)?))) else {
            continue;
        };
        let mention = |end: usize, numbers: Vec<i64>| Mention {
            range: name.start()..end,
            numbers,
            weekday: Some(weekday),
        };
        mentions.push(mention(name.end(), Vec::new()));
        mentions.extend(
            groups
                .get(8)
                .map(|day| mention(day.end(), numbers(day.as_str()))),
        );
    }
    mentions
}

fn numbers(text: &str) -> Vec<i64> {
    let digits = text.split(|c: char| !c.is_ascii_digit());
    let mut numbers: Vec<_> = digits.filter_map(|it| it.parse().ok()).collect();
    if !starts_with_year(&numbers) {
        numbers.sort_unstable();
    }
    numbers
}

/// Only such a date has one order everywhere.
fn starts_with_year(numbers: &[i64]) -> bool {
    matches!(numbers, [1000..=9999, _, _])
}

/// The ranges of the mentions that name the day that is `hours` after the call.
fn naming(mentions: &[Mention], sent: Timestamp, hours: i64) -> Vec<Range<usize>> {
    let Ok(then) = sent.checked_add(SignedDuration::from_hours(hours)) else {
        return Vec::new();
    };
    let date = Offset::UTC.to_datetime(then).date();
    let mut found: Vec<_> = mentions.iter().filter(|it| it.names(date, hours)).collect();
    // Any weekday is some days away, so one with no date beside it must be today's.
    if hours.abs() > WIDEST_ZONE && found.iter().all(|it| it.weekday.is_some()) {
        found.clear();
    }
    found.into_iter().map(|it| it.range.clone()).collect()
}

impl Mention {
    fn names(&self, date: Date, hours: i64) -> bool {
        let (year, month, day) = (
            i64::from(date.year()),
            i64::from(date.month()),
            i64::from(date.day()),
        );
        if starts_with_year(&self.numbers) {
            return self.numbers == [year, month, day];
        }
        let are = |wanted: &mut [i64]| {
            wanted.sort_unstable();
            self.numbers == wanted
        };
        if let Some(weekday) = self.weekday {
            return weekday == date.weekday().to_monday_zero_offset() as usize
                && (self.numbers.is_empty() || are(&mut [day]));
        }
        // A month in words is not checked, so such a date must be within a day of the call.
        let is_near = hours.abs() <= 24 + WIDEST_ZONE;
        are(&mut [year, month, day])
            || are(&mut [year % 100, month, day])
            || are(&mut [year * 10_000 + month * 100 + day])
            || are(&mut [month, day])
            || (is_near && are(&mut [year, day]))
    }
}

fn without(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    with_marks(text, 0..text.len(), ranges, DATE)
}
