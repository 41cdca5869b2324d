//! Edited text that a request holds without a match, as a tool's result or a setting may.

use aho_corasick::AhoCorasick;

use super::edit::{FileEdit, TemplateEdit};
use crate::model::{MatchedText, Role, Section, SourceMap, Turn};
use crate::text::escapes::escaped;

/// A shorter clause may be in a text by chance.
const TELLING_BYTES: usize = 24;

/// Finds the old text of a file's edited templates.
pub struct Strays {
    clauses: AhoCorasick,
    /// The same in any letter case, which code may change. A user may just have used the same words.
    in_instructions: AhoCorasick,
    /// The line of the edit, for each clause.
    lines: Vec<u32>,
    /// The old texts that have no hole, each with the line of its edit.
    whole_texts: Vec<(String, u32)>,
}

impl Strays {
    /// `None` if no template was edited.
    pub fn of(edits: &FileEdit) -> Option<Strays> {
        let (mut clauses, mut lines, mut whole_texts) = (Vec::new(), Vec::new(), Vec::new());
        // A built text has no words but those of its literals.
        let edited = edits.templates.values();
        for edit in edited.filter(|edit| edit.old.code.parts.is_empty()) {
            for clause in telling_clauses(edit) {
                clauses.extend([clause.to_owned(), escaped(clause)]);
                lines.extend([edit.line; 2]);
            }
            if let [only] = &edit.old.fixed[..] {
                whole_texts.push((only.text.trim().to_owned(), edit.line));
            }
        }
        (!lines.is_empty()).then_some(Strays {
            clauses: AhoCorasick::new(&clauses).ok()?,
            in_instructions: AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .build(&clauses)
                .ok()?,
            lines,
            whole_texts,
        })
    }

    /// The line of an edit whose old text the leaf holds without a match.
    pub fn in_leaf(&self, leaf: &Section) -> Option<u32> {
        let clauses = match leaf.is_instruction() {
            true => &self.in_instructions,
            false => &self.clauses,
        };
        let outside = |matched: &MatchedText, text: &str, start: usize| {
            self.find(clauses, text, |at| !matched.is_fixed(start + at))
        };
        match leaf.source_map() {
            Some(SourceMap::Text { whole, start }) => outside(whole, &leaf.text, *start),
            Some(SourceMap::Tool(all)) => {
                let spelled = || all.iter().filter_map(|one| one.spelled.as_ref());
                all.iter()
                    .find_map(|one| outside(&one.matched, &one.matched.text, 0))
                    .or_else(|| {
                        // Such as a value of an enum. A name or a key is too short to tell by.
                        let mut found = self.clauses.find_iter(leaf.text.as_str());
                        let found = found.find(|found| {
                            found.len() >= TELLING_BYTES
                                && !spelled().any(|range| range.contains(&found.start()))
                        })?;
                        Some(self.lines[found.pattern()])
                    })
            }
            // A model may quote its instructions.
            None if leaf.role == Role::Assistant => {
                let mut texts = self.whole_texts.iter();
                Some(texts.find(|(text, _)| text == leaf.text.trim())?.1)
            }
            None => self.find(clauses, &leaf.text.peek(), |_| true),
        }
    }

    /// As [`Strays::in_leaf`], for the fields of the request that have no rows.
    pub fn in_settings(&self, turn: &Turn) -> Option<u32> {
        turn.prompt.settings.iter().find_map(|(key, _)| {
            // Written anew, so that its escapes are the ones that the clauses have.
            let setting = turn.prompt.setting_beside_schema(key);
            self.find(&self.clauses, &setting.to_string(), |_| true)
        })
    }

    fn find(
        &self,
        clauses: &AhoCorasick,
        text: &str,
        counts_at: impl Fn(usize) -> bool,
    ) -> Option<u32> {
        let mut all = clauses.find_iter(text);
        let found = all.find(|found| counts_at(found.start()))?;
        Some(self.lines[found.pattern()])
    }
}

/// The longest clause of the old text, and each long one that the edit has changed.
fn telling_clauses(edit: &TemplateEdit) -> impl Iterator<Item = &str> {
    let kept: rustc_hash::FxHashSet<&str> = edit.new.clauses().collect();
    let is_changed = move |clause: &&str| clause.len() >= TELLING_BYTES && !kept.contains(clause);
    let longest = edit.old.clauses().max_by_key(|clause| clause.len());
    edit.old.clauses().filter(is_changed).chain(longest)
}
