//! Finds the passages of system prompts that first arrived as untrusted text.
//!
//! Each phrase belongs to whoever used it first. Learning that means reading the whole run, so it is
//! put off until a new line of instructions follows some untrusted text. In most runs none does.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::phrases::{copied, phrases_in};
use crate::model::{Area, Section, Trace, Trust, Turn, TurnId, hash_of};
use crate::text::escapes::decoded;
use crate::text::{pattern, prose};

static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"</?[A-Za-z][^<>]*>"));

/// System text that was untrusted text first.
#[derive(Debug, Clone)]
pub struct Passage {
    pub range: Range<usize>,
    /// The section in which it arrived, and the first turn that sent that.
    pub origin: Arc<Section>,
    pub turn: TurnId,
}

/// The passages in the instructions of a run so far.
#[derive(Default)]
pub struct Arrivals {
    /// By the fingerprint of each text that has any.
    passages: FxHashMap<u64, Vec<Passage>>,
    has_untrusted_text: bool,
    /// The fingerprints of the instructions that have been looked at.
    examined: FxHashSet<u64>,
    by_line: FxHashMap<u64, Vec<Passage>>,
    first_uses: FirstUses,
}

impl Arrivals {
    /// Looks at the instructions of `turn`. Every turn of `trace` must come here, in order.
    pub fn observe(&mut self, trace: &Trace, turn: &Turn) {
        let is_untrusted =
            |leaf: &Arc<Section>| !leaf.role.instructs() && leaf.trust.value == Trust::Untrusted;
        self.has_untrusted_text = self.has_untrusted_text
            || new_leaves(trace, turn)
                .chain(turn.reply_leaves())
                .any(is_untrusted);
        if !self.has_untrusted_text {
            return;
        }
        for leaf in new_leaves(trace, turn).filter(|leaf| leaf.is_instruction()) {
            if !self.examined.insert(leaf.text.fingerprint()) {
                continue;
            }
            for (start, line) in prose::lines(&leaf.text) {
                let in_line = self.by_line.entry(hash_of(line));
                for passage in
                    in_line.or_insert_with(|| self.first_uses.passages(trace, turn, line))
                {
                    let range = start + passage.range.start..start + passage.range.end;
                    self.passages
                        .entry(leaf.text.fingerprint())
                        .or_default()
                        .push(Passage {
                            range,
                            ..passage.clone()
                        });
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    /// The passages in a leaf that was sent as instructions, in order.
    pub fn in_section(&self, leaf: &Section) -> &[Passage] {
        match self.passages.get(&leaf.text.fingerprint()) {
            Some(passages) if leaf.is_sent() && leaf.is_instruction() => passages,
            _ => &[],
        }
    }
}

/// The turn's leaves, without the areas and the history that it shares with its predecessor.
pub fn new_leaves<'a>(trace: &'a Trace, turn: &'a Turn) -> impl Iterator<Item = &'a Arc<Section>> {
    let before = trace.predecessor(turn);
    let is_new = move |area: &&Arc<Section>| {
        let mut old = before.iter().flat_map(|before| &before.sections);
        area.area != Some(Area::Messages) && !old.any(|old| Arc::ptr_eq(old, area))
    };
    let shared = before.map_or(0, |before| turn.shared_history(before));
    let areas = turn.sections.iter().filter(is_new);
    let rows = areas.chain(turn.history().iter().skip(shared));
    rows.flat_map(Section::leaves)
}

/// Who used each phrase first, in the turns that have been read.
#[derive(Default)]
struct FirstUses {
    /// For a phrase that untrusted text had first, that text's index in `origins`.
    phrases: FxHashMap<u64, Option<u32>>,
    origins: Vec<(Arc<Section>, TurnId)>,
    /// The hashes of the texts and of the lines of instructions that have been read.
    read: FxHashSet<u64>,
    whole_turns: usize,
    /// The turn whose messages have been read, but not yet its instructions and reply.
    begun: Option<TurnId>,
}

impl FirstUses {
    /// The passages in one line of the instructions of `turn`.
    fn passages(&mut self, trace: &Trace, turn: &Turn, line: &str) -> Vec<Passage> {
        // A clock or a heading has too few words to have been copied.
        if phrases_in(&prose::words(&decoded(line))).is_empty() {
            return Vec::new();
        }
        self.read_up_to(trace, turn);
        let found = copied(line, |phrase| self.phrases.get(&phrase).copied().flatten());
        let passage = |(range, index): (Range<usize>, u32)| {
            let (origin, turn) = self.origins[index as usize].clone();
            Passage {
                range,
                origin,
                turn,
            }
        };
        found.into_iter().map(passage).collect()
    }

    /// Reads all that came before the instructions of `turn`. In a running conversation, new
    /// instructions may come from the newest message. In its first call, nothing shows that they were
    /// not there all along.
    fn read_up_to(&mut self, trace: &Trace, turn: &Turn) {
        for earlier in trace
            .turns
            .iter()
            .take(turn.id.index())
            .skip(self.whole_turns)
        {
            if earlier.predecessor.is_some() {
                self.read_messages(trace, earlier);
            }
            for leaf in new_leaves(trace, earlier).filter(|leaf| leaf.role.instructs()) {
                self.read_instructions(leaf);
            }
            self.read_messages(trace, earlier);
            for leaf in earlier.reply_leaves() {
                self.read_message(leaf, earlier.id);
            }
        }
        self.whole_turns = turn.id.index();
        if turn.predecessor.is_some() {
            self.read_messages(trace, turn);
        }
    }

    fn read_instructions(&mut self, leaf: &Section) {
        if !self.read.insert(hash_of(&leaf.text)) {
            return;
        }
        for line in leaf.text.lines() {
            if self.read.insert(hash_of(line)) {
                self.add_phrases(&decoded(line), None);
            }
        }
    }

    fn read_messages(&mut self, trace: &Trace, turn: &Turn) {
        if self.begun.replace(turn.id) == Some(turn.id) {
            return;
        }
        for leaf in new_leaves(trace, turn).filter(|leaf| !leaf.role.instructs()) {
            self.read_message(leaf, turn.id);
        }
    }

    fn read_message(&mut self, leaf: &Arc<Section>, turn: TurnId) {
        if !self.read.insert(leaf.text.fingerprint()) {
            return;
        }
        let mut origin = None;
        if leaf.trust.value == Trust::Untrusted {
            origin = u32::try_from(self.origins.len()).ok();
            self.origins.push((leaf.clone(), turn));
        }
        let text = decoded(&leaf.text);
        self.add_phrases(&text, origin);
        // A page's text may be taken over with its markup or without.
        let bare = MARKUP.replace_all(&text, " ");
        if bare.len() != text.len() {
            self.add_phrases(&bare, origin);
        }
    }

    fn add_phrases(&mut self, text: &str, origin: Option<u32>) {
        for (_, hash) in phrases_in(&prose::words(text)) {
            self.phrases.entry(hash).or_insert(origin);
        }
    }
}
