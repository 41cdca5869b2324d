//! What one reviewer thinks of one conversation, as a line of the notes file.
//!
//! A merge in git can bring back a line that one side had replaced. So a mark that is taken back is
//! not deleted but left empty, and of one reviewer's marks on a conversation the latest counts.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Anchor;
use crate::model::words;
use crate::text::one_line;
use crate::{Error, Result};

/// A release that knows only notes then asks to be upgraded, and keeps the line.
pub(super) const VERSION: u64 = 2;

words!(
    Verdict, "verdict" {
        Pass = "pass",
        Fail = "fail",
        /// One reviewer passed it and another failed it.
        Disputed = "disputed",
    }
);

/// A verdict and tags. Either may be missing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opinion {
    pub verdict: Option<Verdict>,
    pub tags: Vec<String>,
}

impl Opinion {
    pub fn is_empty(&self) -> bool {
        self.verdict.is_none() && self.tags.is_empty()
    }

    pub fn has_tag(&self, name: &str) -> bool {
        self.tags.iter().any(|tag| is_same_tag(tag, name))
    }

    pub fn tag(&mut self, name: &str) {
        if !self.has_tag(name) {
            self.tags.push(name.to_owned());
        }
    }

    pub fn untag(&mut self, name: &str) {
        self.tags.retain(|tag| !is_same_tag(tag, name));
    }
}

/// Such as "fail (wrong amount, rude)".
impl std::fmt::Display for Opinion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.verdict.map_or("no verdict", Verdict::as_str))?;
        if self.tags.is_empty() {
            return Ok(());
        }
        write!(f, " ({})", self.tags.join(", "))
    }
}

pub fn is_same_tag(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// A tag as it was typed, on one line.
pub fn tag_named(typed: &str) -> Result<String> {
    let name = one_line(typed);
    if name.is_empty() {
        return Err(Error::Usage("a tag needs a name".to_owned()));
    }
    Ok(name)
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    promptscope_note: u64,
    /// A turn of the conversation.
    #[serde(rename = "on")]
    pub anchor: Anchor,
    /// Its last turn then, which outlasts the first in a log that is trimmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<Anchor>,
    #[serde(flatten)]
    pub opinion: Opinion,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub author: String,
    /// When its author last changed it, in UTC.
    #[serde(default)]
    written: String,
    /// How often it has been amended since. That keeps `written`, so that renaming a tag in a
    /// colleague's mark does not outrank what the colleague has changed meanwhile.
    #[serde(default)]
    amended: u32,
    /// Fields that a later release added survive an amendment by this one.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Mark {
    pub(super) fn new(anchor: Anchor, author: &str, opinion: Opinion) -> Mark {
        Mark {
            promptscope_note: VERSION,
            anchor,
            until: None,
            opinion,
            author: author.to_owned(),
            written: format!("{:.6}", jiff::Timestamp::now()),
            amended: 0,
            rest: Map::new(),
        }
    }

    pub(super) fn amended_to(&self, opinion: Opinion) -> Mark {
        Mark {
            opinion,
            amended: self.amended.saturating_add(1),
            ..self.clone()
        }
    }

    /// The greater is the later.
    pub(super) fn recency(&self) -> (&str, u32) {
        (&self.written, self.amended)
    }

    /// Such as "Ada: fail (rude)".
    pub fn signed(&self) -> String {
        match &*self.author {
            "" => self.opinion.to_string(),
            author => format!("{author}: {}", self.opinion),
        }
    }
}
