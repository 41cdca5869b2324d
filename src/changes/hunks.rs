//! The edit of one file, cut into the smallest hunks that can be taken back.

use crate::template::{Engine, scan};
use crate::text::diff::{DiffTag, edits};

/// How many hunks one block, such as a memory or an `{% if %}`, is taken to have at most.
const LONGEST_BLOCK: usize = 60;
/// Each try parses the whole workspace.
const MOST_TRIES: usize = 2_000;

/// What a file does with some hunks taken back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Same,
    Differs,
    /// It cannot be parsed.
    Broken,
}

pub struct TooMany;

/// A line or a Jinja tag on each side. It is empty on a side that does not have it.
#[derive(Clone, Copy)]
struct Hunk<'a> {
    before: &'a str,
    after: &'a str,
}

/// `after`, with every hunk taken back that `judge` finds to make no difference. `None` if all do.
pub fn take_back_idle(
    before: &str,
    after: &str,
    judge: impl Fn(String) -> Effect,
) -> Result<Option<String>, TooMany> {
    // Otherwise adding a line at the end would also change the line before it.
    let [before, after] = [before, after].map(|text| match text {
        _ if text.is_empty() || text.ends_with('\n') => text.to_owned(),
        _ => format!("{text}\n"),
    });
    let mut hunks = hunks(&before, &after);
    let mut tries = 0;
    for first in 0..hunks.len() {
        if hunks[first].before.trim() == hunks[first].after.trim() {
            continue;
        }
        for group in groups(&hunks, first) {
            tries += 1;
            if tries > MOST_TRIES {
                return Err(TooMany);
            }
            let mut fewer = hunks.clone();
            for &index in &group {
                fewer[index].after = fewer[index].before;
            }
            match judge(text_of(&fewer)) {
                Effect::Same => {
                    hunks = fewer;
                    break;
                }
                Effect::Differs if group.len() == 1 => break,
                _ => {}
            }
        }
    }
    let text = text_of(&hunks);
    Ok((text != after).then_some(text))
}

fn text_of(hunks: &[Hunk]) -> String {
    hunks.iter().map(|hunk| hunk.after).collect()
}

/// The hunk alone and then, in case it cannot stand alone, with those that follow it. A tag is also
/// paired with each later tag, since the text between `if` and `endif` may be an edit that shows.
fn groups(hunks: &[Hunk], first: usize) -> Vec<Vec<usize>> {
    let changed = (first..hunks.len()).filter(|&index| hunks[index].before != hunks[index].after);
    let changed: Vec<usize> = changed.take(LONGEST_BLOCK).collect();
    let mut groups: Vec<_> = (1..=changed.len())
        .map(|count| changed[..count].to_vec())
        .collect();
    let is_tag = |index: usize| {
        let Hunk { before, after } = hunks[index];
        before.starts_with("{%") || after.starts_with("{%")
    };
    if is_tag(first) {
        let tags = changed.iter().skip(2).filter(|&&index| is_tag(index));
        groups.extend(tags.map(|&index| vec![first, index]));
    }
    groups
}

/// The whole of both texts, in order.
fn hunks<'a>(before: &'a str, after: &'a str) -> Vec<Hunk<'a>> {
    let [before, after] = [before, after].map(lines_and_tags);
    let mut hunks = Vec::new();
    for op in edits(&before, &after) {
        let (old, new) = (&before[op.old_range()], &after[op.new_range()]);
        if op.tag() != DiffTag::Replace {
            add(old, new, &mut hunks);
            continue;
        }
        // Among several replaced lines, `budget = 4000` belongs with `budget = 900`.
        let [old_words, new_words] = [old, new].map(first_words);
        for op in edits(&old_words, &new_words) {
            add(&old[op.old_range()], &new[op.new_range()], &mut hunks);
        }
    }
    hunks
}

fn add<'a>(old: &[&'a str], new: &[&'a str], hunks: &mut Vec<Hunk<'a>>) {
    let hunk = |before, after| Hunk { before, after };
    if old.len() == new.len() {
        hunks.extend(old.iter().zip(new).map(|(old, new)| hunk(*old, *new)));
    } else {
        hunks.extend(old.iter().map(|old| hunk(*old, "")));
        hunks.extend(new.iter().map(|new| hunk("", *new)));
    }
}

fn first_words<'a>(lines: &[&'a str]) -> Vec<Option<&'a str>> {
    let words = lines.iter().map(|line| line.split_whitespace().next());
    words.collect()
}

/// Cut at tags too, since one line may hold both a branch that is taken and one that is not.
fn lines_and_tags(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for line in text.split_inclusive('\n') {
        let is_block = line.trim_start().starts_with("{%");
        let tags = scan(line, Engine::Jinja).filter(|tag| tag.keyword().is_some());
        let cuts = tags.flat_map(|tag| [tag.range.start, tag.range.end]);
        // A block on lines of its own comes and goes with its line breaks.
        let cuts = cuts.filter(|at| !is_block || !line[*at..].trim().is_empty());
        let mut start = 0;
        for end in cuts.chain([line.len()]) {
            pieces.extend(Some(&line[start..end]).filter(|piece| !piece.is_empty()));
            start = end;
        }
    }
    pieces
}
