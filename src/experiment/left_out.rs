//! Text that a turn lacks: sections that were dropped or cut, and history that was trimmed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Area, Form, Message, MessageAt, Part, PartAt, Role, Section, Status, Text, Trace, Turn, TurnId,
};
use crate::provider::{Edit, NewMessage, Span, spans};
use crate::text::likeness::shared_start;

pub struct LeftOut {
    pub leaf: Arc<Section>,
    /// The earlier turn that has the leaf, if this one does not.
    pub from_turn: Option<TurnId>,
    pub text: Text,
    /// Where `text` starts in the leaf's whole text.
    pub offset: usize,
    /// The other results of calls that were made together, which can only go back with this one.
    pub companions: Vec<(Arc<Section>, Text)>,
    place: Place,
}

/// Where left-out text is put back.
enum Place {
    InPart(PartAt, usize),
    /// Where a branch of the sources would have stood, and whether a line begins there.
    Branch(PartAt, usize, bool),
    Instructions,
    Message {
        before: usize,
        role: Role,
    },
    /// Tool calls with their results.
    Exchange {
        before: usize,
        messages: Vec<Arc<Message>>,
    },
}

impl LeftOut {
    /// Whether a piece of its text can go back without the rest.
    pub fn is_divisible(&self) -> bool {
        !matches!(self.place, Place::Exchange { .. })
    }

    /// The edits that put back `text`, which is all or some of its own.
    pub fn put_back(&self, text: &str) -> Vec<Edit> {
        let insert = |before: usize, message| Edit::InsertMessage { before, message };
        match &self.place {
            Place::InPart(part, end) => {
                let goes_on = self.offset > 0 && text == self.text.as_str();
                let gap = if goes_on { "" } else { "\n\n" };
                vec![Edit::ReplaceText {
                    part: *part,
                    range: *end..*end,
                    text: format!("{gap}{text}").into(),
                }]
            }
            Place::Branch(part, at, opens_line) => {
                let [before, after] = if *opens_line { ["", "\n"] } else { [" ", " "] };
                vec![Edit::ReplaceText {
                    part: *part,
                    range: *at..*at,
                    text: format!("{before}{text}{after}").into(),
                }]
            }
            Place::Instructions => vec![Edit::AddInstructions(text.into())],
            Place::Message { before, role } => {
                let text = text.into();
                vec![insert(*before, NewMessage::Text { role: *role, text })]
            }
            Place::Exchange { before, messages } => {
                let messages = messages.iter().cloned().map(NewMessage::Recorded);
                messages.map(|message| insert(*before, message)).collect()
            }
        }
    }
}

/// In the order in which it would stand in the prompt.
pub fn left_out(trace: &Trace, turn: &Turn) -> Vec<LeftOut> {
    let mut all = dropped_or_cut(turn);
    all.extend(trimmed(trace, turn));
    all.retain(|missing| !missing.text.trim().is_empty());
    all
}

fn dropped_or_cut(turn: &Turn) -> Vec<LeftOut> {
    let sent: Vec<_> = turn.sent_leaves().collect();
    let spans = spans(turn, &sent);
    let mut spans = spans.iter().peekable();
    let mut all = Vec::new();
    for area in &turn.sections {
        let mut last: Option<&Span> = None;
        for leaf in area.leaves() {
            last = spans.next_if(|span| Arc::ptr_eq(span.leaf, leaf)).or(last);
            // A branch of the sources was left out of the very text before it.
            let is_branch = !leaf.is_sent() && leaf.source_map().is_some();
            let offset = match leaf.status {
                // Nobody knows what its holes would have held.
                _ if is_branch && !leaf.holes().is_empty() => continue,
                Status::Dropped | Status::Missing => 0,
                Status::Truncated => shared_start(&leaf.text, leaf.whole_text()),
                _ => continue,
            };
            let place = match (area.area, last) {
                (Some(Area::Tools | Area::Schema) | None, _) => continue,
                (_, Some(span)) if is_branch => {
                    Place::Branch(span.part, span.range.end, span.leaf.text.ends_with('\n'))
                }
                (_, Some(span)) if leaf.is_sent() => Place::InPart(span.part, span.range.end),
                (Some(Area::System), Some(span)) => Place::InPart(span.part, span.range.end),
                (Some(Area::System), None) => Place::Instructions,
                (Some(Area::Messages), last) => message_after(last, leaf, turn),
            };
            let whole = leaf.whole_text();
            all.push(LeftOut {
                leaf: leaf.clone(),
                from_turn: None,
                text: whole.slice(offset..whole.len()),
                offset,
                companions: Vec::new(),
                place,
            });
        }
    }
    all
}

/// The place of a dropped piece of the history. The newest message stays the last.
fn message_after(last: Option<&Span>, leaf: &Section, turn: &Turn) -> Place {
    let before = match last.map(|span| span.part.message) {
        Some(MessageAt::History(index)) => index + 1,
        _ => 0,
    };
    if let Some(span) = last
        && before == turn.prompt.messages.len()
    {
        return Place::InPart(span.part, span.range.end);
    }
    // A tool's result cannot stand without its call, so it goes back as the user's text.
    let role = if leaf.role == Role::Assistant {
        Role::Assistant
    } else {
        Role::User
    };
    Place::Message { before, role }
}

