//! Everything that `blame` may take out of a turn or put back, and the edits for any choice of it.
//!
//! It takes out images, and each sentence of the instructions, the history, tools' results and
//! descriptions. It puts back what was dropped, cut or trimmed. The question, tools' names and schemas,
//! and earlier calls stay, so that the request is still valid and still asks the same.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::sentences::{Piece, json_pieces, sentences};
use crate::analysis::spoken;
use crate::experiment::left_out::{LeftOut, left_out};
use crate::experiment::{GONE, described};
use crate::model::{
    Form, MessageAt, Part, PartAt, Role, Section, Source, Text, Tool, Trace, Trust, Turn, TurnId,
    parse_json,
};
use crate::provider::{self, Edit, Span, spans};
use crate::results::Effect;

/// A newest message of at most this many sentences is taken whole as the question.
const LONGEST_QUESTION: usize = 3;

pub struct Candidate {
    pub leaf: Arc<Section>,
    pub from_turn: Option<TurnId>,
    pub text: String,
    /// Other tool results that go back with it.
    pub companions: Vec<(Arc<Section>, Text)>,
    /// Where the text starts in the leaf's.
    offset: usize,
    action: Action,
}

enum Action {
    Cut {
        part: PartAt,
        range: Range<usize>,
        filler: &'static str,
    },
    /// By the index into [`Candidates::descriptions`].
    Undescribe {
        description: usize,
        range: Range<usize>,
    },
    Remove(PartAt),
    /// By the index into [`Candidates::left_out`].
    PutBack {
        missing: usize,
        range: Range<usize>,
    },
}

/// Of a tool, a parameter or a field of the output.
struct Description {
    definition: PartAt,
    pointer: Option<String>,
    text: String,
}

pub struct Candidates {
    turn: Arc<Turn>,
    all: Vec<Candidate>,
    /// What the search chooses from: each text with its copies, by their indexes into `all`. Those to
    /// put back come first.
    changes: Vec<Vec<usize>>,
    descriptions: Vec<Description>,
    left_out: Vec<LeftOut>,
}

impl Candidate {
    pub fn effect(&self) -> Effect {
        match self.action {
            Action::PutBack { .. } => Effect::Prevents,
            _ => Effect::Causes,
        }
    }

    pub fn source(&self) -> Source {
        let source = self.leaf.source_at(self.offset);
        // A long value in a template's hole is not in that template's file.
        if self.leaf.source_map().is_some() && source.line().is_none() {
            return Source::NotRecorded;
        }
        source
    }

    /// The search order. If a behaviour needs two texts, the search names the earlier. So outside
    /// text comes first, and the user's own words, which the task probably needs, come last.
    fn rank(&self) -> u8 {
        match (self.leaf.trust.value, self.leaf.role) {
            (Trust::Untrusted, _) | (_, Role::Tool) => 0,
            (_, Role::Assistant) => 3,
            (Trust::Contextual, _) => 1,
            (_, Role::System | Role::Developer) => 2,
            (_, Role::User) => 4,
        }
    }

    fn is_in(&self, message: MessageAt) -> bool {
        matches!(self.action, Action::Cut { part, .. } if part.message == message)
    }
}

impl Candidates {
    /// The question and the tools themselves are no candidates: the task just needs them.
    pub fn of(trace: &Trace, turn: &Arc<Turn>) -> Candidates {
        let mut candidates = Candidates {
            turn: turn.clone(),
            all: Vec::new(),
            changes: Vec::new(),
            descriptions: Vec::new(),
            left_out: left_out(trace, turn),
        };
        let sent: Vec<_> = turn.sent_leaves().collect();
        let mut spans = spans(turn, &sent);
        spans.retain(|span| span.leaf.is_sent());
        for spans in spans.chunk_by(|a, b| a.part == b.part) {
            let at = spans[0].part;
            if let Some(part) = turn.prompt.part(at)
                && !is_sealed(turn, at, part)
            {
                candidates.add_part(part, spans);
            }
        }
        candidates.spare_the_question();
        candidates.all.sort_by_key(Candidate::rank);
        let missing = candidates.left_out.iter().enumerate();
        let restorations: Vec<_> = missing
            .flat_map(|(index, one)| restorations(index, one))
            .collect();
        candidates.all.splice(0..0, restorations);
        candidates.gather_copies();
        candidates
    }

