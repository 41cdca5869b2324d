//! The clocks and ids that an application makes anew in each run.
//!
//! To pass an edit off as one of these would prove a change harmless that was never tried. So a value
//! must show that a machine made it: a time to the second, a date or a time of day that has moved as
//! far as the clock has, or an id that is random. In a tool's result, which no author writes, any id
//! and any elapsed time will do.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use crate::model::Time;
use crate::text::likeness::{stretches, tokens};
use crate::text::{ValueKind, dates, pattern};

/// Two random ids hardly ever differ in fewer places than this.
const FEWEST_CHANGES_IN_AN_ID: usize = 4;
const MINUTES_ON_A_DIAL: i64 = 12 * 60;
/// In minutes, how long before its call a clock may have been read.
const LAG: i64 = 2;
/// In seconds, how far from its call a count since 1970 may be.
const FARTHEST_INSTANT: f64 = 366.0 * 86_400.0;
/// In seconds, how far such a count may stray from moving with the clock.
const DRIFT: f64 = 3_600.0;
/// In seconds, the most that a local time is ahead of UTC, with some drift.
const FARTHEST_ZONE: f64 = 15.0 * 3_600.0;
/// An id of more characters than this must look random, or it may be an account's number.
const LONGEST_SERIAL: usize = 12;

/// A date with its time, or a time with its seconds.
static INSTANT: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"[0-9]{1,2}:[0-9]{2}";
    let rest = r"([.,][0-9]+)?(Z|[+-][0-9]{2}:?[0-9]{2}| ?[AP]M)?";
    pattern(&format!(
        "[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{time}(:[0-9]{{2}})?{rest}|{time}:[0-9]{{2}}{rest}"
    ))
});

static ELAPSED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[0-9]+(\.[0-9]+ ?(s|sec|secs|seconds)|(\.[0-9]+)? ?ms)\b"));

/// When the recorded and the new request were made.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub calls: [Option<Timestamp>; 2],
    /// The first calls of their runs. An application may read its clock only once.
    pub starts: [Option<Timestamp>; 2],
}

pub(super) struct Ticks {
    /// Nothing else differs.
    pub is_all: bool,
    pub fresh_ids: Vec<(String, String)>,
    /// The old and new values that only look as if a machine made them. A person may have typed them.
    pub unproven: Vec<[String; 2]>,
}

impl Moments {
    pub(super) fn compare(self, old: &str, new: &str, is_result: bool) -> Ticks {
        let mut ticks = Ticks {
            is_all: old.split('\n').count() == new.split('\n').count(),
            fresh_ids: Vec::new(),
            unproven: Vec::new(),
        };
        if ticks.is_all {
            for (old, new) in old.split('\n').zip(new.split('\n')) {
                if old != new {
                    let instants = moved_instants(old, new);
                    ticks.is_all &= self.in_line([old, new], is_result, &mut ticks.fresh_ids);
                    ticks.is_all &= !instants.iter().any(|it| self.is_set_anew(it));
                    ticks.unproven.extend(instants);
                }
            }
        }
        let ids = ticks.fresh_ids.iter().cloned();
        ticks.unproven.extend(ids.map(<[String; 2]>::from));
        ticks
    }

    /// `old` with the clocks and ids that `new` has, so that only real changes are left to show.
    pub fn brought_forward(self, old: &str, new: &str, is_result: bool) -> String {
        if self.compare(old, new, is_result).is_all {
            return new.to_owned();
        }
        let pick = |[old, new]: [String; 2]| match self.compare(&old, &new, is_result).is_all {
            true => new,
            false => old,
        };
        let all = stretches(old, new).into_iter();
        all.map(|it| pick([it.old.concat(), it.new.concat()]))
            .collect()
    }

