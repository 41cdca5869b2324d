//! "Did the model see this?", asked of every turn.

mod answer;
mod doubts;
mod fields;
mod hidden;
mod hits;
mod near_misses;
mod query;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use answer::{Answer, Found, Hit};
pub use query::{Excerpt, Query};

use crate::Result;
use crate::cancel::Cancel;
use crate::memo::{Memo, TextMemo};
use crate::model::joined::{Joined, fingerprint, is_sent_prose, length_of, same_message};
use crate::model::{Area, Section, SectionId, Status, Text, Trace, Turn, walk};
use crate::workspace::Workspace;
use answer::Absence;
use hits::{Hits, HitsInLists};
use near_misses::NearMisses;

/// Fields of a request that the model reads although they have no row: the variables of a stored prompt.
const SETTINGS_READ: &[&str] = &["settings/promptVariables", "settings/prompt"];

/// Searches sent, truncated, dropped and missing text, the replies, and the workspace's template
/// layers that were hidden behind the ones sent.
pub fn search(trace: &Trace, query: &Query, workspace: Option<&Workspace>) -> Answer {
    search_until(trace, query, workspace, &Cancel::default()).unwrap_or_default()
}

/// As [`search`], which fails only if it is cancelled.
pub fn search_until(
    trace: &Trace,
    query: &Query,
    workspace: Option<&Workspace>,
    cancel: &Cancel,
) -> Result<Answer> {
    let mut search = Search {
        query,
        in_text: Default::default(),
        in_name: Default::default(),
        in_field: Default::default(),
        word: query.longest_word(),
        word_in_piece: Default::default(),
        across: Default::default(),
        in_row: Default::default(),
        in_history: Default::default(),
        in_request: Default::default(),
        has_speaker: false,
        near_misses: Some(NearMisses::new(query)),
        is_in_unknown_field: false,
        hits: Hits::default(),
    };
    for turn in &trace.turns {
        cancel.check()?;
        let before = trace.predecessor(turn).map(|before| &**before);
        search.turn(turn, before);
        if search.hits.latest != Some(turn.id) {
            search.fields(turn, before);
        }
        search.beside_the_bodies(turn);
    }
    if let Some(workspace) = workspace {
        search.hidden_layers(trace, workspace);
    }
    let hits = Vec::from_iter(search.hits.list.into_values());
    let near_misses = search.near_misses.map(NearMisses::in_words);
    let [escaped, lookalike, unsearchable] = near_misses.unwrap_or_default();
    let mut absence = Absence::Certain;
    if hits.iter().all(|hit| hit.status != Found::Sent) {
        absence = escaped
            .map(Absence::Escaped)
            .or_else(|| doubts::unrecorded(trace).map(Absence::Unrecorded))
            .or(search
                .is_in_unknown_field
                .then_some(Absence::InUnknownField))
            .unwrap_or(absence);
    }
    let last_turn = trace.turns.last().map_or(0, |turn| turn.id.number());
    let mut answer = Answer::new(hits, last_turn, absence);
    let doubts = if answer.was_sent() {
        vec![doubts::cleared(trace, &answer)]
    } else {
        vec![lookalike, unsearchable]
    };
    answer.verdict.extend(
        doubts
            .into_iter()
            .flatten()
            .map(|doubt| format!("; {doubt}")),
    );
    Ok(answer)
}

const MOST_KNOWN: usize = 1 << 20;

type Known<K, V> = TextMemo<K, V, MOST_KNOWN>;

