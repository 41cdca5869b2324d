//! The prompts of two runs, and which of them belong together.
//!
//! What only some conversations have is a change if both runs were asked the same questions, or if
//! several have it and the other run is too large to lack it by chance. A passage that keeps coming
//! back to a few texts, such as a rule for each intent, is instructions if both runs share two thirds
//! of them.

use jiff::Timestamp;
use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::analysis::prompts::{Frequency, InstructionReader, Statement};
use crate::analysis::{Difference, Prompt, Prompts};
use crate::model::{Trace, Turn};
use crate::secrets::redact;
use crate::text::clip;
use crate::text::likeness::{SLOT, are_alike, stretches};

/// What fewer conversations have may be one user's data.
pub const FEWEST_WITNESSES: usize = 3;
/// An optional passage is taken for gone if the chance that it just did not come up is below this.
const CHANCE: f64 = 0.001;
/// A first message is the application's template if it has this many bytes of fixed text.
const SHORTEST_TEMPLATE: usize = 80;

/// One prompt of one run.
pub struct Side<'a> {
    run: InstructionReader<'a>,
    pub prompt: &'a Prompt,
    pub statements: Vec<Statement>,
    /// How often it has each sentence.
    texts: FxHashMap<String, usize>,
}

/// Who both runs were for.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// How many the older has, and the newer.
    pub conversations: [usize; 2],
    /// They were asked the same questions, so what one lacks did not just fail to come up.
    pub is_repeated: bool,
}

impl Traffic {
    /// Whether enough conversations of one run have the prompt for it to be the application's own.
    pub fn vouches_for(self, pair: &Pair) -> bool {
        let [old, new] = self.conversations;
        let is_usual = |side: Option<&Side>, all: usize, others: usize| {
            let count = side.map_or(0, |side| side.prompt.conversations());
            count == all || is_beyond_chance(count, all, others)
        };
        self.is_repeated || is_usual(pair.old, old, new) || is_usual(pair.new, new, old)
    }
}

/// Whether what `count` of `all` conversations have would have come up among as many `others`.
pub fn is_beyond_chance(count: usize, all: usize, others: usize) -> bool {
    let share = count as f64 / all as f64;
    count >= FEWEST_WITNESSES && (1.0 - share.min(1.0)).powf(others as f64) < CHANCE
}

/// Each prompt of either run with the one that it became or came from.
pub struct Pair<'a> {
    pub old: Option<&'a Side<'a>>,
    pub new: Option<&'a Side<'a>>,
    /// Each is the other's nearest, so they are one agent's.
    pub is_mutual: bool,
}

impl<'a> Pair<'a> {
    /// The old and the new prompt, if they are one agent's.
    pub fn mutual(&self) -> Option<(&'a Side<'a>, &'a Side<'a>)> {
        self.old.zip(self.new).filter(|_| self.is_mutual)
    }
}

