//! Changes that reached only some conversations, as in a rollout. One counts if the other run is too
//! large to lack such conversations by chance.

use rustc_hash::{FxHashMap, FxHashSet};

use super::data;
use super::side::{Side, is_beyond_chance};
use crate::analysis::Difference;
use crate::analysis::prompts::{Frequency, Statement, Wording};
use crate::text::likeness::SLOT;

/// The sentences that one run always has, and that many conversations of the other lack.
pub fn in_kept_text(old: &Side, new: &Side) -> Vec<Difference> {
    let [before, after] = [old, new].map(|side| side.prompt.conversations());
    let lost = often_lacking(old, new).map(|(statement, lacking)| {
        let removal = new.difference(statement, Some(&statement.text), None);
        removal.at_path(&share(lacking, after))
    });
    let spread = often_lacking(new, old).filter_map(|(earlier, lacking)| {
        let statement = new.statements.iter().find(|it| it.text == earlier.text)?;
        let addition = new.difference(statement, None, Some(&statement.text));
        Some(addition.at_path(&format!("was {}", share(before - lacking, before))))
    });
    lost.chain(spread).collect()
}

/// For two sentences that differ only in data: words that were fixed are now one of a few wordings.
pub fn in_sentence(sides: [&Side; 2], before: &Statement, after: &Statement) -> Vec<Difference> {
    let [earlier, all] = sides.map(|side| side.prompt.conversations());
    let mut slots = after.text.match_indices(SLOT).zip(&after.fillings);
    let once_fixed = slots.find_map(|((at, _), filling)| {
        let with = |wording: &Wording| {
            let text = [
                &after.text[..at],
                &wording.text,
                &after.text[at + SLOT.len()..],
            ];
            let statement = Statement::fixed(text.concat(), wording.example);
            (statement, wording.conversations)
        };
        let filled = Vec::from_iter(filling.wordings.iter().map(with));
        let has_old = filled.iter().any(|(it, _)| it.text == before.text);
        // What follows a label is data, however few its values are.
        let is_labelled = after.text[..at].trim_end().ends_with([':', '：', '=']);
        (has_old && !is_labelled && before.frequency == Frequency::Always).then_some(filled)
    });
    let mut found = Vec::new();
    for (statement, count) in once_fixed.unwrap_or_default() {
        if is_beyond_chance(count, all, earlier)
            && !data::is_all_that_differs(sides, before, &statement)
        {
            let change = sides[1].difference(&statement, Some(&before.text), Some(&statement.text));
            found.push(change.at_path(&share(count, all)));
        }
    }
    found
}

/// The sentences of `other` that `side` always has, each with how many of its conversations lack it.
fn often_lacking<'a>(side: &Side, other: &'a Side) -> impl Iterator<Item = (&'a Statement, usize)> {
    let [own, all] = [side, other].map(|side| side.prompt.conversations());
    // One sentence may stand in several passages.
    let mut having: FxHashMap<&str, usize> = FxHashMap::default();
    for statement in &other.statements {
        *having.entry(&statement.text).or_default() += match statement.frequency {
            Frequency::Sometimes { conversations } => conversations,
            _ => all,
        };
    }
    let always = FxHashSet::from_iter(side.always().into_iter().map(|it| it.text.clone()));
    other.statements.iter().filter_map(move |statement| {
        let count = having.remove(&*statement.text).filter(|count| *count > 0)?;
        let lacking = all.saturating_sub(count);
        let is_change = always.contains(&statement.text) && is_beyond_chance(lacking, all, own);
        is_change.then_some((statement, lacking))
    })
}

fn share(count: usize, all: usize) -> String {
    format!("in {count} of {all} conversations")
}
