//! Compares the templates of two runs, sentence by sentence.

use rustc_hash::FxHashSet;

use super::side::{Pair, Side};
use super::{Difference, data, emptied};
use crate::analysis::Change;
use crate::analysis::prompts::words::{are_alike, in_both, stretches};
use crate::analysis::prompts::{Standing, Statement};
use crate::model::hash_of;

/// How many sentences are tried as the new wording of one.
const MOST_TRIED: usize = 50;

pub fn differences(pairs: &[Pair]) -> Vec<Difference> {
    let mut found = Vec::new();
    for pair in pairs {
        if let (Some(old), Some(new)) = (pair.old, pair.new) {
            found.extend(between(old, new));
        } else {
            let [before, after] = [pair.old, pair.new].map(|side| side.map(Side::opening));
            found.push(Difference::new("system".to_owned(), before, after));
        }
    }
    // Several prompts can share the text that changed.
    let mut seen = FxHashSet::default();
    found.retain(|it| seen.insert((it.section.clone(), it.before.clone(), it.after.clone())));
    found
}

fn between(old: &Side, new: &Side) -> Vec<Difference> {
    let mut gone = old.lacking_in(new);
    let mut found = Vec::new();
    for after in new.lacking_in(old) {
        let mut tried = gone.iter().take(MOST_TRIED);
        let same = tried
            .clone()
            .position(|before| data::is_all_that_differs([old, new], before, after));
        if let Some(place) = same {
            found.extend(emptied::in_sentence([old, new], gone.remove(place), after));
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
    found.extend(emptied::in_kept_text(old, new));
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
