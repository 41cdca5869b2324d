//! Compares the templates of two runs, sentence by sentence.

use rustc_hash::FxHashSet;

use super::side::{Pair, Side, Traffic};
use super::{data, emptied, shares};
use crate::analysis::Difference;
use crate::analysis::prompts::{Frequency, Statement};
use crate::model::hash_of;
use crate::text::likeness::{are_alike, in_both, stretches};

/// How many sentences are tried as the new wording of one.
const MOST_TRIED: usize = 50;

pub fn differences(pairs: &[Pair], traffic: Traffic) -> Vec<Difference> {
    let mut found = Vec::new();
    let (mut gone, mut come) = (Vec::new(), Vec::new());
    for pair in pairs {
        match (pair.old, pair.new) {
            (Some(old), Some(new)) => found.extend(between(old, new, traffic)),
            (old, new) => {
                gone.extend(old);
                come.extend(new);
            }
        }
    }
    // Where just one prompt went and one came, the one took the other's place.
    let is_swap = matches!((&gone[..], &come[..]), ([old], [new]) if !old.has_other_agent(new));
    let replaced = gone.pop_if(|_| is_swap);
    for old in gone {
        found.extend(
            old.statements
                .first()
                .map(|it| old.removal(it, &old.text())),
        );
    }
    for new in come {
        let (before, after) = (replaced.map(Side::text), new.text());
        let first = new.statements.first();
        found.extend(first.map(|it| new.difference(it, before.as_deref(), Some(&after))));
    }
    found
}

fn between(old: &Side, new: &Side, traffic: Traffic) -> Vec<Difference> {
    let mut gone = old.lacking_in(new);
    let mut found = Vec::new();
    for after in new.lacking_in(old) {
        let mut tried = gone.iter().take(MOST_TRIED);
        let same = tried
            .clone()
            .position(|before| data::is_all_that_differs([old, new], before, after));
        if let Some(place) = same {
            let before = gone.remove(place);
            found.extend(emptied::in_sentence([old, new], before, after));
            found.extend(shares::in_sentence([old, new], before, after));
            continue;
        }
        let reworded = tried.position(|before| {
            before.frequency != Frequency::Data && are_alike(&stretches(&before.text, &after.text))
        });
        let is_choice = matches!(after.frequency, Frequency::Sometimes { .. });
        if new.insists_on(after, old, traffic)
            || (traffic.is_repeated && is_choice && reworded.is_some())
        {
            let before = reworded.map(|place| gone.remove(place));
            found.push(new.difference(after, before.map(|it| &*it.text), Some(&after.text)));
        }
    }
    gone.retain(|before| old.insists_on(before, new, traffic));
    found.extend(gone.iter().map(|before| old.removal(before, &before.text)));
    found.extend(emptied::in_kept_text(old, new));
    found.extend(shares::in_kept_text(old, new));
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
        .map(|at| {
            new.difference(after[at], Some(&after[at].text), Some(&after[at].text))
                .moved()
        })
        .collect()
}
