//! A recorded text, cut into the fixed texts and the values that it was made of.

use std::ops::Range;

use crate::model::{Match, MatchedText};
use crate::template::Template;

/// A fixed text, or what the tag after it gave.
pub struct Item<'a> {
    pub fixed: usize,
    pub is_tag: bool,
    is_hole: bool,
    pub text: &'a str,
    /// False if the recorded text could also be split differently around it.
    pub is_sure: bool,
}

pub struct Filled<'a> {
    /// Joined, they give the text that the template made.
    pub items: Vec<Item<'a>>,
    /// Where that is in the recorded text, without white space at either end.
    pub range: Range<usize>,
}

/// `None` if the fixed `texts`, which are those of one style, do not give the recorded bytes.
pub fn fill<'a>(
    template: &Template,
    texts: &'a [String],
    found: &Match,
    matched: &MatchedText,
    recorded: &'a str,
) -> Option<Filled<'a>> {
    let mut items = Vec::new();
    // Each item that is not blank, with the place of its words.
    let mut anchors = Vec::new();
    for step in &found.steps {
        if !step.range.is_empty() {
            anchors.push((items.len(), step.range.clone()));
        }
        let item = |is_tag, is_hole, text| Item {
            fixed: step.fixed,
            is_tag,
            is_hole,
            text,
            is_sure: true,
        };
        items.push(item(false, false, texts[step.fixed].as_str()));
        if let Some(tag) = template.tags.get(step.fixed).filter(|tag| !tag.is_logic()) {
            items.push(item(true, tag.is_hole(), ""));
        }
    }
    let lead = |item: &Item| margins(item.text)[0].len();
    let tail = |item: &Item| margins(item.text)[1].len();
    for pair in anchors.windows(2) {
        let [(left, before), (right, after)] = pair else {
            continue;
        };
        let start = before.end + tail(&items[*left]);
        let end = after.start.checked_sub(lead(&items[*right]))?;
        share_out(&mut items[left + 1..*right], recorded.get(start..end)?)?;
    }

    let (first, opening) = anchors.first()?.clone();
    let (last, closing) = anchors.last()?.clone();
    if let Some(hole) = items[..first].iter().position(|item| item.is_hole) {
        let end = opening
            .start
            .checked_sub(lead(&items[first]) + blank_length(items[hole..first].iter().rev()))?;
        let value = recorded.get(found.range.start.min(end)..end)?;
        let is_sure = is_all_of(found, recorded)
            && value.starts_with(char::is_alphanumeric)
            && is_plain(value, end, matched);
        let through = items[..first].iter().rposition(|item| item.is_hole)?;
        share_out(&mut items[hole..=through], value)?;
        for item in &mut items[..=hole] {
            item.is_sure &= is_sure;
        }
    }
    if let Some(hole) = items[last..]
        .iter()
        .rposition(|item| item.is_hole)
        .map(|hole| last + hole)
    {
        let start = closing.end + tail(&items[last]) + blank_length(items[last + 1..].iter());
        let end = found.range.end.max(start);
        let value = recorded.get(start..end)?;
        let next = recorded.len() - recorded[end..].trim_start().len();
        let is_followed = recorded[end..].starts_with('\n') && matched.is_fixed(next);
        let is_sure = (is_all_of(found, recorded) || is_followed) && is_plain(value, end, matched);
        let from = last + items[last..].iter().position(|item| item.is_hole)?;
        share_out(&mut items[from..=hole], value)?;
        for item in &mut items[hole..] {
            item.is_sure &= is_sure;
        }
    }

    let made: String = items.iter().map(|item| item.text).collect();
    let before_words: usize = items[..first].iter().map(|item| item.text.len()).sum();
    let trimmed_away = margins(&made)[0].len();
    let start = (opening.start + trimmed_away).checked_sub(before_words + lead(&items[first]))?;
    let range = start..start + made.trim_ascii().len();
    if recorded.get(range.clone())? != made.trim_ascii() {
        return None;
    }
    doubt_borders(&mut items, recorded, &range);
    Some(Filled { items, range })
}

/// The white space before a text's words, and after them.
pub fn margins(text: &str) -> [&str; 2] {
    [
        &text[..text.len() - text.trim_ascii_start().len()],
        &text[text.trim_ascii_end().len()..],
    ]
}

pub fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}

/// The length of the items that come before any hole.
fn blank_length<'a>(items: impl Iterator<Item = &'a Item<'a>>) -> usize {
    items
        .take_while(|item| !item.is_hole)
        .map(|item| item.text.len())
        .sum()
}

fn is_all_of(found: &Match, recorded: &str) -> bool {
    recorded[..found.range.start].trim().is_empty() && recorded[found.range.end..].trim().is_empty()
}

/// Whether a value that ends at `end` is one line, with no other template in it.
fn is_plain(value: &str, end: usize, matched: &MatchedText) -> bool {
    let mut starts = matched.matches.iter().map(|other| other.extent().start);
    !value.contains('\n') && !starts.any(|start| (end - value.len()..end).contains(&start))
}

/// Splits `gap`, the recorded text that `items` cover, among their holes. Where a split is ambiguous,
/// that hole takes all the rest, and the holes are marked as unsure.
fn share_out<'a>(items: &mut [Item<'a>], gap: &'a str) -> Option<()> {
    let holes: Vec<usize> = (0..items.len())
        .filter(|index| items[*index].is_hole)
        .collect();
    let (Some(first), Some(last)) = (holes.first(), holes.last()) else {
        return Some(());
    };
    let end = gap.len().checked_sub(blank_length(items.iter().rev()))?;
    let mut rest = gap.get(blank_length(items.iter())..end)?;
    for pair in holes.windows(2) {
        let between: String = items[pair[0] + 1..pair[1]]
            .iter()
            .map(|item| item.text)
            .collect();
        let holes_left = holes.iter().filter(|hole| **hole > pair[0]).count();
        let is_clear = !between.is_empty() && rest.matches(&between).count() == holes_left;
        if !is_clear {
            for item in &mut items[pair[0]..=*last] {
                item.text = "";
            }
            for item in &mut items[*first..=*last] {
                item.is_sure = false;
            }
            items[pair[0]].text = rest;
            return Some(());
        }
        let (value, after) = rest.split_once(&between)?;
        items[pair[0]].text = value;
        rest = after;
    }
    items[*last].text = rest;
    Some(())
}

/// Fixed text next to a value may have been found in the wrong place, if the value holds it too.
fn doubt_borders(items: &mut [Item], recorded: &str, range: &Range<usize>) {
    let line_before = last_line(&recorded[..range.start]);
    let line_after = recorded[range.end..].split('\n').next().unwrap_or_default();
    let mut start = 0;
    while start < items.len() {
        let end = start
            + items[start..]
                .iter()
                .take_while(|item| !item.is_hole)
                .count();
        let joined: String = items[start..end].iter().map(|item| item.text).collect();
        let (before, fixed, after) = match (start.checked_sub(1), items.get(end)) {
            (Some(before), Some(after)) => (items[before].text, joined.as_str(), after.text),
            (Some(before), None) => (items[before].text, joined.trim_ascii_end(), line_after),
            (None, Some(_)) => (line_before, joined.trim_ascii_start(), ""),
            (None, None) => return,
        };
        let around = [before, fixed, after].concat();
        if !fixed.is_empty() && around.find(fixed) != around.rfind(fixed) {
            let doubted = start.saturating_sub(1)..items.len().min(end + 1);
            for item in &mut items[doubted] {
                item.is_sure = false;
            }
        }
        start = end + 1;
    }
}