    fn in_line(self, lines: [&str; 2], is_result: bool, ids: &mut Vec<(String, String)>) -> bool {
        let [old, new] = lines.map(|line| {
            let line = INSTANT.replace_all(line, "clock");
            match is_result {
                true => ELAPSED.replace_all(&line, "elapsed").into_owned(),
                false => line.into_owned(),
            }
        });
        if old == new || self.in_words(&old, &new, is_result, ids) {
            return true;
        }
        let [old, new] = dates::without_moving([&old, &new], self.calls);
        self.in_words(&old, &new, is_result, ids)
    }

    fn in_words(
        self,
        old: &str,
        new: &str,
        is_result: bool,
        ids: &mut Vec<(String, String)>,
    ) -> bool {
        let (old, new) = (tokens(old), tokens(new));
        if old.len() != new.len() {
            return false;
        }
        let mut has_moved = false;
        let mut is_all = true;
        for (old, new) in old.into_iter().zip(new).filter(|(old, new)| old != new) {
            if self.is_time_of_day([old, new]) || self.is_count_of_seconds([old, new]) {
                has_moved = true;
            } else if is_fresh_id([old, new], is_result) {
                ids.push((old.to_owned(), new.to_owned()));
            } else {
                is_all &= has_moved && [old, new].iter().all(|it| ["AM", "PM"].contains(it));
            }
        }
        is_all
    }

    /// Whether a time has not moved as the clock has, and either lies too far ahead to be its reading
    /// or is that in only one of the runs.
    fn is_set_anew(self, instants: &[String; 2]) -> bool {
        let ahead = |written: &str, call: Option<Timestamp>| {
            Some((Time::parse(written).instant()?.as_second() - call?.as_second()) as f64)
        };
        [self.calls, self.starts].into_iter().all(|[then, now]| {
            let both = ahead(&instants[0], then).zip(ahead(&instants[1], now));
            let is_past = |ahead: f64| ahead < -FARTHEST_ZONE;
            both.is_some_and(|(old, new)| {
                let is_no_reading = old.max(new) > FARTHEST_ZONE || is_past(old) != is_past(new);
                is_no_reading && (new - old).abs() > DRIFT
            })
        })
    }

    /// Such as `9:41`, if it has moved with the clock or, in another time zone, is that of each call.
    fn is_time_of_day(self, words: [&str; 2]) -> bool {
        let minutes = |word: &str| {
            let (hour, minute) = word.split_once(':')?;
            Some(hour.parse::<i64>().ok()? * 60 + minute.parse::<i64>().ok()?)
        };
        let [Some(old), Some(new)] = words.map(minutes) else {
            return false;
        };
        [self.calls, self.starts].into_iter().any(|times| {
            let [Some(then), Some(now)] = times.map(|time| Some(time?.as_second() / 60)) else {
                return false;
            };
            let error = ((new - old) - (now - then) + LAG).rem_euclid(MINUTES_ON_A_DIAL);
            // Zones are whole half hours apart.
            let is_own = |written: i64, real: i64| (real - written).rem_euclid(30) < LAG;
            error <= 2 * LAG || (is_own(old, then) && is_own(new, now) && (new - old) % 30 != 0)
        })
    }

    /// Seconds or milliseconds since 1970, which have moved as far as the clock.
    fn is_count_of_seconds(self, words: [&str; 2]) -> bool {
        let ahead = |word: &str, time: Option<Timestamp>| {
            let (count, time) = (word.parse::<f64>().ok()?, time?.as_second() as f64);
            let mut readings = [count - time, count / 1e3 - time].into_iter();
            readings.find(|seconds| seconds.abs() < FARTHEST_INSTANT)
        };
        [self.calls, self.starts].into_iter().any(|[then, now]| {
            let both = ahead(words[0], then).zip(ahead(words[1], now));
            both.is_some_and(|(old, new)| (new - old).abs() < DRIFT)
        })
    }
}

