//! Names a turn or a section so that it is found again when the log has grown, been sorted or saved
//! anew, or is read better by a later release.
//!
//! An anchor holds two things. The hash of the logged record's raw bytes does not depend on how the
//! record is read. The hashes of the input and the reply do not depend on how it was saved. Anchors
//! are stored, so how they are hashed must never change.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::released::Released;
use crate::display;
use crate::model::{Name, Section, SectionId, Status, ThreadId, Time, Trace, Turn, TurnId};
use crate::secrets::redact;

/// Holds hashes, and none of the prompt's text but a section's id.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchor {
    /// The call's time and everything it sent.
    pub(super) input: String,
    /// These two tell apart calls with the same input: the reply, then the order.
    pub(super) reply: String,
    nth: usize,
    /// The ids that the log has for its conversation and its user. Two people may say the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    /// See [`Turn::record`]. An anchor without it is left to [`Released`].
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<String>,
    /// Which of the record's calls it is, from 0, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<usize>,
    /// The turn's number when the anchor was made. It describes an orphan.
    pub turn: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// The section's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    /// Only [`Released`] reads this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) rebuilt: bool,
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
        let (input, reply, caller) = (input_of(turn), reply_of(turn), caller_of(turn));
        let in_file = trace
            .turns
            .iter()
            .filter(|other| other.place.file == turn.place.file);
        let earlier = in_file.clone().take_while(|other| other.id < turn.id);
        let twins = earlier.filter(|other| {
            other.time == turn.time
                && reply_of(other) == reply
                && input_of(other) == input
                && caller_of(other) == caller
        });
        let in_record: Vec<_> = in_file
            .filter(|other| other.record == turn.record)
            .collect();
        Anchor {
            nth: twins.count(),
            input,
            reply,
            thread: caller.0,
            user: caller.1,
            record: Some(hex(turn.record)),
            call: in_record
                .iter()
                .position(|other| other.id == turn.id)
                .filter(|_| in_record.len() > 1),
            turn: turn.id.number(),
            section: section.map(|id| redact::text(id).into_owned()),
            content: section.and_then(|id| turn.find(id)).map(content_of),
            rebuilt: false,
        }
    }

    /// Whether the log says that somebody else made this call.
    fn is_another_s(&self, turn: &Turn) -> bool {
        let (thread, user) = caller_of(turn);
        let threads = self.thread.as_ref().zip(thread);
        let ids = threads.or(self.user.as_ref().zip(user));
        ids.is_some_and(|(own, other)| *own != other)
    }

    /// Among turns with its input, the one with its reply. Such twins are told apart by their
    /// records, and then by their order. If the nth is gone, the last one stands in.
    pub(super) fn twin_among<'a>(&self, alike: &[&'a Turn]) -> Option<&'a Turn> {
        let twins = alike.iter().filter(|turn| reply_of(turn) == self.reply);
        let nth = twins.clone().take(self.nth.saturating_add(1)).last()?;
        let has_record = |turn: &&&Turn| self.record == Some(hex(turn.record));
        let of_record = [nth].into_iter().chain(twins).find(has_record);
        Some(of_record.unwrap_or(nth))
    }

    /// The only turn with its input, if the reply may have been unfinished when the anchor was made.
    pub(super) fn grown_among<'a>(&self, alike: &[&'a Turn]) -> Option<&'a Turn> {
        match alike {
            [only] if only.time.is_some() || self.reply == hex(0) => Some(only),
            _ => None,
        }
    }

    /// Which of the calls that its record now gives it means.
    fn call_among<'a>(&self, calls: &[&'a Turn]) -> Option<&'a Turn> {
        let only = |is_it: &dyn Fn(&Turn) -> bool| {
            let mut found = calls.iter().filter(|turn| is_it(turn));
            found.next().filter(|_| found.next().is_none())
        };
        only(&|turn| turn.reply.is_some() && reply_of(turn) == self.reply)
            .or_else(|| only(&|turn| input_of(turn) == self.input))
            .or_else(|| calls.get(self.call.unwrap_or(usize::MAX)).or(calls.last()))
            .copied()
    }
}

/// The turns of a trace by their hashes. Make it once to resolve many anchors.
pub struct Anchors<'a> {
    trace: &'a Trace,
    by_input: ByHash<'a>,
    by_record: ByHash<'a>,
    /// It is made when an anchor first needs it.
    released: OnceLock<Released<'a>>,
}

#[derive(Default)]
pub(super) struct ByHash<'a>(FxHashMap<String, Vec<&'a Turn>>);

