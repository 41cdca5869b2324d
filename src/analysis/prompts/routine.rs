//! Tells a clock's tick from a real change of instructions.

use rustc_hash::FxHashSet;

use super::setting::names_retrieval;
use crate::text::likeness::tokens;
use crate::text::{is_stamp, prose};

/// Whether `new` differs from `old` only in clocks, ids, retrieved passages, and numbers or names that had changed
/// from `older` to `old` as well, as a counter or a speaker's name does.
pub fn is_routine_change(older: Option<&str>, old: &str, new: &str) -> bool {
    let [older, old, new] =
        [older.unwrap_or(old), old, new].map(|text| text.split("\n\n").collect::<Vec<_>>());
    if old.len() != new.len() {
        return false;
    }
    (0..old.len()).all(|at| {
        old[at] == new[at]
            || is_other_passage(old[at], new[at])
            || is_routine_in_paragraph(older.get(at).copied(), old[at], new[at])
    })
}

/// Whether both have the same label, such as `Context:`, over mostly other words. With most words kept, it is an edit.
fn is_other_passage(old: &str, new: &str) -> bool {
    const MOST_WORDS_IN_LABEL: usize = 3;
    let (Some((label, old)), Some((new_label, new))) = (old.split_once('\n'), new.split_once('\n'))
    else {
        return false;
    };
    let words = |text: &str| FxHashSet::from_iter(prose::words(text).iter().map(|word| word.hash));
    let names_retrieval = words(label).len() <= MOST_WORDS_IN_LABEL && names_retrieval(label);
    if label != new_label || !names_retrieval {
        return false;
    }
    let [old, new] = [old, new].map(words);
    2 * old.intersection(&new).count() < old.len().min(new.len())
}

fn is_routine_in_paragraph(older: Option<&str>, old: &str, new: &str) -> bool {
    if old.lines().count() != new.lines().count() {
        return false;
    }
    let mut older_lines = older.unwrap_or_default().lines();
    old.lines().zip(new.lines()).all(|(old, new)| {
        let older = older_lines.next();
        old == new || is_routine_in_line(older.unwrap_or(old), old, new)
    })
}

fn is_routine_in_line(older: &str, old: &str, new: &str) -> bool {
    /// If more words than this change, the line was rewritten.
    const MOST_RESTLESS_WORDS: usize = 3;
    let [older, old, new] = [older, old, new].map(tokens);
    if old.len() != new.len() {
        return false;
    }
    let is_tick = |at: usize| is_stamp(&old, at) && is_stamp(&new, at);
    let others: Vec<_> = (0..old.len())
        .filter(|at| old[*at] != new[*at] && !is_tick(*at))
        .collect();
    let changed_before = |at: &usize| older.len() == old.len() && older[*at] != old[*at];
    let is_value = |at: &usize| new[*at].starts_with(|c: char| c.is_numeric() || c.is_uppercase());
    others.len() <= MOST_RESTLESS_WORDS
        && others.iter().all(|at| is_value(at) && changed_before(at))
}
