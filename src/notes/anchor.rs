//! Names a turn or a section by its content, so that it is found again when the trace has grown or
//! been sorted. Anchors are stored, so how they are hashed must never change.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::display;
use crate::model::{Anchoring, Message, Section, SectionId, Status, Time, Trace, Turn, TurnId};
use crate::provider::{self, Field};
use crate::secrets::redact;

/// Holds hashes, and none of the prompt's text but a section's id.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchor {
    /// The call's time and everything it sent.
    input: String,
    /// These two tell apart calls with the same input: the reply, then the order.
    reply: String,
    nth: usize,
    /// The turn's number when the anchor was made. It only describes an orphan.
    pub turn: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// The section's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    /// The turn was rebuilt from spans or a transcript. Version 0.1 did not write this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    rebuilt: bool,
}

/// Where an anchor is in today's trace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub turn: TurnId,
    /// `None` for the turn as a whole, and for a section that is no longer there.
    pub section: Option<SectionId>,
}

impl Anchor {
    /// An anchor on a turn of `trace`, or on the section of it that has this id.
    pub fn new(trace: &Trace, turn: &Turn, section: Option<&str>) -> Anchor {
        let (input, reply) = (input_of(turn), reply_of(turn));
        let is_twin = |other: &&Arc<Turn>| {
            other.place.file == turn.place.file
                && other.time == turn.time
                && reply_of(other) == reply
                && input_of(other) == input
        };
        Anchor {
            nth: trace
                .turns
                .iter()
                .take_while(|other| other.id < turn.id)
                .filter(is_twin)
                .count(),
            input,
            reply,
            rebuilt: turn.rebuilt,
            turn: turn.id.number(),
            section: section.map(|id| redact::text(id).into_owned()),
            content: section.and_then(|id| turn.find(id)).map(content_of),
        }
    }
}

/// The turns of a trace by their content. Make it once to resolve many anchors.
pub struct Anchors<'a> {
    trace: &'a Trace,
    turns: ByInput<'a>,
    /// See [`as_bare_requests`]. It is made when an anchor is not among the turns.
    bare: OnceLock<ByInput<'a>>,
}

type ByInput<'a> = FxHashMap<String, Vec<&'a Turn>>;

impl<'a> Anchors<'a> {
    pub fn of(trace: &'a Trace) -> Anchors<'a> {
        let mut turns: FxHashMap<String, Vec<&Turn>> = FxHashMap::default();
        for turn in &trace.turns {
            let input = input_of(turn);
            if let Some(former) = own_input_of(turn).filter(|own| *own != input) {
                turns.entry(former).or_default().push(turn);
            }
            turns.entry(input).or_default().push(turn);
        }
        Anchors {
            trace,
            turns,
            bare: OnceLock::new(),
        }
    }

    /// `None` if the turn is not in the trace.
    pub fn resolve(&self, anchor: &Anchor) -> Option<Spot> {
        let bare = || self.bare.get_or_init(|| as_bare_requests(self.trace));
        let alike = self
            .turns
            .get(&anchor.input)
            .or_else(|| bare().get(&anchor.input));
        let turn = match alike {
            Some(alike) => choose(alike, anchor)?,
            None => self.rebuilt_anew(anchor)?,
        };
        Some(Spot {
            turn: turn.id,
            section: anchor
                .section
                .as_deref()
                .and_then(|id| section_in(turn, id, anchor)),
        })
    }

    /// Version 0.1 rebuilt some requests from spans and transcripts wrongly, so their texts hash
    /// differently now. Its anchors find such a turn by its number and its reply.
    fn rebuilt_anew(&self, anchor: &Anchor) -> Option<&'a Turn> {
        let turn = self.trace.turns.get(anchor.turn.checked_sub(1)?)?;
        let has_that_reply =
            reply_of(turn) == anchor.reply && (turn.reply.is_some() || turn.gaps.cut);
        (turn.rebuilt && !anchor.rebuilt && has_that_reply).then_some(&**turn)
    }
}

/// Which of the turns with the anchor's input it means.
fn choose<'a>(alike: &[&'a Turn], anchor: &Anchor) -> Option<&'a Turn> {
    let twins = alike.iter().filter(|turn| reply_of(turn) == anchor.reply);
    // Twins have the same input and reply. If the nth is gone, the last one stands in.
    let turn = match (twins.take(anchor.nth.saturating_add(1)).last(), alike) {
        (Some(twin), _) => twin,
        // A reply that was still being written when the anchor was made has grown since.
        (None, [only]) if only.time.is_some() || anchor.reply == hex(0) => only,
        _ => alike.iter().find(|turn| {
            turn.id.number() == anchor.turn
                && (is_read_anew(turn) || !turn.exchange.taken.is_empty())
        })?,
    };
    Some(turn)
}

