//! What the application puts into the history: examples, or words round the user's own. People do not
//! all say the same, so a sentence that every conversation opens with is the application's.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::data;
use super::side::{FEWEST_WITNESSES, Pair, Side};
use crate::analysis::Difference;
use crate::analysis::prompts::Statement;
use crate::model::joined::is_sent_prose;
use crate::model::{Role, Section, Turn, hash_of};
use crate::text::likeness::{are_alike, stretches};
use crate::text::sentences_by_line;

/// So many show what all have.
const MOST_CONVERSATIONS: usize = 200;
/// People do all say "Hello." or "Thank you."
const SHORTEST_OF_A_USER: usize = 16;

/// The first calls of one prompt's conversations.
struct Openings<'a> {
    /// The hash of each sentence that any has.
    in_any: FxHashSet<u64>,
    in_all: Vec<Sentence<'a>>,
}

struct Sentence<'a> {
    statement: Statement,
    leaf: &'a Arc<Section>,
    offset: usize,
}

pub fn differences(pair: &Pair) -> Vec<Difference> {
    let Some((old, new)) = pair.old.zip(pair.new).filter(|_| pair.is_mutual) else {
        return Vec::new();
    };
    let [before, after] = [old, new].map(Openings::of);
    let mut gone = before.lacking_in(&after);
    let mut found = Vec::new();
    for come in after.lacking_in(&before) {
        let text = &come.statement.text;
        let is_data =
            |it: &&Sentence| data::is_all_that_differs([old, new], &it.statement, &come.statement);
        if let Some(place) = gone.iter().position(is_data) {
            gone.remove(place);
            continue;
        }
        let is_reworded = |it: &&Sentence| are_alike(&stretches(&it.statement.text, text));
        let earlier = gone.iter().position(is_reworded).map(|at| gone.remove(at));
        let earlier = earlier.map(|it| &*it.statement.text);
        let difference = Difference::new(&come.leaf.id, earlier, Some(text));
        let difference = difference.written_at(come.leaf, come.offset);
        found.push(difference.in_turn(come.statement.example));
    }
    let removal = |it: &Sentence| Difference::new(&it.leaf.id, Some(&it.statement.text), None);
    found.extend(gone.into_iter().map(removal));
    found
}

impl<'a> Openings<'a> {
    fn of(side: &Side<'a>) -> Openings<'a> {
        let mut threads = FxHashSet::default();
        let firsts = side.turns().filter(|turn| threads.insert(&turn.thread));
        let mut in_any = FxHashSet::default();
        let mut in_all: Option<Vec<Sentence>> = None;
        let mut distinct = FxHashSet::default();
        for turn in firsts.take(MOST_CONVERSATIONS) {
            let sentences = sentences_of(turn);
            let hashes = Vec::from_iter(sentences.iter().map(Sentence::hash));
            distinct.insert(hash_of(&hashes));
            let own = FxHashSet::from_iter(hashes);
            let in_all = in_all.get_or_insert(sentences);
            in_all.retain(|it| own.contains(&it.hash()));
            in_any.extend(own);
        }
        let in_all = in_all.filter(|_| distinct.len() >= FEWEST_WITNESSES);
        Openings {
            in_any,
            in_all: in_all.unwrap_or_default(),
        }
    }

    /// The sentences that all of these have, and none of the others.
    fn lacking_in(&self, others: &Openings) -> Vec<&Sentence<'a>> {
        let all = self.in_all.iter();
        all.filter(|it| !others.in_any.contains(&it.hash()))
            .collect()
    }
}

impl Sentence<'_> {
    fn hash(&self) -> u64 {
        hash_of(&self.statement.text)
    }
}

fn sentences_of(turn: &Turn) -> Vec<Sentence<'_>> {
    let leaves = turn.history().iter().flat_map(Section::leaves);
    let spoken = leaves.filter(|leaf| matches!(leaf.role, Role::User | Role::Assistant));
    let mut found = Vec::new();
    for leaf in spoken.filter(|leaf| is_sent_prose(leaf)) {
        let is_telling = |length| leaf.role != Role::User || length >= SHORTEST_OF_A_USER;
        let ranges = sentences_by_line(&leaf.text).into_iter();
        found.extend(
            ranges
                .filter(|it| is_telling(it.len()))
                .map(|range| Sentence {
                    offset: range.start,
                    statement: Statement::fixed(leaf.text[range].to_owned(), turn.id),
                    leaf,
                }),
        );
    }
    found
}