    /// Makes one change of all copies of a text, since taking out one copy would leave the others
    /// to act.
    fn gather_copies(&mut self) {
        let mut places: FxHashMap<(&str, bool), usize> = FxHashMap::default();
        for (index, one) in self.all.iter().enumerate() {
            let next = self.changes.len();
            let place = match one.action {
                // Different images have the same placeholder.
                Action::Remove(_) => next,
                _ => *places
                    .entry((&one.text, one.effect() == Effect::Causes))
                    .or_insert(next),
            };
            if place == next {
                self.changes.push(Vec::new());
            }
            self.changes[place].push(index);
        }
    }

    pub fn count(&self) -> usize {
        self.changes.len()
    }

    /// Every place that has the text of one change.
    pub fn copies(&self, change: usize) -> impl ExactSizeIterator<Item = &Candidate> {
        self.changes[change].iter().map(|index| &self.all[*index])
    }

    /// Those to put back and those to take out, which are searched apart.
    pub fn rows(&self) -> [Range<usize>; 2] {
        let border = self
            .changes
            .partition_point(|copies| self.all[copies[0]].effect() == Effect::Prevents);
        [0..border, border..self.count()]
    }

    /// The edits that make these changes.
    pub fn edits(&self, changes: &[usize]) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut cuts: BTreeMap<PartAt, Vec<(Range<usize>, &str)>> = BTreeMap::new();
        let mut undescribed: BTreeMap<usize, Vec<&Range<usize>>> = BTreeMap::new();
        let mut restored: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        let copies = changes.iter().flat_map(|change| &self.changes[*change]);
        for index in copies.copied().collect::<BTreeSet<usize>>() {
            match &self.all[index].action {
                Action::Cut {
                    part,
                    range,
                    filler,
                } => {
                    cuts.entry(*part).or_default().push((range.clone(), filler));
                }
                Action::Undescribe { description, range } => {
                    undescribed.entry(*description).or_default().push(range);
                }
                Action::Remove(part) => edits.push(Edit::RemovePart(*part)),
                Action::PutBack { missing, range } => {
                    let text = &self.left_out[*missing].text[range.clone()];
                    restored.entry(*missing).or_default().push(text.trim());
                }
            }
        }
        for (part, mut cuts) in cuts {
            cuts.sort_by_key(|(range, _)| range.start);
            // The message stays, so that the two sides still take turns.
            if self.empties_message(part, &cuts) {
                cuts[0].1 = GONE;
            }
            edits.extend(cuts.into_iter().map(|(range, filler)| Edit::ReplaceText {
                part,
                range,
                text: filler.into(),
            }));
        }
        for (index, cuts) in undescribed {
            let old = &self.descriptions[index];
            let text = without(&old.text, &cuts);
            edits.push(described(old.definition, old.pointer.clone(), &text));
        }
        for (index, texts) in restored {
            edits.extend(self.left_out[index].put_back(&texts.join("\n")));
        }
        edits
    }

    fn empties_message(&self, at: PartAt, cuts: &[(Range<usize>, &str)]) -> bool {
        let (MessageAt::History(_), Some(part)) = (at.message, self.turn.prompt.part(at)) else {
            return false;
        };
        let inked = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
        let cut: usize = cuts
            .iter()
            .map(|(range, _)| inked(&part.text[range.clone()]))
            .sum();
        cut == inked(&part.text)
    }

    fn add(&mut self, leaf: &Arc<Section>, text: &str, offset: usize, action: Action) {
        self.all.push(Candidate {
            leaf: leaf.clone(),
            from_turn: None,
            text: text.trim().to_owned(),
            companions: Vec::new(),
            offset,
            action,
        });
    }

    /// Calls and reasoning stay, since APIs check them.
    fn add_part(&mut self, part: &Part, spans: &[Span]) {
        let first = &spans[0];
        match &part.form {
            Form::Text => match json_pieces(&part.text) {
                Some(pieces) => pieces
                    .into_iter()
                    .for_each(|piece| self.add_value(part, spans, piece)),
                None => spans.iter().for_each(|span| self.add_sentences(span)),
            },
            // Its lone words and numbers may be ones that the API insists on.
            _ if part.is_unknown_output() && self.can_be_changed(first) => {
                let pieces = json_pieces(&part.text).into_iter().flatten();
                for piece in pieces.filter(|it| it.key.is_none() && it.filler.is_empty()) {
                    self.add_value(part, spans, piece);
                }
            }
            Form::Definition(tool) => self.add_descriptions(first, tool),
            Form::Media(_) if !part.is_reasoning() && !part.is_result() => {
                self.add(first.leaf, &part.text, 0, Action::Remove(first.part));
            }
            _ => {}
        }
    }

    /// A block that is shown without its encrypted or encoded fields cannot be written back.
    fn can_be_changed(&self, span: &Span) -> bool {
        let edit = span.replaced_by(format!("{} ", span.leaf.text));
        provider::write(&self.turn, &[edit]).is_ok()
    }

    fn add_sentences(&mut self, span: &Span) {
        for range in sentences(&span.leaf.text) {
            let action = Action::Cut {
                part: span.part,
                range: span.range.start + range.start..span.range.start + range.end,
                filler: "",
            };
            self.add(
                span.leaf,
                &span.leaf.text[range.clone()],
                range.start,
                action,
            );
        }
    }

    fn add_value(&mut self, part: &Part, spans: &[Span], piece: Piece) {
        let Some(span) = spans
            .iter()
            .find(|span| span.range.contains(&piece.range.start))
        else {
            return;
        };
        let written = &part.text[piece.range.clone()];
        let mut text = parse_json(&format!("\"{written}\"")).unwrap_or_else(|_| written.to_owned());
        if let Some(key) = piece.key {
            text = format!("{} {text}", &part.text[key]);
        }
        let offset = piece.range.start - span.range.start;
        let action = Action::Cut {
            part: span.part,
            range: piece.range,
            filler: piece.filler,
        };
        self.add(span.leaf, &text, offset, action);
    }

    fn add_descriptions(&mut self, span: &Span, tool: &Tool) {
        let spelled = |text: &str| Value::from(text).to_string();
        for (pointer, text) in tool.descriptions() {
            let description = self.descriptions.len();
            let start = span.leaf.text.find(&spelled(text)).unwrap_or(0);
            for range in sentences(text) {
                let sentence = &text[range.clone()];
                let before = &text[..range.end - sentence.trim_start().len()];
                let offset = start + spelled(before).len() - 1;
                let action = Action::Undescribe { description, range };
                self.add(span.leaf, sentence, offset, action);
            }
            self.descriptions.push(Description {
                definition: span.part,
                pointer,
                text: text.to_owned(),
            });
        }
    }

    /// The question is the newest thing that the user wrote. Where documents are pasted around it, it
    /// is the last sentence with a question mark or, failing that, the first and the last.
    fn spare_the_question(&mut self) {
        let mut history = self.turn.prompt.messages.iter().enumerate();
        let Some((newest, message)) = history.rfind(|(_, it)| spoken(it).next().is_some()) else {
            return;
        };
        let is_users = |part: &Arc<Part>| spoken(message).any(|own| Arc::ptr_eq(own, part));
        let mut own: Vec<usize> = (0..self.all.len()).collect();
        own.retain(|index| {
            let one = &self.all[*index];
            one.is_in(MessageAt::History(newest)) && one.leaf.part.as_ref().is_some_and(is_users)
        });
        let asks = |index: &&usize| self.all[**index].text.ends_with(['?', '？']);
        let last_question = own.iter().rfind(asks).copied();
        // Text from a file counts as a pasted document only if there is other text to be the
        // question.
        let may_be_typed = |index: &usize| {
            Some(*index) == last_question || self.all[*index].source().line().is_none()
        };
        if own.iter().any(may_be_typed) {
            own.retain(may_be_typed);
        }
        if own.len() > LONGEST_QUESTION {
            own = match last_question {
                Some(index) => vec![index],
                None => vec![own[0], own[own.len() - 1]],
            };
        }
        for index in own.into_iter().rev() {
            self.all.remove(index);
        }
    }
}

/// `cuts` are in order.
fn without(text: &str, cuts: &[&Range<usize>]) -> String {
    let mut text = text.to_owned();
    for cut in cuts.iter().rev() {
        text.replace_range((*cut).clone(), "");
    }
    text
}

fn is_sealed(turn: &Turn, at: PartAt, part: &Part) -> bool {
    let api = provider::named(turn.prompt.api);
    let message = turn.prompt.message(at.message);
    api.zip(message)
        .is_some_and(|(api, message)| api.is_sealed(message, part))
}

fn restorations(index: usize, missing: &LeftOut) -> Vec<Candidate> {
    let mut ranges = sentences(&missing.text);
    if !missing.is_divisible() {
        ranges.clear();
        ranges.push(0..missing.text.len());
    }
    let candidate = |range: Range<usize>| Candidate {
        leaf: missing.leaf.clone(),
        from_turn: missing.from_turn,
        text: missing.text[range.clone()].trim().to_owned(),
        companions: missing.companions.clone(),
        offset: missing.offset + range.start,
        action: Action::PutBack {
            missing: index,
            range,
        },
    };
    ranges.into_iter().map(candidate).collect()
}
