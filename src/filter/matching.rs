//! Whether a term holds for a turn.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Remarks;
use super::pattern::{Pattern, Wildcard};
use super::term::{Term, Test};
use crate::analysis::{calls, has_tool_error, said};
use crate::memo::Memo;
use crate::model::{Area, Section, Status, Text, ThreadId, Turn, TurnId, parse_json};
use crate::notes::{Note, Verdicts};

/// A shorter text is searched faster than it is looked up.
const SHORTEST_REMEMBERED: usize = 200;

/// Tests one term on turn after turn. Turns share most of their text, so it remembers what it read.
pub struct Judge<'a> {
    term: &'a Term,
    /// The turns that have the finding or the note that the term asks for.
    remarked: FxHashSet<TurnId>,
    verdicts: &'a Verdicts,
    in_text: Memo<u64, bool>,
    /// The latest section that was searched for each area, and whether it matches.
    latest_areas: FxHashMap<Area, (Arc<Section>, bool)>,
    /// For each turn that was searched, the first row of its history that matches.
    first_rows: FxHashMap<TurnId, Option<usize>>,
}

impl<'a> Judge<'a> {
    pub fn new(term: &'a Term, remarks: Remarks<'a>) -> Judge<'a> {
        let noted = |is_wanted: &dyn Fn(&Note) -> bool| -> FxHashSet<TurnId> {
            let notes = remarks.notes.iter().filter(|it| is_wanted(&it.note));
            notes.filter_map(|placed| placed.turn()).collect()
        };
        let remarked = match &term.test {
            Test::Finding(check) => remarks
                .findings
                .iter()
                .filter(|finding| check.is_none_or(|check| finding.check == check))
                .flat_map(|finding| finding.turns.iter().copied())
                .collect(),
            Test::Noted => noted(&|_| true),
            Test::Flagged => noted(&|note| note.flagged),
            Test::Note(pattern) => noted(&|note| pattern.is_in(&note.text)),
            _ => FxHashSet::default(),
        };
        Judge {
            term,
            remarked,
            verdicts: remarks.verdicts,
            in_text: Memo::default(),
            latest_areas: FxHashMap::default(),
            first_rows: FxHashMap::default(),
        }
    }

    /// `before` is the turn's predecessor, which only saves work.
    pub fn holds(&mut self, turn: &Turn, before: Option<&Turn>) -> bool {
        // A stale reply shows neither what the model does nor what it does not.
        let is_unknown = self.term.test.reads_reply() && turn.is_stale();
        !is_unknown && self.passes(turn, before) != self.term.is_negated
    }

    fn passes(&mut self, turn: &Turn, before: Option<&Turn>) -> bool {
        let instant = || turn.time.as_ref()?.instant();
        match &self.term.test {
            Test::Sent(pattern) => {
                let mut areas = Area::STANDING.into_iter();
                areas.any(|area| self.is_in_area(pattern, turn, area))
                    || self.is_in_history(pattern, turn, before, |_| true)
                    // A tool that the provider runs has its result in the reply.
                    || (turn.reply_leaves())
                        .any(|leaf| leaf.is_tool_result() && self.is_in_text(pattern, &leaf.text))
            }
            Test::System(pattern) => {
                self.is_in_area(pattern, turn, Area::System)
                    || self.is_in_history(pattern, turn, before, |row| row.role.instructs())
            }
            Test::Says(pattern) => pattern.is_in(&said(turn)),
            Test::Calls { tool, arguments } => calls(turn).any(|(name, text)| {
                tool.fits(name)
                    && arguments
                        .as_ref()
                        .is_none_or(|it| is_in_arguments(it, text))
            }),
            Test::Offers(tool) => offers(turn, tool),
            Test::Section(id) => turn.find(id).is_some_and(|it| it.is_sent()),
            Test::Whole(id) => turn.find(id).is_some_and(|it| it.status == Status::Sent),
            Test::Thread(id) => match &turn.thread {
                ThreadId::Recorded(name) => id.fits(name),
                inferred => id.fits(&inferred.to_string()),
            },
            Test::AnyThread(ids) => ids.contains(&turn.thread.to_string()),
            Test::Model(name) => {
                let mut models = turn.model.iter().chain(turn.answered_by());
                models.any(|model| name.fits(model))
            }
            Test::Agent(name) => turn.bot.as_ref().is_some_and(|bot| name.fits(bot)),
            Test::Metadata { key, value } => has_metadata(turn, key, value),
            Test::Failed => turn.error.is_some(),
            Test::ToolError => has_tool_error(turn),
            Test::Noted | Test::Flagged | Test::Note(_) | Test::Finding(_) => {
                self.remarked.contains(&turn.id)
            }
            Test::Verdict(verdict) => self.verdicts.of(&turn.thread).verdict == *verdict,
            Test::Tag(name) => {
                let tags = self.verdicts.of(&turn.thread).tags;
                tags.iter().any(|tag| name.fits(tag))
            }
            Test::Reviewed => self.verdicts.is_reviewed(&turn.thread),
            Test::Tokens(range) => range.contains(&turn.surer_count().unwrap_or(turn.tokens())),
            Test::After(start) => instant().is_some_and(|instant| instant >= *start),
            Test::Before(end) => instant().is_some_and(|instant| instant < *end),
            Test::Turns(range) => range.contains(turn.id),
        }
    }

    fn is_in_area(&mut self, pattern: &Pattern, turn: &Turn, area: Area) -> bool {
        let Some(section) = turn.area(area) else {
            return false;
        };
        if let Some((latest, matches)) = self.latest_areas.get(&area)
            && Arc::ptr_eq(latest, section)
        {
            return *matches;
        }
        let matches = self.is_in_row(pattern, section);
        self.latest_areas.insert(area, (section.clone(), matches));
        matches
    }

    fn is_in_history(
        &mut self,
        pattern: &Pattern,
        turn: &Turn,
        before: Option<&Turn>,
        is_wanted: fn(&Section) -> bool,
    ) -> bool {
        let mut first = None;
        let mut searched = 0;
        if let Some(before) = before
            && let Some(earlier) = self.first_rows.get(&before.id)
        {
            searched = turn.shared_history(before);
            first = earlier.filter(|row| *row < searched);
        }
        if first.is_none() {
            let mut rows = turn.history().iter().skip(searched);
            let found = rows.position(|row| is_wanted(row) && self.is_in_row(pattern, row));
            first = found.map(|row| searched + row);
        }
        self.first_rows.insert(turn.id, first);
        first.is_some()
    }

    /// A match may run across the sections that one block of the request was split into.
    fn is_in_row(&mut self, pattern: &Pattern, row: &Arc<Section>) -> bool {
        if row.is_leaf() {
            return row.is_sent() && self.is_in_text(pattern, &row.text);
        }
        let leaves: Vec<_> = row.leaves().filter(|leaf| leaf.is_sent()).collect();
        leaves.chunk_by(|a, b| a.same_part(b)).any(|pieces| {
            let all_but_last = &pieces[..pieces.len() - 1];
            let is_split_at_lines = || all_but_last.iter().all(|leaf| leaf.text.ends_with('\n'));
            match &pieces[0].part {
                Some(part)
                    if pieces.len() > 1 && !(pattern.stays_in_line && is_split_at_lines()) =>
                {
                    self.is_in_text(pattern, &part.text)
                }
                _ => pieces
                    .iter()
                    .any(|leaf| self.is_in_text(pattern, &leaf.text)),
            }
        })
    }

    fn is_in_text(&mut self, pattern: &Pattern, text: &Text) -> bool {
        if text.len() < SHORTEST_REMEMBERED {
            return pattern.is_in(&text.peek());
        }
        *self
            .in_text
            .get_or(text.fingerprint(), || pattern.is_in(&text.peek()))
    }
}

