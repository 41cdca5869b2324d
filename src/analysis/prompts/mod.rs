//! A run's instructions as templates, worked out from the log alone and as its turns arrive.
//!
//! Two prompts of one agent share a template if that keeps half of its fixed text, or if they have the
//! same opening or ending and the same tools. Prompts whose tools have nothing in common stay apart.

mod instructions;
mod odd;
mod report;
mod routine;
mod sentence;
mod setting;
mod slot;
mod statements;
mod template;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub use instructions::InstructionReader;
pub(super) use instructions::Instructions;
pub use odd::Oddity;
pub(super) use routine::is_routine_change;
pub use slot::{Slot, SlotKind, Value, Whereabouts};
pub(super) use statements::{Filling, Frequency, Statement, Wording};

use crate::Result;
use crate::cancel::Cancel;
use crate::memo::Memo;
use crate::model::joined::fingerprint;
use crate::model::{Name, ThreadId, Trace, Turn, TurnId, hash_of};
use crate::secrets::redact;
use crate::text::counted;
use template::{Prose, Template};

/// Instructions that fit none of this many templates are only counted.
const MOST_PROMPTS: usize = 200;
/// A prompt this short can have a value in every sentence, so that none equals its template's.
const FEW_SENTENCES: usize = 12;
/// How many of the newest templates such a prompt is tried against.
const NEWEST_TRIED: usize = 8;
/// Each round of learning can uncover a nested passage, which needs one more round.
const MOST_ROUNDS: usize = 8;

/// For each slot, the place of a turn's value among the slot's values.
type Choices = Vec<Option<usize>>;

#[derive(Default)]
pub struct Prompts {
    /// In the order in which they first came.
    list: Vec<Prompt>,
    /// Turns that have no instructions.
    without: usize,
    /// Turns that came when the list was full, and fit nothing in it.
    unlisted: usize,
    /// Instructions that were read lately, with their prompt's place and their values.
    known: Memo<u64, (usize, Choices), 4096>,
}

/// One template, and the turns that it made.
pub struct Prompt {
    pub agent: Option<Name>,
    /// Ascending.
    pub turns: Vec<TurnId>,
    pub slots: Vec<Slot>,
    /// The template, with `{1}` for a slot and `[2: …]` for an optional passage. It is redacted.
    pub text: String,
    template: Template,
    threads: FxHashSet<ThreadId>,
    /// The tools that its first turn offered.
    tools: Vec<Name>,
    /// The template has changed since the slots were counted.
    is_stale: bool,
    /// How many turns it had when the slots were last counted.
    counted_at: usize,
}

impl Prompts {
    pub fn of(trace: &Trace) -> Prompts {
        Prompts::until(trace, &Cancel::default()).unwrap_or_default()
    }

    /// As [`Prompts::of`], which fails only if it is cancelled.
    pub fn until(trace: &Trace, cancel: &Cancel) -> Result<Prompts> {
        let mut prompts = Prompts::default();
        for turn in &trace.turns {
            cancel.check()?;
            prompts.add(trace, turn);
        }
        prompts.settle(trace);
        Ok(prompts)
    }

    /// The most used first. After [`Prompts::add`], call [`Prompts::settle`] before this.
    pub fn list(&self) -> Vec<&Prompt> {
        let mut list: Vec<_> = self.list.iter().collect();
        list.sort_by_key(|prompt| std::cmp::Reverse(prompt.turns.len()));
        list
    }

    /// Takes the next turn. The trace must hold it and those before it.
    pub fn add(&mut self, trace: &Trace, turn: &Turn) {
        let leaves = Instructions::leaves(turn);
        if leaves.is_empty() {
            self.without += 1;
            return;
        }
        let key = hash_of((fingerprint(&leaves), &turn.bot));
        if let Some((place, choices)) = self.known.get(&key) {
            self.list[*place].count(turn, choices);
            return;
        }
        let instructions = Instructions::of(turn);
        let prose = Prose::of(&instructions);
        if prose.sentences.is_empty() {
            self.without += 1;
            return;
        }
        let listed = self.list.iter().enumerate();
        let (fitting, spans) = listed
            .filter(|(_, prompt)| prompt.agent == turn.bot)
            .find_map(|(place, prompt)| Some((place, prompt.template.fit(prose)?)))
            .unzip();
        let Some(place) = fitting.or_else(|| self.make_room(turn, prose)) else {
            self.unlisted += 1;
            return;
        };
        let prompt = &mut self.list[place];
        let choices = prompt.choices(prose, spans);
        prompt.count(turn, choices.as_deref().unwrap_or_default());
        if let Some(choices) = choices {
            self.known.get_or(key, || (place, choices));
        } else if prompt.turns.len() >= 2 * prompt.counted_at {
            // Waiting until the turns have doubled keeps the work in proportion to the run.
            prompt.recount(trace);
            self.known = Memo::default();
        }
    }

