//! What the edits of all its files make of one recorded text.

use std::ops::Range;
use std::sync::Arc;

use super::cuts::{self, Cut};
use super::edit::{FileEdit, TemplateEdit, identity};
use super::refusal::{Refusal, Why};
use super::uncommitted::{self, Additions};
use super::{carry, lists, surroundings};
use crate::model::{Dating, Match, MatchedText, SourceFile};

/// A text that changes: its cuts, and what it becomes.
pub type Rewritten = Arc<(Vec<Cut>, Arc<MatchedText>)>;

/// What the edit of one template or list does to the text.
struct Change<'a> {
    file: &'a SourceFile,
    line: u32,
    range: Range<usize>,
    cuts: Vec<Cut>,
    /// It has other holes or items than before.
    moves_values: bool,
}

/// `None` if the text stays as it is.
pub fn rewrite(
    matched: &MatchedText,
    is_description: bool,
    mut edit_of: impl FnMut(&Arc<SourceFile>) -> Result<Arc<FileEdit>, Refusal>,
) -> Result<Option<Rewritten>, Refusal> {
    for rival in matched.ties.iter().flatten() {
        let edits = edit_of(&rival.file)?;
        let own = edits.templates.get(&rival.template).map(|edit| edit.line);
        if let Some(line) = own.or(edits.lists.first().map(|list| list.line)) {
            return Err(Why::Tied.at(&rival.file, line));
        }
    }
    let mut changes = Vec::new();
    for found in &matched.matches {
        let edits = edit_of(&found.file)?;
        if let Some(edit) = edits.templates.get(&found.template) {
            // Today's text is read with one ending for all lines, but this application sends the file's own.
            if edits.has_lost_crlf && matched.text.peek()[found.range.clone()].contains('\r') {
                return Err(Why::LineEndings.at(&found.file, edit.line));
            }
            changes.push(of_template(edit, found, matched, is_description)?);
        }
        for list in &edits.lists {
            let items = lists::items(list, &found.file, matched);
            if items
                .first()
                .is_some_and(|first| std::ptr::eq(*first, &**found))
            {
                let carried = lists::carry(list, &items, matched);
                let (range, cuts) = carried.map_err(|why| why.at(&found.file, list.line))?;
                changes.push(Change {
                    file: &found.file,
                    line: list.line,
                    range,
                    cuts,
                    moves_values: true,
                });
            }
        }
    }
    changes.retain(|change| !change.cuts.is_empty());
    for (index, change) in changes.iter().enumerate() {
        if changes[..index].iter().any(|other| change.meets(other)) {
            return Err(Why::Overlap.at(change.file, change.line));
        }
    }
    let Some(&Change { file, line, .. }) = changes.last() else {
        return Ok(None);
    };
    let mut all: Vec<Cut> = changes.into_iter().flat_map(|change| change.cuts).collect();
    all.sort_by_key(|cut| cut.range.start);
    let new = cuts::applied(matched, &all);
    if new.text.trim().is_empty() {
        return Err(Why::Emptied.at(file, line));
    }
    Ok(Some(Arc::new((all, Arc::new(new)))))
}

fn of_template<'a>(
    edit: &TemplateEdit,
    found: &'a Match,
    matched: &MatchedText,
    is_description: bool,
) -> Result<Change<'a>, Refusal> {
    let refusal = |why: Why| why.at(&found.file, edit.line);
    let recorded = matched.text.peek();
    let (range, new) = if found.is_whole {
        carry::carry(edit, found, matched, &recorded)?
    } else if is_description && edit.blocks.is_ok() {
        let new = carry::carry_excerpt(edit, &recorded);
        let new = new.ok_or_else(|| refusal(Why::PartlySent(Dating::Certain)))?;
        (0..recorded.len(), new)
    } else {
        return Err(refusal(Why::PartlySent(found.dating)));
    };
    let cuts = cuts::between(&recorded[range.clone()], &new, range.start);
    if surroundings::may_be_escaped(found, matched, &cuts) {
        return Err(refusal(Why::Escaped));
    }
    if surroundings::may_be_prefixed(edit, found, &recorded, range.start, &cuts) {
        return Err(refusal(Why::Prefixed));
    }
    let added = Additions {
        at_ends: uncommitted::grown_ends(&recorded, &range, &cuts),
        range,
        cuts: &cuts,
        old: std::slice::from_ref(&edit.old),
        new: std::slice::from_ref(&edit.new),
    };
    if !cuts.is_empty() && uncommitted::may_be_recorded(&added, found, matched) {
        return Err(refusal(Why::Uncommitted));
    }
    let [old_tags, new_tags] = [&edit.old, &edit.new].map(|one| one.tags.iter().map(identity));
    Ok(Change {
        file: &found.file,
        line: edit.line,
        range: found.range.clone(),
        cuts,
        moves_values: !old_tags.eq(new_tags),
    })
}

impl Change<'_> {
    fn meets(&self, other: &Change) -> bool {
        let touch = |a: &Range<usize>, b: &Range<usize>| a.start <= b.end && b.start <= a.end;
        let touches_other = |cut: &Cut| other.cuts.iter().any(|its| touch(&cut.range, &its.range));
        ((self.moves_values || other.moves_values) && touch(&self.range, &other.range))
            || self.cuts.iter().any(touches_other)
    }
}