impl<'a> ByHash<'a> {
    pub fn add(&mut self, hash: String, turn: &'a Turn) {
        let turns = self.0.entry(hash).or_default();
        if turns.last().is_none_or(|last| last.id != turn.id) {
            turns.push(turn);
        }
    }

    pub fn get(&self, hash: &str) -> &[&'a Turn] {
        self.0.get(hash).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Anchors<'a> {
    pub fn of(trace: &'a Trace) -> Anchors<'a> {
        let (mut by_input, mut by_record) = (ByHash::default(), ByHash::default());
        for turn in &trace.turns {
            by_input.add(input_of(turn), turn);
            by_record.add(hex(turn.record), turn);
        }
        Anchors {
            trace,
            by_input,
            by_record,
            released: OnceLock::new(),
        }
    }

    /// `None` if the turn is not in the trace.
    pub fn resolve(&self, anchor: &Anchor) -> Option<Spot> {
        let mut alike = self.by_input.get(&anchor.input).to_vec();
        alike.retain(|turn| !anchor.is_another_s(turn));
        let read_otherwise = || match &anchor.record {
            Some(record) => anchor.call_among(self.by_record.get(record)),
            None => {
                let released = self.released.get_or_init(|| Released::of(self.trace));
                released.find(anchor)
            }
        };
        let turn = anchor
            .twin_among(&alike)
            .or_else(read_otherwise)
            .or_else(|| anchor.grown_among(&alike))?;
        Some(Spot {
            turn: turn.id,
            section: anchor
                .section
                .as_deref()
                .and_then(|id| section_in(turn, id, anchor)),
        })
    }
}

/// Anchors that have been resolved. The trace is read only for one that is new, so a change to the
/// notes costs no more on a large trace than on a small one.
#[derive(Debug, Clone, Default)]
pub struct KnownSpots(BTreeMap<Anchor, Option<Spot>>);

impl KnownSpots {
    /// For an anchor that has just been made on the whole of this turn.
    pub fn learn(&mut self, anchor: Anchor, turn: TurnId) {
        let section = None;
        self.0.insert(anchor, Some(Spot { turn, section }));
    }

    pub(super) fn resolve<'a>(&mut self, trace: &Trace, anchors: impl Iterator<Item = &'a Anchor>) {
        let mut turns = None;
        for anchor in anchors {
            if !self.0.contains_key(anchor) {
                let turns = turns.get_or_insert_with(|| Anchors::of(trace));
                self.0.insert(anchor.clone(), turns.resolve(anchor));
            }
        }
    }

    pub(super) fn get(&self, anchor: &Anchor) -> Option<&Spot> {
        self.0.get(anchor)?.as_ref()
    }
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
        .or_else(|| turn.reply_leaves().find(is_same));
    found.map(|section| section.id.clone())
}

fn input_of(turn: &Turn) -> String {
    let messages = turn.prompt.system.iter().chain(&turn.prompt.messages);
    let parts = messages.flat_map(|message| &message.parts);
    timed_chain(
        turn.time.as_ref(),
        parts.map(|part| part.text.fingerprint()),
    )
}

/// The hashes of its conversation's id and of its user's, where the log has them. They are too
/// short to say who that is, since notes get committed.
fn caller_of(turn: &Turn) -> (Option<String>, Option<String>) {
    let hash = |id: &Name| {
        (!id.contains(redact::MARK))
            .then(|| format!("{:04x}", XxHash3_64::oneshot(id.as_bytes()) as u16))
    };
    let thread = match &turn.thread {
        ThreadId::Recorded(name) => hash(name),
        _ => None,
    };
    (thread, turn.exchange.ids.user.as_ref().and_then(hash))
}

pub(super) fn reply_of(turn: &Turn) -> String {
    turn.reply
        .as_ref()
        .map_or_else(|| hex(0), |reply| content_of(&reply.section))
}

fn content_of(section: &Arc<Section>) -> String {
    // Which fields are unknown changes with the reader, so they are no part of the row above them.
    let counts =
        |leaf: &&Arc<Section>| leaf.status != Status::Setting || section.status == Status::Setting;
    let leaves = section.leaves().filter(counts);
    timed_chain(None, leaves.map(|leaf| leaf.text.fingerprint()))
}

/// One hash of a time and the fingerprints of texts.
pub(super) fn timed_chain(time: Option<&Time>, texts: impl IntoIterator<Item = u64>) -> String {
    let time = time.map(|time| XxHash3_64::oneshot(time.as_str().as_bytes()));
    hex(time.into_iter().chain(texts).fold(0, |chained, hash| {
        XxHash3_64::oneshot_with_seed(chained, &hash.to_le_bytes())
    }))
}

fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}