/// What earlier turns of the conversation had and this one lacks, the oldest first.
fn trimmed(trace: &Trace, turn: &Turn) -> Vec<LeftOut> {
    let history = turn.prompt.messages.iter().enumerate().rev();
    let kept: FxHashMap<u64, usize> = history.map(|(at, message)| (message.content, at)).collect();
    let mut seen = FxHashSet::default();
    let mut by_turn = Vec::new();
    let mut later = turn;
    while let Some(earlier) = trace.predecessor(later) {
        let messages = &earlier.prompt.messages;
        if !later.prompt.messages.starts_with(messages, Arc::ptr_eq) {
            by_turn.push(lost_from(earlier, turn, &kept, &mut seen));
        }
        later = earlier;
    }
    by_turn.into_iter().rev().flatten().collect()
}

/// `kept` has the place of each message of `turn`, and `seen` the lost ones that are known already.
fn lost_from(
    earlier: &Turn,
    turn: &Turn,
    kept: &FxHashMap<u64, usize>,
    seen: &mut FxHashSet<u64>,
) -> Vec<LeftOut> {
    let mut lost = Vec::new();
    let with_leaf = |part: &Arc<Part>| {
        let holds =
            |leaf: &&Arc<Section>| leaf.part.as_ref().is_some_and(|own| own.text == part.text);
        Some((earlier.leaves().find(holds)?.clone(), part.text.clone()))
    };
    let mut add = |parts: &[&Arc<Part>], place: Place| {
        let mut found = parts.iter().copied().filter_map(with_leaf);
        if let Some((leaf, text)) = found.next() {
            lost.push(LeftOut {
                leaf,
                from_turn: Some(earlier.id),
                text,
                offset: 0,
                companions: found.collect(),
                place,
            });
        }
    };
    let is_tool_use = |message: &Arc<Message>| message.parts.iter().any(|part| part.call.is_some());
    let messages = earlier.prompt.messages.to_vec();
    let mut before = 0;
    let mut start = 0;
    for run in messages.chunk_by(|a, b| is_tool_use(a) && is_tool_use(b) && !starts_exchange(a, b))
    {
        let last_kept = run
            .iter()
            .filter_map(|message| kept.get(&message.content))
            .max();
        let is_new = |message: &&Arc<Message>| {
            !kept.contains_key(&message.content) && seen.insert(message.content)
        };
        let missing: Vec<_> = run.iter().filter(is_new).collect();
        let parts = missing.iter().flat_map(|message| &message.parts);
        let texts = parts.filter(|part| matches!(part.form, Form::Text));
        if !is_tool_use(&run[0]) {
            let role = run[0].role;
            texts.for_each(|part| add(&[part], Place::Message { before, role }));
        } else if last_kept.is_some() {
            for part in texts {
                if let Some(place) = end_of_result(turn, part) {
                    add(&[part], place);
                }
            }
        } else if missing.len() == run.len()
            && earlier.prompt.api == turn.prompt.api
            && run[0].parts.iter().any(|part| part.is_call())
        {
            let is_result = |part: &&Arc<Part>| part.is_result() && !part.text.trim().is_empty();
            let results: Vec<_> = texts.filter(is_result).collect();
            let mut messages = reasoning_at_end(&messages[..start]);
            messages.retain(|message| !kept.contains_key(&message.content));
            messages.extend_from_slice(run);
            add(&results, Place::Exchange { before, messages });
        }
        start += run.len();
        before = last_kept.map_or(before, |index| index + 1);
    }
    lost
}

/// The reasoning that led to the calls after these messages. In OpenAI's Responses it is a message
/// of its own, and a call is refused without it.
fn reasoning_at_end(messages: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let others = messages
        .iter()
        .rposition(|message| message.role != Role::Assistant);
    let own = &messages[others.map_or(0, |index| index + 1)..];
    let only_reasons = |message: &&Arc<Message>| {
        !message.parts.is_empty() && message.parts.iter().all(|part| part.is_reasoning())
    };
    own.iter().filter(only_reasons).cloned().collect()
}

fn starts_exchange(before: &Message, message: &Message) -> bool {
    let has_result = |message: &Message| message.parts.iter().any(|part| part.is_result());
    has_result(before) && !has_result(message)
}

/// Where the turn has a shortened form of an earlier tool result.
fn end_of_result(turn: &Turn, result: &Part) -> Option<Place> {
    let id = &result.call.as_ref()?.id;
    let answers_it =
        |part: &Part| part.is_result() && part.call.as_ref().is_some_and(|call| call.id == *id);
    let (at, part) = turn.prompt.parts().find(|(_, part)| answers_it(part))?;
    (!id.is_empty() && part.text != result.text).then(|| Place::InPart(at, part.text.len()))
}
