//! `--limit`: how much of a command's output is printed.
//!
//! A log of a day gives a million lines, which drown a terminal and fill an agent's context. So text
//! is cut unless all is asked for, and JSON only on request. A document, such as an export or a
//! request body, would be of no use in part, and is never cut.

use std::ops::Range;
use std::str::FromStr;

use serde_json::Value;

use crate::text::{counted, thousands};

const USUAL_LINES: usize = 200;
/// This many of them are from the end, where the totals and the newest things are.
const LAST_LINES: usize = 50;
/// A longer line counts as several.
const LINE_CHARACTERS: usize = 240;
const ADVICE: &str = "--limit all prints everything";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Limit {
    #[default]
    Usual,
    First(usize),
    All,
}

/// A line of output.
#[derive(Default)]
pub struct Printed {
    pub text: String,
    /// Not counting what colours it.
    pub characters: usize,
}

/// What was left out, in words, and the index of the line that now stands in its place.
pub struct Omission {
    pub at: usize,
    pub notice: String,
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Limit, &'static str> {
        match text.parse() {
            Ok(count @ 1..) => Ok(Limit::First(count)),
            _ if text.eq_ignore_ascii_case("all") => Ok(Limit::All),
            _ => Err("give a number from 1, or `all`"),
        }
    }
}

impl Printed {
    fn weight(&self) -> usize {
        self.characters.div_ceil(LINE_CHARACTERS).max(1)
    }
}

impl Limit {
    /// Of so many lines in a row, those that are cut whatever they say and whatever stands around them.
    pub fn sure_to_cut(self, count: usize) -> Range<usize> {
        let (head, tail) = match self {
            Limit::Usual => (USUAL_LINES, LAST_LINES),
            Limit::First(first) => (first, 0),
            Limit::All => (count, 0),
        };
        let start = head.min(count);
        start..count.saturating_sub(tail).max(start)
    }

    pub fn cut_lines(self, lines: &mut Vec<Printed>) -> Option<Omission> {
        let total = lines.len();
        let mut words = Vec::new();
        let (head, tail) = match self {
            Limit::First(count) if count < total => (count, 0),
            Limit::Usual if fitting(lines.iter(), USUAL_LINES) < total => {
                let room = USUAL_LINES - LAST_LINES;
                let mut head = fitting(lines.iter(), room);
                let left = room - lines[..head].iter().map(Printed::weight).sum::<usize>();
                if let Some(lost) = shorten(&mut lines[head], left * LINE_CHARACTERS) {
                    words.push(format!("{} of this line", counted(lost, "character")));
                    head += 1;
                }
                (head, fitting(lines[head..].iter().rev(), LAST_LINES))
            }
            _ => return None,
        };
        let gone = lines.drain(head..total - tail).count();
        if gone > 0 {
            words.push(format!(
                "{} of {}",
                thousands(gone as i64),
                counted(total, "line")
            ));
        }
        Some(Omission {
            at: head,
            notice: format!("left out {}; {ADVICE}", words.join(" and ")),
        })
    }

    /// Cuts the list that `json` is, or else each list among its fields, and says what went.
    pub fn cut_json(count: usize, json: &mut Value) -> Option<String> {
        let cut = |list: &mut Value| {
            let list = list.as_array_mut().filter(|list| list.len() > count)?;
            let [gone, total] = [list.len() - count, list.len()].map(|it| thousands(it as i64));
            list.truncate(count);
            Some(format!("{gone} of {total} items"))
        };
        let words: Vec<_> = match json {
            Value::Object(fields) => fields
                .iter_mut()
                .filter_map(|(name, list)| Some(format!("{} in `{name}`", cut(list)?)))
                .collect(),
            list => cut(list).into_iter().collect(),
        };
        (!words.is_empty()).then(|| format!("left out {}; {ADVICE}", words.join(", ")))
    }
}

/// How many of the lines fit in the room.
fn fitting<'a>(lines: impl Iterator<Item = &'a Printed>, room: usize) -> usize {
    let mut used = 0;
    let fits = |line: &&Printed| {
        used += line.weight();
        used <= room
    };
    lines.take_while(fits).count()
}

/// Keeps the start of a line, and returns how many characters it lost. `None` if none would be left.
fn shorten(line: &mut Printed, kept: usize) -> Option<usize> {
    let (end, _) = line.text.char_indices().nth(kept).filter(|_| kept > 0)?;
    let has_colour = line.text.contains('\x1b');
    line.text.truncate(end);
    line.text += if has_colour { "\x1b[0m…" } else { "…" };
    Some(line.characters - kept)
}