fn moved_instants(old: &str, new: &str) -> Vec<[String; 2]> {
    let pairs = INSTANT.find_iter(old).zip(INSTANT.find_iter(new));
    let pairs = pairs.map(|(old, new)| [old, new].map(|it| it.as_str().to_owned()));
    pairs.filter(|[old, new]| old != new).collect()
}

fn is_fresh_id(words: [&str; 2], is_result: bool) -> bool {
    let [old, new] = words;
    let changes = old.bytes().zip(new.bytes()).filter(|(a, b)| a != b).count();
    let is_id = |word: &str| word.len() <= LONGEST_SERIAL && ValueKind::of(word) == ValueKind::Id;
    old.len() == new.len()
        && changes >= FEWEST_CHANGES_IN_AN_ID
        && (words.into_iter().any(looks_random) || (is_result && words.into_iter().all(is_id)))
}

/// Whether it has a run of hexadecimal digits, or of letters and digits mixed as no name has them.
fn looks_random(word: &str) -> bool {
    const SHORTEST: usize = 6;
    let mut pieces = word.split(|c: char| !c.is_ascii_alphanumeric());
    pieces.any(|piece| {
        let pairs = piece.as_bytes().windows(2);
        let switches = pairs.filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
        let is_hexadecimal = piece.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_short_hash = is_hexadecimal && piece.len() <= LONGEST_SERIAL;
        piece.len() >= SHORTEST && switches.count() >= if is_short_hash { 1 } else { 3 }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_tick(old: &str, new: &str, is_result: bool) -> bool {
        let calls = ["2027-03-01T09:41:10Z", "2027-03-02T13:07:50Z"].map(|it| it.parse().ok());
        let moments = Moments {
            calls,
            starts: calls,
        };
        moments.compare(old, new, is_result).is_all
    }

    #[test]
    fn what_a_machine_made_is_set_aside() {
        for (old, new) in [
            (
                "Now: 2027-03-01T09:41:10.25Z.",
                "Now: 2027-03-02T13:07:50Z.",
            ),
            (
                "Monday, March 1, 2027, 9:41 AM",
                "Tuesday, March 2, 2027, 1:07 PM",
            ),
            ("It is 10:41.", "It is 08:07."),
            ("Due 2027-03-06", "Due 2027-03-07"),
            ("Held to 2027-03-03 09:41:10", "Held to 2027-03-04 13:07:50"),
            ("at 1803894070.5", "at 1803992870.25"),
            ("run 3f2a9c1e-77", "run b04d55e0-1c"),
        ] {
            assert!(is_tick(old, new, false), "{old}");
        }
        assert!(is_tick("T-48213 in 0.23s", "T-90577 in 1.4s", true));
    }

    #[test]
    fn an_edit_is_not() {
        for (old, new) in [
            ("Open from 9:00.", "Open from 10:00."),
            ("Valid until 2027-06-30", "Valid until 2027-07-31"),
            ("Use gpt-4o-mini", "Use gpt-5.2-pro"),
            ("Held to 2027-03-03 09:41:10", "Held to 2027-03-02 15:07:50"),
            ("It is 2027-03-01 09:41:10", "It is 2026-03-02 13:07:50"),
            ("Use sha256", "Use sha512"),
            ("Ask for T-48213", "Ask for T-90577"),
            ("Call 1800555010", "Call 1800777999"),
            ("To DE89370400440532013000", "To DE12500105170648489890"),
            ("Up to 10000000", "Up to 25551111"),
            ("At 09:41:10, go", "At 13:07:50, stop"),
        ] {
            assert!(!is_tick(old, new, false), "{old}");
        }
        assert!(!is_tick(
            "Ends 2019-01-01T00:00:00Z",
            "Ends 2035-01-01T00:00:00Z",
            true
        ));
        assert!(!is_tick("Deleted vol-17", "Deleted vol-18", true));
        let accounts = ["DE89370400440532013000", "DE12500105170648489890"];
        assert!(!is_tick(accounts[0], accounts[1], true));
    }
}