    /// Brings the slots up to date with templates that have changed.
    pub fn settle(&mut self, trace: &Trace) {
        for prompt in self.list.iter_mut().filter(|prompt| prompt.is_stale) {
            prompt.recount(trace);
            self.known = Memo::default();
        }
    }

    /// Widens the nearest template or else starts one, and returns its place.
    fn make_room(&mut self, turn: &Turn, prose: Prose) -> Option<usize> {
        if self.list.len() == MOST_PROMPTS {
            return None;
        }
        let tools: Vec<_> = turn.prompt.tools().map(|tool| tool.name.clone()).collect();
        for place in self.candidates(turn, prose) {
            let prompt = &mut self.list[place];
            // Different agents often share a preamble, but seldom their tools too.
            let shares_tool = tools.iter().any(|tool| prompt.tools.contains(tool));
            if !shares_tool && !tools.is_empty() && !prompt.tools.is_empty() {
                continue;
            }
            let widening = prompt.template.widened(prose);
            if widening.keeps_half || (widening.keeps_frame() && prompt.tools == tools) {
                prompt.template = widening.template;
                prompt.is_stale = true;
                return Some(place);
            }
        }
        self.list.push(Prompt {
            agent: turn.bot.clone(),
            turns: Vec::new(),
            slots: Vec::new(),
            text: String::new(),
            template: Template::of(prose),
            threads: FxHashSet::default(),
            tools,
            is_stale: true,
            counted_at: 0,
        });
        Some(self.list.len() - 1)
    }

    /// The places of the templates that may have made the prose, the likeliest first.
    fn candidates(&self, turn: &Turn, prose: Prose) -> Vec<usize> {
        let count = prose.sentences.len();
        let sentences = (0..count).map(|index| prose.sentence(index)).collect();
        let mut ranked: Vec<_> = (0..self.list.len())
            .filter(|place| self.list[*place].agent == turn.bot)
            .map(|place| (self.list[place].template.bytes_among(&sentences), place))
            .collect();
        ranked.sort_unstable_by(|a, b| b.cmp(a));
        ranked.truncate(if count <= FEW_SENTENCES {
            NEWEST_TRIED
        } else {
            2
        });
        ranked.into_iter().map(|(_, place)| place).collect()
    }
}

impl Prompt {
    pub fn conversations(&self) -> usize {
        self.threads.len()
    }

    /// Such as "1,400 turns in 500 conversations, agent Triage".
    pub fn headline(&self) -> String {
        let turns = counted(self.turns.len(), "turn");
        let counts = format!(
            "{turns} in {}",
            counted(self.conversations(), "conversation")
        );
        match &self.agent {
            Some(agent) => format!("{counts}, agent {agent}"),
            None => counts,
        }
    }

    /// `None` if the slots are out of date, or the prose has just made them so. `spans` is how the
    /// prose fits the template, if that is known.
    fn choices(&mut self, prose: Prose, spans: Option<Vec<Range<usize>>>) -> Option<Choices> {
        let mut values = Vec::new();
        let spans = spans.or_else(|| self.template.fit(prose));
        if !spans.is_some_and(|spans| self.template.read(prose, spans, &mut values)) {
            self.template.learn_passages(prose, 0);
            self.is_stale = true;
        }
        if self.is_stale {
            return None;
        }
        let slots = self.slots.iter_mut().zip(values);
        Some(
            slots
                .map(|(slot, range)| Some(slot.place_of(prose.text(), range?)))
                .collect(),
        )
    }

    fn count(&mut self, turn: &Turn, choices: &[Option<usize>]) {
        self.turns.push(turn.id);
        self.threads.insert(turn.thread.clone());
        for (slot, choice) in self.slots.iter_mut().zip(choices) {
            if let Some(place) = choice {
                slot.count(*place, turn.id);
            }
        }
    }

    /// Reads all its turns again, until they teach the template nothing more.
    fn recount(&mut self, trace: &Trace) {
        self.counted_at = self.turns.len();
        for _ in 0..MOST_ROUNDS {
            let mut text = String::new();
            self.slots.clear();
            slot::spell(&self.template, &mut text, &mut self.slots);
            self.text = redact::text(text.trim_end()).into_owned();
            self.is_stale = false;
            let turns = std::mem::take(&mut self.turns);
            for turn in turns.into_iter().filter_map(|id| trace.get(id)) {
                let choices = self.choices(Prose::of(&Instructions::of(turn)), None);
                self.count(turn, &choices.unwrap_or_default());
            }
            if !self.is_stale {
                return;
            }
        }
    }
}
