//! The prompts of two runs, and which of them belong together.

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::Difference;
use crate::analysis::prompts::words::{SLOT, are_alike, stretches};
use crate::analysis::prompts::{Instructions, Standing, Statement};
use crate::analysis::{Prompt, Prompts};
use crate::model::{Trace, Turn};
use crate::secrets::redact;
use crate::text::clip;

/// What fewer conversations have may be one user's data.
pub const FEWEST_WITNESSES: usize = 3;
/// An optional passage is taken for gone if the chance that it just did not come up is below this.
const CHANCE: f64 = 0.001;
/// A first message is the application's template if it has this many bytes of fixed text.
const SHORTEST_TEMPLATE: usize = 80;

/// One prompt of one run.
pub struct Side<'a> {
    trace: &'a Trace,
    pub prompt: &'a Prompt,
    pub statements: Vec<Statement>,
    texts: FxHashSet<String>,
}

/// Each prompt of either run with the one that it became or came from.
pub struct Pair<'a> {
    pub old: Option<&'a Side<'a>>,
    pub new: Option<&'a Side<'a>>,
    /// Each is the other's nearest, so they are one agent's.
    pub is_mutual: bool,
}

pub fn pairs<'a>(old: &'a [Side<'a>], new: &'a [Side<'a>]) -> Vec<Pair<'a>> {
    let successors: Vec<_> = old.iter().map(|before| before.nearest(new)).collect();
    let mut is_paired = vec![false; old.len()];
    let mut pairs = Vec::new();
    for (index, after) in new.iter().enumerate() {
        let place = after.nearest(old);
        if let Some(place) = place {
            is_paired[place] = true;
        }
        pairs.push(Pair {
            old: place.map(|place| &old[place]),
            new: Some(after),
            is_mutual: place.is_some_and(|place| successors[place] == Some(index)),
        });
    }
    for place in (0..old.len()).filter(|place| !is_paired[*place]) {
        pairs.push(Pair {
            old: Some(&old[place]),
            new: successors[place].map(|index| &new[index]),
            is_mutual: false,
        });
    }
    pairs
}

impl<'a> Side<'a> {
    pub fn all(prompts: &'a Prompts, trace: &'a Trace) -> Vec<Side<'a>> {
        let list = prompts.list().into_iter();
        list.map(|prompt| Side::of(prompt, trace)).collect()
    }

    /// Of the prompts in first messages, those that many conversations share at length.
    pub fn templates(prompts: &'a Prompts, trace: &'a Trace) -> Vec<Side<'a>> {
        let mut list = prompts.list();
        list.retain(|prompt| prompt.conversations() >= FEWEST_WITNESSES);
        let sides = list.into_iter().map(|prompt| Side::of(prompt, trace));
        sides
            .filter(|side| side.fixed_bytes() >= SHORTEST_TEMPLATE)
            .collect()
    }

    fn of(prompt: &'a Prompt, trace: &'a Trace) -> Side<'a> {
        let statements = prompt.statements(trace);
        Side {
            trace,
            prompt,
            texts: statements.iter().map(|it| it.text.clone()).collect(),
            statements,
        }
    }

    pub fn turns(&self) -> Vec<&'a Turn> {
        let turns = self.prompt.turns.iter();
        turns
            .filter_map(|id| Some(&**self.trace.get(*id)?))
            .collect()
    }

    /// Its agent's name, or else its first words in quotation marks.
    pub fn name(&self) -> String {
        const LONGEST: usize = 50;
        match &self.prompt.agent {
            Some(agent) => redact::text(agent).into_owned(),
            None => format!("\"{}\"", clip(&self.opening().replace(SLOT, "{}"), LONGEST)),
        }
    }

    fn fixed_bytes(&self) -> usize {
        self.always().iter().map(|it| it.text.len()).sum()
    }

    pub fn opening(&self) -> &str {
        self.statements.first().map_or("", |first| &first.text)
    }

    pub fn always(&self) -> Vec<&Statement> {
        let all = self.statements.iter();
        all.filter(|it| it.standing == Standing::Always).collect()
    }

    pub fn lacking_in(&self, other: &Side) -> Vec<&Statement> {
        let mut lacking: Vec<_> = self.statements.iter().collect();
        lacking.retain(|it| !other.texts.contains(&it.text));
        lacking.sort_by_key(|it| it.standing == Standing::Data);
        lacking
    }

    /// The place of the other run's prompt that this one became, or came from.
    fn nearest(&self, others: &[Side]) -> Option<usize> {
        let likeness = |other: &Side| {
            let shared = self
                .statements
                .iter()
                .filter(|it| other.texts.contains(&it.text));
            let shared: usize = shared.map(|it| it.text.len()).sum();
            let is_same_agent =
                self.prompt.agent.is_some() && self.prompt.agent == other.prompt.agent;
            let opens_alike = are_alike(&stretches(self.opening(), other.opening()));
            // Of two prompts that have all of this one, the shorter is nearer.
            (
                is_same_agent,
                shared,
                opens_alike,
                std::cmp::Reverse(other.texts.len()),
            )
        };
        let ranked = others.iter().map(likeness).enumerate();
        let (place, (is_same_agent, shared, opens_alike, _)) = ranked.max_by_key(|(_, it)| *it)?;
        let own = self.fixed_bytes();
        (is_same_agent || opens_alike || (shared > 0 && 3 * shared >= own)).then_some(place)
    }

    /// Whether it is a change that the other run lacks this sentence, and not chance or data.
    pub fn insists_on(&self, statement: &Statement, other: &Side) -> bool {
        let is_beyond_chance = |conversations: usize| {
            let share = conversations as f64 / self.prompt.conversations() as f64;
            let chance = (1.0 - share.min(1.0)).powf(other.prompt.conversations() as f64);
            conversations >= FEWEST_WITNESSES && chance < CHANCE
        };
        match statement.standing {
            // A single turn does not show which sentences are data, so go by the other run.
            Standing::Always if self.prompt.turns.len() == 1 => {
                !other.statements.iter().any(|it| it.standing.may_be_data())
            }
            Standing::Always => true,
            Standing::Sometimes { conversations } => is_beyond_chance(conversations),
            Standing::Among {
                passage,
                conversations,
            } => is_beyond_chance(conversations) && self.shares_most_of(passage, other),
            Standing::Data => false,
        }
    }

    /// Whether the other run has most of a passage's texts too. Data would be new each day.
    fn shares_most_of(&self, slot: usize, other: &Side) -> bool {
        let is_in_passage = |it: &&Statement| matches!(it.standing, Standing::Among { passage, .. } if passage == slot);
        let own = self.statements.iter().filter(is_in_passage);
        let shared = own.clone().filter(|it| other.texts.contains(&it.text));
        3 * shared.count() >= 2 * own.count()
    }

    pub fn time_of(&self, statement: &Statement) -> Option<Timestamp> {
        self.trace.get(statement.example)?.time.as_ref()?.instant()
    }

    /// A difference in the section that holds the statement.
    pub fn difference(
        &self,
        statement: &Statement,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Difference {
        let place = || {
            let instructions = Instructions::of(self.trace.get(statement.example)?);
            let pieces = statement
                .text
                .split(SLOT)
                .flat_map(|it| it.split(redact::MARK));
            let longest = pieces.max_by_key(|piece| piece.len())?;
            instructions.leaf_at(instructions.text.find(longest)?)
        };
        let Some((leaf, offset)) = place() else {
            return Difference::new("system".to_owned(), before, after);
        };
        let source = leaf.source_at(offset);
        Difference {
            source: source.path().is_some().then_some(source),
            ..Difference::new(leaf.id.to_string(), before, after)
        }
    }
}