/// Some APIs keep the model's own spaces in the JSON, and others do not.
fn is_in_arguments(pattern: &Pattern, json: &str) -> bool {
    pattern.is_in(json) || parse_json::<Value>(json).is_ok_and(|it| pattern.is_in(&it.to_string()))
}

fn offers(turn: &Turn, tool: &Wildcard) -> bool {
    let leaves = turn.area(Area::Tools).into_iter().flat_map(Section::leaves);
    let mut names = leaves
        .filter(|leaf| leaf.is_sent())
        .filter_map(|leaf| leaf.tool_name());
    names.any(|name| tool.fits(name))
}

/// Looks among the log's own fields for the call, then in the request's `metadata`, then at the user.
fn has_metadata(turn: &Turn, key: &str, wanted: &Wildcard) -> bool {
    let in_json = |json: &str, key: &str| {
        // Most turns lack the key, and that is quick to see.
        let last_name = key.rsplit('.').next().unwrap_or(key);
        (json.contains(last_name) || json.contains('\\'))
            && parse_json(json).is_ok_and(|json: Value| holds_at(&json, key, wanted))
    };
    let in_log = turn.exchange.metadata.iter().any(|(name, text)| {
        let inner_key = key
            .strip_prefix(&**name)
            .and_then(|key| key.strip_prefix('.'));
        match inner_key {
            Some(key) => in_json(text, key),
            None if name == key => wanted.fits(text) || is_in_list(text, wanted),
            None => name == "metadata" && in_json(text, key),
        }
    });
    let in_request = || {
        let metadata = turn.prompt.setting("metadata");
        metadata.is_some_and(|metadata| holds_at(&metadata, key, wanted))
    };
    let user = turn.exchange.ids.user.as_ref();
    in_log || in_request() || (key == "user" && user.is_some_and(|user| wanted.fits(user)))
}

fn is_in_list(json: &str, wanted: &Wildcard) -> bool {
    json.starts_with('[') && parse_json(json).is_ok_and(|list| fits_value(&list, wanted))
}

/// A dot in `key` is part of a name, or else leads into an object.
fn holds_at(object: &Value, key: &str, wanted: &Wildcard) -> bool {
    if let Some(value) = object.get(key) {
        return fits_value(value, wanted);
    }
    key.split_once('.')
        .is_some_and(|(outer, inner)| holds_at(&object[outer], inner, wanted))
}

fn fits_value(value: &Value, wanted: &Wildcard) -> bool {
    match value {
        Value::String(text) => wanted.fits(text),
        Value::Array(items) => items.iter().any(|item| fits_value(item, wanted)),
        other => wanted.fits(&other.to_string()),
    }
}
