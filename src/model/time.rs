//! When a call was made.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822;
use jiff::tz::Offset;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::local_date;
use super::{DateOrder, Name};

/// A time as the log wrote it, and the instant that it stands for. Notes are tied to the written
/// form, so that is what is shown and exported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Time {
    written: Name,
    /// Since 1970.
    microseconds: Option<i64>,
}

impl Time {
    /// A time with no zone is taken for UTC. A table has a count since 1970 as text too.
    pub fn parse(written: &str) -> Time {
        let agreed = || {
            let readings = local_date::readings(written);
            let (_, first) = *readings.first()?;
            readings.iter().all(|(_, it)| *it == first).then_some(first)
        };
        let instant = standard(written).or_else(agreed);
        Time {
            written: written.into(),
            microseconds: instant.map(Timestamp::as_microsecond),
        }
    }

    /// It is written to the second, in RFC 3339.
    pub fn at(instant: Timestamp) -> Time {
        Time {
            written: format!("{instant:.0}").into(),
            microseconds: Some(instant.as_microsecond()),
        }
    }

    /// From a string, or from a count since 1970.
    pub fn from_json(value: &Value) -> Option<Time> {
        match value.as_f64() {
            Some(count) => since_1970(count).map(Time::at),
            None => value.as_str().map(Time::parse),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// What a date such as `3/1/2026` may stand for. A time in a standard form has none.
    pub fn local_readings(&self) -> Vec<(DateOrder, Timestamp)> {
        match standard(&self.written) {
            Some(_) => Vec::new(),
            None => local_date::readings(&self.written),
        }
    }

    /// Whether it is written as a date with no time of day.
    pub fn is_only_a_day(&self) -> bool {
        !self.written.contains(':') && self.written.parse::<f64>().is_err()
    }

    /// Whether it may be one of several days.
    pub fn is_ambiguous(&self) -> bool {
        self.microseconds.is_none() && !self.local_readings().is_empty()
    }

    /// Whether it may be a time in a form that we do not know. `n/a` and MySQL's `0000-00-00` are none.
    pub fn is_unread(&self) -> bool {
        self.microseconds.is_none() && self.written.contains(|c: char| c.is_numeric() && c != '0')
    }

    /// Settles an ambiguous date.
    pub fn read_in(&mut self, order: DateOrder) {
        if self.microseconds.is_none() {
            let reading = self.local_readings().into_iter().find(|it| it.0 == order);
            self.microseconds = reading.map(|(_, instant)| instant.as_microsecond());
        }
    }

    /// `None` if what was written is not a time that we can read, or is ambiguous.
    pub fn instant(&self) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.microseconds?).ok()
    }
}

/// RFC 3339 with or without a zone, RFC 2822, or a count since 1970.
fn standard(written: &str) -> Option<Timestamp> {
    /// A smaller count would be before 1973, and is more likely something else.
    const SMALLEST_COUNT: f64 = 1e8;
    let in_utc = || {
        // BigQuery and Ruby name the zone.
        let time = written.strip_suffix(" UTC").unwrap_or(written);
        Offset::UTC
            .to_timestamp(time.parse::<DateTime>().ok()?)
            .ok()
    };
    let counted = || since_1970(written.parse().ok().filter(|it| *it >= SMALLEST_COUNT)?);
    let with_spaces = || {
        // Ruby and git set the offset apart, and Go adds the zone's name.
        let mut words = written.split(' ');
        let [day, clock, offset] = [words.next()?, words.next()?, words.next()?];
        format!("{day}T{clock}{offset}").parse().ok()
    };
    let of_mail = || rfc2822::DateTimeParser::new().parse_timestamp(written).ok();
    let dated = written.parse().ok().or_else(in_utc);
    dated.or_else(counted).or_else(with_spaces).or_else(of_mail)
}

/// The count is of seconds, milli-, micro- or nanoseconds.
fn since_1970(count: f64) -> Option<Timestamp> {
    /// In seconds, this is the year 5138.
    const LARGEST_SECONDS: f64 = 1e11;
    let mut readings = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| count / unit);
    let seconds = readings.find(|seconds| *seconds < LARGEST_SECONDS)?;
    Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        let spellings = [
            json!("2026-01-02T03:04:05Z"),
            json!("2026-01-02T04:04:05+01:00"),
            json!("2026-01-02 03:04:05"),
            json!("2026-01-02 03:04:05.000 UTC"),
            json!("2026-01-02 05:04:05 +0200"),
            json!("2026-01-02 04:04:05.25 +0100 CET m=+0.01"),
            json!("Fri, 02 Jan 2026 03:04:05 GMT"),
            json!("02.01.2026 03:04:05"),
            json!(1_767_323_045),
            json!(1_767_323_045_000_i64),
            json!("1767323045"),
            json!("1767323045000.5"),
        ];
        for spelling in spellings {
            let instant = Time::from_json(&spelling).unwrap().instant().unwrap();
            assert_eq!(instant.as_second(), 1_767_323_045, "{spelling}");
        }
    }

    #[test]
    fn a_count_is_written_to_the_second_and_a_string_as_it_is() {
        assert_eq!(
            Time::from_json(&json!(1_767_323_045.9)).unwrap().as_str(),
            "2026-01-02T03:04:05Z"
        );
        let odd = Time::parse("teatime");
        assert_eq!((odd.as_str(), odd.instant()), ("teatime", None));
    }
}