pub fn pairs<'a>([old, new]: &'a [Vec<Side<'a>>; 2]) -> Vec<Pair<'a>> {
    let successors: Vec<_> = old.iter().map(|before| before.nearest(new)).collect();
    let mut is_paired = vec![false; old.len()];
    let mut pairs = Vec::new();
    for (index, after) in new.iter().enumerate() {
        let nearest = after.nearest(old);
        let is_mutual = nearest.is_some_and(|place| successors[place] == Some(index));
        let place = nearest.filter(|place| is_mutual || after.may_be_variant_of(&old[*place]));
        if let Some(place) = place {
            is_paired[place] = true;
        }
        pairs.push(Pair {
            old: place.map(|place| &old[place]),
            new: Some(after),
            is_mutual,
        });
    }
    for place in (0..old.len()).filter(|place| !is_paired[*place]) {
        let successor = successors[place].map(|index| &new[index]);
        pairs.push(Pair {
            old: Some(&old[place]),
            new: successor.filter(|after| old[place].may_be_variant_of(after)),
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

    /// For a first message: whether many conversations share it at length.
    pub fn is_template(&self) -> bool {
        self.prompt.conversations() >= FEWEST_WITNESSES && self.fixed_bytes() >= SHORTEST_TEMPLATE
    }

    fn of(prompt: &'a Prompt, trace: &'a Trace) -> Side<'a> {
        let run = InstructionReader::new(trace);
        let statements = prompt.statements(&run);
        let mut texts = FxHashMap::default();
        for statement in &statements {
            *texts.entry(statement.text.clone()).or_default() += 1;
        }
        Side {
            run,
            prompt,
            texts,
            statements,
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = &'a Turn> {
        let ids = self.prompt.turns.iter();
        ids.filter_map(|id| Some(&**self.run.trace.get(*id)?))
    }

    /// Its agent's name, or else its first words in quotation marks.
    pub fn name(&self) -> String {
        const LONGEST: usize = 50;
        match &self.prompt.agent {
            Some(agent) => agent.to_string(),
            None => format!("\"{}\"", clip(&self.opening().replace(SLOT, "{}"), LONGEST)),
        }
    }

    fn fixed_bytes(&self) -> usize {
        self.always().iter().map(|it| it.text.len()).sum()
    }

    fn opening(&self) -> &str {
        self.statements.first().map_or("", |first| &first.text)
    }

    pub fn always(&self) -> Vec<&Statement> {
        let all = self.statements.iter();
        all.filter(|it| it.frequency == Frequency::Always).collect()
    }

    /// The sentences that the other lacks, or has less often.
    pub fn lacking_in(&self, other: &Side) -> Vec<&Statement> {
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        let mut lacking: Vec<_> = self.statements.iter().collect();
        lacking.retain(|it| {
            let count = counts.entry(&it.text).or_default();
            *count += usize::from(it.frequency == Frequency::Always);
            other
                .texts
                .get(&it.text)
                .is_none_or(|others| *others < *count)
        });
        lacking.sort_by_key(|it| it.frequency == Frequency::Data);
        lacking
    }

    /// The place of the other run's prompt that this one became, or came from.
    fn nearest(&self, others: &[Side]) -> Option<usize> {
        let likeness = |other: &Side| {
            let opens_alike = !self.has_other_agent(other)
                && are_alike(&stretches(self.opening(), other.opening()));
            // Of two prompts that have all of this one, the shorter is nearer.
            (
                self.has_agent_of(other),
                self.bytes_shared_with(other),
                opens_alike,
                std::cmp::Reverse(other.texts.len()),
            )
        };
        let ranked = others.iter().map(likeness).enumerate();
        let (place, (is_same_agent, shared, opens_alike, _)) = ranked.max_by_key(|(_, it)| *it)?;
        let own = self.fixed_bytes();
        (is_same_agent || opens_alike || (shared > 0 && 3 * shared >= own)).then_some(place)
    }

    /// For a prompt of the other run that is nearer to a third. Many agents open with "You are a".
    fn may_be_variant_of(&self, other: &Side) -> bool {
        self.has_agent_of(other) || self.bytes_shared_with(other) > 0
    }

    fn has_agent_of(&self, other: &Side) -> bool {
        self.prompt.agent.is_some() && self.prompt.agent == other.prompt.agent
    }

    /// Whether the log names both agents, and differently.
    pub fn has_other_agent(&self, other: &Side) -> bool {
        let agents = self.prompt.agent.as_ref().zip(other.prompt.agent.as_ref());
        agents.is_some_and(|(own, other)| own != other)
    }

    fn bytes_shared_with(&self, other: &Side) -> usize {
        let texts = self.statements.iter().map(|it| &it.text);
        let shared = texts.filter(|text| other.texts.contains_key(*text));
        shared.map(String::len).sum()
    }

    /// Whether it is a change that the other run lacks this sentence, and not chance or data.
    pub fn insists_on(&self, statement: &Statement, other: &Side, traffic: Traffic) -> bool {
        let [all, others] = [self, other].map(|side| side.prompt.conversations());
        let is_telling = |count: usize| {
            (traffic.is_repeated && count >= FEWEST_WITNESSES)
                || is_beyond_chance(count, all, others)
        };
        match statement.frequency {
            // A single turn does not show which sentences are data, so go by the other run.
            Frequency::Always if self.prompt.turns.len() == 1 => {
                !other.statements.iter().any(|it| it.frequency.may_be_data())
            }
            Frequency::Always => true,
            Frequency::Sometimes { .. } if traffic.is_repeated && statement.is_optional => true,
            Frequency::Sometimes { conversations } => is_telling(conversations),
            Frequency::Among {
                passage,
                conversations,
            } => is_telling(conversations) && self.shares_most_of(passage, other),
            Frequency::Data => false,
        }
    }

    /// Whether the other run has most of a passage's texts too. Data would be new each day.
    fn shares_most_of(&self, slot: usize, other: &Side) -> bool {
        let is_in_passage = |it: &&Statement| matches!(it.frequency, Frequency::Among { passage, .. } if passage == slot);
        let own = self.statements.iter().filter(is_in_passage);
        let shared = own.clone().filter(|it| other.texts.contains_key(&it.text));
        3 * shared.count() >= 2 * own.count()
    }

    pub fn time_of(&self, statement: &Statement) -> Option<Timestamp> {
        self.run
            .trace
            .get(statement.example)?
            .time
            .as_ref()?
            .instant()
    }

    /// A difference in the section that holds the statement.
    pub fn difference(
        &self,
        statement: &Statement,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Difference {
        let instructions = self.run.read(statement.example);
        let place = || {
            let instructions = instructions.as_ref()?;
            let pieces = statement
                .text
                .split(SLOT)
                .flat_map(|it| it.split(redact::MARK));
            let longest = pieces.max_by_key(|piece| piece.len())?;
            instructions.leaf_at(memmem::find(
                instructions.text.as_bytes(),
                longest.as_bytes(),
            )?)
        };
        let difference = match place() {
            Some((leaf, offset)) => {
                Difference::new(&leaf.id, before, after).written_at(leaf, offset)
            }
            None => Difference::new("system", before, after),
        };
        difference.in_turn(statement.example)
    }

    /// A difference for a sentence that only this, the older run, has.
    pub fn removal(&self, statement: &Statement, text: &str) -> Difference {
        Difference::new(
            &self.difference(statement, None, None).section,
            Some(text),
            None,
        )
    }

    /// All that it says, without the data.
    pub fn text(&self) -> String {
        let said = self
            .statements
            .iter()
            .filter(|it| it.frequency != Frequency::Data);
        Vec::from_iter(said.map(|it| &*it.text)).join("\n")
    }
}
