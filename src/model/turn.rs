//! One model call.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Delta, Fact, Json, Name, Prompt, Section, TemplateUse, Text, Trust, walk};
use crate::text::{marked_count, percent, thousands};

#[derive(Debug, Clone, Default)]
pub struct Turn {
    /// Counted from 1 over the whole trace.
    pub number: usize,
    pub place: Place,
    /// The conversation: as recorded, or a number given to a chain of shared history.
    pub thread: Fact<Name>,
    /// The number of the previous call of the same conversation.
    pub predecessor: Option<usize>,
    pub time: Option<Name>,
    pub model: Option<Name>,
    pub bot: Option<Name>,
    pub budget: Option<i64>,
    pub prompt: Prompt,
    /// The groups [`Turn::SYSTEM`], [`Turn::TOOLS`] and [`Turn::MESSAGES`], where they hold anything.
    pub sections: Vec<Arc<Section>>,
    pub reply: Option<Reply>,
    pub usage: Usage,
    /// Why the call failed.
    pub error: Option<String>,
    pub gaps: Gaps,
    /// The request was put together from a transcript or from spans, not captured.
    pub rebuilt: bool,
    /// The request body, without URL or headers.
    pub request: Option<Json>,
    /// The `sections` field as it was written.
    pub recorded: Option<Json>,
    /// Filled in by the token counter.
    pub tally: OnceLock<Tally>,
    /// Filled in by [`Trace::delta`](super::Trace::delta).
    pub delta: OnceLock<Delta>,
}

/// Where in which file a turn was read.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub file: Name,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub struct Reply {
    /// Its id is [`Turn::REPLY`].
    pub section: Arc<Section>,
    /// The response body. A stream is joined into the object it stands for.
    pub raw: Text,
}

/// The provider's own counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole input, cached tokens included.
    pub input: Option<i64>,
    pub cached: Option<i64>,
    pub output: Option<i64>,
}

/// What the model was sent but the file does not hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    pub system: bool,
    pub tools: bool,
    pub history: bool,
}

/// Our count of a turn's input.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub total: i64,
    /// The part of the total that belongs to no section.
    pub framing: i64,
    /// The model's tokenizer is not public, or the model is unknown.
    pub estimated: bool,
    pub encoding: &'static str,
    pub window: Option<i64>,
}

impl Usage {
    /// Such as "reported 1,000, 90% cached".
    pub fn describe(self) -> Option<String> {
        let input = self.input?;
        let cached = self
            .cached
            .filter(|cached| *cached > 0)
            .map(|cached| format!(", {} cached", percent(cached, input)));
        Some(format!(
            "reported {}{}",
            thousands(input),
            cached.unwrap_or_default()
        ))
    }
}

impl std::ops::BitOr for Gaps {
    type Output = Gaps;

    fn bitor(self, other: Gaps) -> Gaps {
        Gaps {
            system: self.system || other.system,
            tools: self.tools || other.tools,
            history: self.history || other.history,
        }
    }
}

impl Gaps {
    /// Such as "system prompt, tool schemas". `None` if nothing is missing.
    pub fn describe(self) -> Option<String> {
        let all = [
            (self.system, "system prompt"),
            (self.tools, "tool schemas"),
            (self.history, "earlier history"),
        ];
        let missing: Vec<_> = all
            .into_iter()
            .filter_map(|(missing, name)| missing.then_some(name))
            .collect();
        (!missing.is_empty()).then(|| missing.join(", "))
    }
}

impl Turn {
    pub const SYSTEM: &str = "system";
    pub const TOOLS: &str = "tools";
    pub const MESSAGES: &str = "messages";
    pub const FRAMING: &str = "framing";
    pub const REMAINDER: &str = "remainder";
    pub const UNRECORDED: &str = "unrecorded";
    pub const REPLY: &str = "reply";

    /// Our count of the whole input, framing included. Zero until counted.
    pub fn tokens(&self) -> i64 {
        self.tally.get().map_or(0, |tally| tally.total)
    }

