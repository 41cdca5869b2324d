//! Compares the templates of two runs, sentence by sentence.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::Difference;
use crate::analysis::prompts::words::{SLOT, Stretch, are_alike, in_both, stretches, tokens};
use crate::analysis::prompts::{Instructions, Standing, Statement, is_in_date};
use crate::analysis::{Change, Prompt, Prompts, Shape};
use crate::model::{Time, Trace, hash_of};

/// An optional passage that fewer conversations have may be one user's data.
const FEWEST_WITNESSES: usize = 3;
/// With fewer conversations, part of a value can be the same in all by chance, and so look fixed.
const SMALL_RUN: usize = 10;
/// An optional passage is taken for gone if the chance that it just did not come up is below this.
const CHANCE: f64 = 0.001;
/// How many sentences are tried as the new wording of one.
const MOST_TRIED: usize = 50;
/// In seconds: half a day, and the widest offset of a time zone.
const LONGEST_FROM_NOON: i64 = (12 + 14) * 3600;

static SPEAKS_OF_NOW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(today|current|now)\b|^\W*(date|time)\b").expect("the pattern is valid")
});

/// One prompt of one run.
struct Side<'a> {
    trace: &'a Trace,
    prompt: &'a Prompt,
    statements: Vec<Statement>,
    texts: FxHashSet<String>,
}

pub fn differences(old: &Trace, new: &Trace) -> Vec<Difference> {
    let (old_prompts, new_prompts) = (Prompts::of(old), Prompts::of(new));
    let (old, new) = (sides(&old_prompts, old), sides(&new_prompts, new));
    let mut found = Vec::new();
    let mut is_paired = vec![false; old.len()];
    for after in &new {
        match after.nearest(&old) {
            Some(place) => {
                is_paired[place] = true;
                found.extend(between(&old[place], after));
            }
            None => found.push(Difference::new(
                "system".to_owned(),
                None,
                Some(after.opening()),
            )),
        }
    }
    for (before, _) in old
        .iter()
        .zip(is_paired)
        .filter(|(_, is_paired)| !is_paired)
    {
        match before.nearest(&new) {
            Some(place) => found.extend(between(before, &new[place])),
            None => found.push(Difference::new(
                "system".to_owned(),
                Some(before.opening()),
                None,
            )),
        }
    }
    // Several prompts can share the text that changed.
    let mut seen = FxHashSet::default();
    found.retain(|it| seen.insert((it.section.clone(), it.before.clone(), it.after.clone())));
    found
}

fn sides<'a>(prompts: &'a Prompts, trace: &'a Trace) -> Vec<Side<'a>> {
    let side = |prompt: &'a Prompt| {
        let statements = prompt.statements(trace);
        Side {
            trace,
            prompt,
            texts: statements.iter().map(|it| it.text.clone()).collect(),
            statements,
        }
    };
    prompts.list().into_iter().map(side).collect()
}

fn between(old: &Side, new: &Side) -> Vec<Difference> {
    let mut gone = old.lacking_in(new);
    let mut found = Vec::new();
    for after in new.lacking_in(old) {
        let mut tried = gone.iter().take(MOST_TRIED);
        let same = tried
            .clone()
            .position(|before| differ_in_data([old, new], before, after));
        if let Some(place) = same {
            gone.remove(place);
            continue;
        }
        let reworded = tried.position(|before| {
            before.standing != Standing::Data && are_alike(&stretches(&before.text, &after.text))
        });
        if new.insists_on(after, old) {
            let before = reworded.map(|place| gone.remove(place));
            found.push(new.difference(after, before.map(|it| &*it.text), Some(&after.text)));
        }
    }
    for before in gone
        .into_iter()
        .filter(|before| old.insists_on(before, new))
    {
        found.push(Difference {
            source: None,
            ..old.difference(before, Some(&before.text), None)
        });
    }
    found.extend(moved(old, new));
    found
}

/// The sentences that both always have, but in another order.
fn moved(old: &Side, new: &Side) -> Vec<Difference> {
    let (before, after) = (old.always(), new.always());
    let keys = |all: &[&Statement]| all.iter().map(|it| hash_of(&it.text)).collect::<Vec<_>>();
    let (old_keys, new_keys) = (keys(&before), keys(&after));
    let (old_stayed, new_stayed): (FxHashSet<_>, FxHashSet<_>) =
        in_both(&old_keys, &new_keys).into_iter().unzip();
    let displaced: FxHashSet<_> = (0..before.len())
        .filter(|at| !old_stayed.contains(at))
        .map(|at| old_keys[at])
        .collect();
    (0..after.len())
        .filter(|at| !new_stayed.contains(at) && displaced.contains(&new_keys[*at]))
        .map(|at| Difference {
            change: Change::Moved,
            ..new.difference(after[at], Some(&after[at].text), Some(&after[at].text))
        })
        .collect()
}

