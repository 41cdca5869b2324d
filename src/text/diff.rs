//! What turns one list into another. Every comparison of lines, words or messages is made here.

use std::hash::Hash;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices_deadline, group_diff_ops};
pub use similar::{DiffOp, DiffTag};

/// How long a comparison that somebody waits for may take.
pub const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Equal,
    Removed,
    Added,
}

/// Some changed lines, and those near them.
pub struct Hunk<'a> {
    /// Such as `@@ -1,3 +1,4 @@`.
    pub header: String,
    pub lines: Vec<(Edit, &'a str)>,
}

/// The fewest edits, in order. They cover both lists.
pub fn edits<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    compare(Algorithm::Myers, numbered(old, new), None)
}

/// As [`edits`], but after `deadline` the rest is compared coarsely: still right, but not minimal.
pub fn edits_until<T: Hash + Eq>(old: &[T], new: &[T], deadline: Instant) -> Vec<DiffOp> {
    compare(Algorithm::Myers, numbered(old, new), Some(deadline))
}

/// Edits that first pair the items which each list has once, as a reader would.
pub fn edits_by_landmarks<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    compare(Algorithm::Patience, numbered(old, new), None)
}

/// Each line of both texts, without its line break, and what became of it.
pub fn line_diff<'a>(old: &'a str, new: &'a str, patience: Duration) -> Vec<(Edit, &'a str)> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let edits = edits_until(&old, &new, Instant::now() + patience);
    edited_lines(&edits, &old, &new)
}

/// The lines that differ, with `context` equal ones on each side. See [`edits_until`] for `deadline`.
pub fn patch<'a>(
    old: &[&'a str],
    new: &[&'a str],
    context: usize,
    deadline: Option<Instant>,
) -> Vec<Hunk<'a>> {
    let hunk = |edits: Vec<DiffOp>| Hunk {
        header: UnifiedHunkHeader::new(&edits).to_string(),
        lines: edited_lines(&edits, old, new),
    };
    let edits = compare(Algorithm::Myers, numbered(old, new), deadline);
    let groups = group_diff_ops(edits, context);
    groups.into_iter().map(hunk).collect()
}

fn edited_lines<'a>(edits: &[DiffOp], old: &[&'a str], new: &[&'a str]) -> Vec<(Edit, &'a str)> {
    let mut lines = Vec::new();
    for edit in edits {
        let (was, is) = (old[edit.old_range()].iter(), new[edit.new_range()].iter());
        if edit.tag() == DiffTag::Equal {
            lines.extend(is.map(|line| (Edit::Equal, *line)));
        } else {
            lines.extend(was.map(|line| (Edit::Removed, *line)));
            lines.extend(is.map(|line| (Edit::Added, *line)));
        }
    }
    lines
}

/// Equal items get equal numbers. The algorithms are large, and so are compiled for numbers alone.
fn numbered<T: Hash + Eq>(old: &[T], new: &[T]) -> [Vec<usize>; 2] {
    let mut numbers = FxHashMap::default();
    [old, new].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(number).collect()
    })
}

fn compare(
    algorithm: Algorithm,
    [old, new]: [Vec<usize>; 2],
    deadline: Option<Instant>,
) -> Vec<DiffOp> {
    capture_diff_slices_deadline(algorithm, &old, &new, deadline)
}
