//! Adds and removes the items of a list, where the recording shows how the code joins them.

use std::ops::Range;
use std::sync::Arc;

use super::cuts::{self, Cut};
use super::edit::{ListEdit, are_same};
use super::refusal::Why;
use super::surroundings::{ESCAPED, is_value};
use super::uncommitted::{self, Additions};
use crate::model::{Match, MatchedText, SourceFile, Step};
use crate::provenance::reading::Template;

/// The matches of the list's items, in the order of the text. `file` is the text that had the list.
pub fn items<'a>(
    list: &ListEdit,
    file: &Arc<SourceFile>,
    matched: &'a MatchedText,
) -> Vec<&'a Match> {
    let numbers = list.first..list.first + list.old.len();
    let all = matched.matches.iter().map(|found| &**found);
    all.filter(|found| Arc::ptr_eq(&found.file, file) && numbers.contains(&found.template))
        .collect()
}

/// The recorded range of the `items`, and the cuts that make today's list of it.
pub fn carry(
    list: &ListEdit,
    items: &[&Match],
    matched: &MatchedText,
) -> Result<(Range<usize>, Vec<Cut>), Why> {
    let recorded = matched.text.peek();
    let separator = separator(list, items, &recorded).ok_or(Why::UnclearList)?;
    let first = items[0];
    let may_escape = is_value(first, matched) || separator.contains(|c| ESCAPED.contains(c));
    let mut texts = Vec::new();
    for item in &list.new {
        if margins(item) != margins(&list.old[0]) {
            return Err(Why::WhiteSpace);
        }
        texts.push(match list.old.iter().position(|old| are_same(old, item)) {
            Some(index) => &recorded[items[index].range.clone()],
            None => new_text(item, list, separator, may_escape)?,
        });
    }

    let range = first.range.start..items[items.len() - 1].range.end;
    // With the start of its line, an item that goes takes its own dash along and not the next one's.
    let start = recorded[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let new = [&recorded[start..range.start], &texts.join(separator)].concat();
    let cuts = cuts::between_lines(&recorded[start..range.end], &new, start);
    let is_new = |item: &Template| !list.old.iter().any(|old| are_same(old, item));
    let added = Additions {
        range: range.clone(),
        cuts: &cuts,
        at_ends: [&list.new[0], &list.new[list.new.len() - 1]].map(is_new),
        old: &list.old,
        new: &list.new,
    };
    if uncommitted::may_be_recorded(&added, first, matched) {
        return Err(Why::Uncommitted);
    }
    Ok((range, cuts))
}

/// What stands between the items, if each was sent once, in order and unchanged, with the same
/// between each two.
fn separator<'a>(list: &ListEdit, items: &[&Match], recorded: &'a str) -> Option<&'a str> {
    let numbers = items.iter().map(|item| item.template);
    let is_intact = |(item, template): (&&Match, &Template)| {
        // Where a value at either end stops is a guess.
        let ends = [template.fixed.first(), template.fixed.last()];
        let has_fixed_ends = ends
            .into_iter()
            .flatten()
            .all(|fixed| !fixed.text.trim().is_empty());
        let is_as_written = |step: &Step| {
            recorded[step.range.clone()] == *template.fixed[step.fixed].text.trim_ascii()
        };
        item.is_whole
            && has_fixed_ends
            && item.steps.iter().all(is_as_written)
            && margins(template) == margins(&list.old[0])
    };
    if !numbers.eq(list.first..list.first + list.old.len())
        || !items.iter().zip(&list.old).all(is_intact)
    {
        return None;
    }
    let mut gaps = items
        .windows(2)
        .map(|pair| recorded.get(pair[0].range.end..pair[1].range.start));
    let separator = gaps.next()??;
    // Seen only once, a word or a number may be another next time, as "and" and "2." are.
    let is_telling = items.len() > 2 || !separator.contains(char::is_alphanumeric);
    (is_telling && gaps.all(|gap| gap == Some(separator))).then_some(separator)
}

/// What a new item sends, if nothing in it is open to be filled, escaped or indented.
fn new_text<'a>(
    item: &'a Template,
    list: &ListEdit,
    separator: &str,
    may_escape: bool,
) -> Result<&'a str, Why> {
    if let Some(tag) = item.tags.first() {
        return Err(Why::NewValue(tag.expression.clone()));
    }
    let text = item.fixed[0].text.trim_ascii();
    let has_holes = list
        .old
        .iter()
        .flat_map(|old| &old.tags)
        .any(|tag| tag.is_guessed);
    // JSON is often written with an escape for each character beyond ASCII.
    let is_escaped = |c: char| ESCAPED.contains(c) || (!c.is_ascii() && separator.contains('"'));
    if !item.is_prose {
        Err(Why::Code)
    } else if text.contains(['{', '}']) || (has_holes && text.contains(['%', '$'])) {
        Err(Why::Braces)
    } else if text.contains('\n') {
        Err(Why::WhiteSpace)
    } else if may_escape && text.contains(is_escaped) {
        Err(Why::Escaped)
    } else {
        Ok(text)
    }
}

/// The white space at either end.
fn margins(item: &Template) -> [&str; 2] {
    let (first, last) = (&item.fixed[0].text, &item.fixed[item.tags.len()].text);
    [
        &first[..first.len() - first.trim_ascii_start().len()],
        &last[last.trim_ascii_end().len()..],
    ]
}