/// Whether two sentences differ only in what the application fills in.
fn differ_in_data(sides: [&Side; 2], before: &Statement, after: &Statement) -> bool {
    let stretches = stretches(&before.text, &after.text);
    let fewest = sides[0]
        .prompt
        .conversations()
        .min(sides[1].prompt.conversations());
    let has_slot = |stretch: &Stretch| stretch.old.contains(&SLOT) || stretch.new.contains(&SLOT);
    let touches_slot = |index: usize| {
        let is_solid = |token: &&&str| **token != " ";
        let left = stretches[..index]
            .last()
            .and_then(|it| it.old.iter().rfind(is_solid));
        let right = stretches
            .get(index + 1)
            .and_then(|it| it.old.iter().find(is_solid));
        left == Some(&SLOT) || right == Some(&SLOT)
    };
    let are_all = |stretch: &Stretch, shape: Shape| {
        [&stretch.old, &stretch.new]
            .iter()
            .all(|side| Shape::of(&side.concat()) == shape)
    };
    let words = tokens(&after.text);
    let mut next_word = 0;
    let is_data = |(index, stretch): (usize, &Stretch)| {
        let places = next_word..next_word + stretch.new.len();
        next_word = places.end;
        let is_date = || {
            let mut solid = places.clone().filter(|at| words[*at] != " ");
            are_all(stretch, Shape::Clock)
                || (!places.is_empty() && solid.all(|at| is_in_date(&words, at)))
        };
        let is_now = || {
            SPEAKS_OF_NOW.is_match(&after.text)
                || touches_slot(index)
                || sides[1].is_its_day(after, &stretch.new.concat())
        };
        stretch.is_shared
            || has_slot(stretch)
            || (fewest < SMALL_RUN && touches_slot(index) && is_part_of_value(stretch))
            || (fewest == 1 && are_all(stretch, Shape::Id))
            || (is_date() && is_now())
    };
    are_alike(&stretches) && stretches.iter().enumerate().all(is_data)
}

/// A surname or a unit can look fixed in a small run. Words in lower case are the prompt's own.
fn is_part_of_value(stretch: &Stretch) -> bool {
    let mut tokens = stretch.old.iter().chain(&stretch.new);
    tokens.all(|token| !token.starts_with(char::is_lowercase))
}

impl Side<'_> {
    fn opening(&self) -> &str {
        self.statements.first().map_or("", |first| &first.text)
    }

    fn always(&self) -> Vec<&Statement> {
        let all = self.statements.iter();
        all.filter(|it| it.standing == Standing::Always).collect()
    }

    fn lacking_in(&self, other: &Side) -> Vec<&Statement> {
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
        let own: usize = self.always().iter().map(|it| it.text.len()).sum();
        (is_same_agent || opens_alike || (shared > 0 && 3 * shared >= own)).then_some(place)
    }

    /// Whether it is a change that the other run lacks this sentence, and not chance or data.
    fn insists_on(&self, statement: &Statement, other: &Side) -> bool {
        match statement.standing {
            // A single turn does not show which sentences are data, so go by the other run.
            Standing::Always if self.prompt.turns.len() == 1 => other
                .statements
                .iter()
                .all(|it| it.standing != Standing::Data),
            Standing::Always => true,
            Standing::Sometimes { conversations } => {
                let share = conversations as f64 / self.prompt.conversations() as f64;
                let chance = (1.0 - share.min(1.0)).powf(other.prompt.conversations() as f64);
                conversations >= FEWEST_WITNESSES && chance < CHANCE
            }
            Standing::Data => false,
        }
    }

    /// Whether `value` starts with the date on which the statement was sent, in any time zone.
    fn is_its_day(&self, statement: &Statement, value: &str) -> bool {
        let seconds_from_noon = || {
            let sent = self
                .trace
                .get(statement.example)?
                .time
                .as_ref()?
                .instant()?;
            let noon = Time::parse(&format!("{}T12:00Z", value.get(..10)?)).instant()?;
            Some((sent.as_second() - noon.as_second()).abs())
        };
        seconds_from_noon().is_some_and(|seconds| seconds <= LONGEST_FROM_NOON)
    }

    /// A difference in the section that holds the statement.
    fn difference(
        &self,
        statement: &Statement,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Difference {
        let place = || {
            let instructions = Instructions::of(self.trace.get(statement.example)?);
            let longest = statement.text.split(SLOT).max_by_key(|piece| piece.len())?;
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