struct Search<'a> {
    query: &'a Query,
    /// The first match in each text.
    in_text: Known<u64, Option<Range<usize>>>,
    in_name: FxHashMap<&'a str, bool>,
    in_field: Known<u64, Option<Box<fields::InField>>>,
    /// The query's longest word, and whether each piece of a long message's JSON holds that.
    word: Option<Query>,
    word_in_piece: Known<u64, bool>,
    /// For each message, its leaves that hold part of a match.
    across: Known<u64, Vec<(usize, Range<usize>)>>,
    /// The hits in each area and message. Agents resend thousands, so a known one is not even read again.
    in_row: Memo<*const Section, Vec<usize>, MOST_KNOWN, 4096>,
    /// The hits in each turn's history, and in the JSON of its messages.
    in_history: HitsInLists,
    in_request: HitsInLists,
    /// Some message's speaker has a name that matches.
    has_speaker: bool,
    /// `None` once the query itself is known to have been sent.
    near_misses: Option<NearMisses<'a>>,
    /// A row for a field that we do not know has a match.
    is_in_unknown_field: bool,
    hits: Hits,
}

impl<'a> Search<'a> {
    fn first(&mut self, text: &Text) -> Option<Range<usize>> {
        self.in_text
            .for_text(text, || self.query.first(text))
            .clone()
    }

    fn is_in_name(&mut self, name: &'a str) -> bool {
        *self
            .in_name
            .entry(name)
            .or_insert_with(|| self.query.first(name).is_some())
    }

    fn turn(&mut self, turn: &'a Turn, before: Option<&Turn>) {
        let history = turn.area(Area::Messages);
        for area in &turn.sections {
            let is_history = history.is_some_and(|history| Arc::ptr_eq(history, area));
            // Recorded sections may spread one message over several rows of the area.
            if is_history && turn.recorded.is_none() {
                self.history(turn, before);
            } else {
                self.row(turn, area);
            }
        }
        let messages = &turn.prompt.messages;
        let known = before.filter(|_| !self.has_speaker);
        let known = known.map_or(0, |it| turn.prompt.shared_messages(&it.prompt));
        for message in messages.iter().skip(known) {
            if message
                .name
                .as_ref()
                .is_some_and(|speaker| self.is_in_name(speaker))
                && let Some(leaf) = turn
                    .sent_leaves()
                    .find(|leaf| leaf.raw.as_ref() == Some(&message.raw))
            {
                self.has_speaker = true;
                self.hits.add(
                    turn,
                    &leaf.id,
                    Found::Sent,
                    Some(&"the speaker's name".into()),
                    &leaf.text,
                    0..0,
                );
            }
        }
        for (key, value) in turn.prompt.settings.iter() {
            let id = SETTINGS_READ
                .iter()
                .find(|id| id.strip_prefix("settings/") == Some(key));
            if let Some((id, text)) = id.zip(value.raw())
                && let Some(range) = self.first(text)
            {
                self.hits.add(turn, id, Found::Sent, None, text, range);
            }
        }
        if let Some(error) = &turn.error
            && let Some(range) = self.query.first(error)
        {
            self.hits
                .add(turn, SectionId::REPLY, Found::Error, None, error, range);
        }
        let reply = turn.reply.iter().flat_map(|reply| reply.section.leaves());
        let is_error = turn.has_error_for_reply();
        for leaf in reply.filter(|leaf| !is_error || leaf.status == Status::Setting) {
            // A tool that the provider runs has its result in the reply, but the model read it.
            let status = match leaf.status {
                Status::Setting => Found::Setting,
                _ if leaf.is_tool_result() => Found::Sent,
                _ => Found::Reply,
            };
            self.section(turn, leaf, status);
        }
    }

    fn history(&mut self, turn: &'a Turn, before: Option<&Turn>) {
        let shared = before.map_or(0, |before| turn.shared_history(before));
        let settled = self.in_history.carry_over(turn, shared, &mut self.hits);
        for (index, row) in turn.history().iter().enumerate().skip(settled) {
            for at in self.row(turn, row) {
                self.in_history.add(turn, index, at);
            }
        }
    }

    /// Returns the places of its hits in the list.
    fn row(&mut self, turn: &Turn, row: &'a Arc<Section>) -> Vec<usize> {
        if let Some(known) = self.in_row.get(&Arc::as_ptr(row)) {
            for at in known {
                self.hits.again(turn, *at);
            }
            return known.clone();
        }
        self.hits.touched.clear();
        self.tree(turn, row);
        let touched = std::mem::take(&mut self.hits.touched);
        self.in_row.insert(Arc::as_ptr(row), touched.clone());
        touched
    }

