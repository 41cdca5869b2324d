//! One model call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Area, Delegation, Exchange, Json, Name, Prompt, Section, Sequence, StartingCall, Status,
    TemplateUse, Text, ThreadId, Time, TurnId, walk,
};

#[derive(Debug, Clone, Default)]
pub struct Turn {
    pub id: TurnId,
    pub place: Place,
    /// A hash of the raw bytes of the record in which the call starts, the same in every release.
    pub record: u64,
    pub thread: ThreadId,
    /// The previous call of the same conversation.
    pub predecessor: Option<TurnId>,
    /// Set if the conversation is a subagent's.
    pub delegation: Option<Arc<Delegation>>,
    pub time: Option<Time>,
    pub exchange: Arc<Exchange>,
    pub model: Option<Name>,
    pub bot: Option<Name>,
    pub budget: Option<i64>,
    pub prompt: Prompt,
    /// One section for each [`Area`] that holds anything, then one for top-level fields that we do not know.
    pub sections: Vec<Arc<Section>>,
    pub reply: Option<Reply>,
    pub usage: Usage,
    /// Why the call failed.
    pub error: Option<String>,
    pub gaps: Gaps,
    /// The prompt was put together: from a transcript, from spans, or from the earlier calls whose
    /// history the provider kept.
    pub rebuilt: bool,
    /// It was rebuilt from another program's account of the call, which may differ from what was sent.
    pub is_retold: bool,
    /// The request body, without URL or headers.
    pub request: Option<Json>,
    /// The `sections` field as it was written.
    pub recorded: Option<Box<Json>>,
    /// `None` until the turn is counted.
    pub tally: Option<Tally>,
}

/// Where in which file a turn was read.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub file: Name,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub struct Reply {
    /// Its id is [`super::SectionId::REPLY`].
    pub section: Arc<Section>,
    /// The response body. A stream is joined into the object it stands for.
    pub raw: Text,
    pub ending: Ending,
    /// It holds several replies, of which the application picks one.
    pub has_choices: bool,
    /// It holds only the error of a call that failed.
    pub is_error: bool,
    /// The model that the response names, if the request names it otherwise.
    pub model: Option<Name>,
}

/// How a reply came to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Finished,
    /// The rest is still to come: it is made in the background, or the provider paused it.
    Pending,
    /// A limit stopped it.
    Cut,
    /// A filter held it back, or the model refused.
    Withheld,
    /// The model wrote a tool call or an output that the provider could not take.
    Malformed,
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
    /// A logger or a tracing library cut a value short, dropped some, or replaced one with a mark.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

/// Our count of a turn's input.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub total: i64,
    /// The part of the total that belongs to no section.
    pub framing: i64,
    /// The model's tokenizer is not public, the model is unknown, or an image's cost is a guess.
    pub estimated: bool,
    pub encoding: Name,
    pub window: Option<i64>,
    /// The model is an open one, whose server chooses the window.
    pub window_varies: bool,
    pub history: HistoryCost,
}

/// The part of a tally that is for the messages. The next turn's count goes on from it.
#[derive(Debug, Clone, Copy, Default)]
pub struct HistoryCost {
    pub whole: i64,
    pub has_image: bool,
    /// Some image's cost is a guess.
    pub is_rough: bool,
}

impl std::ops::BitOr for Gaps {
    type Output = Gaps;

    fn bitor(self, other: Gaps) -> Gaps {
        Gaps {
            system: self.system || other.system,
            tools: self.tools || other.tools,
            history: self.history || other.history,
            cut: self.cut || other.cut,
            dropped: self.dropped || other.dropped,
            redacted: self.redacted || other.redacted,
        }
    }
}

impl Gaps {
    pub fn any(self) -> bool {
        self != Gaps::default()
    }
}

impl Turn {
    /// Our count of the whole input, framing included. Zero until counted.
    pub fn tokens(&self) -> i64 {
        self.tally.as_ref().map_or(0, |tally| tally.total)
    }

    pub fn is_estimated(&self) -> bool {
        self.tally.as_ref().is_some_and(|tally| tally.estimated)
    }

    /// The tool call that started its conversation.
    pub fn started_by(&self) -> Option<&StartingCall> {
        self.delegation.as_ref()?.call.as_ref()
    }

    /// Whether the leaf is what another agent asks of this one, in the place of a user.
    pub fn is_brief(&self, leaf: &Section) -> bool {
        self.delegation.as_ref().is_some_and(|it| it.is_brief(leaf))
    }

    /// Whether the file does not show how its history starts. What seems to be gone since `before`
    /// may then have been sent.
    pub fn lacks_history_of(&self, before: &Turn) -> bool {
        self.gaps.history && self.shared_history(before) == 0
    }

    /// The mode that it was assembled in, if its sections were recorded.
    pub fn mode(&self) -> Option<&Text> {
        let mut metadata = self.exchange.metadata.iter();
        let (_, mode) = metadata.find(|(name, _)| name == "mode" && self.recorded.is_some())?;
        Some(mode)
    }

    pub fn has_other_model(&self, other: &Turn) -> bool {
        self.model
            .as_ref()
            .zip(other.model.as_ref())
            .is_some_and(|(own, other)| own != other)
    }

