//! What one term of a filter asks.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::Timestamp;

use super::pattern::{Pattern, Wildcard};
use crate::model::TurnId;
use crate::notes::Verdict;

#[derive(Debug, Clone)]
pub struct Term {
    pub test: Test,
    pub is_negated: bool,
    /// As it was typed.
    pub written: String,
}

#[derive(Debug, Clone)]
pub enum Test {
    Sent(Pattern),
    System(Pattern),
    Says(Pattern),
    Calls {
        tool: Wildcard,
        arguments: Option<Pattern>,
    },
    Offers(Wildcard),
    /// The section with this very id reached the model.
    Section(String),
    /// It did, and was not cut.
    Whole(String),
    Thread(Wildcard),
    /// These very ids, with no wildcards.
    AnyThread(Vec<String>),
    Model(Wildcard),
    Agent(Wildcard),
    Metadata {
        key: String,
        value: Wildcard,
    },
    Failed,
    ToolError,
    Noted,
    Flagged,
    Note(Pattern),
    /// Its conversation has this verdict, or none.
    Verdict(Option<Verdict>),
    Tag(Wildcard),
    /// Its conversation has a verdict or a tag.
    Reviewed,
    /// `None` stands for any check.
    Finding(Option<&'static str>),
    Tokens(RangeInclusive<i64>),
    After(Timestamp),
    Before(Timestamp),
    Turns(TurnRange),
}

impl Test {
    pub fn reads_reply(&self) -> bool {
        matches!(self, Test::Says(_) | Test::Calls { .. })
    }

    pub fn reads_verdicts(&self) -> bool {
        matches!(self, Test::Verdict(_) | Test::Tag(_) | Test::Reviewed)
    }

    pub fn reads_notes(&self) -> bool {
        self.reads_verdicts() || matches!(self, Test::Noted | Test::Flagged | Test::Note(_))
    }

    pub fn reads_text(&self) -> bool {
        matches!(
            self,
            Test::Sent(_) | Test::System(_) | Test::Says(_) | Test::Metadata { .. }
        )
    }
}

/// Turns by their numbers: `7`, `3-9`, or `3-` for all from the third on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TurnRange {
    pub first: usize,
    pub last: Option<usize>,
}

impl TurnRange {
    pub fn contains(self, turn: TurnId) -> bool {
        turn.number() >= self.first && self.last.is_none_or(|last| turn.number() <= last)
    }
}

impl FromStr for TurnRange {
    type Err = String;

    fn from_str(written: &str) -> Result<TurnRange, String> {
        let number = |digits: &str| {
            let parsed = digits.trim().parse::<usize>();
            parsed.map_err(|_| "write a turn as 7, or turns as 3-9 or 3-".to_owned())
        };
        let (first, last) = written.split_once('-').unwrap_or((written, written));
        let first = number(first)?;
        if last.is_empty() {
            return Ok(TurnRange { first, last: None });
        }
        let last = number(last)?;
        if last < first {
            return Err(format!("the earlier turn comes first: {last}-{first}"));
        }
        Ok(TurnRange {
            first,
            last: Some(last),
        })
    }
}

impl fmt::Display for TurnRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.last {
            Some(last) if last == self.first => write!(f, "{last}"),
            Some(last) => write!(f, "{}-{last}", self.first),
            None => write!(f, "{}-", self.first),
        }
    }
}