/// The turns as version 0.1 read an application's own log: without a time, or a system prompt, that
/// stood beside the request under a name it did not know. It read a whole trajectory as one request,
/// for which the last turn stands, since that has the most of it.
fn as_bare_requests(trace: &Trace) -> ByInput<'_> {
    let mut turns = ByInput::default();
    for turn in &trace.turns {
        let prompt = &turn.prompt;
        let mut inputs = vec![hash_at(None, prompt.system.iter().chain(&prompt.messages))];
        if turn.rebuilt && !turn.exchange.taken.is_empty() {
            inputs.push(hash_at(None, prompt.messages.iter()));
            inputs.push(hash_of_input(turn, prompt.messages.iter()));
        }
        if !turn.exchange.trajectory.is_empty() {
            inputs.push(chain(turn.exchange.trajectory.iter().copied()));
        }
        inputs.dedup();
        for input in inputs {
            turns.entry(input).or_default().push(turn);
        }
    }
    turns
}

/// Messages are numbered through their conversation, so content is surer than an id.
fn section_in(turn: &Turn, id: &str, anchor: &Anchor) -> Option<SectionId> {
    let is_same = |section: &&Arc<Section>| anchor.content == Some(content_of(section));
    let rows = display::rows(turn);
    let named = turn
        .find(id)
        .or_else(|| rows.iter().find(|row| &*row.id == id));
    let found = named
        .filter(is_same)
        .or_else(|| crate::model::walk(&turn.sections).filter(is_same).last())
        .or(named)
        // The last of a trajectory's messages by the model is now a reply.
        .or_else(|| turn.reply_leaves().find(is_same));
    found.map(|section| section.id.clone())
}

fn input_of(turn: &Turn) -> String {
    hash_of_input(turn, turn.prompt.system.iter().chain(&turn.prompt.messages))
}

/// The input without what the provider held, for a turn that has had some put back. Version 0.1 put
/// back less, and made its anchors from the rest.
fn own_input_of(turn: &Turn) -> Option<String> {
    if !turn.rebuilt {
        return None;
    }
    let fields = turn.request.as_ref()?.fields();
    let api = provider::named(turn.prompt.api)?;
    let (_, history) = fields
        .iter()
        .find(|(key, _)| api.field(key) == Field::Messages)?;
    let sent = history.items().len() + usize::from(history.raw().is_some());
    let is_own = |message: &&Arc<Message>| {
        let mut values = fields.iter().map(|(_, value)| value);
        values.any(|value| {
            value.raw() == Some(&message.raw)
                || value.items().iter().any(|item| *item == message.raw)
        })
    };
    let system = turn.prompt.system.iter().filter(is_own);
    let held = turn.prompt.messages.len().saturating_sub(sent);
    Some(hash_of_input(
        turn,
        system.chain(turn.prompt.messages.iter().skip(held)),
    ))
}

/// Whether version 0.1 may have shown another reply: it lost some, and ran choices together.
fn is_read_anew(turn: &Turn) -> bool {
    let mut parts = turn.reply_leaves().filter_map(|leaf| leaf.part.as_ref());
    turn.error.is_some() || parts.any(|part| part.anchoring != Anchoring::OwnText)
}

fn hash_of_input<'a>(turn: &Turn, messages: impl Iterator<Item = &'a Arc<Message>>) -> String {
    hash_at(turn.time.as_ref(), messages)
}

fn hash_at<'a>(time: Option<&Time>, messages: impl Iterator<Item = &'a Arc<Message>>) -> String {
    let texts = messages
        .flat_map(|message| &message.parts)
        .filter_map(|part| part.anchor());
    chain(
        time.iter()
            .map(|time| xxh3_64(time.as_str().as_bytes()))
            .chain(texts),
    )
}

fn reply_of(turn: &Turn) -> String {
    turn.reply
        .as_ref()
        .map_or_else(|| hex(0), |reply| content_of(&reply.section))
}

fn content_of(section: &Arc<Section>) -> String {
    // Rows for unknown fields came after version 0.1, so they are no part of the row above them.
    let counts =
        |leaf: &&Arc<Section>| leaf.status != Status::Setting || section.status == Status::Setting;
    chain(
        section
            .leaves()
            .filter(counts)
            .map(|leaf| leaf.text.fingerprint()),
    )
}

fn chain(hashes: impl Iterator<Item = u64>) -> String {
    hex(hashes.fold(0, |chained, hash| {
        xxh3_64_with_seed(&hash.to_le_bytes(), chained)
    }))
}

fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}