    pub fn is_estimated(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.estimated)
    }

    pub fn has_other_model(&self, other: &Turn) -> bool {
        self.model
            .as_ref()
            .zip(other.model.as_ref())
            .is_some_and(|(own, other)| own != other)
    }

    /// What the provider reported beyond our count.
    pub fn remainder(&self) -> i64 {
        self.usage
            .input
            .map_or(0, |reported| reported.saturating_sub(self.tokens()).max(0))
    }

    /// An agent can clear old history without recording that it did. No estimate is off by this much.
    pub fn shows_too_much(&self) -> bool {
        let least = self.tokens() - self.tokens() / 20 - 1000;
        self.gaps != Gaps::default()
            && self
                .usage
                .input
                .is_some_and(|reported| (1..least).contains(&reported))
    }

    /// The budget, or else the model's window.
    pub fn limit(&self) -> Option<i64> {
        self.budget.or_else(|| self.tally.get()?.window)
    }

    /// A count of ours as people read it, with `~` if it is an estimate.
    pub fn marked(&self, tokens: i64) -> String {
        marked_count(tokens, self.is_estimated())
    }

    /// Such as "7,912 / 8,000 tokens (99%)". Where the file lacks part of the input, only the
    /// provider's count says how full the turn was.
    pub fn share(&self) -> String {
        let ours = self.marked(self.tokens());
        let (tokens, shown, recorded) = match self
            .usage
            .input
            .filter(|_| self.gaps != Gaps::default() && self.remainder() > 0)
        {
            Some(reported) => (reported, thousands(reported), format!(", {ours} recorded")),
            None => (self.tokens(), ours, String::new()),
        };
        match self.limit().filter(|limit| *limit > 0) {
            Some(limit) => format!(
                "{shown} / {} tokens ({}){recorded}",
                thousands(limit),
                percent(tokens, limit)
            ),
            None => format!("{shown} tokens{recorded}"),
        }
    }

    /// Every leaf of the input, dropped ones too, in order.
    pub fn leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        walk(&self.sections).filter(|section| section.is_leaf())
    }

    pub fn sent_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        self.leaves().filter(|leaf| leaf.is_sent())
    }

    /// The sent leaves as providers cache them: tools, then the system prompt, then messages.
    pub fn in_cache_order(&self) -> impl Iterator<Item = &Arc<Section>> {
        let areas = [Turn::TOOLS, Turn::SYSTEM, Turn::MESSAGES]
            .into_iter()
            .filter_map(|id| self.area(id));
        areas
            .flat_map(Section::leaves)
            .filter(|leaf| leaf.is_sent())
    }

    /// The sent leaves that were made from a template.
    pub fn templated(&self) -> impl Iterator<Item = (&Arc<Section>, &TemplateUse)> {
        self.sent_leaves()
            .filter_map(|leaf| Some((leaf, leaf.template()?)))
    }

    pub fn reply_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        self.reply.iter().flat_map(|reply| reply.section.leaves())
    }

    /// One of the top groups, such as [`Turn::SYSTEM`]. Its id ends in `/` if a recorded section
    /// has taken the plain name.
    pub fn area(&self, id: &str) -> Option<&Arc<Section>> {
        self.sections
            .iter()
            .find(|section| section.id.trim_end_matches('/') == id)
    }

    /// A section of the input or the reply.
    pub fn find(&self, id: &str) -> Option<&Arc<Section>> {
        let reply = self
            .reply
            .iter()
            .flat_map(|reply| walk(std::slice::from_ref(&reply.section)));
        walk(&self.sections)
            .chain(reply)
            .find(|section| &*section.id == id)
    }

    /// The sections, then the rows that make the token column add up.
    pub fn rows(&self) -> Vec<Arc<Section>> {
        let mut rows = self.sections.clone();
        let Some(tally) = self.tally.get() else {
            return rows;
        };
        if tally.framing != 0 {
            let reason = if tally.framing > 0 {
                "roles, separators, preambles"
            } else {
                "roles, less text not charged"
            };
            rows.push(accounting(
                Turn::FRAMING,
                "API",
                Trust::Trusted,
                reason,
                tally.framing,
            ));
        }
        let beyond = self.remainder();
        if let Some(missing) = self.gaps.describe() {
            let warning = if self.shows_too_much() {
                "some text shown was not sent; "
            } else {
                ""
            };
            let reason = format!("{warning}not in this file: {missing}");
            rows.push(accounting(
                Turn::UNRECORDED,
                "provider",
                Trust::Unknown,
                &reason,
                beyond,
            ));
        } else if beyond > 0 {
            rows.push(accounting(
                Turn::REMAINDER,
                "provider",
                Trust::Unknown,
                "reported beyond our count",
                beyond,
            ));
        }
        rows
    }

    /// This turn with another tree over the same text, such as one with better sources.
    pub fn with_sections(&self, sections: Vec<Arc<Section>>) -> Turn {
        Turn {
            sections,
            tally: OnceLock::new(),
            delta: OnceLock::new(),
            ..self.clone()
        }
    }
}

fn accounting(id: &str, source: &str, trust: Trust, reason: &str, tokens: i64) -> Arc<Section> {
    Arc::new(Section {
        id: id.into(),
        kind: id.into(),
        source: Fact::inferred(source),
        trust: Fact::inferred(trust),
        reason: Some(Fact::inferred(reason)),
        cost: tokens.into(),
        ..Section::default()
    })
}
