//! What the edits of all its files make of one recorded text.

use std::ops::Range;
use std::sync::Arc;

use super::cuts::{self, Cut, touch};
use super::edit::{FileEdit, TemplateEdit, have_same_tags};
use super::{carry, surroundings};
use crate::model::{Dating, Match, MatchedText, SourceFile};
use crate::replay::{Refusal, Why};

/// A text that changes: its cuts, and what it becomes.
pub type Rewritten = Arc<(Vec<Cut>, Arc<MatchedText>)>;

/// What the edit of one template does to the text.
struct Change<'a> {
    found: &'a Match,
    line: u32,
    list: Range<usize>,
    cuts: Vec<Cut>,
    /// It has other holes than before.
    moves_values: bool,
    /// The lines of each fixed text of today's template.
    lines: Vec<Arc<[(u32, u32)]>>,
}

/// `None` if the text stays as it is.
pub fn rewrite(
    matched: &MatchedText,
    is_description: bool,
    mut edit_of: impl FnMut(&Arc<SourceFile>) -> Result<Arc<FileEdit>, Refusal>,
) -> Result<Option<Rewritten>, Refusal> {
    for rival in matched.ties.iter().flatten() {
        if let Some(edit) = edit_of(&rival.file)?.templates.get(&rival.template) {
            return Err(Why::Tied.at(&rival.file, edit.line));
        }
    }
    let mut changes = Vec::new();
    for found in &matched.matches {
        let edits = edit_of(&found.file)?;
        let edit = edits.templates.get(&found.template);
        if edits.has_lost_crlf && matched.text.peek().contains('\r') {
            return Err(Why::LineEndings.at(&found.file, edit.map(|edit| edit.line)));
        }
        if let Some(edit) = edit {
            changes.push(of_template(edit, found, matched, is_description)?);
        }
    }
    changes.retain(|change| !change.cuts.is_empty());
    let Some(last) = changes.last() else {
        return Ok(None);
    };
    for (index, change) in changes.iter().enumerate() {
        if changes[..index].iter().any(|other| change.meets(other)) {
            return Err(change.refusal(Why::Overlap));
        }
    }
    let mut all: Vec<Cut> = changes.iter().flat_map(|it| it.cuts.clone()).collect();
    all.sort_by_key(|cut| cut.range.start);
    let mut new = cuts::applied(matched, &all);
    for (old, found) in matched.matches.iter().zip(&mut new.matches) {
        if let Some(change) = changes.iter().find(|it| std::ptr::eq(it.found, &**old)) {
            change.renumber(Arc::make_mut(found));
        }
    }
    if new.text.trim().is_empty() {
        return Err(last.refusal(Why::Emptied));
    }
    let unsorts =
        |change: &&Change| change.is_in_sorted_list(matched) && !change.is_in_sorted_list(&new);
    if let Some(change) = changes.iter().find(unsorts) {
        return Err(change.refusal(Why::Sorted));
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
        let new = new.ok_or_else(|| refusal(Why::PartlySent))?;
        (0..recorded.len(), new)
    } else if found.dating == Dating::Known {
        return Err(refusal(Why::PartlySent));
    } else {
        return Err(refusal(Why::ChangedSince));
    };
    let cuts = cuts::between(&recorded[range.clone()], &new, range.start);
    if surroundings::may_be_escaped(found, matched, &cuts) {
        return Err(refusal(Why::Escaped));
    }
    if surroundings::may_be_prefixed(edit, found, &recorded, range.start, &cuts) {
        return Err(refusal(Why::Prefixed));
    }
    if found.dating == Dating::Guessed && surroundings::may_hold_addition(found, matched, &cuts) {
        return Err(refusal(Why::MayBeSent));
    }
    Ok(Change {
        found,
        line: edit.line,
        list: edit.list.clone(),
        cuts,
        moves_values: !have_same_tags(&edit.old, &edit.new),
        lines: (edit.new.fixed.iter())
            .map(|it| it.lines_in(0..it.text.len()).into())
            .collect(),
    })
}

impl Change<'_> {
    fn refusal(&self, why: Why) -> Refusal {
        why.at(&self.found.file, self.line)
    }

    /// Gives the edited match today's lines. Where its texts are others now, their lines are not known.
    fn renumber(&self, found: &mut Match) {
        let is_known = found.is_whole && !self.moves_values;
        for step in &mut found.steps {
            let lines = self.lines.get(step.fixed).filter(|_| is_known);
            step.lines = lines.cloned().unwrap_or_default();
        }
    }

    /// Whether the text has the items of its list in order of the alphabet, as code may have sorted them.
    fn is_in_sorted_list(&self, text: &MatchedText) -> bool {
        let is_item = |other: &&Arc<Match>| {
            Arc::ptr_eq(&other.file, &self.found.file) && self.list.contains(&other.template)
        };
        let items = text.matches.iter().filter(is_item);
        let items = items.map(|item| &text.text[item.range.clone()]);
        items.clone().is_sorted() || items.map(str::to_lowercase).is_sorted()
    }

    fn meets(&self, other: &Change) -> bool {
        let touches_other = |cut: &Cut| other.cuts.iter().any(|its| touch(&cut.range, &its.range));
        ((self.moves_values || other.moves_values) && touch(&self.found.range, &other.found.range))
            || self.cuts.iter().any(touches_other)
    }
}