    fn tree(&mut self, turn: &Turn, root: &'a Arc<Section>) {
        let mut prose = SmallVec::<[_; 16]>::new();
        for section in walk(std::slice::from_ref(root)) {
            self.section(turn, section, Found::in_text_of(section.status));
            if is_sent_prose(section) {
                prose.push(section);
            }
        }
        for message in prose
            .chunk_by(same_message)
            .filter(|leaves| leaves.len() > 1)
        {
            let has_hit = |leaf: &Section| {
                let first = || self.query.first(&leaf.text);
                self.in_text.for_text(&leaf.text, first).is_some()
            };
            let find = || across_leaves(self.query, message, has_hit);
            let (key, bytes) = (fingerprint(message), length_of(message));
            let shares = self.across.get_or(key, bytes, find);
            for (at, range) in shares.iter() {
                self.hits.in_section(
                    turn,
                    message[*at],
                    Found::Sent,
                    &message[*at].text,
                    range.clone(),
                );
            }
        }
    }

    fn section(&mut self, turn: &Turn, section: &'a Arc<Section>, status: Found) {
        let found = self.first(&section.text);
        // In a reply too: providers return what their own tools retrieved in fields of their own.
        self.is_in_unknown_field |= status == Found::Setting && found.is_some();
        if status == Found::Sent {
            match &mut self.near_misses {
                Some(near_misses) if found.is_none() => near_misses.look_in(section, turn.id),
                _ => self.near_misses = None,
            }
        }
        if let Some(range) = found {
            return self
                .hits
                .in_section(turn, section, status, &section.text, range);
        }
        // A call's text is only its arguments, but the model also reads the tool's name.
        if section
            .tool()
            .is_some_and(|tool| section.is_tool_call() && self.is_in_name(tool))
        {
            return self
                .hits
                .in_section(turn, section, status, &section.text, 0..0);
        }
        let Some((original, range)) = section
            .original()
            .and_then(|text| Some((text, self.first(text)?)))
        else {
            return;
        };
        if section
            .leaves()
            .all(|leaf| self.first(&leaf.text).is_none())
        {
            let status = if section.is_sent() {
                Found::Truncated
            } else {
                status
            };
            self.hits.in_section(turn, section, status, original, range);
        }
    }
}

/// Each leaf's share of the matches that run over its edge.
fn across_leaves(
    query: &Query,
    leaves: &[&Arc<Section>],
    mut has_hit: impl FnMut(&Section) -> bool,
) -> Vec<(usize, Range<usize>)> {
    // Providers do not say what they put between two blocks, so both likely answers are tried.
    let is_one_block = leaves[0].same_part(leaves[leaves.len() - 1]);
    let mut shares = Vec::new();
    for glue in if is_one_block { &[""][..] } else { &["", "\n"] } {
        let joined = Joined::of(leaves, glue);
        for (seam, _) in joined
            .spans
            .windows(2)
            .zip(leaves.windows(2))
            .filter(|(_, pair)| !pair.iter().all(|leaf| has_hit(leaf)))
        {
            // Far enough for a match that is all escapes, or has wide indentation in it.
            let reach = 16 * query.as_str().len() + 256;
            let start = joined
                .text
                .floor_char_boundary(seam[0].end.saturating_sub(reach).max(seam[0].start));
            let end = joined.text.ceil_char_boundary(seam[1].start + reach);
            let matches = query
                .ranges(&joined.text[start..end])
                .into_iter()
                .map(|at| start + at.start..start + at.end);
            shares.extend(
                matches
                    .filter(|at| at.start < seam[1].start && at.end > seam[0].end)
                    .flat_map(|at| joined.shares(at)),
            );
        }
    }
    shares
}