    /// The provider's count of the input, where ours is an estimate or cannot have seen all.
    pub fn surer_count(&self) -> Option<i64> {
        let reported = self.usage.input.filter(|it| *it > 0 && !self.is_stale());
        reported.filter(|reported| self.is_estimated() || *reported > self.tokens())
    }

    /// What the provider reported beyond our count.
    pub fn remainder(&self) -> i64 {
        self.usage
            .input
            .map_or(0, |reported| reported.saturating_sub(self.tokens()).max(0))
    }

    /// Whether the provider counted so much less than we do that it cannot have read all that is shown.
    /// An agent can clear old history without recording it, and a local server cuts what does not fit.
    pub fn shows_too_much(&self) -> bool {
        let ours = self.tokens();
        // With gaps our count should be the lower one. Without, an estimate can be a third too high.
        let least = if self.gaps.any() {
            ours - ours / 20 - 1000
        } else if self.is_estimated() {
            ours * 3 / 5 - 300
        } else {
            ours * 4 / 5 - 300
        };
        self.usage
            .input
            .is_some_and(|reported| (1..least).contains(&reported))
    }

    /// The budget, or else the model's window.
    pub fn limit(&self) -> Option<i64> {
        self.budget.or_else(|| self.tally.as_ref()?.window)
    }

    /// An open model's server chooses its window. Providers with no public tokenizer sell several
    /// windows under one model's name, and a transcript or a span does not say which a call had.
    pub fn limit_is_guessed(&self) -> bool {
        let is_unsure = self.window_varies() || (self.rebuilt && self.is_estimated());
        self.budget.is_none() && self.limit().is_some() && is_unsure
    }

    /// The limit to hold the turn to. An open model's usual window is not one.
    pub fn binding_limit(&self) -> Option<i64> {
        if self.window_varies() {
            self.budget
        } else {
            self.limit()
        }
    }

    pub fn window_varies(&self) -> bool {
        self.tally.as_ref().is_some_and(|tally| tally.window_varies)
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
        let areas = Area::CACHE_ORDER
            .into_iter()
            .filter_map(|area| self.area(area));
        areas
            .flat_map(Section::leaves)
            .filter(|leaf| leaf.is_in_prefix())
    }

    /// The sent leaves that were made from a template.
    pub fn templated(&self) -> impl Iterator<Item = (&Arc<Section>, &TemplateUse)> {
        self.sent_leaves()
            .filter_map(|leaf| Some((leaf, leaf.template()?)))
    }

    /// The leaf that was made from a workspace's key: a sent one, if there is one.
    pub fn made_from(&self, key: &str) -> Option<&Arc<Section>> {
        let is_made = |leaf: &&Arc<Section>| leaf.template().is_some_and(|it| &*it.key == key);
        self.leaves()
            .filter(is_made)
            .min_by_key(|leaf| !leaf.is_sent())
    }

    pub fn reply_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        let leaves = self.reply.iter().flat_map(|reply| reply.section.leaves());
        leaves.filter(|leaf| leaf.status != Status::Setting)
    }

    /// Whether its reply is the recorded one to another request, which a rerun served in its place.
    pub fn is_stale(&self) -> bool {
        self.exchange.is_stale()
    }

    /// Whether the call failed with no reply, and shows its error in the reply's place.
    pub fn has_error_for_reply(&self) -> bool {
        self.error.is_some() && self.reply.as_ref().is_none_or(|reply| reply.is_error)
    }

    /// Whether its reply is the model's answer to this request.
    pub fn is_answered(&self) -> bool {
        !self.is_stale() && !self.has_error_for_reply()
    }

    /// The leaves of the reply, if that is the model's answer to this request.
    pub fn answer_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        let is_answered = self.is_answered();
        self.reply_leaves().filter(move |_| is_answered)
    }

    /// The model that answered, if its name is not the one in the request.
    pub fn answered_by(&self) -> Option<&Name> {
        let reply = self.reply.as_ref().filter(|_| !self.is_stale())?;
        reply.model.as_ref()
    }

    pub fn area(&self, area: Area) -> Option<&Arc<Section>> {
        self.sections
            .iter()
            .find(|section| section.area == Some(area))
    }

    /// The rows of the messages area. Unless sections were recorded, each is one message.
    pub fn history(&self) -> &Sequence<Arc<Section>> {
        static NONE: Sequence<Arc<Section>> = Sequence::new();
        self.area(Area::Messages)
            .map_or(&NONE, |area| &area.children)
    }

    /// How many rows at the start of its history are the very ones that `before` has. Work that was
    /// done for those need not be done again.
    pub fn shared_history(&self, before: &Turn) -> usize {
        self.history().common_start(before.history(), Arc::ptr_eq)
    }

    /// The leaves of the standing areas, and of the history after its first `skipped` rows.
    pub fn leaves_after(&self, skipped: usize) -> impl Iterator<Item = &Arc<Section>> {
        let instructions = self
            .sections
            .iter()
            .filter(|area| area.area != Some(Area::Messages));
        instructions
            .chain(self.history().iter().skip(skipped))
            .flat_map(Section::leaves)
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

    /// This turn with another tree over the same text, such as one with better sources.
    pub fn with_sections(&self, sections: Vec<Arc<Section>>) -> Turn {
        Turn {
            sections,
            tally: None,
            ..self.clone()
        }
    }
}
